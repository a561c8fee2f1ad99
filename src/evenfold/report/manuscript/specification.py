"""Results: which model was chosen, what it is made of, and what an update changed."""

from collections.abc import Iterable, Iterator

from evenfold._core import references as refs
from evenfold._core.words import joined, number, percent
from evenfold.cohort.flow import within
from evenfold.report import names
from evenfold.report.document import Block, Table, Text
from evenfold.report.figure import Figure
from evenfold.report.manuscript import displays, sentences
from evenfold.report.manuscript.cohorts import Reported
from evenfold.report.manuscript.draft import ASIDE, Composition, bracketed, displays_of
from evenfold.report.methods.data import MOST_NAMED, labelled
from evenfold.report.sections import benchmark, comparisons, equation, forest, ratios
from evenfold.report.sections.points import points_in_words
from evenfold.report.sections.sizes import sizes_in_words
from evenfold.report.update import what_changed
from evenfold.study.record import Record
from evenfold.study.update import Update

_LEADING = 3


def comparison(draft: Composition, cohort: Reported, record: Record) -> None:
    """Report the candidates. They have the main text's tables only if the user named some."""
    selection, endpoint = record.selection, record.performance.endpoint
    if len(selection.ran) < 2:
        return
    draft.start("candidates", "Choice of model")
    claim = "" if record.benchmark else ASIDE
    shown = draft.see(cohort, "candidates", "candidate_curves", claim=claim)
    areas, metric = selection.ran["auroc"], selection.metric
    span = f"{names.spelt(len(areas), 'candidate model')}, the AUROC {names.span(areas, 3)}"
    said = [
        within(record.subsample, f"Across the {span}{shown}."),
        f"The final model was {names.a(names.candidate(endpoint, selection.chosen))}.",
    ]
    best = selection.ran.iloc[0]
    if not best["chosen"] and best[metric] != (own := selection.ran.query("chosen")[metric].item()):
        other = names.in_prose(benchmark.titles(record)[best["candidate"]])
        score = names.in_prose(names.score(metric)) + " in the subsample" * bool(record.subsample)
        said.append(
            f"Its {score} was {number(own, 4)}; the best, "
            f"{number(best[metric], 4)}, was that of {names.a(other)}."
        )
    if not record.performance.has_evidence:
        said = [
            f"{said[1].removesuffix('.')}, but there were too few events to rank the "
            f"candidates{shown}."
        ]
    elif selection.eligible > 1:
        said.append(
            f"The same choice was made in {percent(selection.stability)} of bootstrap samples."
        )
    draft.say(*said)
    draft.say(*_preparation(draft, cohort, record))


def _preparation(draft: Composition, cohort: Reported, record: Record) -> Iterator[str]:
    if not record.verdict.table.empty:
        verdict = benchmark.verdict(record).removesuffix(".")
        yield f"{verdict}{draft.see(cohort, 'resampling')}."
    if table := draft.see(cohort, "class_counts"):
        before, *after = cohort.report.tables["class_counts"].data.to_numpy()
        if len(before) > _LEADING or len(after) > _LEADING:
            yield f"{table[2:-1]} gives the class counts before and after resampling."
        else:
            endpoint = record.performance.endpoint
            first, second = (_having(names.state(endpoint, name)) for name in endpoint.names)
            gave = "; ".join(f"{names.in_prose(way)} gave {a:,} and {b:,}" for way, a, b in after)
            yield (f"From {before[1]:,} records {first} and {before[2]:,} {second}, {gave}{table}.")
    if kept := benchmark.selections(record):
        counts = joined(f"{names.spelt(len(own))} by {way}" for way, own in kept.items())
        total = len(record.sample.predictors)
        yield (
            f"Of the {names.spelt(total)} predictors, selection kept "
            f"{counts}{draft.see(cohort, 'selected')}."
        )


def _having(state: str) -> str:
    return f"with {state}".replace("with no outcome", "without the outcome").replace(
        "with no ", "without "
    )


def developed(draft: Composition, cohort: Reported, record: Record) -> None:
    """Describe the final model, and the predictors' associations with the outcome."""
    draft.start("model", "The final model")
    draft.say(
        *_terms(record),
        _in_full(draft, cohort, record),
        _nomogram(draft, cohort, record),
        *_contributions(draft, cohort, record),
    )
    name = record.ratios.kind.ratio if record.ratios else ""
    # The ratios of a short model's predictors have no intervals, and its nomogram says more.
    claim = ASIDE if record.sizes and record.sizes.asked else ""
    if shown := name and draft.see(cohort, "forest", f"{name}s", f"crude_{name}s", claim=claim):
        draft.start("ratios", "Associations with the outcome")
        draft.say(_leading_ratios(record, shown), *ratios.qualifications(record))


def _terms(record: Record) -> Iterator[str]:
    sample, procedure, written = record.sample, record.procedure, record.equation
    yield sentences.predictors_used(record, MOST_NAMED)
    if procedure is None:
        return
    if procedure.splines:
        yield f"It had a spline for {labelled(sample, procedure.splines)}."
    if procedure.interactions:
        pairs = "; ".join(labelled(sample, pair) for pair in procedure.interactions)
        count = names.spelt(len(procedure.interactions), "interaction")
        yield f"It had {count} (between {pairs})."
    if procedure.changing:
        yield f"The effect of {labelled(sample, procedure.changing)} changed with time."
    elif (
        written
        and written.example
        and not record.planned
        and "equation" not in record.comparisons
        and record.performance.endpoint.positive_name
        in (getattr(written.link, "tested", None) or ())
    ):
        yield (
            f"No predictor's effect on {names.event(record.performance.endpoint)} was found to "
            "change with time."
        )
    if len(procedure.weights) > 1:
        endpoint = record.performance.endpoint
        weights = (f"{w:.2f} for {names.model(endpoint, n)}" for n, w in procedure.weights.items())
        yield f"The ensemble's weights were {joined(weights)}."


def _in_full(draft: Composition, cohort: Reported, record: Record) -> str:
    """Send the equation to the supplement, and return the sentence that cites it."""
    endpoint, written = record.performance.endpoint, record.equation
    shared = "It cannot be written as an equation, and is available as a file."
    if not record.selection.savable:
        shared = "It cannot be written as an equation."
    if written is None:
        return shared
    blocks = equation.written_out(written, record.performance)
    others = displays_of(cohort, "dictionary", "imputer_margins", "imputer_precision")
    labels = _supplied(draft, cohort, [*blocks, *others])
    if (found := record.comparisons.get("equation")) is None:
        return f"The supplement gives its full equation, with a worked example{labels}."
    return (
        f"{shared} The supplement gives instead the equation of "
        f"{names.a(names.candidate(endpoint, written.candidate))}{labels}. Against that, "
        f"{comparisons.differences(found)}."
    )


def _nomogram(draft: Composition, cohort: Reported, record: Record) -> str:
    claim = ASIDE if "equation" in record.comparisons else ""
    shown = draft.see(cohort, "nomogram", claim=claim)
    return f"{shown[2:-1]} gives the equation as a nomogram." if shown else ""


def _supplied(draft: Composition, cohort: Reported, blocks: Iterable[Block]) -> str:
    labels, heading = [], "The equation"
    for block in blocks:
        if isinstance(block, Table | Figure):
            labels.append(draft.take(cohort, block, ASIDE))
        elif isinstance(block, Text):
            draft.supplement.append(Text(block.text, heading=heading))
            heading = ""
    return bracketed(labels)


def _contributions(draft: Composition, cohort: Reported, record: Record) -> Iterator[str]:
    leading = [name for name, size in record.importance.items() if size > 0][:_LEADING]
    if len(leading) > 1:
        labels = []
        if figure := displays.explanation(cohort):
            labels.append(
                draft.place(
                    figure,
                    "Contributions of the predictors to the risk",
                    claim=ASIDE if record.planned else "",
                )
            )
        labels += [
            draft.take(cohort, each) for each in displays_of(cohort, "effects", "importance")
        ]
        yield (
            f"By mean absolute Shapley value{draft.cite(refs.CHEN_SHAPLEY)}, the most influential "
            f"predictors were {labelled(record.sample, leading)}{bracketed(labels)}."
        )


def _leading_ratios(record: Record, shown: str) -> str:
    """Give the ratios of the leading predictors that have one each."""
    assert record.ratios is not None
    data, is_adjusted = forest.main_ratios(record)
    kind = f"{'adjusted' if is_adjusted else 'crude'} {forest.ratio_name(record)}"
    single = (
        data.drop_duplicates("predictor", keep=False).set_index("predictor") if len(data) else data
    )
    clauses: list[str] = []
    for name in [name for name in record.importance if name in single.index][:_LEADING]:
        line = single.loc[name]
        value = ratios.ratio_text(line["ratio"], line["low"], line["high"])
        if not clauses:
            value = value.replace("(", "(95% CI ", 1)
        label, contrast = labelled(record.sample, [name]), ratios.contrast(line["contrast"])
        clauses.append(f"{value} for {label} ({contrast.replace('Yes vs No', 'yes vs no')})")
    if not clauses:
        return f"We estimated {kind}s of {forest.subject(record)}{shown}."
    return f"The {kind} of {forest.subject(record)}{shown} was {joined(clauses)}."


def simplified(draft: Composition, cohort: Reported, record: Record) -> None:
    """Report how few predictors would do, and any points score."""
    if sizes := record.sizes:
        draft.start("sizes", "Number of predictors")
        labels = [
            draft.take(cohort, each, "" if sizes.asked and isinstance(each, Figure) else ASIDE)
            for each in displays_of(cohort, "by_size", "picked")
        ]
        opening = f"We validated the best equation of each size{bracketed(labels)}."
        draft.say(opening, *sizes_in_words(record, sizes))
    if record.points:
        draft.start("points", "The points score")
        said = " ".join(points_in_words(record.points))
        if card := draft.see(cohort, "points", "points_risks"):
            checks = draft.see(cohort, "points_performance", "points_observed")
            said += (
                f" We give the score and the risk of each total{card}, and its validation{checks}."
            )
        draft.say(said)


def updated(draft: Composition, cohort: Reported, record: Update) -> None:
    """Say what an update changed, and send the new equation to the supplement."""
    draft.start("model", "The updated model")
    said = list(what_changed(record))
    if record.equations and record.change.method:
        blocks = equation.written_out(record.equations[-1], record.performance, record.equations[0])
        labels = _supplied(draft, cohort, [*blocks, *displays_of(cohort, "dictionary")])
        said.append(f"The supplement gives the updated equation in full{labels}.")
    elif record.change.method:
        said.append(
            "The updated model cannot be written as an equation, and is available as a file."
        )
    draft.say(*said)
