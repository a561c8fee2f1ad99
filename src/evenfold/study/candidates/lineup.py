"""Which candidates a study compares."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from sklearn.base import clone

from evenfold._core.labels import find
from evenfold.errors import EvenfoldError
from evenfold.learners import MarginClassifier
from evenfold.study.candidates import catalogue
from evenfold.study.candidates.recipe import NO_SAMPLER, Learner, Part, Recipe, Setting
from evenfold.study.options import Options, Parts

T = TypeVar("T", Part, Learner)

_DEFAULT_SAMPLERS = ("class-weight", "smote")
_DEFAULT_MODELS = ("logistic", "forest", "xgboost")
MOST_ROWS_FOR_SVM = 4000  # Its time grows with the square of the rows, or faster.


@dataclass(frozen=True)
class Lineup:
    """The candidates, steadiest first, and the models that the user asked for by name."""

    recipes: tuple[Recipe, ...]
    named: frozenset[Learner]

    def may_save(self, recipe: Recipe) -> bool:
        """Tell whether a recipe may be chosen: one that memorises patients must be asked for."""
        return recipe.learner in self.named or not recipe.learner.memorises


def line_up(options: Options, rows: int) -> Lineup:
    """Cross the samplers with the models, and add each paper's recipe and its unsampled twin."""
    select = tuple(_resolve(options.select, catalogue.selector, partial(_own_part, "get_support")))
    asked = _DEFAULT_SAMPLERS if options.samplers is None else options.samplers
    samplers = [NO_SAMPLER, *_resolve(asked, catalogue.sampler, partial(_own_part, "fit_resample"))]
    named = _resolve(options.models, catalogue.model, _own_learner)
    learners = named or list(map(catalogue.model, _DEFAULT_MODELS))
    recipes = [Recipe(sampler, learner, select) for sampler in samplers for learner in learners]
    if not named:
        recipes.append(Recipe(NO_SAMPLER, catalogue.model("blend"), select))
        knn_with = [NO_SAMPLER] if options.samplers is None else samplers
        recipes += [Recipe(sampler, catalogue.model("knn"), select) for sampler in knn_with]
        if options.samplers is None and rows <= MOST_ROWS_FOR_SVM:
            recipes.append(Recipe(NO_SAMPLER, catalogue.model("svm"), select))
    narrowed = named or options.samplers is not None
    papers = options.papers if options.papers is not None else () if narrowed else catalogue.PAPERS
    for name in _names(list(papers) if not isinstance(papers, str) else papers).values():
        paper = catalogue.PAPERS[find(name, catalogue.PAPERS, "paper")]
        paper = replace(paper, select=tuple(dict.fromkeys(select + paper.select)))
        recipes = [paper, paper.unsampled, *recipes]
        named += [paper.learner] * (options.papers is not None)
    recipes += [member for recipe in recipes for member in recipe.members]
    return Lineup(tuple(sorted(dict.fromkeys(recipes), key=_unsteadiness)), frozenset(named))


def _unsteadiness(recipe: Recipe) -> tuple[bool, int]:
    order = [*catalogue.MODELS, recipe.learner.name]
    return recipe.sampler != NO_SAMPLER, order.index(recipe.learner.name)


def _resolve(
    parts: Parts | None, look_up: Callable[[str], T], own: Callable[[str, Any], T]
) -> list[T]:
    return [
        look_up(item) if isinstance(item, str) else own(_unlike_ours(name), item)
        for name, item in _names(() if parts is None else parts).items()
    ]


def _names(parts: Parts) -> dict[str, Any]:
    """Give each name or estimator a name of its own."""
    if isinstance(parts, Mapping):
        return {str(name): item for name, item in parts.items()}
    named: dict[str, Any] = {}
    for item in _split(parts if isinstance(parts, list | tuple) else [parts]):
        name = item if isinstance(item, str) else type(item).__name__
        named[
            name if isinstance(item, str) or name not in named else f"{name}-{len(named) + 1}"
        ] = item
    return named


def _split(items: Any) -> Iterator[Any]:
    for item in items:
        yield from (
            filter(None, map(str.strip, item.split(","))) if isinstance(item, str) else [item]
        )


def _unlike_ours(name: str) -> str:
    return f"{name} (own)" if any(name == ours for _, ours, _ in catalogue.listing()) else name


def _own_part(method: str, name: str, estimator: Any) -> Part:
    _require_methods(name, estimator, method)
    return Part(name, estimator)


def _own_learner(name: str, estimator: Any) -> Learner:
    _require_methods(name, estimator, "predict_proba", "decision_function")
    if not hasattr(estimator, "predict_proba"):
        estimator = MarginClassifier(estimator)
    return Learner(
        name,
        "The user's own " + " ".join(repr(estimator).split()) + ".",
        partial(_copy, estimator),
        own=estimator,
    )


def _copy(estimator: Any, setting: Setting) -> Any:
    return clone(estimator, safe=False)


def _require_methods(name: str, estimator: Any, *any_of: str) -> None:
    if isinstance(estimator, type):
        raise EvenfoldError(f"Pass an instance, {estimator.__name__}(), rather than the class.")
    if not any(hasattr(estimator, method) for method in any_of):
        raise EvenfoldError(f"{name} cannot be used there: it has no {' or '.join(any_of)} method.")
