"""Redraw the README's picture: the galaxies by sampling, and Old Faithful by VB."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from bnp_tutorial import DPMixture, VBGaussianMixture, datasets, plots

if __name__ == "__main__":
    plots.use_style()
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.2, 2.4), width_ratios=[3, 2])

    galaxies = datasets.load_galaxies() / 1000
    sampled = DPMixture(random_state=0).fit(galaxies)
    plots.density_band(sampled, np.linspace(5, 38, 300), ax=left)
    left.scatter(
        galaxies, np.full(82, -0.015), c=plots.cluster_colours(sampled.labels_), marker="|"
    )
    left.set(title=f"Galaxies: {sampled.n_clusters_} clusters found", xlabel="velocity (1000 km/s)")

    geyser = datasets.load_faithful()
    fitted = VBGaussianMixture(random_state=0).fit(geyser)
    plots.clusters(geyser, fitted.labels_, ax=right)
    plots.ellipses(fitted.means_, fitted.covariances_, np.arange(len(fitted.means_)), ax=right)
    right.set(title=f"Old Faithful: {fitted.n_clusters_} clusters found")
    right.set(xlabel="eruption (minutes)", ylabel="wait (minutes)")

    figure.savefig(Path(__file__).parents[1] / "_static/readme.png", dpi=110)
