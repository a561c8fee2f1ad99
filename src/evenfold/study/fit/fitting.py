"""Fitting recipes to one set of training rows."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from evenfold._core.typing import Bools, Floats, Ints
from evenfold.errors import EvenfoldError
from evenfold.learners.to_steps import NotExportableError, certain, export
from evenfold.model.encoding import Encoder, Recoder
from evenfold.model.steps import Step, Take, chain, spread
from evenfold.sampling import Sampler
from evenfold.study.candidates.recipe import CLASS_WEIGHT, Learner, Part, Setting, View

_MOST_BENT_COLUMNS = 60


@dataclass(frozen=True)
class Rows:
    """Encoded rows and their classes, numbered from 0. Not all of the `classes` need occur."""

    values: Floats
    is_category: Bools
    y: Ints
    classes: int

    def take(self, rows: Bools) -> "Rows":
        """Return some of the rows."""
        return Rows(self.values[rows], self.is_category, self.y[rows], self.classes)


@dataclass(frozen=True)
class Fitted:
    """A fitted recipe. Calling it gives uncalibrated risks of all the classes."""

    columns: Ints
    prepare: Step
    estimator: Any
    place: Step
    fallbacks: tuple[str, ...]

    def __call__(self, values: Floats) -> Floats:
        return self.in_memory()(Take(self.columns)(values))

    def in_memory(self) -> Step:
        """Return the predictor for the selected columns, which calls the estimator itself."""
        return chain(self.prepare, self._classify, self.place)

    def exported(self, probes: Floats) -> Step:
        """Return it as steps that can be saved, having checked them on some rows."""
        core = certain() if self.estimator is None else export(self.estimator)
        prepared = self.prepare(Take(self.columns)(probes))
        if not np.allclose(core(prepared), self._classify(prepared), rtol=0, atol=1e-5):
            raise NotExportableError
        return chain(self.prepare, core, self.place)

    def _classify(self, prepared: Floats) -> Floats:
        if self.estimator is None:
            return np.ones((len(prepared), 1))
        risks = np.asarray(self.estimator.predict_proba(prepared), dtype=np.float64)
        if not np.isfinite(risks).all():
            raise EvenfoldError("It gave risks that are not numbers.")
        return risks


class TrainingSet:
    """Rows that are selected and resampled once, for all the classifiers that are fitted to them.

    Attributes
    ----------
    columns : array
        The columns that the selectors kept.
    selectors, sampler
        The fitted selectors, and the fitted sampler or None.
    real, resampled : Rows
        Those columns before and after the sampler.
    """

    def __init__(
        self, rows: Rows, select: tuple[Part, ...], sampler: Part, seed: tuple[int, ...]
    ) -> None:
        self._seed, self._weighted = seed, sampler == CLASS_WEIGHT
        self._views: dict[View, tuple[Step, Floats]] = {}
        self._first: Step = chain()
        self.columns = np.arange(rows.values.shape[1])
        self.selectors: list[Any] = []
        self.sampler: Any = None
        self.real = self.resampled = rows
        if rows.y.min() < rows.y.max():
            for selector in select:
                self._select(selector.estimator)
            if sampler.estimator is not None:
                self._resample(sampler.estimator)

    def fit(self, learner: Learner) -> Fitted:
        """Fit one classifier."""
        prepare, values = self._view(learner.view)
        # Renumbered, since XGBoost refuses a gap in the labels.
        present, y = np.unique(self.resampled.y, return_inverse=True)
        place = spread(present, self.real.classes)
        if len(present) == 1 or learner.build is None:
            fallback = "The training rows held one class only, which was predicted for everyone."
            return Fitted(self.columns, prepare, None, place, (fallback,))
        counts = np.bincount(self.real.y).tolist()
        setting = Setting(sum(counts), values.shape[1], len(present), sum(counts) - max(counts))
        coded = learner.view in (View.CODES, View.POOLED)
        estimator = self._configured(learner.build(setting), "classify", coded=coded)
        if not self._weighted:
            estimator.fit(values, y)
        elif has_fit_parameter(estimator, "sample_weight"):
            estimator.fit(values, y, sample_weight=compute_sample_weight("balanced", y))
        else:
            raise EvenfoldError("It takes no sample_weight, so its classes cannot be weighted.")
        notes = (
            note for part in (self.sampler, estimator) for note in getattr(part, "fallbacks_", ())
        )
        return Fitted(self.columns, prepare, estimator, place, tuple(notes))

    def _select(self, prototype: Any) -> None:
        rows = self.real
        coded = "categorical_features" in prototype.get_params()
        selector = self._configured(clone(prototype), "select", coded=coded)
        if coded:
            kept = selector.fit(rows.values, rows.y).get_support(indices=True)
        else:
            encoder = Encoder.fit(rows.values, rows.is_category)
            kept = np.unique(
                encoder.source[selector.fit(encoder(rows.values), rows.y).get_support()]
            )
        self.selectors.append(selector)
        self.columns = self.columns[kept]
        selected = Rows(Take(kept)(rows.values), rows.is_category[kept], rows.y, rows.classes)
        self.real = self.resampled = selected

    def _resample(self, prototype: Any) -> None:
        rows, coded = self.real, isinstance(prototype, Sampler)
        if not coded:  # Another library's sampler would refuse gaps and interpolate between codes.
            self._first = Encoder.fit(rows.values, rows.is_category)
            values = self._first(rows.values)
            self.real = rows = Rows(values, np.zeros(values.shape[1], bool), rows.y, rows.classes)
        self.sampler = self._configured(clone(prototype, safe=False), "sample", coded=coded)
        values, y = self.sampler.fit_resample(rows.values, rows.y)
        self.resampled = Rows(np.asarray(values), rows.is_category, np.asarray(y), rows.classes)

    def _view(self, view: View) -> tuple[Step, Floats]:
        """Learn a view from the real rows, and apply it to the resampled ones."""
        if view not in self._views:
            values, is_category = self.real.values, self.real.is_category
            step: Step = chain()
            if view is View.POOLED:
                step = Recoder.pooling(values, is_category)
            elif view is not View.CODES:
                step = Encoder.fit(
                    values,
                    is_category,
                    scale=view is not View.UNSCALED,
                    bend=view is View.BENT and values.shape[1] <= _MOST_BENT_COLUMNS,
                    textbook=view in (View.TEXTBOOK, View.UNSCALED),
                )
            self._views[view] = chain(self._first, step), step(self.resampled.values)
        return self._views[view]

    def _configured(self, estimator: Any, stage: str, *, coded: bool) -> Any:
        """Seed an estimator by the fold and the stage, and tell it which columns are categories."""
        if not hasattr(estimator, "get_params"):
            return estimator
        seed = np.random.SeedSequence([*self._seed, zlib.crc32(stage.encode())]).generate_state(1)
        settings: dict[str, Any] = {}
        for name, value in estimator.get_params().items():
            parameter = name.rpartition("__")[2]
            if parameter == "random_state" and value is None:
                settings[name] = int(seed[0] >> 1)
            elif parameter == "categorical_features" and coded:
                settings[name] = np.flatnonzero(self.real.is_category).tolist()
        return estimator.set_params(**settings)


def name_classes(note: str, names: Sequence[str]) -> str:
    """Put the classes' names into a note from a sampler, which was given only their numbers."""

    def named(mention: re.Match[str]) -> str:
        return repr(names[int(mention[1])]) if int(mention[1]) < len(names) else mention[0]

    return re.sub(r"(?<=lass )'(\d+)'", named, note)
