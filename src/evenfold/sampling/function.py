"""A sampler made from any function."""

from collections.abc import Callable
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin
from sklearn.utils.validation import validate_data

from evenfold._core.inputs import learn_classes
from evenfold._core.parameters import check_parameters
from evenfold._core.schema import is_frame
from evenfold._core.typing import TableLike
from evenfold.sampling.parameters import Switch, parameters


@parameters
class FunctionSampler(OneToOneFeatureMixin, BaseEstimator):
    """Resample with a function of your own, for instance to drop outliers from training rows only.

    The function decides everything, so there is no provenance, and weights cannot follow the rows.

    Parameters
    ----------
    func : callable, default=None
        Takes `X` and `y`, and returns the new `X` and `y`. None changes nothing.
    accept_sparse : bool, default=True
        Whether `validate` lets a sparse matrix through.
    kw_args : dict, default=None
        More arguments for `func`.
    validate : bool, default=True
        Whether `func` is given NumPy arrays and a checked target, with frames rebuilt from what it
        returns. If False, it is given `X` and `y` untouched, and the target may be continuous.
    """

    func: Callable[..., tuple[Any, Any]] | None = None
    accept_sparse: Switch = True
    kw_args: dict[str, Any] | None = None
    validate: Switch = True

    def fit(self, X: TableLike, y: Any) -> Self:
        """Check the input, without calling the function."""
        self._read(X, y)
        return self

    def fit_resample(self, X: TableLike, y: Any) -> tuple[Any, Any]:
        """Return what the function makes of `X` and `y`."""
        arguments = self._read(X, y)
        if self.func is None:
            return X, y
        new_X, new_y = self.func(*arguments, **(self.kw_args or {}))
        return (_rebuild(new_X, X), _rebuild(new_y, y)) if self.validate else (new_X, new_y)

    def _read(self, X: TableLike, y: Any) -> tuple[Any, Any]:
        check_parameters(self)
        self.sampling_strategy_ = "auto"  # As in imbalanced-learn: no class has a target.
        if not self.validate:
            return validate_data(self, X, skip_check_array=True), y
        formats = ["csr", "csc"] if self.accept_sparse else False
        table = validate_data(self, X, dtype=None, accept_sparse=formats, ensure_all_finite=False)
        labels, positions = learn_classes(X, y, table.shape[0])
        return table, labels[positions]


def _rebuild(cells: Any, like: Any) -> Any:
    """Put an array into the kind of container that the user gave."""
    if isinstance(like, pd.DataFrame):
        return pd.DataFrame(cells, columns=like.columns).astype(like.dtypes)
    if isinstance(like, pd.Series):
        return pd.Series(cells, dtype=like.dtype, name=like.name)
    if is_frame(like):
        frame = nw.from_native(like, eager_only=True)
        columns = dict(zip(frame.columns, np.asarray(cells).T.tolist(), strict=True))
        rebuilt = nw.from_dict(columns, backend=frame.implementation)
        return rebuilt.select(nw.col(n).cast(kind) for n, kind in frame.schema.items()).to_native()
    if nw.dependencies.is_into_series(like):
        series = nw.from_native(like, series_only=True)
        backend = series.implementation
        return nw.new_series(series.name, cells.tolist(), series.dtype, backend=backend).to_native()
    return np.asarray(cells).tolist() if isinstance(like, list) else cells
