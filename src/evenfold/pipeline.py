"""Pipelines that resample while fitting, and never while predicting."""

import re
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn import get_config, pipeline
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, check_memory

from evenfold._core.typing import TableLike
from evenfold.errors import EvenfoldError
from evenfold.sampling.containers import take_rows

__all__ = ["Pipeline", "ResampledClassifier", "make_pipeline"]


F = TypeVar("F", bound=Callable[..., Any])

# Names of parameters that are about other rows, whatever their number: X_val, eval_set and so on.
_HELD_OUT = re.compile(r"(^|_)(val|valid|validation|eval|test)(_|$)", re.IGNORECASE)


class _NestingError(EvenfoldError, TypeError):
    """A pipeline that cannot be a step. Code written for imbalanced-learn expects a TypeError."""


def _only_if(check: Callable[[Any], bool]) -> Callable[[F], F]:
    return cast(Callable[[F], F], available_if(check))


def _skipping_samplers(name: str) -> Any:
    """Make the method `name` of a pipeline run on its other steps only."""

    @wraps(getattr(pipeline.Pipeline, name))
    def method(self: "Pipeline", *args: Any, **kwargs: Any) -> Any:
        return getattr(self._without_samplers(), name)(*args, **kwargs)

    return available_if(lambda self: hasattr(self._without_samplers(), name))(method)


class Pipeline(pipeline.Pipeline):
    """scikit-learn's Pipeline, in which a step may also be a sampler.

    A sampler is any object with `fit_resample`. It changes the rows that later steps are fitted
    on, and is skipped by `predict`, `transform`, `score` and the rest.

    Parameters
    ----------
    steps, transform_input, memory, verbose
        As in `sklearn.pipeline.Pipeline`.
    """

    steps: list[tuple[str, Any]]

    def fit(self, X: TableLike, y: Any = None, sample_weight: Any = None, **params: Any) -> Self:
        """Fit each step in turn, on the rows that the samplers before it give.

        Parameters
        ----------
        X, y
            The training rows and their classes.
        sample_weight : array, default=None
            Weights for the last step, or for the steps that request them if metadata routing is on.
        **params
            Parameters for the steps' `fit`, as in scikit-learn. Those that have a value for each
            row follow the rows, as weights do: a new row takes its seed's value. Those named as
            validation data, such as `X_val` and `eval_set`, never do.
        """
        if sample_weight is not None:
            prefix = "" if _routing() else f"{self.steps[-1][0]}__"
            params[f"{prefix}sample_weight"] = sample_weight
        self._fit_through("fit", X, y, params)
        return self

    @_only_if(lambda self: _is_sampler(self.steps[-1][1]) or _passes_resampled_rows(self.steps))
    def fit_resample(self, X: TableLike, y: Any, **params: Any) -> Any:
        """Fit a pipeline that ends in a sampler or "passthrough", and return the new rows."""
        return self._fit_through("fit" if _is_sampler(self[-1]) else "fit_transform", X, y, params)

    @_only_if(lambda self: hasattr(self._without_samplers(), "fit_transform"))
    def fit_transform(self, X: TableLike, y: Any = None, **params: Any) -> Any:
        """Fit, and transform the rows given, so that the result still matches `y`."""
        if any(_is_sampler(step) for _, step in self.steps):
            return self.fit(X, y, **params).transform(X)
        return self._fit_through("fit_transform", X, y, params)[0]

    @_only_if(lambda self: hasattr(self.steps[-1][1], "fit_predict"))
    def fit_predict(self, X: TableLike, y: Any = None, **params: Any) -> Any:
        """Return the last step's `fit_predict` of the resampled rows."""
        return self._fit_through("fit_predict", X, y, params)[0]

    predict = _skipping_samplers("predict")
    predict_proba = _skipping_samplers("predict_proba")
    predict_log_proba = _skipping_samplers("predict_log_proba")
    decision_function = _skipping_samplers("decision_function")
    score = _skipping_samplers("score")
    score_samples = _skipping_samplers("score_samples")
    transform = _skipping_samplers("transform")
    inverse_transform = _skipping_samplers("inverse_transform")
    get_feature_names_out = _skipping_samplers("get_feature_names_out")

    def get_metadata_routing(self) -> Any:
        """Return the routing of the steps other than samplers, which take no metadata."""
        return self._without_samplers().get_metadata_routing()

    def _plain(self, steps: list[tuple[str, Any]]) -> pipeline.Pipeline:
        return pipeline.Pipeline(
            steps, transform_input=self.transform_input, memory=self.memory, verbose=self.verbose
        )

    def _without_samplers(self) -> pipeline.Pipeline:
        return self._plain(
            [(name, "passthrough" if _is_sampler(step) else step) for name, step in self.steps]
        )

    def _fit_through(self, method: str, X: TableLike, y: Any, params: dict[str, Any]) -> Any:
        """Fit the stretches between samplers as plain pipelines, and call `method` on the last.

        Return its result, and the `y` that goes with it.
        """
        self.steps = list(self.steps)
        self._check(method, params)
        memory = check_memory(self.memory)
        start = 0
        for position, (name, step) in enumerate(self.steps):
            if not _is_sampler(step):
                continue
            if position > start:
                X = self._fit_stretch(start, position, "fit_transform", X, y, params)
                params = self._transform_inputs(start, position, params)
            start = position + 1
            rows = _length(X)
            sampler = step if self.memory is None else clone(step)
            X, y, sampler = memory.cache(_resample)(sampler, X, y)
            self.steps[position] = (name, sampler)
            params = self._params_for(self.steps[start:], "fit", params)
            params = _follow_rows(params, sampler, rows, self.transform_input or ())
        if start == len(self.steps):
            return X, y
        return self._fit_stretch(start, len(self.steps), method, X, y, params), y

    def _fit_stretch(
        self, start: int, stop: int, method: str, X: TableLike, y: Any, params: dict[str, Any]
    ) -> Any:
        stretch = self._plain(self.steps[start:stop])
        result = getattr(stretch, method)(X, y, **self._params_for(stretch.steps, method, params))
        self.steps[start:stop] = stretch.steps  # With `memory`, the fitted steps are clones.
        return result

    def _transform_inputs(self, start: int, stop: int, params: dict[str, Any]) -> dict[str, Any]:
        """Put the tables named in `transform_input`, such as validation rows, through a stretch."""
        transform = self._plain(self.steps[start:stop]).transform
        tables = {key: params[key] for key in self.transform_input or () if key in params}
        return params | {
            key: tuple(map(transform, table)) if isinstance(table, tuple) else transform(table)
            for key, table in tables.items()
        }

    def _params_for(
        self, steps: list[tuple[str, Any]], method: str, params: dict[str, Any]
    ) -> dict[str, Any]:
        if not (steps and params):
            return {}
        if _routing():
            wanted = Pipeline(steps).get_metadata_routing().consumes(method, params)
            return {key: params[key] for key in wanted}
        return {key: params[key] for key in params if key.partition("__")[0] in dict(steps)}

    def _check(self, method: str, params: dict[str, Any]) -> None:
        if not self.steps or len(dict(self.steps)) < len(self.steps):
            raise EvenfoldError("A pipeline needs at least one step, each with a name of its own.")
        for name, step in self.steps:
            if _is_sampler(step) and (hasattr(step, "transform") or hasattr(step, "steps")):
                raise EvenfoldError(
                    f"Step {name!r} both resamples and transforms, so it can be neither skipped "
                    "nor kept at prediction. Give its parts as separate steps."
                )
        for name, step in self.steps[:-1]:
            if _holds_sampler(step):
                raise _NestingError(
                    f"Step {name!r} is a pipeline with a sampler, whose rows could not reach the "
                    "steps after it. Give its parts as separate steps."
                )
        if _routing():
            process_routing(self, method, **params)
            return
        takers = {name for name, step in self.steps if not _is_sampler(step)}
        for key in params:
            if "__" not in key or key.partition("__")[0] not in takers:
                raise EvenfoldError(
                    f"No step takes the parameter {key!r}. Name it as step__parameter, for a step "
                    "that is not a sampler."
                )


def make_pipeline(
    *steps: Any, memory: Any = None, transform_input: Any = None, verbose: bool = False
) -> Pipeline:
    """Build a `Pipeline`, naming each step after its class.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from evenfold.sampling import SMOTE
    >>> list(make_pipeline(SMOTE(), LogisticRegression()).named_steps)
    ['smote', 'logisticregression']
    """
    named = pipeline.make_pipeline(*steps).steps
    return Pipeline(named, memory=memory, transform_input=transform_input, verbose=verbose)


def _inner_has(name: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A classifier that is fitted on resampled rows. It fits in scikit-learn's own Pipeline.

    Parameters
    ----------
    sampler : object with `fit_resample`, or None
        What resamples the training rows. None leaves them as they are.
    estimator : classifier
        What is fitted on the result.

    Attributes
    ----------
    sampler_, estimator_
        The fitted copies.
    classes_, n_features_in_, feature_names_in_
        Those of `estimator_`.
    """

    def __init__(self, sampler: Any, estimator: Any) -> None:
        self.sampler = sampler
        self.estimator = estimator

    def fit(self, X: TableLike, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Resample and fit. Weights, and `params` with a value for each row, follow the rows."""
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        self.sampler_ = None
        if self.sampler is not None:
            if not _is_sampler(self.sampler):
                raise EvenfoldError(
                    f"{type(self.sampler).__name__} is not a sampler: it has no fit_resample. "
                    "The sampler comes first, and the classifier second."
                )
            rows = _length(X)
            X, y, self.sampler_ = _resample(clone(self.sampler), X, y)
            params = _follow_rows(params, self.sampler_, rows)
        estimator = clone(self.estimator)
        estimator.fit(X, y, **params)
        self.estimator_ = estimator
        return self

    def predict(self, X: TableLike) -> Any:
        """Predict the class of each row."""
        return self._fitted.predict(X)

    @_only_if(_inner_has("predict_proba"))
    def predict_proba(self, X: TableLike) -> Any:
        """Return each class's probability, which reflects the resampled shares of the classes."""
        return self._fitted.predict_proba(X)

    @_only_if(_inner_has("predict_log_proba"))
    def predict_log_proba(self, X: TableLike) -> Any:
        """Return the logarithm of `predict_proba`."""
        return self._fitted.predict_log_proba(X)

    @_only_if(_inner_has("decision_function"))
    def decision_function(self, X: TableLike) -> Any:
        """Return the classifier's scores."""
        return self._fitted.decision_function(X)

    @property
    def classes_(self) -> Any:
        """The class labels."""
        return self._fitted.classes_

    @property
    def n_features_in_(self) -> Any:
        """The number of columns seen in `fit`."""
        return self._fitted.n_features_in_

    @property
    def feature_names_in_(self) -> Any:
        """The names of the columns seen in `fit`."""
        return self._fitted.feature_names_in_

    @property
    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def _holds_sampler(step: Any) -> bool:
    inner = [part for _, part in step.steps] if isinstance(step, pipeline.Pipeline) else []
    return any(_is_sampler(part) or _holds_sampler(part) for part in inner)


def _passes_resampled_rows(steps: list[tuple[str, Any]]) -> bool:
    return steps[-1][1] in (None, "passthrough") and any(_is_sampler(step) for _, step in steps)


def _routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def _resample(sampler: Any, X: TableLike, y: Any) -> tuple[Any, Any, Any]:
    X, y = sampler.fit_resample(X, y)
    return X, y, sampler


def _length(value: Any) -> int | None:
    if isinstance(value, list | tuple):
        return len(value)
    shape = (value if hasattr(value, "shape") else np.asarray(value)).shape
    return shape[0] if shape else None


def _follow_rows(
    params: dict[str, Any], sampler: Any, rows: int | None, other_tables: Collection[str] = ()
) -> dict[str, Any]:
    """Carry the parameters that have a value for each row over to the sampler's output."""
    per_row = [
        key
        for key, value in params.items()
        if key not in other_tables
        and not _HELD_OUT.search(key.rpartition("__")[2])
        and _length(value) == rows
    ]
    if not per_row:
        return params
    if hasattr(sampler, "provenance_"):
        source = sampler.provenance_.source
    elif hasattr(sampler, "sample_indices_"):
        source = np.asarray(sampler.sample_indices_)
    else:
        raise EvenfoldError(
            f"{per_row[0]!r} cannot follow the rows, because {type(sampler).__name__} does not say "
            "where its rows come from. Use a sampler from evenfold.sampling that does."
        )
    return params | {key: take_rows(params[key], source) for key in per_row}
