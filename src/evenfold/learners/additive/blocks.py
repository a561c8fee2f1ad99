"""The blocks of an equation before any search for pairs: its main effects, and the named pairs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evenfold._core.limits import FEWEST_PATIENTS_SHOWN
from evenfold._core.typing import Floats, Ints
from evenfold.learners.additive import screening, terms
from evenfold.learners.additive.knots import Landmarks, find_landmarks
from evenfold.learners.additive.table import TrainingTable
from evenfold.learners.additive.terms import Block
from evenfold.learners.equations import PlannedTerms

# These bound the design's width, and with it the cost of a row and the size of the model.
_MOST_LEVELS = 600
_MOST_CURVES = 30
_SEGMENTS = (4, 8)  # Of a curve. Each doubling of the information adds one.


class Candidates(NamedTuple):
    """Some blocks, their measurements' landmarks, and their table with its slips mended."""

    blocks: list[Block]
    marks: dict[int, Landmarks]
    table: TrainingTable


def candidate_blocks(
    table: TrainingTable, columns: Ints, planned: PlannedTerms, gradient: Floats, curvature: Floats
) -> Candidates:
    """Make the blocks of some columns, given the likelihood's derivatives under the null model."""
    marks = _landmarks(table, columns, gradient, curvature)
    may_bend = set(marks if planned.curves is None else planned.curves)
    marks = {c: own if c in may_bend else own._replace(shift=None) for c, own in marks.items()}
    table = table.without_slips(list(marks))
    curved = np.array([c for c in marks if c in may_bend and len(marks[c].knots) > 2], np.int64)
    if planned.curves is None and len(curved) > _MOST_CURVES:
        ranked = screening.rank_curves(table.values[:, curved], gradient, curvature)
        curved = curved[ranked[:_MOST_CURVES]]
    blocks = list(_main_effects(table, columns, marks, curved))
    return Candidates(blocks + terms.named_pairs(blocks, planned.pairs or (), table), marks, table)


def _landmarks(
    table: TrainingTable, columns: Ints, gradient: Floats, curvature: Floats
) -> dict[int, Landmarks]:
    """Find the knots and limits of each measurement in which enough patients differ."""
    segments = int(np.clip(np.log2(curvature.sum() + 1), *_SEGMENTS))
    # This puts as many knots among the events as among the rest, however rare they are.
    emphasis = np.abs(gradient).sum(axis=0)
    marks = {}
    for column in columns.tolist():
        extent = table.extent(column)
        if extent and extent.inner[0] < extent.inner[1]:
            x = table.values[:, column]
            marks[column] = find_landmarks(x, extent, table.patients, segments, emphasis)
    return marks


def _main_effects(
    table: TrainingTable, columns: Ints, marks: dict[int, Landmarks], curved: Ints
) -> Iterator[Block]:
    levels = _common_levels(table, columns[table.is_category[columns]])
    for column in columns.tolist():
        if column in levels:
            yield terms.levels(column, levels[column], table)
        if column in marks:
            yield terms.line(column, marks[column], table)
            if column in curved:
                yield terms.bends(column, marks[column], table)
        yield from terms.missing(column, table)


def _common_levels(table: TrainingTable, columns: Ints) -> dict[int, Ints]:
    """Return the levels of each category that get a coefficient.

    The rare levels are one more group, which has none. Two groups need only one coefficient.
    """
    codes = np.nan_to_num(table.values[:, columns].T, nan=-1).astype(np.int64)
    counts = [table.patients.per_code(own, own.max() + 2) for own in codes]
    every = np.concatenate([np.empty(0), *counts])
    shares = [np.bincount(own + 1, table.shares, own.max() + 3)[1:] for own in codes]
    weights = np.concatenate([np.empty(0), *shares]) * (every >= FEWEST_PATIENTS_SHOWN)
    every[np.argsort(-weights, kind="stable")[_MOST_LEVELS:]] = 0
    counts, levels = np.split(every, np.cumsum(list(map(len, counts)))), {}
    for column, own, count in zip(columns.tolist(), codes, counts, strict=False):
        is_common = count >= FEWEST_PATIENTS_SHOWN
        common = np.flatnonzero(is_common)
        groups = len(common) + table.patients.are_enough((own >= 0) & ~is_common[own])
        if groups > 1:
            levels[column] = common if groups > 2 else common[[count[common].argmin()]]
    return levels
