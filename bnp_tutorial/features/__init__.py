"""The linear-Gaussian latent feature model, with an Indian buffet prior."""
