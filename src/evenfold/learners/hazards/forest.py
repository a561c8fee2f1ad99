"""A random forest of relative hazards.

Each row is entered once for its exposure and once more if it had an event, in a class for each
cause. Entropy on those classes is close to the deviance of a Poisson regression, so the splits are
those of a relative risk tree. A patient's relative hazard is the events in their leaves over the
exposure there.

References
----------
LeBlanc and Crowley (1992), Relative risk trees for censored survival data, Biometrics 48:411-425.
"""

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.learners.hazards.exposure import Exposure
from evenfold.model.hazards import Incidence
from evenfold.model.steps import Linear, Step, Trees, chain
from evenfold.outcomes.follow_up import FollowUp
from evenfold.trees.cart import Settings, grow_trees
from evenfold.trees.nodes import Nodes
from evenfold.trees.ranks import rank_rows

_TREES = 100
# Leaves hold shares, whose mean over the trees is near a mean of rates only if events are the less.
_EXPOSURE_WEIGHT = 3.0
_MOST_ROWS = 10_000
_TREES_AT_ONCE = 10


def forest_hazards(
    values: Floats, is_category: Bools, outcome: FollowUp, unit: Ints, seed: int
) -> Step:
    """Grow the forest, and grow it again without the later events if any effect changes then."""
    exposure = Exposure.of(outcome)
    incidence = Incidence(exposure.periods)
    forest = _grown(values, is_category, outcome, exposure, seed)
    hazards = incidence.hazards(forest(values)).sum(axis=1)
    for cause in outcome.causes:
        scaled = exposure.at_risk * hazards[:, cause]
        if exposure.changes_after_horizons(cause, values, is_category, scaled):
            forest = _grown(values, is_category, outcome, exposure.up_to_horizons(), seed)
            break
    return chain(forest, incidence)


def _grown(
    values: Floats, is_category: Bools, outcome: FollowUp, exposure: Exposure, seed: int
) -> Step:
    """Grow each tree on a random part of the rows, to give what `Incidence` takes."""
    (rows, columns), free, states = values.shape, outcome.free, len(outcome.labels)
    rng = np.random.default_rng(seed)
    ended = np.flatnonzero(exposure.ending != free)
    source = np.append(np.arange(rows), ended)
    state = np.append(np.full(rows, free), exposure.ending[ended])
    of_exposure = _EXPOSURE_WEIGHT * exposure.lengths @ exposure.at_risk + 1e-9
    weight = np.append(of_exposure, np.ones(len(ended))) * exposure.weights[source]
    present, labels = np.unique(state, return_inverse=True)
    data = rank_rows(values[source], labels, np.ones(len(source), dtype=bool), is_category, None)

    drawn = min(rows // 2, _MOST_ROWS)
    # A row may be entered twice, so a leaf needs twice the entries to hold enough patients.
    leaf = max(2 * FEWEST_PATIENTS_SHOWN, round(np.sqrt(drawn) / 2))
    # With unequal weights, a leaf's exposure rests on its few heavy rows, and its ratio is biased.
    design_effect = rows * (exposure.weights @ exposure.weights) / exposure.weights.sum() ** 2
    leaf = max(leaf, min(round(leaf * design_effect**2), drawn // 8))
    tried = int(np.ceil(min(columns / 4, 2 * np.sqrt(columns))))
    settings = Settings(True, tried, len(source), len(source), 2 * leaf, leaf, 0.0, 0.0)
    parts = []
    for _ in range(_TREES // _TREES_AT_ONCE):
        taken = rng.random((_TREES_AT_ONCE, rows)) < drawn / rows
        weights = np.ascontiguousarray(taken[:, source[data.source]] * weight[data.source])
        seeds = rng.integers(2**64, size=_TREES_AT_ONCE, dtype=np.uint64)
        parts.append(grow_trees(data, weights, seeds, settings)[0])

    # The cohort's own hazards, times a leaf's share of each class over the cohort's share.
    kept = len(exposure.periods.ends)
    totals = np.bincount(labels, weight)
    at_risk = np.maximum(exposure.at_risk @ exposure.weights, 1e-300)
    spread = np.zeros((len(present), kept, states))
    for label, own in enumerate(present.tolist()):
        events = at_risk if own == free else exposure.events(own) @ exposure.weights
        hazard = events / at_risk
        spread[label, :, own] = hazard[:kept] * totals.sum() / totals[label]
    to_periods = Linear(spread.reshape(len(present), -1), np.zeros(kept * states))
    return chain(Trees(Nodes.concatenate(parts)), to_periods)
