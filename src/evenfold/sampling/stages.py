"""Run one sampler as a stage of another."""

from typing import TypeVar

from numpy.random import Generator
from sklearn.base import clone

from evenfold._core.inputs import generator
from evenfold._core.parameters import check_parameters
from evenfold.errors import EvenfoldError
from evenfold.sampling.base import Sampler
from evenfold.sampling.plan import Plan
from evenfold.sampling.space import Space

S = TypeVar("S", bound=Sampler)


def stage_from(owner: Sampler, parameter: str, default: S) -> S:
    """Return a copy of the sampler that the user gave as `parameter`, or else `default`."""
    given = getattr(owner, parameter)
    if given is None:
        return default
    if not isinstance(given, Sampler) or given._action != default._action:
        raise EvenfoldError(
            f"{type(owner).__name__}'s {parameter} must be a sampler from evenfold.sampling "
            f"such as {type(default).__name__}, not {type(given)}."
        )
    stage: S = clone(given)
    check_parameters(stage)
    return stage


def run_stage(owner: Sampler, stage: Sampler, space: Space, rng: Generator) -> Plan:
    """Return the plan of `stage`, which takes from `owner` the settings that it leaves open."""
    stage.n_features_in_ = owner.n_features_in_
    stage.scale = stage.scale and owner.scale
    if stage.n_jobs is None:
        stage.n_jobs = owner.n_jobs
    if stage.categorical_features is None:
        stage.categorical_features = owner.categorical_features
    seed = vars(stage).get("random_state")
    plan = stage._run(space, rng if seed is None else generator(seed))
    for sentence in stage.fallbacks_:
        owner._fall_back(sentence)
    return plan
