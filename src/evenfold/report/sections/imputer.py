"""How the model treats a missing value: its Methods, and its imputer in full."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from evenfold._core.captions import Captions
from evenfold._core.schema import Column
from evenfold._core.words import counted, joined
from evenfold.cohort.flow import within
from evenfold.errors import listed
from evenfold.model.imputation.imputer import Imputer
from evenfold.report.document import Block, Section, Table, Text
from evenfold.study.assess.imputation import RiskImputation
from evenfold.study.assess.unmeasured import Unmeasured
from evenfold.study.record import Record


def the_imputer(record: Record) -> list[Section]:
    """Return the section on missing values in the risks, unless the record is too old to say."""
    if (found := record.risk_imputation) is None:
        return []
    blocks: list[Block] = [Text(_what_it_does(found, record.sample.captions))]
    if found.unmeasured:
        blocks.append(Text(within(record.subsample, _what_was_found(found.unmeasured))))
    if found.imputer:
        labels = [record.sample.captions.label(column.name) for column in found.columns]
        blocks += [_margins(found.imputer, found.columns, labels), _blocks(found.imputer, labels)]
    else:
        blocks.append(Text("The imputer is not printed here. It is in the model's file."))
    return [Section("Risks with a missing value", blocks, id="imputer")]


def _what_it_does(found: RiskImputation, captions: Captions) -> str:
    text = (
        "The model infers a missing value from the patient's other predictors, and gives the mean "
        f"of its risks over {found.imputations} imputations."
    )
    if found.informative:
        names = joined(map(captions.label, found.informative))
        text += f" It does not impute {names}, for which being unmeasured is itself a predictor."
    return text


def _what_was_found(found: Unmeasured) -> str:
    tested = f"Being unmeasured was tested for {counted(found.tested, 'imputed predictor')}"
    if found.comparison is None:
        return f"{tested}, and was not found to go with the errors of the held-out risks."
    if found.comparison.verdict == "untested":
        return f"{tested}, but there were too few events to tell whether it would predict."
    return (
        f"{tested}, and went with the errors of the held-out risks for {listed(found.columns)}. "
        f"{found.gain}"
    )


def _margins(imputer: Imputer, columns: Iterable[Column], labels: list[str]) -> Table:
    margins, lines, numbers = imputer.margins, [], []
    for at, (column, label) in enumerate(zip(columns, labels, strict=True)):
        rises = np.diff(margins.knots[at]) > 0
        knots, scores = (
            each[at, np.append(True, rises)] for each in (margins.knots, margins.scores)
        )
        starts, ends = margins.starts[at, rises], margins.ends[at, rises]
        ramps = (
            f"{start:g} to {end:g}" if end > start else f"at {start:g}"
            for start, end in zip(starts, ends, strict=True)
        )
        title = label + _ranks(imputer, at, column, int(knots[-1]))
        lines.append(
            [title, _listed(knots), _listed(scores), "; ".join(ramps), str(margins.decimals[at])]
        )
        by_knot = {
            "knot": knots,
            "score": scores,
            "start": [np.nan, *starts],
            "end": [np.nan, *ends],
        }
        numbers.append(pd.DataFrame({"predictor": column.name, **by_knot}))
    header = ["Predictor", "Knots", "Their scores", "Rises to each next knot", "Decimals"]
    caption = (
        "The imputer's margins. A known value's score is interpolated between those of the knots, "
        "and held at the first and the last. A drawn score gives the first knot, and rises in a "
        "straight line, or a step, to each next one over the scores that are shown. It is then "
        "rounded to the decimals. A category's knots are the numbers of its levels."
    )
    data = pd.concat(numbers, ignore_index=True)
    return Table("imputer_margins", data, pd.DataFrame(lines, columns=header), caption, range(4))


def _ranks(imputer: Imputer, at: int, column: Column, last: int) -> str:
    """List the number of each of a category's levels. The rare ones share one, and go unnamed."""
    levels, ranks = imputer.margins.levels.table_of(at), imputer.margins.ranks.table_of(at)
    if levels is None or ranks is None:
        return ""
    codes = levels[: last + 1].astype(np.int64).tolist()
    numbered = [f"{rank} = {column.levels[code]}" for rank, code in enumerate(codes)]
    if len(codes) < len(column.levels):
        numbered.append(f"any other = {ranks[-1]:g}")
    return f" ({'; '.join(numbered)})"


def _blocks(imputer: Imputer, labels: list[str]) -> Table:
    deviates, lines = imputer.deviates, []
    orders = deviates.argsort(axis=0).argsort(axis=0) + 1
    for number, (block, precision) in enumerate(
        zip(imputer.blocks, imputer.precision, strict=True)
    ):
        for place, at in enumerate(block[block >= 0].tolist()):
            order = orders[:, at % orders.shape[1]].tolist()
            lines.append((number + 1, labels[at], precision[place, : place + 1].tolist(), order))
    data = pd.DataFrame(lines, columns=["block", "predictor", "precision", "order"])
    cells = pd.DataFrame(
        {
            "Block": data["block"].astype(str).mask(data["block"].duplicated(), ""),
            "Predictor": data["predictor"],
            "Its row of Q, up to the diagonal": data["precision"].map(_listed),
            "Order of its deviates": data["order"].map(_listed),
        }
    )
    caption = (
        "The imputer's precision Q: the inverse of the covariance of each block's scores z, which "
        "are normal about 0. With m a block's missing predictors and k its known ones, in this "
        "order, let L be the lower Cholesky factor of Q[m, m]. An imputation draws the scores "
        "-inverse(Q[m, m]) Q[m, k] z[k] + inverse(L') e. Imputation i takes for e each predictor's "
        f"i-th deviate, by its place among these: {_listed(np.sort(deviates[:, 0]).round(6))}."
    )
    return Table("imputer_precision", data, cells, caption, range(4))


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{number:z.15g}" for number in numbers)
