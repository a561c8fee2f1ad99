"""A paper's Results."""

from collections.abc import Iterator, Sequence

from evenfold._core.words import counted, joined, number, percent
from evenfold.cohort.description import EVERYONE
from evenfold.cohort.flow import within
from evenfold.report import names
from evenfold.report.document import Table
from evenfold.report.figure import Figure
from evenfold.report.manuscript import displays, flow, sentences, specification
from evenfold.report.manuscript.cohorts import Reported
from evenfold.report.manuscript.draft import ASIDE, Composition, bracketed, displays_of, title_of
from evenfold.report.methods.data import labelled, named_by, notice_of
from evenfold.report.sections import comparisons, published, thresholds, transport
from evenfold.report.sections.follow_up import details_of
from evenfold.study.assessment import Assessment
from evenfold.study.external import External
from evenfold.study.record import Record
from evenfold.study.update import Update

# A report's displays that a paper has in another form, or has no need of.
_NOT_NEEDED = ("tripod", "cohort", "at_risk", "beeswarm", "waterfall", "dictionary", "settings")


def results(draft: Composition, cohorts: Sequence[Reported]) -> None:
    """Write them: the patients, the model, and how well it did."""
    lead = cohorts[0]
    draft.start("results", "Results", 1)
    draft.start("patients", "Patients")
    _patients(draft, cohorts)
    if isinstance(lead.record, Record):
        specification.comparison(draft, lead, lead.record)
        specification.developed(draft, lead, lead.record)
    elif isinstance(lead.record, Update):
        specification.updated(draft, lead, lead.record)
    draft.start("performance", "Model performance")
    replaced = _performance(draft, cohorts)
    if isinstance(lead.record, Record):
        specification.simplified(draft, lead, lead.record)
    for id, title, write in (
        ("rivals", "Comparison with other models", _rivals),
        ("sites", "Performance across sites", _sites),
        ("periods", "Performance over time", _periods),
        ("subgroups", "Subgroup and sensitivity analyses", _subgroups),
    ):
        draft.start(id, title)
        for cohort in cohorts:
            said = list(write(draft, cohort))
            draft.say(*_in_cohort(cohort, said))
    _the_rest(draft, lead, replaced)


def _in_cohort(cohort: Reported, said: list[str]) -> list[str]:
    if not (said and cohort.name):
        return said
    return [f"In {cohort.in_prose}, {names.in_prose(said[0])}", *said[1:]]


def _patients(draft: Composition, cohorts: Sequence[Reported]) -> None:
    is_plain = not any(list(flow.losses(each.record)) for each in cohorts)
    claim = "plain flow" if is_plain else ""
    chart = draft.place(flow.diagram(cohorts), "Flow of patients through the study", claim=claim)
    for at, cohort in enumerate(cohorts):
        record = cohort.record
        said = list(_counts(cohort, bracketed([chart] * (not at))))
        if course := details_of(record).course():
            said.append(" ".join(course))
        if not at:
            table = draft.place(
                displays.characteristics(cohorts), "Characteristics of the patients"
            )
            rest = ""
            if len(displays.described(record)) < len(record.sample.predictors):
                rest = f", and the supplement has every predictor{draft.see(cohort, 'cohort')}"
            said.append(
                f"{table} describes the {'cohorts' if len(cohorts) > 1 else 'patients'}{rest}."
            )
        draft.say(*said, *_missing(draft, cohort), *_shifts(draft, cohort, alone=len(cohorts) == 1))


def _counts(cohort: Reported, chart: str) -> Iterator[str]:
    record = cohort.record
    counts, lost = record.sample.flow, list(flow.losses(record))
    had = sentences.with_the_outcome(record)
    if counts.eligible.rows < counts.table.rows:
        first = lost.pop(0)
        yield (
            f"Of {flow.at_the_start(record)}{cohort.where}, {first.rows:,} {flow.agreed(first)}, "
            f"which left {sentences.included(record)}{chart}. Of these, {had}."
        )
    else:
        subject = names.heading(cohort.in_prose) if cohort.name else "The study"
        yield (
            f"{subject} included {sentences.included(record)}{chart}, of "
            f"{'whom' if flow.is_one_each(record) else 'which'} {had}."
        )
    if isinstance(record, Record) and record.periods:
        lost.pop(0)
        earlier, later = (
            f"{flow.size(side, record)} ({side.event_rows:,} with "
            f"{names.event(record.performance.endpoint)})"
            for side in (counts.developed, counts.tested)
        )
        yield f"The model was developed in the earlier {earlier}, and tested in the later {later}."
    for loss in lost:
        remained = flow.size(loss.remained, record)
        yield f"A total of {loss.rows:,} {flow.agreed(loss)}, which left {remained} {loss.were}."
    if population := record.sample.population:
        yield f"After weighting, the effective sample size was {population.effective_rows:,}."


def _missing(draft: Composition, cohort: Reported) -> Iterator[str]:
    record, sample = cohort.record, cohort.record.sample
    shares = (
        sample.description[sample.description["group"] == EVERYONE]
        .groupby("predictor", sort=False)["missing"]
        .first()
    )
    if not shares.fillna(1).any():
        return
    tables = draft.see(cohort, "missing", "missing_patterns", "imputed")
    incomplete = int((shares != 0).sum())
    text = f"Values were missing for {names.spelt(incomplete, 'predictor')}{tables}"
    if shares.max() > 0:
        name = labelled(sample, [shares.idxmax()])
        text += f"{', most often ' if incomplete > 1 else ', '}{name} ({percent(shares.max())})"
    whole = [p.rows for p in getattr(record, "missing_patterns", ()) if not p.predictors]
    if whole:
        unit = "patient" if flow.is_one_each(record) else "record"
        text += f"; {counted(whole[0], unit)} ({percent(whole[0] / sample.rows)}) had complete data"
    yield f"{text}."


def _shifts(draft: Composition, cohort: Reported, *, alone: bool) -> Iterator[str]:
    """Compare a cohort with the data on which its model was developed."""
    if not isinstance(cohort.record, External):
        return
    earlier = published.earlier_data(cohort.record)
    tables = draft.see(cohort, *["development"] * alone, "shifts")
    if shifted := named_by(cohort.record.sample, "shifted"):
        which = labelled(cohort.record.sample, shifted)
        yield f"The cohort differed markedly from {earlier} in {which}{tables}."
    elif tables:
        yield f"No predictor differed markedly from {earlier}{tables}."


def _performance(draft: Composition, cohorts: Sequence[Reported]) -> tuple[str, ...]:
    """Give each cohort's paragraphs. Return the names of the report's figures that were used."""
    figure, replaced = displays.curves(cohorts)
    table = draft.place(displays.performance(cohorts), "Performance of the model")
    title = "Calibration, discrimination and net benefit"
    if replaced == ("calibration",):
        title = f"Calibration{cohorts[0].where}"
    shown = bracketed([table, draft.place(figure, title)])
    for at, cohort in enumerate(cohorts):
        record, found = cohort.record, cohort.record.performance
        if not found.has_evidence:
            draft.say(
                *_in_cohort(cohort, [sentences.too_few(found).removesuffix(".") + f"{shown}."])
            )
            continue
        own = (
            ("roc", "decision_curve", *["calibration"] * bool(at))
            if found.endpoint.is_multiclass
            else ("calibration", *["decision_curve"] * (at < len(cohorts) - 2)) * (len(cohorts) > 1)
        )
        draft.say(*_scores(cohort, "" if at else shown), *_optimism(draft, cohort))
        benefit = f"{sentences.net_benefit(found)}{draft.see(cohort, *own)}."
        tables = draft.see(cohort, "thresholds", "confusion", "classes", claim=ASIDE if at else "")
        decisions = _decisions(
            record,
            f" {tables[2:-1]} {'give' if ' and ' in tables or ' to ' in tables else 'gives'} the "
            "numbers so classified." * bool(tables),
        )
        draft.say(benefit, decisions, *_over_follow_up(draft, cohort, claim=ASIDE if at else ""))
    return replaced


def _scores(cohort: Reported, shown: str) -> Iterator[str]:
    record, found = cohort.record, cohort.record.performance
    if isinstance(record, Update) and record.change.method:
        yield f"Before updating, {sentences.headline(found, record.before, first=True)}."
    yield names.heading(f"{cohort.how}{shown}, {sentences.discrimination(found)}.")
    slope, intercept, ratio = (
        names.estimate(found.estimate[name], first=False)
        for name in ("calibration_slope", "calibration_intercept", "observed_expected")
    )
    of = f" for {names.leading(found.endpoint)}" if found.endpoint.is_multiclass else ""
    yield (
        f"The calibration slope was {slope}, the calibration intercept {intercept} and the "
        f"observed/expected ratio{of} {ratio}."
    )
    yield sentences.mean_risks(found, are_all=record.sample.flow.scored.rows == record.sample.rows)
    if faults := names.miscalibration(found):
        yield f"The predicted risks were therefore {joined(faults)}."
    card = getattr(record, "card", None)
    if card and notice_of(record.sample, "lower_discrimination"):
        there = "at its last update" if card.updates else "in development"
        yield (
            f"Discrimination was lower than {there} (AUROC "
            f"{number(card.estimate['auroc'].value, 2)})."
        )
    yield f"The Brier score was {names.estimate(found.estimate['brier'], 3, first=False)}."


def _optimism(draft: Composition, cohort: Reported) -> Iterator[str]:
    if isinstance(cohort.record, Record) and (planned := cohort.record.planned):
        scores = planned.scores.set_index("score").map(lambda value: number(value, 2))
        yield (
            f"The apparent AUROC was {scores.loc['auroc', 'apparent']}. Corrected for optimism it "
            f"was {scores.loc['auroc', 'corrected']}, and the calibration slope "
            f"{scores.loc['calibration_slope', 'corrected']}{draft.see(cohort, 'optimism')}."
        )


def _decisions(record: Assessment, cited: str) -> str:
    estimate = record.performance.estimate
    sensitivity, specificity, positive, negative = (
        names.estimate(estimate[name], as_share=True, first=name == "sensitivity")
        for name in ("sensitivity", "specificity", "precision", "npv")
    )
    mean = "" if record.performance.endpoint.one_vs_rest else "mean "
    return (
        f"{thresholds.at_threshold(record)}, {mean}sensitivity was {sensitivity}, specificity "
        f"{specificity}, the positive predictive value {positive} and the negative predictive "
        f"value {negative}.{cited}"
    )


def _over_follow_up(draft: Composition, cohort: Reported, claim: str) -> Iterator[str]:
    if groups := details_of(cohort.record).risk_groups():
        yield f"{groups}{draft.see(cohort, 'incidence', 'risk_groups', claim=claim)}."
    if table := draft.see(cohort, "horizons"):
        yield f"Performance was also estimated at the other horizons{table}."


def _rivals(draft: Composition, cohort: Reported) -> Iterator[str]:
    record = cohort.record
    for name, found in comparisons.rivals(record.comparisons).items():
        table = draft.see(cohort, f"against {name}", claim="against")
        yield comparisons.in_full(found, record.sample.captions, table)
    if isinstance(record, Update) and record.change.method and record.performance.has_evidence:
        found = record.comparisons["before"]
        yield (
            f"{comparisons.of_update(found)}"
            f"{draft.see(cohort, 'before_and_after')}: {comparisons.differences(found)}."
        )


def _sites(draft: Composition, cohort: Reported) -> Iterator[str]:
    record = cohort.record
    if record.sites:
        labels = [
            draft.take(cohort, each, "site_forest" if isinstance(each, Figure) else "")
            for each in displays_of(cohort, "sites", "site_summary")
        ]
        if record.performance.has_evidence:
            yield from transport.across_sites(record.sites, bracketed(labels))
        else:
            yield (
                "The patients came from "
                f"{names.spelt(record.sites.count, 'site')}{bracketed(labels)}."
            )


def _periods(draft: Composition, cohort: Reported) -> Iterator[str]:
    if periods := getattr(cohort.record, "periods", None):
        ratios = periods.table["observed_expected"].dropna()
        shown, count = (
            draft.see(cohort, "periods", "drift"),
            names.spelt(len(periods.table), "period"),
        )
        if len(ratios) > 1:
            yield f"Over {count}, the observed/expected ratio {names.span(ratios)}{shown}."
        else:
            yield f"There were too few events to assess drift over {count}{shown}."


def _subgroups(draft: Composition, cohort: Reported) -> Iterator[str]:
    record, found = cohort.record, cohort.record.performance
    for column, groups in (
        () if found.subgroups.empty else found.subgroups.groupby("column", sort=False)
    ):
        shown = draft.see(cohort, f"subgroups of {column}", f"differences by {column}")
        by, areas = labelled(record.sample, [column]), groups["auroc"].dropna()
        if len(areas) < 2:
            yield f"Too few subgroups by {by} had enough events to be compared{shown}."
            continue
        text = f"Across subgroups by {by}, the AUROC {names.span(areas)}"
        if len(ratios := groups["observed_expected"].dropna()) > 1:
            text += f", and the observed/expected ratio {names.span(ratios)}"
        yield f"{text}{shown}."
    if complete := record.comparisons.get("complete_cases"):
        table = draft.see(cohort, "against complete cases")
        said = comparisons.in_full(complete, record.sample.captions, table)
        yield within(record.subsample if isinstance(record, Record) else None, said)


def _the_rest(draft: Composition, lead: Reported, replaced: tuple[str, ...]) -> None:
    """Cite whatever else the report has, so that the supplement lacks nothing."""
    unneeded = (
        *_NOT_NEEDED,
        *replaced,
        *["roc", "decision_curve", "development"] * bool(lead.name),
    )
    rest = [
        block
        for block in lead.report
        if isinstance(block, Table | Figure)
        and block.name not in unneeded
        and not draft.is_placed(lead, block)
    ]
    if rest:
        cited = [
            f"the {names.in_prose(title_of(each, lead))} ({draft.take(lead, each, ASIDE)})"
            for each in rest
        ]
        draft.start("further", "Further results")
        draft.say(f"The supplement also reports {joined(cited)}.")
