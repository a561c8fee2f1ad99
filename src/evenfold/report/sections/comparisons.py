"""Whether the model beats what there is already."""

from collections.abc import Mapping

import pandas as pd

from evenfold._core.words import number, percent, ranged
from evenfold.metrics import EVERY_METRIC
from evenfold.report.document import Section, Table, Text
from evenfold.study.assess.comparisons import Comparison

_RIVALS = ("baseline", "score")


def rivals(comparisons: Mapping[str, Comparison]) -> dict[str, Comparison]:
    """Return the comparisons that the user asked for."""
    return {name: comparisons[name] for name in _RIVALS if name in comparisons}


def is_better(comparison: Comparison) -> bool:
    """Whether the model is clearly better. Log loss decides, so luck has one chance, not five."""
    # A gain in log loss that comes with a loss in AUROC is one of calibration alone.
    difference = comparison.difference
    return difference["log_loss"].high < 0 <= difference["auroc"].value


def in_words(comparison: Comparison) -> str:
    """Say whether the model is better or worse, and by how much."""
    verdict = "cannot be shown to predict better than"
    if is_better(comparison):
        verdict = "predicts better than"
    elif comparison.difference["log_loss"].low > 0:
        verdict = "predicts worse than"
    return (
        f"The model {verdict} {comparison.description}. The paired difference is "
        f"{ranged(*comparison.difference['log_loss'])} in log loss, where less is better, and "
        f"{ranged(*comparison.difference['auroc'])} in AUROC."
    )


def added_value(comparisons: Mapping[str, Comparison]) -> list[Section]:
    """Return the section on the baseline and the existing score, if there is either."""
    blocks = [
        block
        for name, found in rivals(comparisons).items()
        for block in (Text(in_words(found)), table(name, found))
    ]
    return [Section("Does it beat what we have?", blocks)] if blocks else []


def table(name: str, comparison: Comparison) -> Table:
    """Set out both models' scores and their differences."""
    data = pd.DataFrame(
        {"score": score, "ours": comparison.ours[score], "theirs": comparison.theirs[score]}
        | found._asdict()
        for score, found in comparison.difference.items()
    )
    benefit = f"Net benefit at {percent(comparison.threshold)}"
    lines = [
        [
            EVERY_METRIC[score].title if score in EVERY_METRIC else benefit,
            number(ours),
            number(theirs),
            ranged(*difference),
        ]
        for score, ours, theirs, *difference in data.to_numpy()
    ]
    header = ["Score", "Model", comparison.title, "Difference (95% interval)"]
    caption = (
        f"The model against {comparison.description}, on the same {comparison.rows:,} rows. The "
        "differences are paired, so they can be clear where two separate intervals would overlap. "
        "Lower log loss and Brier score are better."
    )
    return Table(f"against {name}", data, pd.DataFrame(lines, columns=header), caption)
