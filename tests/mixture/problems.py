"""Data that several tests cluster."""

import numpy as np

from bnp_tutorial import NormalInverseWishart, NormalKnownVariance

MIXTURES = ("dpmm_niw", "dpmm_known_variance")


def problem(inputs):
    """A reference case as data and the arguments of its model."""
    if "prior" in inputs:
        base = NormalInverseWishart(**inputs["prior"])
    else:
        base = NormalKnownVariance(inputs["sd"], inputs["prior_mean"], inputs["prior_sd"])
    model = {"base": base, "alpha": inputs["alpha"], "discount": inputs.get("discount", 0.0)}
    return np.array(inputs["x"]), model


def triangle(size=100, seed=0):
    """Three clusters of unit variance, ten apart, and their labels."""
    labels = np.repeat(np.arange(3), size)
    centres = np.array([[0, 0], [10, 0], [5, 8.66]])
    return np.random.default_rng(seed).normal(centres[labels]), labels
