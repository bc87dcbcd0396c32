"""How far the draws support a summary partition, point by point.

Each cluster of a draw stands for the summary's cluster that it overlaps most. So each draw casts
one vote for each point, whatever it calls its clusters.
"""

import numpy as np

from bnp_tutorial.inference.labels import largest_first


def votes(draws: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The draws (S, n), renamed after the clusters of `labels` (n,)."""
    K, renamed = labels.max() + 1, np.empty_like(draws)
    for s, draw in enumerate(draws):
        overlap = np.bincount(draw * K + labels, minlength=(draw.max() + 1) * K).reshape(-1, K)
        renamed[s] = overlap.argmax(axis=1)[draw]
    return renamed


def without_waiting_rooms(draws: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Dissolve each cluster whose own members are more often voted into another.

    The variation of information leaves a point alone when it is torn between two clusters, even
    though no draw does.
    """
    cast, K = votes(draws, labels), labels.max() + 1
    tally = np.bincount((labels * K + cast).ravel(), minlength=K * K).reshape(K, K)
    stays = tally.diagonal() >= tally.max(axis=1)
    stays[0] = True
    result = labels.copy()
    for i in np.flatnonzero(~stays[labels]):
        result[i] = np.argmax(np.bincount(cast[:, i], minlength=K) * stays)
    return largest_first(result).astype(np.int64)
