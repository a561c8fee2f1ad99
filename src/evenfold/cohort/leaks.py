"""Columns whose values or gaps all but give the outcome away."""

import numpy as np
from scipy.special import xlogy
from sklearn.tree import DecisionTreeClassifier

from evenfold._core.schema import Column, Kind
from evenfold._core.typing import Bools, Floats, Ints
from evenfold.errors import Notice, remedy

# The best honest single predictors in our public tables reach a balanced accuracy of 0.94.
_GIVES_AWAY = 0.96
_NEARLY_ALL_INFORMATION = 0.85
_BEYOND_CHANCE = 10.0  # In nats of log likelihood.
_FEWEST_ROWS = 5
_MOST_ROWS_OF_A_CLASS = 20_000


class LeakFinder:
    """Test columns, one at a time, against one outcome."""

    def __init__(self, y: Ints, target: str, labels: list[str]) -> None:
        self._target, self._labels, self._all_y = target, labels, y
        rng = np.random.default_rng(0)
        share = np.minimum(_MOST_ROWS_OF_A_CLASS / np.bincount(y), 1)
        self._rows = np.flatnonzero(rng.random(len(y)) < share[y])
        self._y = y[self._rows]
        self._counts = np.bincount(self._y, minlength=len(labels))

    def find(self, column: Column, values: Floats) -> Notice | None:
        """Return the finding that stops a study, if this column leaks."""
        gaps = np.isnan(values)
        if gaps.any():
            for state, rows in (("filled in", ~gaps), ("empty", gaps)):
                if (only := self._only_class(rows)) is not None:
                    when = f"{self._target} = {self._labels[only]}"
                    return _stop(
                        "leaking_gaps", column, f"is {state} only when {when}, so it gives"
                    )
            if self._gives_away(gaps[self._rows].astype(np.int64)):
                how = f"is empty or not according to {self._target}, so it all but gives"
                return _stop("leaking_gaps", column, how)
        if self._gives_away(self._groups(column, values[self._rows])):
            how = f"alone tells {self._target} almost without error, so it probably gives"
            return _stop("leaking_values", column, how)
        return None

    def _only_class(self, rows: Bools) -> int | None:
        """Return the class that has all these rows, if they are most of it, and not by chance."""
        inside = np.bincount(self._all_y[rows], minlength=len(self._labels))
        only = int(inside.argmax())
        size = np.count_nonzero(self._all_y == only)
        # Many honest tests are ordered only for patients of the commonest class.
        needed = 0.9 if size > len(rows) / 2 else 0.5
        pure = inside[only] >= max(0.99 * inside.sum(), needed * size, 2 * _FEWEST_ROWS)
        return only if pure and inside[only] * np.log(len(rows) / size) > _BEYOND_CHANCE else None

    def _groups(self, column: Column, values: Floats) -> Ints:
        """Group rows by level, or by the few cuts of a number that best separate the classes."""
        distinct, codes = np.unique(values, return_inverse=True)
        if column.kind is Kind.CATEGORY or len(distinct) <= 2 * len(self._labels):
            return codes
        tree = DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=len(self._labels) + 2, class_weight="balanced"
        )
        ranks = codes[:, None].astype(np.float32)
        return np.asarray(tree.fit(ranks, self._y, check_input=False).apply(ranks, False))

    def _gives_away(self, group: Ints) -> bool:
        """Judge a grouping by how well each row's class follows from its group's other rows."""
        table = np.zeros((group.max() + 1, len(self._counts)))
        np.add.at(table, (group, self._y), 1)
        sizes, prevalence = table.sum(axis=1, keepdims=True), self._counts / len(group)
        entropy = -xlogy(self._counts, prevalence).sum()
        left_out = np.maximum(table - 1, 0)
        gain = entropy + xlogy(table, (left_out + prevalence) / np.maximum(sizes, 1)).sum()
        lift = table / np.maximum(self._counts, 1)
        second, first = np.sort(lift, axis=1)[:, -2:].T[:, :, None]
        right = left_out / np.maximum(self._counts, 1) > np.where(lift == first, second, first)
        large = self._counts >= _FEWEST_ROWS
        if gain < _BEYOND_CHANCE or large.sum() < 2:
            return False
        balanced_accuracy = (lift * right).sum(axis=0)[large].mean()
        return bool(balanced_accuracy >= _GIVES_AWAY or gain >= _NEARLY_ALL_INFORMATION * entropy)


def _stop(code: str, column: Column, how: str) -> Notice:
    name = column.name
    remedies = (
        remedy("to leave it out", drop=name),
        remedy("if it is known at the time of prediction", keep=name),
    )
    text = f"Column {name!r} {how} the outcome away."
    return Notice(code, text, (name,), remedies=remedies, stops=True)
