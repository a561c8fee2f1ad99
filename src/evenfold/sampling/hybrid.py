"""Samplers that add rows and then remove some."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import fields
from typing import Literal

from numpy.random import Generator

from evenfold._core.typing import Seed, TableLike
from evenfold.sampling.base import DistanceSampler, Sampler
from evenfold.sampling.containers import Encoded, leave_unread
from evenfold.sampling.over.natural import ENaNSMOTE
from evenfold.sampling.over.random import RandomOverSampler
from evenfold.sampling.over.smote import SMOTE
from evenfold.sampling.parameters import Categories, Count, Neighbors, Strategy, parameters
from evenfold.sampling.plan import Plan
from evenfold.sampling.space import Space
from evenfold.sampling.stages import run_stage, stage_from
from evenfold.sampling.strategy import Targets
from evenfold.sampling.under.editing import EditedNearestNeighbours
from evenfold.sampling.under.learned import IterativePartitioningFilter, PartitioningRule
from evenfold.sampling.under.random import RandomUnderSampler
from evenfold.sampling.under.tomek import Ends, Passes, TomekLinks


def _chain(owner: Sampler, first: Sampler, second: Sampler, space: Space, rng: Generator) -> Plan:
    """Grow with `first`, and keep of the result what `second` keeps."""
    grown = run_stage(owner, first, space, rng)
    kept = run_stage(owner, second, space.after(grown), rng).kept
    owner.sampling_strategy_ = first.sampling_strategy_
    owner.stages_ += first.stages_[1:] + second.stages_[1:]
    return grown.narrow(kept)


@parameters
class _GrowThenClean(DistanceSampler):
    _action = "over"
    _cleans = True

    random_state: Seed = None

    @abstractmethod
    def _stages(self) -> tuple[Sampler, Sampler]:
        """Return a new oversampler and a new cleaner."""

    def _categories(self, columns: int) -> Categories:
        # The table is read once for both stages, so a stage's own categories count for both.
        wishes = (stage._categories(columns) for stage in self._stages())
        own = self.categorical_features
        return next((wish for wish in wishes if wish is not None), None) if own is None else own

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        return _chain(self, *self._stages(), space, rng)


@parameters
class SMOTEENN(_GrowThenClean):
    """SMOTE, then remove the rows of any class that have a neighbour of another.

    Parameters
    ----------
    smote : sampler, default=None
        The oversampler, with its own `sampling_strategy`; by default `SMOTE`.
    enn : sampler, default=None
        The cleaner; by default `EditedNearestNeighbours(sampling_strategy="all")`.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    smote_, enn_ : sampler
        The stages that ran.

    References
    ----------
    Batista GEAPA, Prati RC, Monard MC. A study of the behavior of several methods for balancing
    machine learning training data. SIGKDD Explor 2004;6:20-29.
    """

    smote: Sampler | None = None
    enn: Sampler | None = None

    def _stages(self) -> tuple[Sampler, Sampler]:
        self.smote_ = stage_from(self, "smote", SMOTE(sampling_strategy=self.sampling_strategy))
        self.enn_ = stage_from(self, "enn", EditedNearestNeighbours(sampling_strategy="all"))
        return self.smote_, self.enn_


@parameters
class SMOTETomek(_GrowThenClean):
    """SMOTE, then remove both ends of every Tomek link.

    Parameters
    ----------
    smote : sampler, default=None
        The oversampler, with its own `sampling_strategy`; by default `SMOTE`.
    tomek : sampler, default=None
        The cleaner; by default `TomekLinks(sampling_strategy="all")`.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the other attributes.

    Attributes
    ----------
    smote_, tomek_ : sampler
        The stages that ran.

    References
    ----------
    Batista GEAPA, Prati RC, Monard MC. A study of the behavior of several methods for balancing
    machine learning training data. SIGKDD Explor 2004;6:20-29.
    """

    smote: Sampler | None = None
    tomek: Sampler | None = None

    def _stages(self) -> tuple[Sampler, Sampler]:
        self.smote_ = stage_from(self, "smote", SMOTE(sampling_strategy=self.sampling_strategy))
        self.tomek_ = stage_from(self, "tomek", TomekLinks(sampling_strategy="all"))
        return self.smote_, self.tomek_


@parameters
class ENaNSMOTETomek(_GrowThenClean):
    """SMOTE on extended natural neighbours, then remove Tomek links until none is left.

    Parameters
    ----------
    step : {"feature", "row"}, default="feature"
        See `ENaNSMOTE`.
    max_passes : int or None, default=None
        See `TomekLinks`.
    remove : {"both", "larger"}, default="both"
        Remove both ends of a link, or only the one from the class that was larger in the input.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Si, Wang, Xu, Wang, Cheng. Highly imbalanced classification of gout using data resampling and
    ensemble method. Algorithms 2024;17:122.
    """

    step: Literal["feature", "row"] = "feature"
    max_passes: Passes = None
    remove: Ends = "both"

    def _stages(self) -> tuple[Sampler, Sampler]:
        return (
            ENaNSMOTE(sampling_strategy=self.sampling_strategy, step=self.step),
            TomekLinks(sampling_strategy="all", max_passes=self.max_passes, remove=self.remove),
        )


@parameters
class SMOTEIPF(PartitioningRule, _GrowThenClean):
    """SMOTE, then remove the rows that C4.5 trees grown on parts of the table get wrong.

    Parameters
    ----------
    k_neighbors : int, default=5
        See `SMOTE`.
    n_partitions, voting, n_quiet_rounds, quiet_share
        See `IterativePartitioningFilter`.
    sampling_strategy, random_state, scale, categorical_features, n_jobs
        See `Sampler`, also for the attributes.

    References
    ----------
    Sáez JA, Luengo J, Stefanowski J, Herrera F. SMOTE-IPF: addressing the noisy and borderline
    examples problem in imbalanced classification by a re-sampling method with filtering. Inf Sci
    2015;291:184-203.
    """

    k_neighbors: Neighbors = 5

    def _stages(self) -> tuple[Sampler, Sampler]:
        rule = {field.name: getattr(self, field.name) for field in fields(PartitioningRule)}
        return (
            SMOTE(sampling_strategy=self.sampling_strategy, k_neighbors=self.k_neighbors),
            IterativePartitioningFilter(**rule),
        )


@parameters
class ROSRUS(Sampler):
    """Copy random rows of the smaller classes, then drop random rows of the larger ones.

    Parameters
    ----------
    size : int, default=None
        A count that every class rises or falls to, in place of `sampling_strategy`.
    sampling_strategy : str, float, dict or callable, default="all"
        How far the smaller classes rise. Then, unless this gives explicit counts, every class
        falls to the size of the smallest that rose. With "all" nothing is left to drop.
    random_state
        See `Sampler`, also for the attributes.

    References
    ----------
    Sukamto, Hadiyanto, Kurnianingsih. A hybrid resampling method with k-nearest neighbour (FHR-KNN)
    for imbalanced preeclampsia dataset. Ingénierie des Systèmes d'Information 2023;28:483-490.
    """

    _action = "over"
    _selects_rows = True

    sampling_strategy: Strategy = "all"
    size: Count | None = None
    random_state: Seed = None

    def _encode(self, X: TableLike) -> Encoded:
        return leave_unread(X)

    def _plan(self, space: Space, targets: Targets, rng: Generator) -> Plan:
        labels, counts = space.classes.labels, space.counts.tolist()
        if self.size is None:
            risen = [count + targets.get(code, 0) for code, count in enumerate(counts)]
            strategy = self.sampling_strategy
            explicit = callable(strategy) or isinstance(strategy, Mapping)
            size = max(risen) if explicit else min(risen[code] for code in targets)
        else:
            size, risen = self.size, [max(count, self.size) for count in counts]
        rise = RandomOverSampler(sampling_strategy=dict(zip(labels, risen, strict=True)))
        too_large = [label for label, count in zip(labels, risen, strict=True) if count > size]
        fall = RandomUnderSampler(sampling_strategy=dict.fromkeys(too_large, size))
        return _chain(self, rise, fall, space, rng)
