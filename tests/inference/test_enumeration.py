import numpy as np
import pytest

from bnp_tutorial import NormalInverseWishart, all_partitions, exact_posterior
from tests.mixture.problems import MIXTURES, problem
from tests.reference import assert_close, cases


def test_partitions_are_distinct_and_counted_by_bell_numbers():
    for n, bell in enumerate([1, 2, 5, 15, 52, 203, 877], start=1):
        together = {(z[:, None] == z).tobytes() for z in all_partitions(n)}
        assert len(together) == len(all_partitions(n)) == bell


@cases(*MIXTURES)
def test_reference_values(inputs, outputs):
    X, model = problem(inputs)
    exact = exact_posterior(X, **model)
    assert_close(exact.log_evidence, outputs["log_evidence"])
    assert_close(exact.n_clusters_distribution(), outputs["p_num_clusters"])
    assert_close(exact.coclustering(), outputs["coclustering"])
    assert exact.partitions[0].tolist() == outputs["map_partition"]
    assert_close(exact.probabilities[0], outputs["map_probability"])
    for top in outputs["top_partitions"]:
        row = (exact.partitions == top["partition"]).all(axis=1)
        assert_close(exact.probabilities[row], top["probability"])
    if "x_new" in inputs:
        with_new = exact_posterior([*X, inputs["x_new"]], **model)
        assert_close(with_new.log_evidence - exact.log_evidence, outputs["log_predictive"])


def test_too_many_points():
    with pytest.raises(ValueError, match="13 points.*limit is 12"):
        exact_posterior(np.zeros((13, 1)), NormalInverseWishart(0, 1, 3, 1), alpha=1)
