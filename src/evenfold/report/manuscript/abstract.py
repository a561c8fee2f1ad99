"""The title and the structured abstract."""

from collections.abc import Iterator, Sequence

from evenfold._core.words import joined
from evenfold.cohort.flow import within
from evenfold.cohort.size import EVENTS_TO_VALIDATE
from evenfold.report import names
from evenfold.report.document import Text
from evenfold.report.manuscript import sentences
from evenfold.report.manuscript.cohorts import Reported, is_external, validations
from evenfold.report.methods.evaluation import design_in_brief
from evenfold.report.methods.existing import SCHEME, what_was_updated
from evenfold.report.sections import comparisons, published
from evenfold.report.sections.follow_up import details_of
from evenfold.study.external import External
from evenfold.study.record import Record
from evenfold.study.update import Update

MOST_WORDS = 300
_LEFT_TO_THE_AUTHOR = 45  # Words, for the notes and then for what replaces them.
_MOST_COHORTS_IN_FULL = 2
_MOST_NAMED = 8


def title(cohorts: Sequence[Reported]) -> str:
    """Name the kind of study and the outcome."""
    lead = cohorts[0].record
    what = f"to predict {names.predicted(lead.performance.endpoint)}"
    validation = _validation(cohorts)
    if isinstance(lead, Record):
        return f"Development and {validation} of a model {what}"
    if isinstance(lead, Update):
        return (
            f"Updating{f' and {validation}' * (len(cohorts) > 1)} of {published.a_model(lead)} "
            f"{what}"
        )
    return names.heading(f"{validation} of {published.a_model(lead)} {what}")


def _validation(cohorts: Sequence[Reported]) -> str:
    lead, others = cohorts[0].record, validations(cohorts)
    if is_external(cohorts):
        return "external validation"
    if isinstance(lead, Record) and all(each.external is False for each in others):
        return f"{lead.scheme.validation} validation"
    return "evaluation" if all(each.external is False for each in others) else "validation"


def abstract(cohorts: Sequence[Reported]) -> list[Text]:
    """Write it, leaving out the sentences that matter least until it is short enough."""
    parts = {
        "Objective": [(0, names.heading(f"{objective(cohorts)}."))],
        "Methods": list(_methods(cohorts)),
        "Results": list(_results(cohorts)),
        "Conclusions": list(conclusions(cohorts)),
    }
    for most in (3, 2, 1, 0):
        texts = {
            heading: " ".join(text for rank, text in own if rank <= most)
            for heading, own in parts.items()
        }
        if sum(len(text.split()) for text in texts.values()) <= MOST_WORDS - _LEFT_TO_THE_AUTHOR:
            break
    return [
        Text("the clinical need.", "author", "Background"),
        Text(texts["Objective"], heading="Objective"),
        Text("design, dates and eligibility.", "author", "Setting"),
        *(Text(texts[heading], heading=heading) for heading in list(parts)[1:]),
        Text("the implication, and any registration.", "author"),
    ]


def objective(cohorts: Sequence[Reported]) -> str:
    """Say what the study set out to do, from "to"."""
    lead = cohorts[0].record
    what = f"to predict {names.predicted(lead.performance.endpoint)}"
    validate = "externally validate" if is_external(cohorts) else "validate"
    if isinstance(lead, Record):
        if len(cohorts) == 1 and not lead.scheme.is_external:
            validate = "internally validate"
        return f"to develop and {validate} a model {what}"
    assert isinstance(lead, External)
    if isinstance(lead, Update):
        return f"to update {published.a_model(lead)} {what}, and evaluate the result"
    return (
        f"to {validate if _validation(cohorts) != 'evaluation' else 'evaluate'} "
        f"{published.a_model(lead)} {what}"
    )


def _methods(cohorts: Sequence[Reported]) -> Iterator[tuple[int, str]]:
    """Yield each sentence after its rank, of which 0 matters most."""
    lead = cohorts[0].record
    endpoint, count = lead.performance.endpoint, len(lead.sample.predictors)
    if isinstance(lead, Record):
        method, ran = names.candidate(endpoint, lead.selection.chosen), len(lead.selection.ran)
        among = f", chosen from {names.spelt(ran, 'candidate')}" if ran > 1 else ""
        model = names.a(method) if names.a(method) != method else f"a model based on {method}"
        offered = names.spelt(count, "predictor")
        if limit := lead.sizes and lead.sizes.asked:
            model += f", limited to {names.spelt(limit)} of them"
        yield 0, f"From {offered} we developed {model}{among}."
        further = ""
        if others := len(validations(cohorts)):
            further = f", and then in {names.spelt(others, 'validation cohort')}"
        yield 0, f"It was evaluated by {design_in_brief(lead.scheme)}{further}."
        if lead.sites:
            yield 1, "Discrimination was measured within sites."
    elif isinstance(lead, Update):
        yield (
            0,
            f"The model, which has {names.spelt(count, 'predictor')}, was updated by "
            f"{what_was_updated(lead)}.",
        )
        if lead.change.method:
            yield 0, f"The update was evaluated by {design_in_brief(SCHEME)}."
    else:
        where = names.spelt(len(cohorts), "cohort")
        yield (
            0,
            f"The model, which has {names.spelt(count, 'predictor')}, was applied unchanged to "
            f"{where}.",
        )
    yield from ((2, text) for text in details_of(lead).in_brief())
    if lead.sample.population:
        yield 1, "Patients were weighted to represent their population."
    yield (
        0,
        (
            "We assessed discrimination (area under the receiver operating characteristic curve, "
            "AUROC), calibration and net benefit."
        ),
    )


def _results(cohorts: Sequence[Reported]) -> Iterator[tuple[int, str]]:
    lead, *others = cohorts
    yield from _of_cohort(lead, first=True)
    if isinstance(lead.record, Record):
        yield 1, sentences.predictors_used(lead.record, _MOST_NAMED)
    if len(others) <= _MOST_COHORTS_IN_FULL:
        for cohort in others:
            yield from _of_cohort(cohort, first=False)
    else:
        yield 0, _across(others)
    record = lead.record
    if isinstance(record, Record) and record.performance.has_evidence:
        if record.points and record.points.score.items:
            auroc = names.estimate(record.points.score.estimate["auroc"], first=False)
            yield 1, f"A points score, validated in the same way, had an AUROC of {auroc}."
        if not record.verdict.table.empty:
            yield 1 if record.benchmark else 3, within(record.subsample, _resampling(record))
        if record.benchmark:
            yield (
                1,
                f"Across the candidates, the AUROC {names.span(record.selection.ran['auroc'])}.",
            )
    last = cohorts[-1]
    if (
        last.record.performance.has_evidence
        and record.performance.endpoint.one_vs_rest
        and len(others) < 2
    ):
        yield 2, f"{sentences.net_benefit(last.record.performance)}{last.where}."


def _of_cohort(cohort: Reported, *, first: bool) -> Iterator[tuple[int, str]]:
    record, found = cohort.record, cohort.record.performance
    who = sentences.included(record) + cohort.where
    yield 0, f"Of {who}, {sentences.with_the_outcome(record, briefly=not first)}."
    yield from ((2, text) for text in details_of(record).course_in_brief())
    if not found.has_evidence:
        yield 0, sentences.too_few(found)
        return
    if isinstance(record, Update) and record.change.method:
        yield 0, f"Before updating, {sentences.headline(found, record.before, first=True)}."
        first = False
    how = "there" if cohort.name.startswith("validation") else cohort.how
    if record.sample.flow.scored.rows < record.sample.rows:
        how += f" ({record.sample.flow.scored.rows:,} evaluated)"
    scores = sentences.headline(found, first=first)
    yield 0, names.heading(f"{how}, {scores}.".removeprefix("in this cohort, "))
    for rival in comparisons.rivals(record.comparisons).values():
        yield 0 if first else 1, comparisons.in_brief(rival, record.sample.captions)


def _across(cohorts: Sequence[Reported]) -> str:
    """Give the range of each measure over many cohorts."""
    judged = [each.record.performance for each in cohorts if each.record.performance.has_evidence]
    records = sum(each.record.sample.patients for each in cohorts)
    opening = f"{names.spelt(len(cohorts))} further cohorts had {records:,} patients"
    if not judged:
        return names.heading(f"{opening}, with too few events in each to judge performance.")
    spans: list[str] = []
    for name in ("auroc", "calibration_slope", "observed_expected"):
        span = names.span(found.estimate[name].value for found in judged)
        spans.append(f"the {names.in_prose(names.score(name))} {span}")
    return names.heading(f"{opening}. Across those with enough events, {joined(spans)}.")


def _resampling(record: Record) -> str:
    verdicts = record.verdict.table["verdict"]
    total = names.spelt(len(verdicts), "comparison")
    any_of = {1: "", 2: "either of "}.get(len(verdicts), "any of ")
    if helped := int(verdicts.eq("helped").sum()):
        return f"Correcting for class imbalance helped in {names.spelt(helped)} of {total}."
    return f"Correcting for class imbalance did not clearly help in {any_of}{total}."


def conclusions(cohorts: Sequence[Reported]) -> Iterator[tuple[int, str]]:
    """Say what the intervals show, and no more."""
    lead = cohorts[0].record
    tested = [each for each in cohorts if each.name.startswith("validation")] or cohorts[:1]
    judged = [each.record.performance for each in tested if each.record.performance.has_evidence]
    if not judged:
        yield 0, "There were too few events to draw a conclusion."
        return
    where = tested[0].how if len(tested) == 1 else "in the validation cohorts"
    if all(found.estimate["auroc"].low > 0.5 for found in judged):
        endpoint = lead.performance.endpoint
        sides = f"patients with and without {names.event(endpoint)}"
        finding = (
            "discriminated between "
            f"{sides if endpoint.one_vs_rest else f'the {names.categories(endpoint)}'}"
        )
    else:
        finding = (
            f"could not {'always ' * (len(judged) > 1)}be shown to discriminate better than chance"
        )
    faults = dict.fromkeys(fault for found in judged for fault in names.miscalibration(found))
    calibration = "with no clear miscalibration"
    if any(found.minority_size < EVENTS_TO_VALIDATE for found in judged):
        calibration = "with too few events for a close assessment of its calibration"
    if faults:
        calibration = (
            f"{'but' if finding.startswith('disc') else 'and'} its risks were "
            f"{joined(faults)}{' in at least one' * (len(judged) > 1)}"
        )
    yield 0, names.heading(f"{where}, the model {finding}, {calibration}.")
    if isinstance(lead, Update) and lead.change.method and lead.performance.has_evidence:
        yield 0, f"{comparisons.of_update(lead.comparisons['before'])}."
    if not any(each.external is not False for each in validations(cohorts)):
        yield 0, "It has not yet been validated in an independent cohort."
