"""Fitting recipes to one set of training rows."""

import zlib
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from evenfold._core.inputs import Coded
from evenfold._core.labels import Label
from evenfold._core.typing import Floats, Imputations, Ints
from evenfold.learners import AdditiveClassifier, BARTClassifier
from evenfold.learners.equations import EquationClassifier
from evenfold.model.encoding import Encoder
from evenfold.model.imputation.imputer import Imputer
from evenfold.model.steps import Step, among_classes, chain
from evenfold.neighbors import nearest_neighbors
from evenfold.sampling import Sampler
from evenfold.sampling.plan import Provenance
from evenfold.selection import MissingShareSelector
from evenfold.study.candidates.recipe import (
    CLASS_WEIGHT,
    Encoding,
    Learner,
    Part,
    Setting,
)
from evenfold.study.fit.fitted import Fitted, FittedStep
from evenfold.study.fit.metadata import Kinship, fit_informed, takes_weights
from evenfold.study.fit.rows import Rows
from evenfold.trees import RandomForestClassifier

# These are spared describing and checking every column again, for each of a study's many fits.
_TAKE_CODES = (EquationClassifier, BARTClassifier, RandomForestClassifier)
_UNWEIGHTED = "It takes no weights, so the sampling weights reached only its calibration."


class Filled(NamedTuple):
    """An imputer, and the rows that it was learned from, with their missing values drawn once.

    The `imputations` are what else could stand in those cells.
    """

    imputer: Imputer
    values: Floats
    imputations: Imputations


class TrainingSet:
    """Rows that are imputed, selected and resampled once, for all the classifiers of them.

    It may be given the `filled` of another that had the same rows and seed.

    Attributes
    ----------
    columns : array
        The columns that the selectors kept.
    selectors, sampler
        The fitted selectors, and the fitted sampler or None.
    filled : Filled or None
        All the columns, before any selector.
    imputer : Imputer or None
        That of those columns.
    real, resampled : Rows
        Those columns once they are imputed, before and after the sampler. Each resampled row is a
        unit of its own.
    """

    def __init__(
        self,
        rows: Rows,
        select: tuple[Part, ...],
        sampler: Part,
        seed: tuple[int, ...],
        filled: Filled | None = None,
    ) -> None:
        self._seed, self._weighted = seed, sampler == CLASS_WEIGHT
        self._encoded: dict[Encoding, tuple[Step, Floats]] = {}
        self._first: Step = chain()
        self.columns = np.arange(rows.values.shape[1])
        self.selectors: list[Any] = []
        self.sampler: Any = None
        self.filled = self._impute(replace(rows, outcome=rows.outcome.for_fitting()), filled)
        if rows.y.min() < rows.y.max():
            for selector in select:
                self._select(selector.estimator)
            if sampler.estimator is not None:
                self._resample(sampler.estimator)

    @property
    def labels(self) -> list[Label]:
        """The classes as our samplers get them, so that messages and parameters can name them."""
        outcome = self.real.outcome
        fractions = any(isinstance(label, float) for label in outcome.labels)
        return list(outcome.names if fractions else outcome.labels)  # Or they seem a measurement.

    @property
    def place(self) -> Step:
        """What puts the risks of the classes that its rows have among those of all the classes."""
        present, classes = np.unique(self.resampled.y), len(self.resampled.outcome.labels)
        return chain() if len(present) == classes else among_classes(present, classes)

    def as_saved(self, fit: Fitted, tested: Floats) -> Fitted:
        """Return an equation as it is saved, imputing some rows from its own columns alone."""
        regression = fit.regression
        if regression is None or fit.imputer is None or len(regression.columns) == len(fit.columns):
            return fit
        used = np.array(regression.columns or [0])
        is_needed = np.isnan(tested[:, fit.columns[used]]).any()
        narrowed = {
            "columns": fit.columns[used],
            "estimator": regression.reading({old: new for new, old in enumerate(used.tolist())}),
            "imputer": self.given_in(used).imputer() if is_needed else None,
        }
        return FittedStep(**vars(fit) | narrowed)

    def fit(self, learner: Learner) -> Fitted:
        """Fit one classifier."""
        preparation, values = self._encode(learner.encoding)
        outcome = self.resampled.outcome
        parts = learner, self.columns, preparation
        imputed = self.imputations if learner.is_equation else None
        if learner.hazards:
            rows, horizons, found = self.real, outcome.endpoint.horizons, list[str]()
            fit = learner.hazards
            if learner.is_equation:
                fit = partial(fit, imputed=imputed, planned=rows.planned)
            if learner.is_planned:
                fit = partial(fit, fallbacks=found)
            step = fit(values, rows.is_category, outcome, rows.unit, self._seed_of("classify"))
            notes = tuple(found)
            return FittedStep(*parts, step, chain(), notes, None, self.imputer, None, horizons)
        # Renumbered, since XGBoost refuses a gap in the labels.
        (present, y), place = np.unique(outcome.y, return_inverse=True), self.place
        if len(present) == 1 or learner.build is None:
            fallback = "The training rows held one class only, which was predicted for everyone."
            return Fitted(*parts, None, place, (fallback,))
        counts = np.bincount(self.real.y).tolist()
        setting = Setting(sum(counts), values.shape[1], len(present), sum(counts) - max(counts))
        coded = learner.encoding is Encoding.CODES
        estimator = self._configured(learner.build(setting), "classify", coded=coded)
        if learner.is_equation:
            self._plan(estimator, is_planned=learner.is_planned)
        weights, notes = self._weights(learner, y), ()
        if outcome.sampling and not self._weighted and not takes_weights(estimator):
            weights, notes = np.ones(len(y)), (_UNWEIGHTED,)
        takes_codes = coded and isinstance(estimator, _TAKE_CODES)
        is_category = self.real.is_category if takes_codes else None
        table = values if is_category is None else Coded(values, is_category, imputed)
        fit_informed(estimator, table, y, weights, lambda: self._kinship)
        fitted = self.sampler, estimator
        notes += tuple(note for each in fitted for note in getattr(each, "fallbacks_", ()))
        if self._shifts_intercepts(learner):
            stated, own = (np.log(np.bincount(y, each)) for each in (outcome.weights, weights))
            shifts = stated - own
            estimator.equation_ = estimator.equation_.shifted(
                np.diff(shifts) if len(shifts) == 2 else shifts
            )
        ratio = None
        if self.imputer and learner.is_equation and (self._weighted or self.sampler):
            shares = np.bincount(outcome.y, weights, len(outcome.labels)) / weights.sum()
            ratio = np.where(shares > 0, self.real.outcome.prevalence, 1) / np.where(
                shares, shares, 1
            )
        return Fitted(*parts, estimator, place, notes, is_category, self.imputer, ratio)

    def _plan(self, estimator: Any, *, is_planned: bool) -> None:
        """Tell an equation which terms it is to have."""
        curves, pairs, references, required = self.real.planned
        named = {"curves": curves, "pairs": pairs, "references": references if is_planned else None}
        if isinstance(estimator, AdditiveClassifier):
            estimator.set_params(required=required)
        estimator.set_params(**{name: own for name, own in named.items() if own is not None})

    def _shifts_intercepts(self, learner: Learner) -> bool:
        """Whether a stated prevalence moves an equation afterwards, and does not weight its fit.

        Sampling by the outcome changes only the intercepts, and weights would waste the cases. See
        Prentice and Pyke (1979), Biometrika 66:403-411.
        """
        sampling = self.resampled.outcome.sampling
        return bool(sampling and sampling.shares and learner.is_equation and not self._weighted)

    def _weights(self, learner: Learner, y: Ints) -> Floats:
        """Return the weights of the resampled rows. After a sampler, they reach the calibration."""
        outcome = self.resampled.outcome
        if outcome.sampling and self._shifts_intercepts(learner):
            return np.asarray(outcome.sampling.given / outcome.sampling.given.mean())
        weights = outcome.weights
        if self._weighted:
            totals = np.bincount(y, weights)
            return np.asarray(weights * (totals.mean() / totals)[y])
        return weights

    def _impute(self, rows: Rows, filled: Filled | None = None) -> Filled | None:
        if filled is None and rows.informative is not None:
            imputer, rng = rows.imputer(), np.random.default_rng(self._seed_of("impute"))
            filled = Filled(imputer, *imputer.filled(rows.values, rng))
        self.imputer = filled.imputer if filled else None
        self._imputations = filled.imputations if filled else None
        self._complete = replace(rows, values=filled.values) if filled else rows
        self.real = self.resampled = self._complete
        return filled

    @property
    def given(self) -> Rows:
        """Its columns, with their missing values. They are not kept, as the rows may be many."""
        return self.given_in(np.arange(len(self.columns))) if self._imputations else self._complete

    def given_in(self, columns: Ints) -> Rows:
        """Return some of those columns, by their places."""
        rows, imputed = self._complete.with_columns(columns), self._imputations or {}
        for place, column in enumerate(columns.tolist()):
            if column in imputed:
                rows.values[imputed[column][0], place] = np.nan
        return rows

    @property
    def imputations(self) -> Imputations | None:
        """What else could stand in the imputed cells, unless a sampler has changed the rows."""
        return self._imputations if self.sampler is None else None

    def _select(self, prototype: Any) -> None:
        rows = self.given if isinstance(prototype, MissingShareSelector) else self.real
        coded = "categorical_features" in prototype.get_params()
        selector = self._configured(clone(prototype), "select", coded=coded)
        source, values = np.arange(len(rows.is_category)), rows.values
        if not coded:
            encoder = Encoder.fit(rows.values, rows.is_category)
            source, values = encoder.source, encoder(rows.values)
        weights = rows.outcome.weights if takes_weights(selector) else np.ones(len(values))
        fit_informed(selector, values, rows.y, weights, lambda: Kinship.of(rows.unit))
        kept = np.union1d(
            source[selector.get_support()], np.fromiter(rows.planned.required, np.int64)
        )
        self.selectors.append(selector)
        self.columns = self.columns[kept]
        # Afresh, since a model must impute from the columns that it will be given.
        self._impute(self.given_in(kept))

    def _resample(self, prototype: Any) -> None:
        ours = isinstance(prototype, Sampler)
        # Another library's sampler would refuse missing values and interpolate between codes.
        rows = self.real
        if not ours:
            self._first = Encoder.fit(rows.values, rows.is_category, patient=rows.unit)
            self.real = rows = rows.as_numbers(self._first)
        self.sampler = self._configured(clone(prototype, safe=False), "sample", coded=ours)
        labels = pd.Index(self.labels if ours else range(len(self.labels)))
        values, y = self.sampler.fit_resample(rows.values, labels.to_numpy()[rows.y])
        outcome = replace(rows.outcome, y=labels.get_indexer(y), sampling=None)
        self.resampled = Rows(np.asarray(values), rows.is_category, outcome, np.arange(len(y)))

    @cached_property
    def _kinship(self) -> Kinship:
        """Say whose each resampled row is."""
        if self.sampler is None:
            return Kinship.of(self.real.unit)
        if isinstance(self.sampler, Sampler):
            return Kinship.after(self.sampler.provenance_, self.real.unit)
        # Another library's sampler does not say, but a new row lies near its parents.
        distance, near = nearest_neighbors(self.real.values, 2, queries=self.resampled.values)
        made = distance[:, 0] > 0
        synthetic = made | pd.Series(np.where(made, -1, near[:, 0])).duplicated().to_numpy()
        provenance = Provenance(near[:, 0], np.where(made, near[:, 1], -1), synthetic)
        return Kinship.after(provenance, self.real.unit)

    def _encode(self, encoding: Encoding) -> tuple[Step, Floats]:
        """Learn an encoding from the real rows, and apply it to the resampled ones."""
        if encoding not in self._encoded:
            values, is_category = self.real.values, self.real.is_category
            step: Step = chain()
            if encoding is not Encoding.CODES:
                step = Encoder.fit(
                    values,
                    is_category,
                    scale=encoding is not Encoding.UNSCALED,
                    textbook=encoding in (Encoding.MEAN_IMPUTED, Encoding.UNSCALED),
                    patient=self.real.unit,
                )
            self._encoded[encoding] = chain(self._first, step), step(self.resampled.values)
        return self._encoded[encoding]

    def _seed_of(self, stage: str) -> int:
        seed = np.random.SeedSequence([*self._seed, zlib.crc32(stage.encode())]).generate_state(1)
        return int(seed[0] >> 1)

    def _configured(self, estimator: Any, stage: str, *, coded: bool) -> Any:
        """Seed an estimator by the fold and the stage, and tell it which columns are categories."""
        if not hasattr(estimator, "get_params"):
            return estimator
        settings: dict[str, Any] = {}
        for name, value in estimator.get_params().items():
            parameter = name.rpartition("__")[2]
            if parameter == "random_state" and value is None:
                settings[name] = self._seed_of(stage)
            elif parameter == "categorical_features" and coded:
                settings[name] = np.flatnonzero(self.real.is_category).tolist()
        return estimator.set_params(**settings)
