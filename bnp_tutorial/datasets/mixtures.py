"""Tables whose rows fall into clusters."""

import numpy as np
import pandas as pd

from bnp_tutorial.arguments import RandomState, as_generator
from bnp_tutorial.datasets.files import read_bundled


def load_galaxies() -> pd.DataFrame:
    """The `velocity` in km/s of 82 galaxies in the Corona Borealis region."""
    return read_bundled("galaxies")


def load_faithful() -> pd.DataFrame:
    """272 `eruptions` of the Old Faithful geyser and the `waiting` time after each, in minutes."""
    return read_bundled("faithful")


def make_four_clusters(random_state: RandomState = 42) -> tuple[np.ndarray, np.ndarray]:
    """300 simulated points (300, 1) from four normal clusters, and the cluster of each."""
    means, sds = np.array([-5, 0, 4, 8]), np.array([0.8, 1.2, 0.6, 1.0])
    labels = np.repeat(np.arange(4), [60, 105, 75, 60])
    return as_generator(random_state).normal(means[labels], sds[labels])[:, None], labels
