"""Draw images/samplers.png: what each sampler does to one simulated table."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from evenfold.report.plots import BLUE, ORANGE
from evenfold.sampling import SAMPLERS

rng = np.random.default_rng(3)
y = np.repeat([0, 1, 1, 1], [220, 18, 8, 2])
centres = np.repeat([[0, 0], [1.7, 1.2], [-2, 2], [-0.3, -0.8]], [220, 18, 8, 2], axis=0)
X = centres + rng.standard_normal((len(y), 2)) * np.where(y, 0.5, 1)[:, None]

names = [name for name in SAMPLERS if name != "smote-n"]  # That one is for categories only.
figure = Figure((11, 13.5), layout="constrained")
for axes, name in zip(
    figure.subplots(7, 5, sharex=True, sharey=True).flat, ["none", *names], strict=True
):
    rows, labels, new, gone = X, y, np.zeros(len(y), dtype=bool), []
    if name != "none":
        sampler = SAMPLERS[name]()
        sampler.set_params(**dict.fromkeys({"random_state"} & sampler.get_params().keys(), 0))
        with warnings.catch_warnings(action="ignore"):
            rows, labels = sampler.fit_resample(X, y)
        new = sampler.provenance_.synthetic
        gone = np.setdiff1d(np.arange(len(y)), sampler.provenance_.source[~new])
    axes.plot(*X[gone].T, "x", color="#b8bfc6", markersize=3)
    for label, colour, marker in ((0, BLUE, "o"), (1, ORANGE, "^")):
        axes.plot(*rows[new & (labels == label)].T, "+", color=colour, markersize=3.5, alpha=0.45)
        axes.plot(
            *rows[~new & (labels == label)].T,
            marker,
            color=colour,
            markersize=2.5 + 2 * label,
            markeredgecolor="black",
            markeredgewidth=0.4 * label,
        )
    axes.set(xticks=[], yticks=[], xlim=(-3.6, 3.6), ylim=(-3.2, 3.8))
    axes.set_title(f"{name} ({(labels == 0).sum()}/{(labels == 1).sum()})", fontsize=9)
figure.savefig(Path(__file__).parent / "images" / "samplers.png", dpi=90)
