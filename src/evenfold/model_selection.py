"""A splitter for tuning on imbalanced classes."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit, cross_val_predict

from evenfold._core.inputs import learn_classes
from evenfold._core.labels import find
from evenfold._core.typing import Ints, TableLike
from evenfold.errors import EvenfoldError, EvenfoldWarning

__all__ = ["InstanceHardnessCV"]


class InstanceHardnessCV(BaseCrossValidator):
    """Folds that each get a like share of every class, and of its easy and hard rows.

    Each class's rows are ranked by their cross-validated risk, and dealt out in turn. That steadies
    the comparison of settings. The folds are chosen with the outcomes in view and take no notice of
    patients, so do not report a score from them.

    Parameters
    ----------
    estimator : classifier with `predict_proba`
        What measures the risks.
    n_splits : int, default=5
    pos_label : label, optional
        The class whose risk is ranked. By default, the second of the two in sorted order.

    References
    ----------
    Smith MR, Martinez T, Giraud-Carrier C. An instance level analysis of data complexity. Mach
    Learn 2014;95:225-256.
    """

    def __init__(self, estimator: Any, *, n_splits: int = 5, pos_label: Any = None) -> None:
        self.estimator = estimator
        self.n_splits = n_splits
        self.pos_label = pos_label

    def split(self, X: TableLike, y: Any, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the training and test rows of each fold."""
        if groups is not None:
            text = "The groups parameter is ignored by InstanceHardnessCV."
            warnings.warn(text, EvenfoldWarning, stacklevel=2)
        classes, codes = learn_classes(X, y, len(y))
        if len(classes) != 2:
            raise EvenfoldError("InstanceHardnessCV only supports binary classification.")
        labels = classes.tolist()
        positive = labels[1] if self.pos_label is None else find(self.pos_label, labels, "class")
        risks = cross_val_predict(self.estimator, X, y, cv=self.n_splits, method="predict_proba")
        rank = np.argsort(np.lexsort((risks[:, labels.index(positive)], codes)))
        yield from PredefinedSplit(rank % self.n_splits).split()

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits
