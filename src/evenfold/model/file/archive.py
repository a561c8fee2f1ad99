"""Saving and loading a model. Loading runs no code from the file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evenfold._core.archive import Format
from evenfold._core.codec import NotEncodableError, TaggedUnion, require
from evenfold._core.files import PathLike
from evenfold._core.schema import Kind
from evenfold._core.typing import Floats
from evenfold.errors import EvenfoldError, quoted_path
from evenfold.model import steps
from evenfold.model.encoding import Encoder, Recoder
from evenfold.model.equation import Equation
from evenfold.model.file.checks import check_model
from evenfold.model.file.migrate import MIGRATIONS
from evenfold.model.hazards import Hazards, Incidence
from evenfold.model.model import Model
from evenfold.model.published.reading import load_published
from evenfold.outcomes import Endpoint
from evenfold.outcomes.kinds import ENDPOINTS

STEPS: dict[str, type] = {
    "activation": steps.Activation,
    "chain": steps.Chain,
    "encoder": Encoder,
    "equation": Equation,
    "hazards": Hazards,
    "incidence": Incidence,
    "kernel": steps.Kernel,
    "linear": steps.Linear,
    "neighbors": steps.Neighbors,
    "recoder": Recoder,
    "sum": steps.Sum,
    "take": steps.Take,
    "trees": steps.Trees,
}

_PROBE_ROWS = 16
_PROBE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class _Contents:
    model: Model
    probe_rows: Floats
    probe_risks: Floats


def save_model(model: Model, path: PathLike) -> None:
    """Write a model file, atomically. The same model always gives the same bytes."""
    probes = made_up_rows(model)
    try:
        FORMAT.write(_Contents(model, probes, model.predictor.risks(probes)), path)
    except NotEncodableError:
        raise EvenfoldError(
            "The model holds an estimator of your own that cannot be saved as plain arrays. "
            "Use it in memory, or add one of evenfold's models to the study."
        ) from None


def load_model(path: PathLike) -> Model:
    """Read a model file, and check that it still gives the risks that it gave when it was saved.

    A file whose name ends in .toml is a published model, as `published_model` describes it.

    Raises
    ------
    EvenfoldError
        If the file is missing, damaged, or of a newer format than this release reads.
    """
    file = Path(path)
    if not file.is_file():
        inside = f" Did you mean {quoted_path(file / 'model.evenfold')}?" if file.is_dir() else ""
        raise EvenfoldError(f"There is no model file {quoted_path(file)}.{inside}")
    if file.suffix.lower() == ".toml":
        return load_published(file)
    return FORMAT.read(file).model


def _check(contents: _Contents) -> None:
    model, rows, saved = contents.model, contents.probe_rows, contents.probe_risks
    check_model(model)
    require(
        rows.shape == (_PROBE_ROWS, len(model.profiles))
        and saved.shape == (_PROBE_ROWS, len(model.endpoint.labels)),
        "Its probe rows do not fit it.",
    )
    with np.errstate(all="ignore"):
        risks = model.predictor.risks(rows)
        # Only a published formula can leave a row with no risk.
        given = ~np.isnan(risks[:, 0]) | (model.source is None)
        require(
            (np.isnan(saved) == np.isnan(risks)).all()
            and (np.abs(risks - saved)[given] <= _PROBE_TOLERANCE).all()
            and (risks[given] >= 0).all()
            and np.allclose(risks[given].sum(axis=1), 1),
            "It no longer gives its probe rows the risks that it gave them when saved.",
        )


def made_up_rows(model: Model) -> Floats:
    """Draw encoded rows from the columns' summaries, so that no patient's row is stored."""
    rng = np.random.default_rng(0)
    rows = np.column_stack(
        [
            rng.integers(len(profile.shares), size=_PROBE_ROWS).astype(float)
            if profile.shares
            else rng.normal(profile.mean, profile.sd, _PROBE_ROWS)
            for profile in model.profiles
        ]
    )
    if model.source:  # Its formula may be undefined below 0, or for any missing value.
        typical, is_number = (
            model.reader.typical,
            [c.kind is Kind.NUMERIC for c in model.schema.columns],
        )
        near = typical * rng.uniform(0.8, 1, rows.shape)
        rows = np.where(is_number, near, np.where(model.schema.is_category, rows, typical))
        if model.predictor.imputer is None:
            return rows
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows)


FORMAT = Format(
    "model",
    _Contents,
    _check,
    MIGRATIONS,
    {steps.Step: TaggedUnion("step", STEPS), Endpoint: ENDPOINTS},
)
