"""The sampler

`DPMixture` beside dpmmlearn 0.0.1b1: the same model, with α = 1, one long chain and default moves.
The time is the whole `fit`. An effective draw counts a chain's correlation against it, and the mean
number of clusters shows that the two sample the same posterior.
"""

from collections.abc import Iterator

import numpy as np
from arviz_stats.base import array_stats
from dpmmlearn import DPMM
from dpmmlearn.probability import NormInvChi2

from benchmarks.measure import header, row, seconds
from bnp_tutorial import DPMixture, NormalInverseWishart, datasets

OUR_SWEEPS, PEER_SWEEPS = 100_000, 12_000


class TracedDPMM(DPMM):
    """dpmmlearn keeps no trace of the number of clusters."""

    def _end_update(self) -> bool:
        self.n_clusters.append(len(self.n_labels_))
        return super()._end_update()

    def _initialize(self, X: np.ndarray) -> None:
        self.n_clusters: list[int] = []
        super()._initialize(X)


def run() -> Iterator[str]:
    yield header("Data", "Sampler", "Sweeps/s", "Effective draws of K/s", "Mean K")
    yield from compare("300 points", datasets.make_four_clusters()[0], 0, 0.1, 3, 12)
    yield from compare("galaxies", datasets.load_galaxies().to_numpy() / 1000, 20, 0.1, 4, 4)


def compare(
    name: str, X: np.ndarray, mu0: float, kappa0: float, nu0: float, psi0: float
) -> Iterator[str]:
    base = NormalInverseWishart(mu0, kappa0, nu0, psi0)
    ours = DPMixture(1, base=base, n_chains=1, n_warmup=0, n_sweeps=OUR_SWEEPS, random_state=0)
    peer = TracedDPMM(NormInvChi2(mu0, kappa0, psi0 / nu0, nu0), 1, max_iter=PEER_SWEEPS)
    peer.verbose = False
    our_time, peer_time = seconds(lambda: ours.fit(X)), seconds(lambda: peer.fit(X[:, 0]), 1)
    traces = ours.trace_["n_clusters"], np.array([peer.n_clusters])
    rates = []
    for sampler, time, K in zip(["`DPMixture`", "dpmmlearn"], [our_time, peer_time], traces):
        rates.append(np.array([K.size, array_stats.ess(K[:, 100:], method="mean")]) / time)
        yield row(
            name, sampler, *(f"{rate:,.0f}" for rate in rates[-1]), f"{K[:, 100:].mean():.2f}"
        )
    yield row(name, "ratio", *(f"**{ratio:.0f}×**" for ratio in rates[0] / rates[1]), "")
