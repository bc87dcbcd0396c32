"""What all models share: moves on partitions, the chain driver, summaries, enumeration."""
