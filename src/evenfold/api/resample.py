"""`resample_table`: a sampler on a whole table, with the columns that are not predictors kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from evenfold._core.labels import find, find_all
from evenfold.cohort.screening import is_code, screen
from evenfold.errors import Notice, refusal, remedy
from evenfold.outcomes.reading import read_classes
from evenfold.sampling import SAMPLERS

# No made-up row should carry what identifies a real one.
_NOT_INHERITED = ("identifier", "free_text")


class Resampled(NamedTuple):
    """The new table, the class counts after each stage, and what was noticed on the way."""

    table: pd.DataFrame
    stages: pd.DataFrame
    notes: list[Notice]


def resample_table(
    frame: pd.DataFrame,
    target: str,
    sampler: str,
    *,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    seed: int = 0,
) -> Resampled:
    """Resample a table read by `read_table`, and add a last column that marks the new rows.

    Identifiers, dates, free text and the `drop` columns play no part in distances. A new row takes
    them from the row that it grew from, but leaves row identifiers and free text empty.
    """
    estimator = SAMPLERS[find(sampler, SAMPLERS, "sampler")]()
    target = find(target, frame.columns)
    drop, keep, codes = (find_all(names, frame.columns) for names in (drop, keep, categorical))
    outcome, position, notes = read_classes(target, frame[target])
    if len(position) < len(frame):
        frame = frame.iloc[position]

    others: dict[str, Notice | None] = dict.fromkeys((target, *drop))
    for name in frame.columns.drop([*others, *keep, *codes], errors="ignore"):
        if finding := screen(name, frame[name]):
            others[name] = finding
            text = f"Column {name!r} ({finding.code.replace('_', ' ')}) is not used in distances."
            notes.append(Notice(finding.code, text, (name,)))
        elif is_code(name, frame[name]):
            codes.append(name)
    features = frame.drop(columns=list(others))
    if features.columns.empty:
        text = "No column is left to resample by."
        raise refusal("no_predictors", text, remedy("to name some", keep=None))
    settings = {"random_state": seed, "categorical_features": [n for n in codes if n in features]}
    estimator.set_params(**{key: settings[key] for key in settings.keys() & estimator.get_params()})
    names = np.array(outcome.names, dtype=object)
    resampled = estimator.fit_resample(features, names[outcome.y])[0].reset_index(drop=True)

    source, synthetic = estimator.provenance_.source, estimator.provenance_.synthetic
    inherited = frame[list(others)].iloc[source].reset_index(drop=True)
    for name, finding in others.items():
        if finding and finding.code in _NOT_INHERITED:
            inherited[name] = inherited[name].astype(object).mask(synthetic)
    table = pd.concat([resampled, inherited], axis=1)[frame.columns]
    marker = "synthetic"
    while marker in table:
        marker += "_"
    stages = pd.DataFrame([{"stage": stage} for stage, _ in estimator.stages_])
    counts = pd.DataFrame([counts for _, counts in estimator.stages_])[names].fillna(0).astype(int)
    return Resampled(
        table.assign(**{marker: synthetic}), pd.concat([stages, counts], axis=1), notes
    )
