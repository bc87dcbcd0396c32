"""Gaussian clusters with unknown mean and covariance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from bnp_tutorial.arguments import as_array, as_number
from bnp_tutorial.families.family import Family, Parameters, per_column
from bnp_tutorial.families.gaussian_clusters import GaussianClusters, coloured_noise, log_heights


@dataclass(frozen=True, eq=False)
class NormalInverseWishart(Family):
    """Sigma ~ InverseWishart(nu0, psi0), mu ~ N(mu0, Sigma / kappa0), x ~ N(mu, Sigma).

    A model learns each parameter left at None from its data.

    Parameters
    ----------
    mu0 : float or array (D,)
        Where cluster means lie.
    kappa0 : float
        How many points' worth of evidence `mu0` is.
    nu0 : float
        Degrees of freedom, above D - 1: how firmly the covariance is known.
    psi0 : float, array (D,) or array (D, D)
        The scale matrix, or its diagonal. E[Sigma] = psi0 / (nu0 - D - 1). In one dimension
        psi0 = nu0 * sigma0^2.

    Examples
    --------
    >>> prior = NormalInverseWishart(mu0=0, kappa0=0.1, nu0=3, psi0=12)
    >>> round(prior.log_marginal([-1, 0, 2]), 4)
    -7.335
    >>> prior.posterior([-1, 0, 2]).log_predictive(1).round(4)
    array([-1.6834])
    """

    mu0: Any = None
    kappa0: Any = None
    nu0: Any = None
    psi0: Any = None

    def __post_init__(self) -> None:
        if self.mu0 is not None:
            self._set(mu0=as_array("mu0", self.mu0))
        if self.kappa0 is not None:
            self._set(kappa0=as_number("kappa0", self.kappa0, above=0))
        if self.psi0 is not None:
            self._set(psi0=_as_scale_matrix(self.psi0))
        if self.nu0 is not None:
            self._set(nu0=as_number("nu0", self.nu0, above=self.n_features - 1))

    @property
    def n_features(self) -> int:
        return max(len(np.atleast_1d(self.mu0)), len(np.atleast_1d(self.psi0)))

    def for_data(self, X: np.ndarray) -> "NormalInverseWishart":
        self._require_complete()
        D, psi0 = X.shape[1], self.psi0
        if np.ndim(psi0) < 2:
            psi0 = np.diag(per_column("psi0", psi0, D))
        if len(psi0) != D:
            raise ValueError(f"psi0 has shape {psi0.shape}, but the data have {D} column(s)")
        return NormalInverseWishart(per_column("mu0", self.mu0, D), self.kappa0, self.nu0, psi0)

    def updated(self, X: np.ndarray) -> "NormalInverseWishart":
        n, mean = len(X), X.mean(axis=0)
        scatter = (X - mean).T @ (X - mean)
        prior = self.mu0, self.kappa0, self.nu0, self.psi0
        return NormalInverseWishart(*conjugate_update(*prior, n, mean, scatter))

    def empty_clusters(self, capacity: int, max_size: int) -> GaussianClusters:
        rows, D, sizes = capacity + 1, self.n_features, np.arange(max_size + 1)
        cholesky = np.linalg.cholesky(self.psi0)
        return GaussianClusters(
            self.kappa0,
            self.nu0,
            log_height=log_heights(self.kappa0 + sizes, self.nu0 + sizes, D),
            size=np.zeros(rows, dtype=np.int64),
            mu=np.full((rows, D), self.mu0),
            whitener=np.full((rows, D, D), solve_triangular(cholesky, np.eye(D), lower=True)),
            log_det=np.full(rows, 2 * np.log(cholesky.diagonal()).sum()),
            scratch=np.zeros(D),
        )

    def sample_points(self, parameters: Parameters, rng: np.random.Generator) -> np.ndarray:
        means, roots = parameters
        return means + coloured_noise(roots, rng)

    def log_likelihood(self, X: np.ndarray, parameters: Parameters) -> np.ndarray:
        means, roots = parameters
        white = roots @ (X.T - means[:, :, None])
        log_height = np.linalg.slogdet(roots)[1] - self.n_features / 2 * np.log(2 * np.pi)
        return log_height[:, None] - np.einsum("sdn,sdn->sn", white, white) / 2


def conjugate_update(
    mu0: Any, kappa0: Any, nu0: Any, psi0: Any, n: Any, mean: np.ndarray, scatter: np.ndarray
) -> tuple[Any, Any, Any, Any]:
    """The posterior given n points with this mean (..., D) and scatter (..., D, D)."""
    kappa, shift = kappa0 + n, mean - mu0
    mu = mu0 + n / kappa * shift
    psi = psi0 + scatter + outer(kappa0 * n / kappa * shift, shift)
    return mu, kappa, nu0 + n, psi


def outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., :, None] * b[..., None, :]


def _as_scale_matrix(psi0: Any) -> np.ndarray:
    psi = as_array("psi0", psi0, positive=np.ndim(psi0) < 2)
    if psi.ndim < 2:
        return psi
    if psi.ndim > 2 or psi.shape[0] != psi.shape[1]:
        raise ValueError(f"psi0 must be a square matrix, got shape {psi.shape}")
    scale = np.sqrt(np.abs(psi.diagonal()))
    if (np.abs(psi - psi.T) > 1e-8 * np.outer(scale, scale)).any():
        raise ValueError("psi0 must be symmetric")
    try:
        np.linalg.cholesky(psi)
    except np.linalg.LinAlgError:
        raise ValueError("psi0 must be positive definite") from None
    return psi
