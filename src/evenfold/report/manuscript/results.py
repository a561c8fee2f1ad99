"""The sentences of a paper's Results."""

from evenfold._core.limits import FEWEST_EVENTS_SCORED
from evenfold._core.words import counted, joined, number, percent
from evenfold.report.sections import answer
from evenfold.study.assess.performance import Performance
from evenfold.study.record import Record

_RANKINGS = {"concordance": "Concordance", "ordinal_concordance": "Ordinal concordance"}


def participants(record: Record) -> str:
    """Count the records and their outcomes."""
    sample, course = record.sample, record.performance.course
    patients = f" of {counted(sample.patients, 'patient')}" if sample.patients < sample.rows else ""
    shares = (
        f"{rows:,} ({percent(rows / sample.rows)}) had {sample.captions.pair(sample.target, name)}"
        for name, rows in sample.counts.items()
        if not (course and name in course.timing.censored)
    )
    when = ". At some time during follow-up," if course else ":"
    return (
        f"The analysis included {counted(sample.rows, 'record')}{patients}{when} {joined(shares)}."
    )


def performance(found: Performance, *, calibration: bool = True) -> str:
    """Give discrimination, calibration and the decisions at the threshold."""
    if found.scarcest < FEWEST_EVENTS_SCORED:
        return " ".join(answer.in_words(found))

    def score(name: str, digits: int = 2) -> str:
        value, low, high = (number(part, digits) for part in found.estimate[name])
        return f"{value} (95% CI {low} to {high})"

    def share(name: str) -> str:
        return "{} (95% CI {} to {})".format(*map(percent, found.estimate[name]))

    of = f"For {found.event}" if found.leads else "Averaged over the classes"
    rule = "Under the decision rule"
    if found.threshold is not None:
        rule = f"At a threshold of {percent(found.threshold)}"
    sentences = [
        f"{of}, the area under the receiver operating characteristic curve (AUROC) was "
        f"{score('auroc')}.",
        *(
            f"{title} was {score(name)}."
            for name, title in _RANKINGS.items()
            if name in found.estimate
        ),
        f"{rule}, sensitivity was {share('sensitivity')}, specificity {share('specificity')}, the "
        f"positive predictive value {share('precision')} and the negative predictive value "
        f"{share('npv')}.",
    ]
    if calibration:
        sentences.append(
            f"The Brier score was {score('brier', 3)}, the calibration slope "
            f"{score('calibration_slope')}, and the ratio of observed to expected events "
            f"{score('observed_expected')}."
        )
    return " ".join(sentences)
