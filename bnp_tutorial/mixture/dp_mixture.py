"""The Dirichlet process mixture, as a scikit-learn estimator."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from bnp_tutorial.arguments import (
    RandomState,
    as_count,
    as_generator,
    as_labels,
    as_number,
    refuse_above,
)
from bnp_tutorial.families.family import Family, as_family, log_predictives
from bnp_tutorial.families.normal_inverse_wishart import NormalInverseWishart
from bnp_tutorial.inference import chains
from bnp_tutorial.inference.concentration import ALPHA_PRIOR_MEAN
from bnp_tutorial.inference.labels import coclustering, largest_first
from bnp_tutorial.inference.partition import arrange, empty_partition
from bnp_tutorial.inference.summary import Summary
from bnp_tutorial.inference.summary_partition import summary_partition
from bnp_tutorial.mixture.base import MixtureEstimator, describe_clusters
from bnp_tutorial.mixture.learned_base import with_learned_base
from bnp_tutorial.mixture.predictive import DensityBand, Predictive
from bnp_tutorial.mixture.sampler import GibbsState, MixtureChain, Model, Reassignment
from bnp_tutorial.processes.restaurant import as_restaurant

MAX_BAND_POINTS = 100_000


class DPMixture(MixtureEstimator):
    """A Dirichlet process mixture, sampled by collapsed Gibbs and split-merge moves.

    Parameters
    ----------
    alpha : float, optional
        The concentration. None learns it, under a Gamma(1, 1) hyperprior.
    discount : float
        0 is the Dirichlet process; a value below 1 gives a Pitman-Yor process.
    base : Family, optional
        What a cluster looks like. None is `NormalInverseWishart()`. Whatever is None in that
        family is learned by a `VBGaussianMixture` first, and then held fixed.
    n_sweeps, n_warmup : int
        Sweeps that each chain keeps, and sweeps that it discards first.
    n_chains : int
    split_merge : bool
        Whether each sweep begins with a proposal to split a cluster or to merge two.
    init : array (n,), optional
        Labels to start from. None seats the rows one by one, in a random order for each chain.
    random_state : int, Generator or None

    Attributes
    ----------
    labels_ : array (n,)
        A partition with low posterior expected variation of information; largest cluster first.
    n_clusters_ : int
        The number of clusters in `labels_`.
    trace_ : dict of arrays (n_chains, n_sweeps)
        `log_joint`, `n_clusters`, and `alpha` where it is learned.
    draws_ : array (n_chains, stored, n)
        Sampled partitions, thinned evenly to about four million labels and at least 100 draws.
    base_ : Family
        `base`, with nothing left at None.
    rhat_ : float
        The largest R-hat in `trace_`. Above 1.1, `fit` warns that the chains disagree.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal([[0]] * 60 + [[10]] * 40)
    >>> model = DPMixture(random_state=0).fit(X)
    >>> np.bincount(model.labels_)
    array([60, 40])
    >>> model.predict([[9.5]])
    array([1])
    """

    def __init__(
        self,
        alpha: float | None = None,
        *,
        discount: float = 0.0,
        base: Family | None = None,
        n_sweeps: int = 2000,
        n_warmup: int = 250,
        n_chains: int = 4,
        split_merge: bool = True,
        init: ArrayLike | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.alpha = alpha
        self.discount = discount
        self.base = base
        self.n_sweeps = n_sweeps
        self.n_warmup = n_warmup
        self.n_chains = n_chains
        self.split_merge = split_merge
        self.init = init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Sample the posterior for X, shape (n, D). Ctrl-C leaves the model as it was."""
        model, init, schedule, rng = self._prepare(X)
        n = len(model.X)
        samples = chains.run_chains(lambda rng: MixtureChain(model, init, rng), schedule, n, rng)
        draws = largest_first(samples.draws)
        labels = summary_partition(draws.reshape(-1, n))
        rhat = chains.largest_rhat(samples.trace)
        alphas = samples.trace.get(
            "alpha", np.full_like(samples.trace["log_joint"], model.prior.alpha)
        )
        # A larger sample has a tighter posterior, which fewer draws describe.
        used = chains.spread_out(draws.size // n, np.clip(400_000 // n, 100, 4000))

        self._remember_columns(X)
        self._clusters = describe_clusters(X, labels)
        self._predictive = Predictive(
            model.X,
            model.base,
            draws.reshape(-1, n)[used],
            alphas[:, :: samples.thin].ravel()[used],
            model.prior.discount,
        )
        self.base_, self.trace_, self.draws_, self.rhat_ = model.base, samples.trace, draws, rhat
        self.labels_, self.n_clusters_ = labels, int(labels.max()) + 1
        chains.warn_of_disagreement(rhat)
        return self

    def steps(self, X: ArrayLike) -> Iterator[GibbsState]:
        """The first chain of `fit`: its start, then every sweep, warm-up included."""
        chain, schedule = self._first_chain(X)
        yield from chain.states(schedule.n_warmup + schedule.n_sweeps)

    def reassignments(self, X: ArrayLike, points: ArrayLike) -> Iterator[Reassignment]:
        """Gibbs updates of the listed rows, one at a time, from the start of the first chain."""
        chain, _ = self._first_chain(X)
        for point in np.ravel(points):
            if as_count("each point", point, minimum=0) >= len(chain.labels):
                raise ValueError(f"point {point} is not among the {len(chain.labels)} rows")
            yield chain.reassign(int(point))

    def coclustering(self) -> np.ndarray:
        """The posterior probability that each pair of rows shares a cluster, shape (n, n)."""
        check_is_fitted(self)
        return coclustering(self.draws_.reshape(-1, len(self.labels_)))

    def density_band(
        self, X: ArrayLike, level: float = 0.9, random_state: RandomState = 0
    ) -> DensityBand:
        """The predictive density at each row of X, with a pointwise credible interval."""
        points, level = self._new_table(X), as_number("level", level, above=0, below=1)
        refuse_above(MAX_BAND_POINTS, len(points), "points on the band")
        return self._predictive.band(points, level, as_generator(random_state))

    def summary(self) -> Summary:
        """The clusters of `labels_`, the posterior of their number, and the chains' agreement."""
        check_is_fitted(self)
        shares = np.bincount(self.trace_["n_clusters"].ravel()) / self.trace_["n_clusters"].size
        likely = np.sort(np.argsort(-shares, kind="stable")[:8])
        notes = [
            f"{len(self.labels_)} rows, summarised as {self.n_clusters_} cluster(s).",
            "Clusters in a draw: "
            + ", ".join(f"{k} ({shares[k]:.0%})" for k in likely if shares[k] >= 0.005),
            chains.describe_agreement(self.rhat_),
        ]
        return Summary(notes, self._clusters.copy())

    def _probabilities(self, points: np.ndarray) -> np.ndarray:
        K, n = self.n_clusters_, len(self.labels_)
        partition, clusters = empty_partition(n, K), self.base_.empty_clusters(K, n)
        arrange(self.labels_, self._predictive.X, partition, clusters)
        log_weights = np.log(partition.sizes - self._predictive.discount)
        return softmax(log_weights + log_predictives(clusters, K, points), axis=1)

    def _log_density(self, points: np.ndarray) -> np.ndarray:
        return self._predictive.log_density(points)

    def _sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self._predictive.sample(size, rng)

    def _prepare(
        self, X: ArrayLike
    ) -> tuple[Model, np.ndarray | None, chains.Schedule, np.random.Generator]:
        schedule = chains.as_schedule(self.n_chains, self.n_warmup, self.n_sweeps)
        prior = as_restaurant(ALPHA_PRIOR_MEAN if self.alpha is None else self.alpha, self.discount)
        base = NormalInverseWishart() if self.base is None else as_family(self.base)
        if self.split_merge not in (True, False):
            raise ValueError(f"split_merge must be True or False, got {self.split_merge!r}")
        table = self._training_table(X)
        init = None if self.init is None else as_labels("init", self.init, len(table))
        rng = as_generator(self.random_state)
        table, base = with_learned_base(table, base, rng)
        model = Model(table, base, prior, self.alpha is None, bool(self.split_merge))
        return model, init, schedule, rng

    def _first_chain(self, X: ArrayLike) -> tuple[MixtureChain, chains.Schedule]:
        model, init, schedule, rng = self._prepare(X)
        return MixtureChain(model, init, next(chains.streams(rng, schedule.n_chains))), schedule
