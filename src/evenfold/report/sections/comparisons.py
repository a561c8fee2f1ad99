"""Whether the model beats what there is already."""

from collections.abc import Mapping

import pandas as pd

from evenfold._core.captions import Captions
from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.words import counted, number, percent, ranged
from evenfold.cohort.flow import Counts, within
from evenfold.metrics import EVERY_METRIC
from evenfold.report import names
from evenfold.report.document import Block, Section, Table, Text
from evenfold.study.assess.comparisons import Comparison, Rival

_RIVALS = ("baseline", "score")
_MOST_NAMED = 4
_FORMS = {
    "risk": "taken as a risk",
    "risk percent": "taken as a risk, in percent",
    "survival": "taken as the chance of no event",
    "survival percent": "taken as the chance of no event, in percent",
    "published": "the risk that its published formula gives, unchanged",
    "points": "converted to a risk by regression in the training records",
    "cross-validated points": "converted to a risk by cross-validated regression",
}
_OTHERS = {
    "equation": "the equation",
    "complete_cases": "the same model developed on complete cases alone",
    "before": "the original model",
}
_HEADINGS = {
    "baseline": "Reference model",
    "score": "Existing score",
    "equation": "Equation",
    "complete_cases": "Complete cases",
}
PAST = {
    "better": "predicted better than",
    "worse": "predicted worse than",
    "unclear": "could not be shown to predict better than",
}


def described(rival: Rival, captions: Captions) -> str:
    """Say what a rival is."""
    labels = list(map(captions.label, rival.columns))
    if rival.kind == "baseline":
        which = names.listing(labels) if len(labels) <= _MOST_NAMED else f"{len(labels)} predictors"
        return f"a reference model with {which} alone"
    if rival.form == "published":
        return f"a published model ({rival.columns[0]})"
    if rival.kind == "score":
        return (
            "the existing "
            f"{names.in_prose(labels[0])}{' score' * ('score' not in labels[0].lower())}"
        )
    return _OTHERS[rival.kind]


def how_read(rival: Rival, captions: Captions) -> str:
    """Say how a rival's risks were had."""
    if rival.kind == "score":
        return f"The score was {_FORMS[rival.form]}."
    labels = names.listing(map(captions.label, rival.columns))
    return f"The reference model was developed in the same way, from {labels}."


def rivals(comparisons: Mapping[str, Comparison]) -> dict[str, Comparison]:
    """Return the comparisons that the user asked for."""
    return {name: comparisons[name] for name in _RIVALS if name in comparisons}


def drawn(comparisons: Mapping[str, Comparison]) -> list[Comparison]:
    """Return those whose curves are drawn beside the model's."""
    return [c for c in comparisons.values() if c.curves and c.verdict != "untested"]


def verdict(comparison: Comparison, captions: Captions) -> str:
    """Say whether the model was better or worse, with no full stop."""
    other = described(comparison.rival, captions)
    if comparison.verdict == "untested":
        return f"There were too few events to compare the model with {other}"
    return f"The model {PAST[comparison.verdict]} {other}"


def differences(comparison: Comparison) -> str:
    """Give the paired differences that decide, as a clause."""
    auroc, log_loss = (comparison.difference[name] for name in ("auroc", "log_loss"))
    return (
        f"the difference was {names.estimate(auroc, 3)} in AUROC and "
        f"{names.estimate(log_loss, 3, first=False)} in log loss, where lower is better"
    )


def in_brief(comparison: Comparison, captions: Captions) -> str:
    """Give the verdict, and the difference in AUROC."""
    if comparison.verdict == "untested":
        return f"{verdict(comparison, captions)}."
    return (
        f"{verdict(comparison, captions)}, whose AUROC was "
        f"{number(comparison.theirs['auroc'], 2)}: a difference of "
        f"{names.estimate(comparison.difference['auroc'], 3, first=False)}."
    )


def in_full(comparison: Comparison, captions: Captions, cited: str = "") -> str:
    """Give the verdict, and the differences that decide."""
    if comparison.verdict == "untested":
        return (
            f"{verdict(comparison, captions)}: of the {counted(comparison.rows, 'record')} that "
            f"both predicted, fewer than {FEWEST_EVENTS_SCORED} independent patients were in the "
            "smaller outcome group."
        )
    ours, theirs = (number(side["auroc"]) for side in (comparison.ours, comparison.theirs))
    return (
        f"{verdict(comparison, captions)}{cited}. In the {comparison.rows:,} that both predicted, "
        f"their AUROCs were {ours} and {theirs}; {differences(comparison)}."
    )


def of_update(comparison: Comparison) -> str:
    """Say whether an update helped. It cannot move the AUROC much, so log loss alone decides."""
    gain = comparison.difference["log_loss"]
    found = "better" if gain.high < 0 else "worse" if gain.low > 0 else "unclear"
    return f"The updated model {PAST[found]} the original"


def added_value(comparisons: Mapping[str, Comparison], captions: Captions) -> list[Section]:
    """Return the section on the baseline and the existing score, if there is either."""
    blocks: list[Block] = []
    for name, found in rivals(comparisons).items():
        blocks += told(name, found, captions)
    return (
        [Section("Does it beat what we have?", blocks, id="rivals", folded=True)] if blocks else []
    )


def told(
    name: str, comparison: Comparison, captions: Captions, subsample: Counts | None = None
) -> list[Block]:
    """Give the verdict, and both models' scores and differences if there were events enough."""
    text = Text(within(subsample, in_full(comparison, captions)))
    if comparison.verdict == "untested":
        return [text]
    benefit, numbers, lines = f"Net benefit at {percent(comparison.threshold)}", [], []
    for score, difference in comparison.difference.items():
        ours, theirs = comparison.ours[score], comparison.theirs[score]
        numbers.append({"score": score, "ours": ours, "theirs": theirs} | difference._asdict())
        title = names.score(score) if score in EVERY_METRIC else benefit
        lines.append([title, number(ours), number(theirs), ranged(*difference)])
    data = pd.DataFrame(numbers)
    header = ["Measure", "Model", _HEADINGS[comparison.rival.kind], "Difference (95% CI)"]
    caption = (
        f"The model against {described(comparison.rival, captions)}, in the same "
        f"{comparison.rows:,} records, with paired differences. Lower log loss and Brier score are "
        "better."
    )
    return [text, Table(f"against {name}", data, pd.DataFrame(lines, columns=header), caption)]
