"""Tables that were resampled before they came here, on which any score is inflated.

Oversampling works on some classes and leaves another alone, so each class is compared with the
others, and with its own columns shuffled. What real data do in every class is then no alarm.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from evenfold._core.labels import label_key
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.cohort.patients import patterns, shuffled
from evenfold.errors import Notice, remedy
from evenfold.outcomes import Outcome

# The columns that `resample` adds.
PARENT, SYNTHETIC = "parent_row", "synthetic"

_FEWEST_ROWS = 20
_FEWEST_VALUES = 10
_MOST_COLUMNS = 30
_MOST_ROWS_FOR_COPIES = 200_000
_ANCHORS = 100
_NEIGHBOURS = 50
_STRAIGHT = 0.02  # 1 + cos of an angle within 11 degrees of a straight line.


def marks(frame: pd.DataFrame, y: Ints) -> list[str]:
    """Name the columns by which `resample` marks its output."""
    parents = [name for name in frame.columns if re.fullmatch(f"{PARENT}_*", name)]
    for name in reversed([name for name in frame.columns if re.fullmatch(f"{SYNTHETIC}_*", name)]):
        codes, levels = pd.factorize(frame[name])
        if len(levels) <= 2 and (keys := list(map(label_key, levels))):
            made = np.isin(codes, [at for at, key in enumerate(keys) if key in ("true", "1")])
            # A real column of this name, as of a graft, is true for some patients of each class.
            if parents or (made.any() and len(np.unique(y[made])) < len(np.unique(y))):
                return [*parents[-1:], name]
    return []


def find(values: Floats, is_category: Bools, outcome: Outcome, marked: list[str]) -> Notice | None:
    """Return the finding that stops the work, if some rows seem to be made from others."""
    if marked:
        return _stop(f"Column {marked[-1]!r} marks the output of a sampler.", marked)
    members = {
        f"{outcome.target} = {name}": np.flatnonzero(outcome.y == k)
        for k, (name, count) in enumerate(outcome.counts.items())
        if count >= _FEWEST_ROWS
    }
    if len(members) < 2:
        return None
    if name := _copied(values, members):
        return _stop(f"Rows with {name} are copies of one another far more often than the rest.")
    if name := _interpolated(_measurements(values, is_category), members):
        return _stop(f"Many rows with {name} lie on a line between two others, as SMOTE puts them.")
    return None


def overruled(stop: Notice) -> Notice:
    """Turn the stop into a finding for the report, when the user vouches for the rows."""
    fact = f"{stop.text.removesuffix(_ADVICE)}The rows were taken as real on request."
    return replace(stop, code="kept_oversampled", text=fact, remedies=(), stops=False)


_ADVICE = (
    "The table seems to have been resampled already, so any score on it would be inflated. Use the "
    "table as it was before: a study resamples inside each fold."
)


def _stop(sign: str, columns: list[str] | None = None) -> Notice:
    vouch = remedy("only if every row is a real observation", real_rows=True)
    return Notice("oversampled", f"{sign} {_ADVICE}", tuple(columns or ()), (), (vouch,), True)


def _copied(values: Floats, members: dict[str, Ints]) -> str | None:
    """Name a class that has far fewer different rows, against chance, than a class as large."""
    pattern = patterns(values)
    if pattern.max() + 1 > len(pattern) - _FEWEST_ROWS / 2:
        return None
    variety, lost = {}, {}
    for name, rows in members.items():
        # The commonest row may be "nothing abnormal".
        rows = rows[pattern[rows] != np.bincount(pattern[rows]).argmax()][:_MOST_ROWS_FOR_COPIES]
        if len(rows):
            found, expected = (
                len(pd.unique(pattern[rows])),
                patterns(shuffled(values[rows])).max() + 1,
            )
            variety[name], lost[name] = found / expected, expected - found
    for name in variety:
        peers = [
            variety[peer] for peer in variety if len(members[peer]) >= 0.8 * len(members[name])
        ]
        # Squared, since a table that repeats rows in every class varies more between them.
        if variety[name] < 0.7 * min(max(peers), 1) ** 2 and lost[name] >= _FEWEST_ROWS / 2:
            return name
    return None


def _measurements(values: Floats, is_category: Bools) -> Floats:
    """Standardise the columns that are fine enough to show an interpolation."""
    sample = np.sort(values[:: 1 + len(values) // 2000], axis=0)
    distinct = np.count_nonzero(sample[1:] > sample[:-1], axis=0) + 1
    filled = np.isnan(sample).mean(axis=0) < 0.1
    fine = np.flatnonzero(~is_category & filled & (distinct >= _FEWEST_VALUES))
    columns = fine[np.argsort(-distinct[fine], kind="stable")[:_MOST_COLUMNS]]
    centre, scale = np.nanmean(sample[:, columns], axis=0), np.nanstd(sample[:, columns], axis=0)
    return np.asarray(np.nan_to_num((values[:, columns] - centre) / scale, copy=False))


def _interpolated(points: Floats, members: dict[str, Ints]) -> str | None:
    """Name a class in which many rows lie between two others more exactly than chance allows."""
    if points.shape[1] < 2:
        return None
    bends = {name: _bends(points[rows]) for name, rows in members.items()}
    for name, bend in bends.items():
        if (bend < _STRAIGHT).mean() < 0.15:
            continue
        rows = members[name]
        # The more rows, the likelier a line by chance, so the others are thinned to as many.
        peers = [
            _bends(points[np.random.default_rng(0).permutation(others)[: len(rows)]])
            for peer, others in members.items()
            if peer != name and len(others) >= len(rows) / 3
        ]
        if not peers:
            continue
        real = max(np.quantile(peer, 0.03) for peer in peers)
        limit = min(_STRAIGHT, real, np.quantile(_bends(shuffled(points[rows])), 0.03))
        straight = np.count_nonzero(bend < limit - 1e-12)
        if straight >= max(0.25 * len(bend), 10):
            return name
    return None


def _bends(points: Floats) -> Floats:
    """For some rows, return the least 1 + cos of the angle at the row between two neighbours."""
    anchors = points[np.random.default_rng(0).permutation(len(points))[:_ANCHORS]]
    lengths = np.einsum("ij,ij->i", points, points)
    count = min(_NEIGHBOURS, len(points) - 1)
    bends = []
    for anchor in anchors:
        near = np.argpartition(lengths - points @ (2 * anchor), count)[: count + 1]
        arms = points[near] - anchor
        arms /= np.maximum(np.linalg.norm(arms, axis=1, keepdims=True), 1e-12)
        bends.append(1 + (arms @ arms.T).min())
    return np.array(bends)
