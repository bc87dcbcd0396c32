"""Mixture models for the rows of a table."""
