"""The hierarchical Dirichlet process, as a model of the topics in documents."""
