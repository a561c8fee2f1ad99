"""Every option of a study or of a model's use, declared once.

The command's flags, the plan's keys, the checks of a value's type and the app's fields are all
made from `OPTIONS`. Python's keywords are written out, for editors and type checkers, and a test
holds them to it. `evenfold --help` loads this module, so it imports no numerical library.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias

Interface: TypeAlias = Literal["python", "command", "plan", "app"]


@dataclass(frozen=True)
class Option:
    """An option, as each interface offers it.

    Attributes
    ----------
    name : str
        Its Python keyword.
    takes : str
        A "label" is one of the outcome's values, a "method" is a name from the catalogue, and
        "pairs" put a table's names, codes or units into a model's.
    jobs : tuple of str
        Those that take it. `check` takes what `study` does.
    help, help_with_model, metavar : str
        The command's line of help; another for the jobs that use a saved model, if it differs; and
        a word for the value, if the usual one for what it takes will not do.
    label, hint, action : str
        The app's words. The `action` is what a remedy's button says, with {} for the values.
        Without one, the remedy's value is a suggestion, which is shown in a box beside the button.
    choices : dict
        The app's words for each value, if it has only a few. "" stands for the default.
    bounds : tuple of int, optional
        The lowest and the highest whole number that it takes.
    of_file : bool
        Whether it is a keyword of `read_table`, and so is in `file_options` and a plan's [file].
    not_in : tuple of str
        The interfaces that lack it on purpose.
    """

    name: str
    takes: Literal["column", "label", "method", "pairs", "text", "path", "whole", "number", "flag"]
    jobs: tuple[str, ...]
    help: str
    _: KW_ONLY
    several: bool = False
    default: Any = None
    help_with_model: str = ""
    metavar: str = ""
    label: str = ""
    hint: str = ""
    action: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)
    bounds: tuple[int, int] | None = None
    of_file: bool = False
    not_in: tuple[Interface, ...] = ()


_STUDY = ("study",)
_WITH_OUTCOMES = ("study", "validate", "update")
_WITH_MODEL = ("predict", "validate", "update")
_ALL = ("study", *_WITH_MODEL)

# The browser never gives the app a path.
_NAMES_A_FILE: tuple[Interface, ...] = ("app",)
# It changes no result, so a plan has no need of it. The app uses this computer, and all its cores.
_SAYS_WHERE_TO_RUN: tuple[Interface, ...] = ("plan", "app")

# fmt: off
_DECLARED = (
    Option("target", "column", _WITH_OUTCOMES, "The outcome to predict.",
           help_with_model="The outcome. [default: the model's]", label="Outcome"),
    Option("positive", "label", _WITH_OUTCOMES,
           "The class to detect. [default: 1, yes or the like; or the rarest]",
           help_with_model="This table's label for the model's event.", label="Event"),
    Option("classes", "label", _STUDY, "A real class, though it looks like a code. Repeatable.",
           several=True, label="Real outcome", action="Keep {} as an outcome"),
    Option("ordered", "text", _STUDY, "The classes are stages, in this order.", several=True,
           metavar="A,B,C", label="Stages in order", hint="One to a line, from the lowest."),
    Option("patient", "column", _WITH_OUTCOMES,
           "Says whose row it is. A patient's rows stay together.", label="Patient number",
           hint="It keeps a patient's rows together.", action="Use {} as the patient"),
    Option("cluster", "column", _WITH_OUTCOMES,
           "Matched sets or families, each of which stays together.", label="Matched set or family",
           hint="It keeps each set together.", action="Use {} as the set"),
    Option("site", "column", ("study", "validate"), "Leave each site out in turn.",
           help_with_model="Score each site, and pool the scores.",
           label="Site", action="Test by {}"),
    Option("period", "column", ("study", "validate"),
           "Fit on earlier rows, and test on later ones.",
           help_with_model="Score each stretch of time, to show any drift.",
           label="Date or year", action="Test by {}"),
    Option("from_", "text", _STUDY, "Where the later rows start: a number or a date.",
           metavar="VALUE", label="Later patients start at",
           hint="By default, about the last three tenths."),
    Option("score", "column", ("study", "validate"),
           "An existing score or risk to compare with; not a predictor.",
           label="An existing score", hint="The model is compared with it."),
    Option("weights", "column", _WITH_OUTCOMES,
           "Sampling weights: how many people each row stands for.",
           label="Sampling weight", hint="How many people each row stands for.",
           action="Weight by {}"),
    Option("prevalence", "text", _WITH_OUTCOMES,
           "The outcome's share of the population, if cases and controls were sampled apart.",
           several=True, metavar="P", label="Outcome's share of the population",
           hint="Such as 0.05 or 5%. Only if cases and controls were sampled apart."),
    Option("time", "column", _WITH_OUTCOMES,
           "Follow-up: the time to the event or the last contact; of A,B, the first filled in.",
           several=True, metavar="COL[,COL]",
           help_with_model="Follow-up. [default: the model's]", label="Follow-up time",
           hint="Until the event, or else the last contact.", action="Use {} as follow-up"),
    Option("entry", "column", _WITH_OUTCOMES,
           "The date or time at which follow-up began; the time is then its end.",
           label="Start of follow-up", hint="Only if the time is a date, or starts late.",
           action="Start at {}"),
    Option("time_unit", "text", _WITH_OUTCOMES,
           "days, weeks, months or years. [default: from dates, the dictionary or the name]",
           metavar="UNIT", label="Unit of the time",
           choices={"": "Work it out", "hours": "Hours", "days": "Days", "weeks": "Weeks",
                    "months": "Months", "years": "Years"}),
    Option("origin", "text", _STUDY, 'When follow-up began, as in "5 years of surgery".',
           metavar="WORDS", label="Time runs from", hint="In words, such as surgery."),
    Option("horizon", "text", _STUDY, "Give risks by these times, such as 5y. The first is scored.",
           several=True, metavar="T[,T]", label="Risk by",
           hint="With its unit, such as 5 years or 30 days."),
    Option("censored", "label", _WITH_OUTCOMES,
           "Follow-up ended with no event; or none. Other labels compete.",
           help_with_model="This table's label for follow-up that ended with no event.",
           several=True, label="Follow-up ended with no event", action="Censor {}"),
    Option("predictors", "column", _STUDY, "Use only these columns.",
           several=True, metavar="A,B", label="Use only these predictors"),
    Option("baseline", "column", _STUDY, "Compare with the same model on these alone.",
           several=True, metavar="A,B", label="Compare with a model of only these"),
    Option("drop", "column", _STUDY, "Not a predictor. Repeatable.",
           several=True, label="Left out", action="Leave out {}"),
    Option("keep", "column", _WITH_OUTCOMES,
           "A predictor, though it looks like an identifier or a leak. Repeatable.",
           help_with_model="Repeats, but is not the patient.",
           several=True, label="Kept", action="Keep {}"),
    Option("categorical", "column", _STUDY, "Its numbers are codes. Repeatable.",
           several=True, label="Numbers are codes", action="Take {} as codes"),
    Option("informative_missing", "column", _STUDY,
           "Being unmeasured is itself a predictor, for these or all.",
           several=True, metavar="A,B", label="Being unmeasured is a predictor",
           hint="Only if they will be measured as they were here.",
           action="Let a missing {} predict"),
    Option("real_rows", "flag", _WITH_OUTCOMES,
           "Every row is real, though the table looks resampled.",
           default=False, label="Every row is real", action="Go on with these rows"),
    Option("dictionary", "path", _STUDY, "What each column means, as `evenfold check` writes it.",
           not_in=_NAMES_A_FILE),

    Option("samplers", "method", _STUDY, "Compared with none. [default: one quick check]",
           several=True, label="Resampling"),
    Option("models", "method", _STUDY,
           "See `evenfold methods`. [default: additive, blend and its trees]",
           several=True, label="Models"),
    Option("max_predictors", "whole", _STUDY,
           "Use the best K predictors at most, and make a points score of them too.",
           metavar="K", label="The most predictors"),
    Option("require", "column", _STUDY, "Predictors that the model must have.",
           several=True, metavar="A,B", label="Always use these predictors"),
    Option("curves", "column", _STUDY,
           "An equation's curves: these, all or none. [default: searched; none for plain]",
           several=True, metavar="A,B", label="Curved predictors",
           hint="By default they are searched for, but a plain regression has none."),
    Option("pairs", "text", _STUDY,
           "An equation's interactions, or none. [default: searched; none for plain]",
           several=True, metavar="A:B,C:D", label="Interactions",
           hint="One to a line, such as age:sex; or none."),
    Option("r2", "number", _STUDY,
           "The Cox-Snell R² that was planned, by which to judge the sample size.",
           metavar="R2", label="Planned Cox-Snell R²", hint="It judges the sample size."),
    Option("auroc", "number", _STUDY, "Instead, the AUROC or concordance that was planned.",
           metavar="C", label="Or the planned AUROC"),
    Option("select", "method", _STUDY, "Feature selectors, run in turn inside the folds.",
           several=True, label="Selection of predictors"),
    Option("papers", "method", _STUDY, "Papers' recipes to add, or all.",
           several=True, label="The papers' methods"),
    Option("metric", "text", _STUDY, "Choose by log_loss, auroc, brier, mcc, f1, ...",
           default="log_loss", label="Choose the model by"),
    Option("method", "text", ("update",),
           "What to estimate again: intercept, slope (and intercept), or refit (every term of an "
           "equation). [default: intercept; nothing with a threshold alone]",
           label="What to adjust",
           choices={"intercept": "The overall level of risk",
                    "slope": "That, and how extreme the risks are",
                    "refit": "Those, and each predictor's effect"}),
    Option("threshold", "number", ("study", "update"),
           "Predict the positive class from this risk. [default: prevalence]",
           help_with_model="The risk at which to flag from now on.",
           metavar="P", label="Flag from this risk", hint="Such as 0.1 for 10%."),
    Option("sensitivity", "number", _STUDY, "Instead, set the threshold to find this share.",
           metavar="S", label="Or reach this sensitivity", hint="Such as 0.9 for 90%."),
    Option("subgroup", "column", _WITH_OUTCOMES, "Report results by its groups. Repeatable.",
           several=True, label="Show results by these groups"),
    Option("small_counts", "flag", _WITH_OUTCOMES,
           "Show counts of 1 to 4 patients, which could identify them.",
           default=False, label="Show counts of 1 to 4 patients, which could identify them"),
    Option("folds", "whole", _STUDY, "Folds of the cross-validation.",
           default=5, metavar="K", label="Folds", hint="5 by default."),
    Option("repeats", "whole", _STUDY, "Repeats of it. [default: 2 on a small table, else 1]",
           metavar="R", label="Repeats"),
    Option("seed", "whole", _WITH_OUTCOMES, "The same seed gives the same files.",
           default=0, bounds=(0, 2**32 - 1), label="Random seed", hint="0 by default."),
    Option("plan", "path", _STUDY, "Take the options from a plan.toml.",
           not_in=("plan", *_NAMES_A_FILE)),
    Option("jobs", "whole", _STUDY, "The cores to use. [default: all]", not_in=_SAYS_WHERE_TO_RUN),
    Option("scheduler", "text", _STUDY, "Fit on a Dask cluster, which is sent the table.",
           metavar="ADDRESS", not_in=_SAYS_WHERE_TO_RUN),
    # The command keeps the folds beside its results.
    Option("checkpoint", "path", _STUDY, "Keep finished folds here, so that a study can resume.",
           not_in=("command", *_SAYS_WHERE_TO_RUN)),

    Option("explain", "flag", ("predict",), "Add the columns that move each patient's risk most.",
           default=False, label="Add the three columns that move each patient's risk most"),
    Option("rename", "pairs", _WITH_MODEL, "Give a column the model's name. Repeatable.",
           several=True, metavar="THEIRS=OURS", label="Match the columns"),
    Option("recode", "pairs", _WITH_MODEL, 'Translate codes, as in "sex:1=F,2=M". Repeatable.',
           several=True, metavar="COL:OLD=NEW,...", label="Match the codes"),
    Option("multiply", "pairs", _WITH_MODEL, "Convert to the model's unit. Repeatable.",
           several=True, metavar="COL=FACTOR", label="Convert the unit"),
    Option("unknown", "column", _WITH_MODEL,
           "The table lacks it, so take it as not known. Repeatable.",
           several=True, label="Not in the table", action="Take {} as not known"),
    Option("accept", "column", _WITH_MODEL,
           "Go on though it is unlike the training table's. Repeatable.",
           several=True, label="Truly different", action="Accept {} as it is"),

    Option("sheet", "text", _ALL, "File: the sheet, by name or number.",
           of_file=True, label="Sheet", hint="Its name or number."),
    Option("encoding", "text", _ALL, "File: the text encoding.",
           of_file=True, label="Text encoding", hint="Such as cp1250."),
    Option("separator", "text", _ALL, "File: what separates cells.", of_file=True,
           metavar="CHAR", label="Between cells", hint="Such as comma, semicolon or tab."),
    Option("decimal", "text", _ALL, "File: point or comma.", of_file=True,
           metavar="MARK", label="Decimal mark", action="Read a {} as the decimal mark",
           choices={"": "Work it out", "point": "Point: 1.5", "comma": "Comma: 1,5"}),
    Option("header_row", "whole", _ALL, "File: the row of names; 0 if none.",
           of_file=True, label="Row of column names", hint="0 if there is none."),
    Option("first_row", "whole", _ALL, "File: the first row of data.",
           of_file=True, label="First row of data"),
    Option("last_row", "whole", _ALL, "File: the last row of data.",
           of_file=True, label="Last row of data"),
    Option("missing", "text", _ALL, "File: also means missing, such as 999 or BMI=0. Repeatable.",
           of_file=True, several=True, metavar="[COL=]TEXT", label="Also means missing",
           hint="One to a line: 999, or BMI=0 for one column.", action="Take {} as missing"),
    Option("not_missing", "text", _ALL, "File: is a value, such as NA. Repeatable.",
           of_file=True, several=True, metavar="[COL=]TEXT", label="Is a real value",
           hint="One to a line, such as NA.", action="Take {} as real"),
    Option("text", "column", _ALL, "File: keep as written. Repeatable.",
           of_file=True, several=True, label="Read as text", action="Read {} as text"),
    Option("numeric", "column", _ALL, "File: must hold numbers. Repeatable.",
           of_file=True, several=True, label="Read as numbers", action="Read {} as numbers"),
    Option("date_order", "text", _ALL, "File: dmy, mdy or ymd.",
           of_file=True, metavar="ORDER", label="Order of dates",
           choices={"": "Work it out", "dmy": "Day, month, year", "mdy": "Month, day, year",
                    "ymd": "Year, month, day"}),
    Option("keep_case", "flag", _ALL, "File: Aa and aa are two levels.", of_file=True,
           default=False, label="Aa and aa are different values",
           action="Keep the spellings apart"),
    Option("value_labels", "flag", _ALL, "File: use SPSS and Stata labels.",
           of_file=True, default=True, label="SPSS and Stata values",
           choices={"": "Use the labels", "false": "Use the codes"}),
)
# fmt: on

OPTIONS = {option.name: option for option in _DECLARED}
FILE_OPTIONS = tuple(option.name for option in _DECLARED if option.of_file)
# These hold for a frame too, so they are also keywords of their own, and keys of a plan's [study].
MISSING_CODES = ("missing", "not_missing")


def options_of(job: str, interface: Interface) -> list[str]:
    """Name the options that a job takes through an interface."""
    return [o.name for o in _DECLARED if job in o.jobs and interface not in o.not_in]


def as_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the options of a command or a page into a function's. None stands for the default."""
    given = {name: value for name, value in options.items() if value is not None}
    file_options = {name: given.pop(name) for name in FILE_OPTIONS if name in given}
    return given | {"file_options": file_options}
