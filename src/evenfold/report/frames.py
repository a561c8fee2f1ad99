"""The report's tables, as frames of text."""

from collections.abc import Iterator, Mapping, Sequence, Set

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evenfold._core.schema import Column, Kind, Schema
from evenfold._core.typing import Floats, Ints
from evenfold.metrics import METRICS, Interval, Predictions, Scores, interval
from evenfold.metrics.bootstrap import Weights
from evenfold.report.formats import UNDEFINED, measurement, number, percent, ranged

MOST_CLASSES_SHOWN = 12
_MOST_LEVELS = 6
_FEWEST_ROWS_NAMED = 5  # A rarer level could point to a patient.
_BY_GROUP = ("auroc", "sensitivity", "specificity", "precision", "calibration_slope")


def largest_classes(y: Ints, most: int = MOST_CLASSES_SHOWN) -> list[int]:
    """Return the largest classes that occur, in their own order."""
    counts = np.bincount(y)
    return sorted(k for k in np.argsort(-counts, kind="stable")[:most].tolist() if counts[k])


def cohort(
    schema: Schema, values: Floats, y: Ints, names: Sequence[str], private: Set[str]
) -> pd.DataFrame:
    """Describe each predictor in all the rows, and in each of the five largest classes."""
    shown = largest_classes(y, 5)
    groups = [np.ones(len(y), dtype=bool), *(y == k for k in shown)]
    titles = ["All", *(names[k] for k in shown)]
    header = [f"{title} (n={rows.sum():,})" for title, rows in zip(titles, groups, strict=True)]
    lines = []
    for column, cells in zip(schema.columns, np.asfortranarray(values).T, strict=True):
        if column.name in private:
            lines.append(
                [f"{column.name} (could identify; not described)", *[""] * (len(groups) + 1)]
            )
            continue
        known = ~np.isnan(cells)
        first, *rest = _described(column, [cells[rows & known] for rows in groups])
        lines.append([*first, percent(1 - known.mean()) if not known.all() else ""])
        lines += [[*line, ""] for line in rest]
    return pd.DataFrame(lines, columns=["Predictor", *header, "Missing"])


def _described(column: Column, groups: list[Floats]) -> Iterator[list[str]]:
    def counted(title: str, codes: ArrayLike) -> list[str]:
        hits = [np.isin(group, codes) for group in groups]
        return [
            title,
            *(f"{h.sum():,} ({percent(h.mean())})" if len(h) else UNDEFINED for h in hits),
        ]

    if column.kind is Kind.FLAG and len(groups[0]):
        yield counted(f"{column.name} = {groups[0].max():g}", [groups[0].max()])
    elif column.kind is Kind.CATEGORY:
        counts = np.bincount(groups[0].astype(np.int64), minlength=len(column.levels))
        ranked = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        named = sorted(ranked[counts[ranked] >= _FEWEST_ROWS_NAMED])
        if len(named) == len(counts) == 2:
            yield counted(f"{column.name} = {column.levels[1]}", [1])
            return
        yield [column.name, *[""] * len(groups)]
        yield from (counted(f"    {column.levels[code]}", [code]) for code in named)
        if others := [code for code in np.flatnonzero(counts) if code not in named]:
            yield counted(f"    {len(others):,} other level{'s' * (len(others) > 1)}", others)
    else:
        yield [column.name, *map(_quartiles, groups)]


def _quartiles(values: Floats) -> str:
    if len(values) < _FEWEST_ROWS_NAMED:
        return UNDEFINED
    return "{} ({} to {})".format(*map(measurement, np.percentile(values, [50, 25, 75])))


def estimates(estimate: Mapping[str, Interval]) -> pd.DataFrame:
    """List every score with its interval, in two columns."""
    cells = [[METRICS[name].title, ranged(*found)] for name, found in estimate.items()]
    half = -(-len(cells) // 2)
    lines = [a + b for a, b in zip(cells[:half], [*cells[half:], ["", ""]], strict=False)]
    return pd.DataFrame(lines, columns=["Score", "Estimate (95% interval)"] * 2)


def confusion(counts: Floats, names: Sequence[str]) -> pd.DataFrame:
    """Lay out counts by true and predicted class, with each row's shares if there is room."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    few = len(names) <= 6
    lines = [
        [name, *(f"{n:,.0f}" + f" ({percent(s)})" * few for n, s in zip(row, share, strict=True))]
        for name, row, share in zip(names, counts, shares, strict=True)
    ]
    return pd.DataFrame(lines, columns=["True class", *("Predicted " * few + n for n in names)])


def by_class(scores: Scores, classes: Sequence[str], rows: Ints) -> pd.DataFrame:
    """Score each class against the rest."""
    table = pd.DataFrame({"Class": classes, "Rows": [f"{count:,}" for count in rows]})
    for name in _BY_GROUP:
        table[METRICS[name].title] = [ranged(*interval(row), 2) for row in scores.by_class(name)]
    return table


def by_subgroup(
    predictions: Predictions, weights: Weights, name: str, groups: pd.Categorical, copies: int
) -> pd.DataFrame:
    """Score each group of one column."""
    lines = []
    for code, group in enumerate(groups.categories):
        part = predictions.take(np.tile(groups.codes == code, copies))
        scores, positive = Scores(part, weights), part.positive
        line = {name: group, "Rows": f"{len(part.y) // copies:,}"}
        if part.risks.shape[1] == 2:
            observed, expected = (part.y == positive).mean(), part.risks[:, positive].mean()
            line["Observed, predicted"] = f"{percent(observed)}, {percent(expected)}"
        lines.append(line | {METRICS[m].title: ranged(*interval(scores[m]), 2) for m in _BY_GROUP})
    return pd.DataFrame(lines)


def ranking(table: pd.DataFrame, metric: str, *, ranges: bool = True) -> pd.DataFrame:
    """Set out the candidates that ran, from the rows of `scores.csv`."""
    ran = table[table["status"] != "failed"]
    paper = ran["paper"].map(lambda name: f" ({name} paper)" if name else "")
    out = pd.DataFrame({"Candidate": ran["candidate"] + paper})
    limits = ran[metric], ran[f"{metric}_low"], ran[f"{metric}_high"]
    out[METRICS[metric].title] = list(map(ranged, *limits) if ranges else map(number, ran[metric]))
    for name in ("auroc", "log_loss", "sensitivity", "specificity", "mcc"):
        if name != metric:
            out[METRICS[name].title] = ran[name].map(number)
    out["Status"] = np.where(ran["chosen"], "chosen", "")
    out["Status"] = (out["Status"] + ", " + ran["status"].replace("ok", "")).str.strip(", ")
    return out


def differences(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """Set out the paired differences of a verdict."""
    out = pd.DataFrame({"Candidate": table["candidate"], "Verdict": table["verdict"]})
    for name in metrics:
        columns = table[name], table[f"{name}_low"], table[f"{name}_high"]
        out[METRICS[name].title] = list(map(ranged, *columns))
    return out
