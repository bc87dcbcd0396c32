"""Normal-inverse-Wishart posteriors that take a point in or out in O(D^2) steps."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bnp_tutorial.compiled import compiled_methods
from bnp_tutorial.families.family import SAFE_REMAINDER, Parameters, copy_into

PRIOR = -1  # the last row of each array holds the prior and never changes


@compiled_methods
class GaussianClusters(NamedTuple):
    """Row k is cluster k. In place of psi it keeps a whitener W: lower triangular, W'W = psi^-1."""

    kappa0: float
    nu0: float
    log_height: np.ndarray  # by size: see `log_heights`
    size: np.ndarray  # (K,)
    mu: np.ndarray  # (K, D)
    whitener: np.ndarray  # (K, D, D)
    log_det: np.ndarray  # (K,): log |psi|
    scratch: np.ndarray  # (D,)

    def log_predictive(self, k: int, x: np.ndarray) -> float:
        """The Student-t density."""
        n = self.size[k]
        kappa, nu = self.kappa0 + n, self.nu0 + n
        growth = 1 + kappa / (kappa + 1) * self.distance(k, x)  # |psi with x| / |psi|
        return self.log_height[n] - self.log_det[k] / 2 - (nu + 1) / 2 * math.log(growth)

    def log_predictive_without(self, k: int, x: np.ndarray) -> float:
        n = self.size[k] - 1
        kappa, nu = self.kappa0 + n, self.nu0 + n
        shrinkage = 1 - (kappa + 1) / kappa * self.distance(k, x)  # |psi without x| / |psi|
        if shrinkage < SAFE_REMAINDER:
            return math.nan
        return self.log_height[n] - self.log_det[k] / 2 + nu / 2 * math.log(shrinkage)

    def log_marginal(self, k: int) -> float:
        """The posterior's normalising constant over the prior's."""
        n, D = self.size[k], self.mu.shape[1]
        kappa, nu = self.kappa0 + n, self.nu0 + n
        result = D / 2 * (math.log(self.kappa0 / kappa) - n * math.log(math.pi))
        result += (self.nu0 * self.log_det[PRIOR] - nu * self.log_det[k]) / 2
        for d in range(D):
            result += math.lgamma((nu - d) / 2) - math.lgamma((self.nu0 - d) / 2)
        return result

    def distance(self, k: int, x: np.ndarray) -> float:
        """(x - mu)' psi^-1 (x - mu)."""
        total = 0.0
        for row in range(len(x)):
            total += self.whitened(k, row, x) ** 2
        return total

    def whitened(self, k: int, row: int, x: np.ndarray) -> float:
        total = 0.0
        for d in range(row + 1):
            total += self.whitener[k, row, d] * (x[d] - self.mu[k, d])
        return total

    def add(self, k: int, x: np.ndarray) -> None:
        self.update(k, x, 1)

    def remove(self, k: int, x: np.ndarray) -> bool:
        return self.update(k, x, -1) >= SAFE_REMAINDER

    def update(self, k: int, x: np.ndarray, count: int) -> float:
        """Add `count` copies of x, and return the factor by which |psi| changed."""
        kappa = self.kappa0 + self.size[k]
        # psi gains gain * (x - mu)(x - mu)', which changes W one row at a time.
        gain = count * kappa / (kappa + count)
        ratio, rows_above = 1.0, self.scratch
        for row in range(len(x)):
            z = self.whitened(k, row, x)
            pull, next_ratio = gain * z / ratio, ratio + gain * z * z
            if not next_ratio > 0:
                return 0.0
            stretch = math.sqrt(ratio / next_ratio)
            rows_above[row] = 0.0
            for d in range(row + 1):
                old = self.whitener[k, row, d]
                self.whitener[k, row, d] = stretch * (old - pull * rows_above[d])
                rows_above[d] += z * old
            ratio = next_ratio
        for d in range(len(x)):
            self.mu[k, d] += count * (x[d] - self.mu[k, d]) / (kappa + count)
        self.size[k] += count
        self.log_det[k] += math.log(ratio)
        return ratio

    def clear(self, k: int) -> None:
        self.size[k] = 0
        self.log_det[k] = self.log_det[PRIOR]
        copy_into(self.mu[k], self.mu[PRIOR])
        for row in range(self.mu.shape[1]):
            copy_into(self.whitener[k, row], self.whitener[PRIOR, row])

    def sample_parameters(self, ids: np.ndarray, rng: np.random.Generator) -> Parameters:
        """Means (m, D), and roots R (m, D, D) of the precision matrices: R'R = Sigma^-1."""
        n, D = self.size[ids, None], self.mu.shape[1]
        roots = bartlett(self.nu0 + self.size[ids], D, rng) @ self.whitener[ids]
        return self.mu[ids] + coloured_noise(roots, rng) / np.sqrt(self.kappa0 + n), roots


def log_heights(kappa: np.ndarray, nu: np.ndarray, D: int) -> np.ndarray:
    """The predictive's log normaliser, but for its term in |psi|."""
    log_gammas = gammaln((nu + 1) / 2) - gammaln((nu + 1 - D) / 2)
    return log_gammas + D / 2 * np.log(kappa / (np.pi * (kappa + 1)))


def bartlett(nu: np.ndarray, D: int, rng: np.random.Generator) -> np.ndarray:
    """Bartlett's decomposition: for each nu, an R such that R'R is Wishart(nu, I)."""
    roots = np.triu(rng.standard_normal((len(nu), D, D)), k=1)
    chi_squared = rng.chisquare(nu[:, None] - np.arange(D))
    roots[:, range(D), range(D)] = np.sqrt(np.maximum(chi_squared, 1e-100))
    return roots


def coloured_noise(roots: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One draw from N(0, (R'R)^-1) for each root R."""
    white = rng.standard_normal((*roots.shape[:2], 1))
    return np.linalg.solve(roots, white)[..., 0]
