"""The prior on the base measure's own parameters, and the steps that learn them.

With c and s for a column's centre and spread, and B for the columns that share a covariance:

    mu0 ~ N(c, s^2)                                   where the clusters lie
    kappa0 ~ Exponential(mean 1)                      how close together, for their size
    psi0 / nu0 ~ Wishart(B + 1, mean diag(s^2) / 4)   a typical cluster's covariance
    nu0 - B - 1 ~ Exponential(mean B + 2)             how much alike their covariances are

Each moves in turn to its mode given the clusters' factors. Modes are taken on the log scale, so
that units do not matter. Where the rows are fewer than a Gaussian has parameters, psi0 is diagonal
and each entry has the prior for B = 1. Then nu0 starts from 2B, not B + 1: a covariance that the
rows cannot pin down would otherwise stretch over two distant clusters at little cost.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnp_tutorial.arguments import as_number
from bnp_tutorial.families.normal_inverse_wishart import NormalInverseWishart
from bnp_tutorial.families.scale import Scale
from bnp_tutorial.inference.climbing import climb
from bnp_tutorial.mixture.normal_wishart import NormalWishart, cholesky, in_groups, invert_triangles

VARIANCE_SHARE = 0.25
KAPPA_MEAN = 1.0


class ClusterParameters(NamedTuple):
    """Expectations of the means and precisions of K clusters."""

    means: np.ndarray  # (K, G, B)
    roots: np.ndarray  # (K, G, B, B): R'R = E[Lambda]
    log_det: float  # the sum of E[log |Lambda|]
    mean_uncertainty: float  # the sum of E[(mu - E mu)' Lambda (mu - E mu)]
    n_empty: int  # components that are left out here because they hold no rows


@dataclass(frozen=True, eq=False)
class Hyperprior:
    given: NormalInverseWishart  # what is None here is learned
    scale: Scale
    B: int
    diagonal: bool  # whether a learned psi0 is diagonal, as it is where rows are too few for more

    def start(self) -> NormalWishart:
        centre, spread, _ = self.scale
        given, D = self.given, len(centre)
        nu0 = D - self.B + self._least_nu + self._excess_mean if given.nu0 is None else given.nu0
        nu0 = as_number("nu0", nu0, above=D - 1)
        psi0 = (nu0 - (D - self.B)) * VARIANCE_SHARE * spread**2
        start = NormalInverseWishart(
            centre if given.mu0 is None else given.mu0,
            VARIANCE_SHARE / 2 if given.kappa0 is None else given.kappa0,
            nu0,
            psi0 if given.psi0 is None else given.psi0,
        )
        return in_groups(start.for_data(centre[None]), self.B)

    def log_density(self, base: NormalWishart) -> float:
        """Of the learned parameters, on the scale that modes are taken on. It is 0 at its peak."""
        centre, spread, _ = self.scale
        result = 0.0
        if self.given.mu0 is None:
            result -= np.sum(((base.mean.ravel() - centre) / spread) ** 2) / 2
        if self.given.kappa0 is None:
            result += log_exponential(base.kappa[0] / KAPPA_MEAN)
        if self.given.nu0 is None:
            result += log_exponential((base.nu[0] - self._least_nu) / self._excess_mean)
        if self.given.psi0 is None:
            expected = base.nu * VARIANCE_SHARE * spread**2
            ratios = base.psi.diagonal(axis1=2, axis2=3).ravel() / expected
            log_det = base.log_det[0] - np.log(expected).sum()
            result += (self._psi_block + 1) / 2 * (log_det - np.sum(ratios - 1))
        return float(result)

    def log_width(self, nu: float, K: int) -> float:
        """What the bound loses when psi0 / nu0 has a factor q of its own, not just a value.

        That factor is a Wishart whose mean is the value, so only its normaliser is left to add.
        Without this term, splitting one Gaussian into parts that share a covariance can pay.
        """
        if self.given.psi0 is not None:
            return 0.0
        B, G = self._psi_block, len(self.scale.centre) // self._psi_block

        def log_normaliser(freedom: float) -> float:
            log_gammas = sum(math.lgamma((freedom - d) / 2) for d in range(B))
            return log_gammas + freedom * B / 2 * (1 + math.log(2 / freedom))

        return G * (log_normaliser(B + 1 + K * nu) - log_normaliser(B + 1))

    def updated(self, base: NormalWishart, clusters: ClusterParameters) -> NormalWishart:
        """One step in each learned parameter."""
        mean, kappa, nu, psi = base.mean, base.kappa[0], base.nu[0], base.psi
        precision = (clusters.roots.swapaxes(2, 3) @ clusters.roots).sum(axis=0)  # sum of Lambda
        if self.given.mu0 is None:
            mean = self._next_mean(kappa, precision, clusters)
        if self.given.kappa0 is None:
            offsets = clusters.roots @ (clusters.means - mean)[..., None]
            shape = 1 + clusters.means.size / 2
            rate = 1 / KAPPA_MEAN + (np.sum(offsets**2) + clusters.mean_uncertainty) / 2
            kappa = shape / rate
        if self.given.psi0 is None:
            psi = nu * self._next_covariance(nu, precision, len(clusters.means))
        if self.given.nu0 is None:
            nu, psi = self._next_strength(nu, psi, precision, clusters)
        return NormalWishart(mean, np.array([kappa]), np.array([nu]), psi)

    def extrapolated(self, old: NormalWishart, new: NormalWishart, stride: float) -> NormalWishart:
        """`stride` times as far as the step from `old` to `new`, in psi0 / nu0 and in nu0."""
        nu, psi = new.nu, new.psi
        if self.given.nu0 is None:
            before, after = old.nu - self._least_nu, new.nu - self._least_nu
            nu = self._least_nu + before * np.exp(np.clip(stride * np.log(after / before), -1, 1))
        if self.given.psi0 is None:
            before, after = old.root / np.sqrt(old.nu), new.root / np.sqrt(new.nu)
            root = before + stride * (after - before)
            psi = nu * root @ root.swapaxes(2, 3)
        return NormalWishart(new.mean, new.kappa, nu, psi)

    def _next_covariance(self, nu: float, precision: np.ndarray, K: int) -> np.ndarray:
        """psi0 / nu0 is Wishart."""
        if self.diagonal:
            precision = precision.diagonal(axis1=1, axis2=2).reshape(-1, 1, 1)
        G, B, _ = precision.shape
        prior_rate = (B + 1) / (VARIANCE_SHARE * self.scale.spread.reshape(G, B, 1) ** 2)
        root = invert_triangles(cholesky(prior_rate * np.eye(B) + nu * precision))
        covariance = (B + 1 + K * nu) * root.swapaxes(1, 2) @ root
        if self.diagonal:
            covariance = covariance.reshape(-1, self.B, 1) * np.eye(self.B)
        return covariance[None]

    def _next_mean(
        self,
        kappa: float,
        precision: np.ndarray,
        clusters: ClusterParameters,
    ) -> np.ndarray:
        """mu0 is normal. It is solved for in units of the columns' spread."""
        centre, spread = (array.reshape(-1, self.B, 1) for array in self.scale[:2])
        offsets = clusters.roots @ (clusters.means[..., None] - centre)
        pull = kappa * spread * (clusters.roots.swapaxes(2, 3) @ offsets).sum(axis=0)
        total = np.eye(self.B) + kappa * spread * precision * spread.swapaxes(1, 2)
        return (centre + spread * np.linalg.solve(total, pull))[None, ..., 0]

    def _next_strength(
        self,
        nu: float,
        psi: np.ndarray,
        precision: np.ndarray,
        clusters: ClusterParameters,
    ) -> tuple[float, np.ndarray]:
        """nu0 has no standard conditional. A learned psi0 keeps in proportion to it."""
        K, G, B = clusters.means.shape
        power = int(self.given.psi0 is None)
        log_det = clusters.log_det + K * (np.linalg.slogdet(psi)[1].sum() - G * B * math.log(2))
        trace = float(np.sum(psi * precision))

        def log_density(log_excess: float) -> float:
            new = self._least_nu + math.exp(log_excess)
            growth = (new / nu) ** power
            log_gammas = K * G * sum(math.lgamma((new - d) / 2) for d in range(B))
            log_wisharts = new / 2 * (log_det + K * G * B * math.log(growth)) - growth * trace / 2
            log_prior = log_exponential((new - self._least_nu) / self._excess_mean)
            return log_wisharts - log_gammas + log_prior + self.log_width(new, K + clusters.n_empty)

        new = self._least_nu + math.exp(climb(log_density, math.log(nu - self._least_nu)))
        return new, psi * (new / nu) ** power

    @property
    def _psi_block(self) -> int:
        return 1 if self.diagonal else self.B

    @property
    def _least_nu(self) -> float:
        return 2.0 * self.B if self.diagonal and self.B > 1 else self.B + 1.0

    @property
    def _excess_mean(self) -> float:
        return self.B + 2.0


def hyperprior_for(given: NormalInverseWishart, scale: Scale, B: int, n_rows: float) -> Hyperprior:
    return Hyperprior(given, scale, B, diagonal=n_rows < B * (B + 1) / 2 + B)


def log_exponential(ratio: float) -> float:
    """The log density of log(u) for u ~ Exponential(1), less its peak value."""
    return math.log(ratio) - ratio + 1
