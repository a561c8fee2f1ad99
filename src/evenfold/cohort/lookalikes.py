"""Rows that are one patient's although no column says so, as two eyes or several visits are.

Two rows' agreement is weighed as in record linkage: each value that they share counts minus the
logarithm of how common it is. Among n rows, chance alone brings no pair much above 2 log n.

References
----------
Fellegi and Sunter (1969). A theory for record linkage. Journal of the American Statistical
Association 64.
"""

from itertools import chain

import numpy as np
import pandas as pd

from evenfold._core.patients import count_patients
from evenfold._core.threads import thread_map, threads_for
from evenfold._core.typing import Bools, Floats, Ints
from evenfold._core.words import joined as in_words
from evenfold.cohort.patients import (
    MOST_ROWS_EACH,
    is_named,
    joined,
    likeliest_traits,
    numbered,
    patterns,
)
from evenfold.cohort.survey import Survey
from evenfold.errors import Notice, remedy

_ANCHORS = 40
_FEWEST_LINKED = 0.2  # Of the anchors.
_MARGIN = 2.0  # In nats.
_FEWEST_VALUES = 10  # Of a column that counts. Flags and grades go together too often by nature.
_CONSTANT = 0.9  # The share of linked pairs that agree in a column which a patient keeps.
_FEWEST_COLUMNS = 3  # Agreement in fewer cannot single a patient out.
_LARGEST_GROUP = 0.2  # Of the rows. A larger one is a kind of patient, and not a patient.
_SAMPLE = 5000
_MOST_NAMED = 6


def join_lookalikes(values: Floats, names: list[str], unit: Ints) -> tuple[Ints, list[Notice]]:
    """Merge the units of rows that agree, far beyond chance, in all that a patient would keep."""
    columns = likeliest_traits(values.T, np.argsort(names, kind="stable"))
    anchors, partners = _links(values, columns, unit)
    if len(anchors) < _FEWEST_LINKED * _ANCHORS:
        return unit, []
    one, other = values[anchors][:, columns], values[partners][:, columns]
    agree = (one == other) | (np.isnan(one) & np.isnan(other))
    constant = columns[agree.mean(axis=0) >= _CONSTANT]
    if not len(constant):
        return unit, []
    group = patterns(values[:, constant])
    crowded = count_patients(group, unit, int(group.max()) + 1)[group] > MOST_ROWS_EACH
    together = joined(unit, numbered(np.where(crowded, np.nan, group)))
    if 2 * crowded.mean() > 1 or np.bincount(together).max() > _LARGEST_GROUP * len(unit):
        return unit, []
    shown = [repr(names[at]) for at in constant[:_MOST_NAMED]]
    more = ["others"] if len(constant) > _MOST_NAMED else []
    fact = (
        f"Far more rows agree in {in_words([*shown, *more])} than chance explains, as one "
        "patient's rows would. Such rows were kept together, so that none is tested on its like."
    )
    way = remedy("if a column says whose each row is", patient=None)
    return together, [Notice("lookalike_rows", fact, remedies=(way,))]


def is_only_a_trait(survey: Survey, at: int, unit: Ints) -> bool:
    """Whether a column that passes for an identifier is a measurement, such as height.

    Each patient keeps it, but the lookalikes show more patients than it has values.
    """
    if not survey.numeric[at] or is_named(survey, at):
        return False
    some = np.union1d(at, likeliest_traits(survey.values, np.flatnonzero(survey.distinct > 1)))
    names = [survey.names[column] for column in some]
    together, found = join_lookalikes(survey.values[some].T, names, unit)
    return bool(found) and survey.distinct[at] < _CONSTANT * (together.max() + 1)


def _links(values: Floats, columns: Ints, unit: Ints) -> tuple[Ints, Ints]:
    """Return those of some rows that have a lookalike in another unit, and the likest of each."""
    rng, rows = np.random.default_rng(0), len(values)
    anchors, sample = rng.permutation(rows)[:_ANCHORS], values[:: 1 + rows // _SAMPLE]
    fine = [at for at in columns.tolist() if len(pd.unique(sample[:, at])) >= _FEWEST_VALUES]
    if len(fine) < _FEWEST_COLUMNS:
        return anchors[:0], anchors[:0]
    weights = np.zeros((len(anchors), rows), np.float32)

    def matches(at: int) -> list[tuple[Bools, Ints]]:
        """For each value of some anchors, tell which they are, and list the rows that have it."""
        x = values[:, at].copy()
        wanted = pd.unique(x[anchors])
        return [(x[anchors] == own, np.flatnonzero(x == own)) for own in wanted[~np.isnan(wanted)]]

    for having, sharing in chain(*thread_map(matches, fine, threads_for(rows))):
        weights[np.ix_(having, sharing)] += np.log(rows / len(sharing))
    weights[unit[anchors, None] == unit] = 0
    linked = weights.max(axis=1) > 2 * np.log(rows) + _MARGIN
    return anchors[linked], weights[linked].argmax(axis=1)
