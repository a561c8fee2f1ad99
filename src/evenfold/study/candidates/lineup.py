"""Which candidates a study compares."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from evenfold._core.labels import find, label_key
from evenfold.cohort import Cohort
from evenfold.errors import EvenfoldError, refusal, remedy
from evenfold.learners import MarginClassifier
from evenfold.outcomes import Outcome
from evenfold.outcomes.stages import Stages
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import NO_SAMPLER, Learner, Part, Recipe, Setting, Shortlist
from evenfold.study.options import Options, Parts

T = TypeVar("T", Part, Learner)

_DEFAULT_SAMPLERS = ("class-weight", "smote")
_DEFAULT_MODELS = ("additive", "forest")
# Not the forest, whose risks for its own training rows are far too sure.
_REFERENCES = ("additive", "bart")
# One quick look at whether resampling helps: the cheapest kind, and the first paper's.
_QUICK_CHECK = (("class-weight", "additive"), ("smote-enn", "forest"))
# Where the data cannot tell models apart, one that can be written down is preferred.
_PREFERRED = ("plain", "ordinal", "additive", "linear", "blend")
_WIDEST_EQUATION = 500  # Lines and levels, of a model that keeps them all.


@dataclass(frozen=True)
class Lineup:
    """The candidates, the preferred first, and the models that the user asked for by name.

    Short equations are fitted to the mean of the `references`, whether or not those are candidates.
    `companions` cannot be chosen. They are validated alongside, since they share most of the work.
    """

    recipes: tuple[Recipe, ...]
    named: frozenset[Learner]
    references: tuple[Learner, ...] = ()
    companions: tuple[Recipe, ...] = ()

    def may_save(self, recipe: Recipe) -> bool:
        """Tell whether a recipe may be chosen: one that memorises patients must be asked for."""
        return recipe.learner in self.named or not recipe.learner.memorises

    def for_cohort(self, cohort: Cohort) -> "Lineup":
        """Fit it to the kind of outcome, and to the number of predictors."""
        own = self._for_outcome(cohort.outcome)
        if np.maximum(cohort.schema.level_counts, 1).sum() <= _WIDEST_EQUATION:
            return own
        recipes = tuple(replace(r, learner=r.learner.when_wide or r.learner) for r in own.recipes)
        named = frozenset(each.when_wide or each for each in own.named)
        return replace(own, recipes=recipes, named=named)

    def shortened(self, options: Options) -> "Lineup":
        """End every candidate's selectors with a shortlist, if the predictors are limited.

        Unasked, only an equation competes, since it alone can be printed and drawn.
        """
        if options.max_predictors is None:
            return self
        part = Shortlist(int(options.max_predictors), self.references).part
        papers = {m for r in self.recipes if r.paper for m in (r, r.unsampled)}

        def stays(recipe: Recipe) -> bool:
            if options.models is not None or recipe in papers:
                return True
            is_asked = options.samplers is not None or recipe.sampler == NO_SAMPLER
            return is_asked and recipe.learner.is_equation and recipe.learner in self.references

        recipes = tuple(replace(r, select=(*r.select, part)) for r in filter(stays, self.recipes))
        scores = dict.fromkeys(recipe.as_points for recipe in recipes)
        return replace(self, recipes=recipes, companions=tuple(scores))

    def _for_outcome(self, outcome: Outcome) -> "Lineup":
        """Let the ordinal equation lead a study of stages, unless its models were named."""
        ordinal, has_stages = catalogue.ORDINAL, isinstance(outcome.endpoint, Stages)
        if ordinal in self.named and not has_stages:
            text = "The ordinal model needs an outcome of three or more stages."
            raise refusal("not_stages", text, remedy("with the classes in order", ordered=None))
        unasked = (recipe for recipe in self.recipes if recipe.learner not in self.named)
        blend = next((recipe for recipe in unasked if recipe.learner.members), None)
        if not has_stages:
            return self
        leading = [replace(blend, learner=ordinal)] if blend else []
        references = ordinal, *self.references
        return replace(self, recipes=(*leading, *self.recipes), references=references)

    @property
    def searches(self) -> dict[str, bool]:
        """What its models may fit beyond a line for each predictor, for the size of the sample."""
        learners = [recipe.learner for recipe in self.recipes]
        return {
            "curves": any(learner.curves for learner in learners),
            "pairs": any(learner.pairs for learner in learners),
            "splines": all(learner.is_planned for learner in learners),
            "multinomial": any(learner != catalogue.ORDINAL for learner in learners),
        }


def line_up(options: Options) -> Lineup:
    """Cross the samplers with the models, and add any paper's recipe and its unsampled twin."""
    select = tuple(_resolve(options.select, catalogue.selector, partial(_own_part, "get_support")))
    asked = _DEFAULT_SAMPLERS if options.samplers is None else options.samplers
    samplers = [NO_SAMPLER, *_resolve(asked, catalogue.sampler, partial(_own_part, "fit_resample"))]
    named = _resolve(options.models, catalogue.model, _own_learner)
    if named or options.samplers is not None:
        learners = named or list(map(catalogue.model, _DEFAULT_MODELS))
        recipes = [Recipe(sampler, learner, select) for sampler in samplers for learner in learners]
        if options.samplers is None:
            recipes = [r for r in recipes if r.sampler == NO_SAMPLER or not r.learner.is_planned]
    else:
        recipes = [
            Recipe(catalogue.sampler(s), catalogue.model(m), select) for s, m in _QUICK_CHECK
        ]
    if not named:
        recipes.append(Recipe(NO_SAMPLER, catalogue.model("blend"), select))
    papers = by_name(options.papers or ())
    wants_all = "all" in map(label_key, papers)
    for name in catalogue.PAPERS if wants_all else papers:
        paper = catalogue.PAPERS[find(name, catalogue.PAPERS, "paper")]
        recipes.insert(0, replace(paper, select=tuple(dict.fromkeys(select + paper.select))))
    rank = partial(_rank, frozenset(named))
    if not wants_all:
        named += [recipe.learner for recipe in recipes if recipe.paper]
    recipes += [recipe.unsampled for recipe in recipes]
    recipes += [member for recipe in recipes for member in recipe.members]
    ranked = sorted(dict.fromkeys(recipes), key=rank)
    return Lineup(tuple(ranked), frozenset(named), tuple(map(catalogue.model, _REFERENCES)))


def line_up_only(named: list[Learner], default: Learner) -> Lineup:
    """Line up some models, or else a blend, with their members and no sampler."""
    recipes = [Recipe(NO_SAMPLER, learner) for learner in named or [default]]
    recipes += [member for recipe in recipes for member in recipe.members]
    ranked = sorted(dict.fromkeys(recipes), key=partial(_rank, named))
    return Lineup(tuple(ranked), frozenset(named), default.members[:1])


def _rank(named: Container[Learner], recipe: Recipe) -> tuple[bool, bool, int]:
    """Prefer no resampling, and then a model that was asked for to one that came with it."""
    place = [*_PREFERRED, *catalogue.MODELS, recipe.learner.name].index(recipe.learner.name)
    return recipe.sampler != NO_SAMPLER, recipe.learner not in named, place


def _resolve(
    parts: Parts | None, look_up: Callable[[str], T], own: Callable[[str, Any], T]
) -> list[T]:
    return [
        look_up(item) if isinstance(item, str) else own(_unlike_ours(name), item)
        for name, item in by_name(() if parts is None else parts).items()
    ]


def by_name(parts: Parts) -> dict[str, Any]:
    """Give each name or estimator a name of its own."""
    if isinstance(parts, Mapping):
        return {str(name): item for name, item in parts.items()}
    named: dict[str, Any] = {}
    for item in parts if isinstance(parts, list | tuple) else [parts]:
        if isinstance(item, str):
            named |= {name: name for name in map(str.strip, item.split(",")) if name}
        else:
            name = type(item).__name__
            named[f"{name}-{len(named) + 1}" if name in named else name] = item
    return named


def _unlike_ours(name: str) -> str:
    return f"{name} (own)" if any(name == ours for _, ours, _ in catalogue.listing()) else name


def _own_part(method: str, name: str, estimator: Any) -> Part:
    _require_methods(name, estimator, method)
    return Part(name, estimator)


def _own_learner(name: str, estimator: Any) -> Learner:
    _require_methods(name, estimator, "predict_proba", "decision_function")
    if not hasattr(estimator, "predict_proba"):
        estimator = MarginClassifier(estimator)
    description = "The user's own " + " ".join(repr(estimator).split()) + "."
    return Learner(name, description, partial(_copy, estimator), own=estimator)


def _copy(estimator: Any, setting: Setting) -> Any:
    return clone(estimator, safe=False)


def _require_methods(name: str, estimator: Any, *any_of: str) -> None:
    if isinstance(estimator, type):
        raise EvenfoldError(f"Pass an instance, {estimator.__name__}(), rather than the class.")
    if not any(hasattr(estimator, method) for method in any_of):
        raise EvenfoldError(f"{name} cannot be used there: it has no {' or '.join(any_of)} method.")
