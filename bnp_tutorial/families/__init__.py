"""Conjugate pairs of a likelihood and a prior: what one cluster looks like."""
