"""The question and the answer: what a reader who goes no further should know."""

from evenfold._core.words import counted, joined, number, percent, told_apart
from evenfold.codes import Severity
from evenfold.cohort.sample import Sample
from evenfold.cohort.size import EVENTS_TO_VALIDATE
from evenfold.report import names
from evenfold.report.document import Cards, Text
from evenfold.report.sections import thresholds
from evenfold.study.assess.performance import Performance
from evenfold.study.assessment import Assessment
from evenfold.study.record import Record
from evenfold.study.update import Update

_HEADLINES = ("auroc", "calibration_slope", "observed_expected")
_AT_THE_THRESHOLD = ("sensitivity", "specificity")
_WITH_LIMITS = "{}, 95% CI {} to {}"
_IDEALS = {
    "auroc": "0.5 is chance",
    "calibration_slope": "1 is ideal",
    "observed_expected": "1 is ideal",
}


def question(record: Assessment) -> str:
    """Ask what the study, or the trial of a model, set out to find."""
    what, sample = names.predicted(record.performance.endpoint), record.sample
    if isinstance(record, Update):
        return (
            f"How well does the model predict {what}, once updated on these {sample.patients:,} "
            "patients?"
        )
    if not isinstance(record, Record):
        return f"How well does the model predict {what} in these {sample.patients:,} patients?"
    return (
        f"How well can {what} be predicted from {names.spelt(len(sample.predictors), 'predictor')}?"
    )


def in_words(record: Assessment) -> list[str]:
    """Say how well the model separates the classes, and how right its risks are."""
    found = record.performance
    if not found.has_evidence:
        return [
            f"The model is to detect {names.outcome(found.endpoint)}. With only "
            f"{counted(round(found.minority_size), 'independent patient')} on the smaller "
            "side, nothing can be said of how well it does. The figures below are not evidence."
        ]
    return [_discrimination(found), _calibration(found)]


def _discrimination(performance: Performance) -> str:
    auroc, low, high = performance.estimate["auroc"]
    staged = performance.estimate.get("ordinal_concordance")
    one_vs_rest, outcome = performance.endpoint.one_vs_rest, names.outcome(performance.endpoint)
    if staged and staged.low > 0.5 and not one_vs_rest:
        return (
            f"Given two {performance.unit}s at different stages, the model puts them in the right "
            f"order {percent(staged.value)} of the time (ordinal concordance "
            f"{_WITH_LIMITS.format(*told_apart(*staged, 2))})."
        )
    figures = f"AUROC {_WITH_LIMITS.format(*told_apart(auroc, low, high, 2))}"
    if not low > 0.5:
        task = f"detect {outcome}" if one_vs_rest else "tell the classes apart"
        return f"The model cannot be shown to {task} better than chance ({figures})."
    who = "who" if performance.unit == "patient" else "that"
    pair = (
        f"{who} {names.had(outcome)} and one {who} did not"
        if one_vs_rest
        else "in a class and one outside it"
    )
    return (
        f"Given one {performance.unit} {pair}, the model gives the first the higher risk "
        f"{percent(auroc)} of the time ({figures})."
    )


def _calibration(performance: Performance) -> str:
    slope, ratio = (number(performance.estimate[name].value, 2) for name in _HEADLINES[1:])
    faults = names.miscalibration(performance)
    verdict = f"are {joined(faults)}" if faults else "show no clear miscalibration"
    few = not faults and performance.minority_size < EVENTS_TO_VALIDATE
    return (
        f"Its risks {verdict} (calibration slope {slope}, observed/expected ratio "
        f"{ratio}){', but there are few events to judge that by' * few}."
    )


def decisions(record: Assessment) -> list[str]:
    """Say what the decision rule comes to, and where its threshold came from."""
    performance = record.performance
    if not performance.has_evidence:
        return []
    found, cleared, right = (
        performance.estimate[name].value for name in ("sensitivity", "specificity", "precision")
    )
    each = f"{performance.unit}s"
    if not performance.endpoint.one_vs_rest:
        return [f"On average it finds {percent(found)} of the {each} in each class."]
    rule = (
        "Its decision rule"
        if performance.threshold is None
        else f"{thresholds.at_threshold(record)}, it"
    )
    flagged = f"Of those flagged, {percent(right)} have it." if right >= 0 else "No one is flagged."
    return [
        f"{rule} finds {percent(found)} of the {each} with the outcome and clears "
        f"{percent(cleared)} of the others. {flagged}"
    ]


def expected_and_observed(performance: Performance) -> str:
    """Compare the mean risk of each class with the share of the cohort that was in it."""
    every, endpoint = performance.classes.iloc[0], performance.endpoint
    whom = "the cohort" if every.get("followed", every["rows"]) == every["rows"] else "those scored"
    lines = [
        f"{percent(line['expected'])} of {whom} to have {names.state(endpoint, line['class'])}"
        f"{endpoint.when}, and {percent(line['observed'])} did"
        for line in performance.classes.to_dict("records")
    ]
    return f"It expected {'; '.join(lines)}."


def cards(record: Assessment) -> list[Cards]:
    """Return the headline scores. Those at a threshold are among them only if someone chose it."""
    if not record.performance.has_evidence:
        return []
    lines = []
    for name in _HEADLINES + _AT_THE_THRESHOLD * thresholds.was_chosen(record):
        value, low, high = told_apart(*record.performance.estimate[name], 2)
        detail = "; ".join([f"{low} to {high}", *filter(None, [_IDEALS.get(name)])])
        lines.append((names.score(name), value, detail))
    return [Cards(lines)]


def subtitle(sample: Sample, performance: Performance) -> str:
    """Give the size of the cohort in a line."""
    flow = sample.flow
    facts = [flow.eligible.size("row" if flow.unit == "row" else "patient")]
    if sample.clusters:
        facts[0] += f" in {counted(sample.clusters, 'cluster')}"
    if performance.endpoint.is_multiclass:
        facts.append(f"{len(sample.counts)} classes")
    if performance.endpoint.one_vs_rest:
        share = performance.endpoint.share(flow.eligible.event_rows, flow.eligible.rows)
        events = flow.eligible.with_event() + share
        facts.append(f"{events} {names.had(names.outcome(performance.endpoint))}")
    if flow.scored.rows < flow.eligible.rows:
        facts.append(f"{flow.scored.size()} scored")
    facts.append(counted(len(sample.predictors), "predictor"))
    return f"{'; '.join(facts)}. {sample.source}".strip()


def codes(performance: Performance) -> list[str]:
    """Say which value of the table "the outcome" is, if it has no better name."""
    endpoint = performance.endpoint
    if endpoint.is_multiclass or endpoint.positive_name not in names.unnamed(endpoint):
        return []
    return [f"{names.heading(names.event(endpoint))} is {endpoint.pair(endpoint.positive_name)}."]


def opening(record: Assessment) -> list[Text | Cards]:
    """Return the question, the answer and the headline scores."""
    asked, *answered = question_and_answer(record)
    return [
        Text(asked, "lead", "Question"),
        Text(" ".join(answered), "lead", "Answer"),
        *cards(record),
    ]


def question_and_answer(record: Assessment) -> list[str]:
    """Return the question and the answer, a line each."""
    return [" ".join([question(record), *codes(record.performance)]), *in_words(record)]


def cautions(sample: Sample) -> list[Text]:
    """Give the findings that are part of the answer."""
    return [Text(n.advised, "caution") for n in sample.notices if n.severity >= Severity.GRAVE]
