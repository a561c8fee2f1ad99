"""What forests and bagging share: adding members to a fit, and scoring the rows that they left."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from evenfold._core.inputs import learn_classes, read_columns, row_weights
from evenfold._core.parameters import check_parameters
from evenfold._core.typing import Floats, Ints, TableLike
from evenfold.errors import EvenfoldError, EvenfoldWarning
from evenfold.trees.base import TableClassifier, Training


class Committee(TableClassifier):
    """A classifier of `n_estimators` members, each fitted to a draw of its own."""

    def _members_kept(self) -> int:
        """Return how many members of an earlier fit stay, which with `warm_start` is all."""
        check_parameters(self)
        kept = len(getattr(self, "estimators_", ())) if self.warm_start else 0
        if self.n_estimators < kept:
            raise EvenfoldError(
                f"With warm_start, n_estimators must be larger or equal to the {kept} members "
                f"that are fitted, not {self.n_estimators}."
            )
        if self.n_estimators == kept:
            text = "Warm-start fitting without increasing n_estimators does not add a member."
            warnings.warn(text, EvenfoldWarning, stacklevel=3)
        elif self.verbose:
            print(f"{type(self).__name__}: fitting members {kept + 1} to {self.n_estimators}.")
        return kept

    def _learn_more(self, X: TableLike, y: Any, sample_weight: Any) -> Training:
        """Check the table for further members, which must read it as the earlier ones do."""
        values = read_columns(self, X)
        classes, labels = learn_classes(X, y, len(values))
        if not np.array_equal(classes, self.classes_):
            raise EvenfoldError("With warm_start, y must have the classes of the first fit.")
        return Training(values, labels, row_weights(sample_weight, len(values)))

    def _score_out_of_bag(self, labels: Ints, answers: Iterable[tuple[Ints, Floats]]) -> None:
        """Score if asked, from the rows that each member did not see and its risks for them."""
        if hasattr(self, "oob_score_"):
            del self.oob_score_, self.oob_decision_function_
        if not self.oob_score:
            return
        total, votes = np.zeros((len(labels), len(self.classes_))), np.zeros(len(labels))
        for rows, risks in answers:
            total[rows] += risks
            votes[rows] += 1
        scored = votes > 0
        if not scored.any():
            raise no_rows_left_out()
        if not scored.all():
            warnings.warn(
                f"{(~scored).sum()} of {len(votes)} rows were drawn by every member, so they have "
                "no out-of-bag prediction. Raise n_estimators.",
                EvenfoldWarning,
                stacklevel=3,
            )
        self.oob_decision_function_: Floats = total / np.where(scored, votes, np.nan)[:, None]
        score: Callable[..., float] = self.oob_score if callable(self.oob_score) else accuracy_score
        predicted = total[scored].argmax(axis=1)
        self.oob_score_: float = score(self.classes_[labels[scored]], self.classes_[predicted])


def no_rows_left_out() -> EvenfoldError:
    """Build the error for a score that needs rows which a member did not see."""
    return EvenfoldError("Every member drew every row, so none is out of bag. Set bootstrap=True.")
