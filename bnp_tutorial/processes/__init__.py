"""Priors to draw from and to score."""
