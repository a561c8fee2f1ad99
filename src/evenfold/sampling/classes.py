"""The classes of a target, coded so that no result depends on how they are spelt."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evenfold._core import limits
from evenfold._core.inputs import learn_classes
from evenfold._core.labels import find, label_text
from evenfold._core.typing import Array, Ints, TableLike
from evenfold.errors import EvenfoldError


class Classes(NamedTuple):
    """The label of each code, largest class first, and the codes in the order of their labels."""

    labels: list[Any]
    listing: list[int]

    def name(self, code: int) -> str:
        """Quote a class for a message."""
        return repr(label_text(self.labels[code]))

    def code(self, label: Any) -> int:
        """Return the code of a label that the user gave."""
        known = label if label in self.labels else find(label, self.labels, "class")
        return self.labels.index(known)

    def sizes(self, y: Ints) -> Ints:
        """Count the rows of each class."""
        return np.bincount(y, minlength=len(self.labels))

    def tally(self, y: Ints) -> dict[Any, int]:
        """Count the rows of each class, by label."""
        counts = self.sizes(y).tolist()
        return {self.labels[code]: counts[code] for code in self.listing}


def read_classes(X: TableLike, y: Any, rows: int) -> tuple[Classes, Ints]:
    """Return the classes of `y` and each row's code."""
    labels, positions = _sorted_classes(X, y, rows)
    if len(labels) < 2:
        raise EvenfoldError(
            f"The target has only one class, {label_text(labels[0])!r}. "
            "Resampling needs at least two."
        )
    limits.CLASSES.check(len(labels), "The target, which may be a measurement,")
    by_size = np.argsort(-np.bincount(positions), kind="stable")
    codes = np.argsort(by_size)
    return Classes(labels[by_size].tolist(), codes.tolist()), codes[positions]


def _sorted_classes(X: TableLike, y: Any, rows: int) -> tuple[Array, Ints]:
    cells = np.asarray(y)
    if cells is y and y.shape == (rows,) and y.dtype.kind == "i" and y.min() >= 0 and y.max() < 256:
        # scikit-learn's checks of a target cost more than resampling a small table does.
        present = np.bincount(y) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[y]
    if cells.dtype == object and cells.ndim == 1:
        inferred = pd.Series(cells, y.index if isinstance(y, pd.Series) else None).infer_objects()
        y = inferred if isinstance(y, pd.Series) else inferred.to_numpy()
        cells = np.asarray(y)
    if cells.dtype.kind == "f" and (fractional := cells > np.floor(cells)).any():
        raise EvenfoldError(
            f"The target is continuous (it has the value {cells[fractional][0]:g}), and "
            "resampling needs classes. Cut it into classes, or choose another column."
        )
    if cells.ndim == 2 and cells.shape[1] > 1:
        if not (np.isin(cells, (0, 1)).all() and (cells.sum(axis=1) == 1).all()):
            raise EvenfoldError(
                f"The target has {cells.shape[1]} columns. Give one column of labels, or "
                "one-hot columns with a single 1 in each row."
            )
        y = pd.Series(cells.argmax(axis=1), y.index) if hasattr(y, "loc") else cells.argmax(axis=1)
    return learn_classes(X, y, rows)
