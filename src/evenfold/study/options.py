"""What the user asks of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeAlias

from evenfold._core.files import PathLike
from evenfold._core.labels import find
from evenfold._core.option_types import as_tuple, check_whole, refuse
from evenfold._core.options import OPTIONS
from evenfold._core.threads import count_threads
from evenfold.cohort import Roles
from evenfold.errors import refusal, remedy
from evenfold.study.designs.cross_validation import MOST_FOLDS

# Catalogue names and estimators of your own, or a map from a name to either.
Parts: TypeAlias = str | Sequence[Any] | Mapping[str, Any]

DEFAULT_METRIC: str = OPTIONS["metric"].default
_FOLDS: int = OPTIONS["folds"].default
_MOST_REPEATS = 100
_MOST_SHORTLISTED = 50


@dataclass(kw_only=True)
class Options(Roles):
    """The options of `run_study`, which are those of `evenfold study`.

    Parameters
    ----------
    target : str
        The outcome column. Column names and labels match whatever their letter case.
    positive : label, optional
        The class to detect. By default 1, yes, true or a word such as "died"; or else the rarest.
    classes : list of labels
        Values of the outcome that are real classes, although they look like codes or slips.
    ordered : list of labels
        The classes as stages, from the lowest to the highest. By default, those of a target that
        is an ordered pandas category.
    time : str or list of str, optional
        The column of follow-up: the time to the event or to the last contact. Of several, the first
        that is filled in. `positive` is then the event, and any label that is neither it nor
        `censored` is a competing event.
    entry : str, optional
        The column of dates or times at which follow-up began. `time` is then when it ended.
    time_unit : {"hours", "days", "weeks", "months", "years"}, optional
        The unit of `time`. By default, from dates, the dictionary or the column's name.
    origin : str, optional
        When follow-up began, in words, as in "within 5 years of surgery". By default, the `entry`.
    horizon : str, number, or a list of either
        The times by which risks are given, such as "5y" or "60 months". A bare number is in the
        unit of `time`, or in days between dates. Scores and decisions are for the first.
    censored : label or list of labels, optional
        What the target holds when follow-up ended with no event, or "none" if no one was censored.
        By default 0, where that is plain.
    patient : str, optional
        The column that says whose row it is. A patient's rows always stay together.
    cluster : str, optional
        The column of matched sets or families. Each stays together, but is not one patient.
    site : str, optional
        The column of sites. Each is predicted in turn by a model of the others.
    period : str, optional
        Instead, a column of numbers or dates. A model of the earlier rows predicts the later ones.
    from_ : number or date, optional
        Where the later rows start. By default, so that they are about three tenths of all.
    predictors : list of str
        The only columns to use. By default, all but those that have another role.
    baseline : list of str
        Predictors on which the chosen kind of model is also fitted alone, for comparison.
    score : str, optional
        A column with an existing score or risk to compare with.
    weights : str, optional
        The column of sampling weights: how many people of the population each row stands for.
    prevalence : float or dict, optional
        The outcome's share of the population, if cases and controls were sampled apart; with
        follow-up, its risk by the first horizon. For several classes, a dict gives each one's.
    drop : list of str
        Columns to leave out.
    keep : list of str
        Columns to use although they look like identifiers or leaks.
    categorical : list of str
        Columns of numbers that are codes.
    missing, not_missing : list of str
        More codes or spellings of a missing value, such as 999 or "BMI=0", and spellings that are
        values in this table.
    informative_missing : list of str
        Predictors for which being unmeasured is itself a predictor, or "all". By default, a missing
        value is inferred from the other predictors.
    real_rows : bool, default=False
        Whether every row is a real observation, although the table looks resampled.
    dictionary : path or dict, optional
        What each column means, as `check_table` writes it. Any other option overrides it. As a
        dict, it gives each column's name any of "role", "kind", "label", "unit", "levels",
        "reference" and "missing".
    samplers, models, select : list or dict, optional
        Names from `evenfold methods`, and estimators of your own. Each sampler is tried with each
        model, always beside "none". The selectors run one after another before either.
    max_predictors : int, optional
        The most predictors that the model may need. They are picked afresh in each fold, and a
        points score of them is validated too. A category or a curve counts as one.
    require : list of str
        Predictors that the model must have. They count towards `max_predictors`.
    curves : list of str
        The measurements whose effects bend in any equation, or "all" or "none". "age=3" gives the
        plain model's spline three knots, for four. By default, curves are searched for, but the
        plain model has none.
    pairs : list of str
        Likewise its interactions, such as "age:sex", or "none".
    r2, auroc : float, optional
        The Cox-Snell R², or else the AUROC or concordance, that the study was planned for. The
        sample size is judged by it.
    papers : list of str, optional
        The papers whose recipes to add. Pass "all" for the three.
    metric : str, default="log_loss"
        The score by which the model is chosen.
    threshold : float, optional
        The risk at which the positive class is predicted.
    sensitivity : float, optional
        Instead, the sensitivity that the threshold should reach.
    subgroup : list of str
        Columns by which to break the results down.
    small_counts : bool, default=False
        Whether the report shows counts of one to four patients, which could identify them.
    folds : int or array-like, default=5
        The number of folds, or each row's fold.
    repeats : int, optional
        How often to repeat the cross-validation. By default, more often on smaller tables.
    seed : int, default=0
    jobs : int, optional
        The cores to use. By default, all.
    scheduler : str, optional
        The address of a Dask scheduler whose workers fit the folds.
    checkpoint : path, optional
        A folder in which to keep finished folds, so that an interrupted study resumes.
    """

    from_: Any = None
    baseline: Sequence[str] = ()
    informative_missing: Sequence[str] = ()
    samplers: Parts | None = None
    models: Parts | None = None
    max_predictors: int | None = None
    require: Sequence[str] = ()
    curves: Sequence[str] = ()
    pairs: Sequence[str] = ()
    r2: float | None = None
    auroc: float | None = None
    select: Parts | None = None
    papers: Sequence[str] | None = None
    metric: str = DEFAULT_METRIC
    threshold: float | None = None
    sensitivity: float | None = None
    small_counts: bool = False
    folds: int | Sequence[Any] = _FOLDS
    repeats: int | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    checkpoint: PathLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not any(entry.faults for entry in self.dictionary.values()):  # Those are the cause.
            self.check_follow_up()
        if self.metric != DEFAULT_METRIC:
            from evenfold.metrics import EVERY_METRIC  # Slow to load, and a check has no need.

            rankable = [name for name, metric in EVERY_METRIC.items() if metric.direction]
            self.metric = find(str(self.metric).replace("-", "_"), rankable, "metric")
        if self.papers is not None:
            self.papers = tuple(map(str, as_tuple("papers", self.papers)))
        self._check_design()
        if self.threshold is not None and self.sensitivity is not None:
            raise refusal(
                "bad_option",
                "The rule is set by a threshold or by a sensitivity, not both.",
                remedy("alone", threshold=self.threshold),
                remedy("alone", sensitivity=self.sensitivity),
            )
        risk, share = self.threshold, self.sensitivity
        if risk is not None and not (isinstance(risk, Real) and 0 < risk < 1):
            refuse("threshold", risk, "a risk between 0 and 1")
        if share is not None and not (isinstance(share, Real) and 0 < share <= 1):
            refuse("sensitivity", share, "a share between 0 and 1")
        for name, least in (("r2", 0), ("auroc", 0.5)):
            planned = getattr(self, name)
            if planned is not None and not (
                isinstance(planned, Real) and least < float(planned) < 1
            ):
                refuse(name, planned, f"a number between {least} and 1")
        if self.r2 is not None and self.auroc is not None:
            ways = remedy("alone", r2=self.r2), remedy("alone", auroc=self.auroc)
            raise refusal(
                "bad_option", "A study is planned by its R² or its AUROC, not both.", *ways
            )
        if not hasattr(self.folds, "__len__") or isinstance(self.folds, str | Mapping):
            check_whole("folds", self.folds, 2, MOST_FOLDS)
        if self.repeats is not None:
            check_whole("repeats", self.repeats, 1, _MOST_REPEATS)
        if self.max_predictors is not None:
            check_whole("max_predictors", self.max_predictors, 1, _MOST_SHORTLISTED)
        count_threads(self.jobs)

    def _check_design(self) -> None:
        if self.site is not None and self.period is not None:
            ways = remedy("alone", site=self.site), remedy("alone", period=self.period)
            raise refusal("bad_option", "A study is split by site or by period, not both.", *ways)
        if self.from_ is not None and self.period is None:
            text = "The start of the later rows is given, but not their period."
            raise refusal("bad_option", text, remedy("to name its column", period=None))
        has_usual_folds = isinstance(self.folds, Integral) and self.folds == _FOLDS
        folded = not has_usual_folds or self.repeats not in (None, 1)
        if folded and (self.site is not None or self.period is not None):
            text = "A study that is split by site or by period has no folds or repeats to set."
            raise refusal("bad_option", text)

    @property
    def names_candidates(self) -> bool:
        """Whether any sampler, model, selector or paper is asked for."""
        return any(x is not None for x in (self.samplers, self.models, self.select, self.papers))

    @property
    def sets_threshold(self) -> bool:
        """Whether the positive class has a threshold of the user's choosing."""
        return self.threshold is not None or self.sensitivity is not None
