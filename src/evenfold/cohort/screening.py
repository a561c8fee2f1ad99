"""Columns that are not predictors: identifiers, free text, dates, constants. No outcome is used."""

import re

import numpy as np
import pandas as pd

from evenfold._core.schema import holds_numbers
from evenfold.errors import Notice, remedy
from evenfold.tables import looks_like_dates

_PERSON = (
    "patient|subject|subj|participant|person|individual|respondent|volunteer|record|recording"
    "|paciente|patienten|paziente|proband|sujet"
)
# On its own, one of these can be a measurement: PT is a clotting time.
_PERHAPS_PERSON = "pat|pt|case|donor|member|mother|child"
_NUMBER = "id|ids|identifier|no|nr|nbr|num|number|code|key|ref|name"
_PATIENT_NAME = re.compile(
    rf"({_PERSON})({_NUMBER})?|({_PERHAPS_PERSON})({_NUMBER})|(id|no|nr)(de)?({_PERSON})"
    r"|(rand|study|unique|usubj|anon|p|u|uu)?id|(hospital|nhs|medicalrecord|chart|study)(no|nr|number)"
    r"|mrn|ssn|seqn|identifier|(full|first|last|sur|file)?name"
)
_ID_WORDS = {"id", "identifier", "nbr", "uuid", "index", "mrn", "key"}
_CODE_WORDS = {"id", "code"}
_SERIAL = re.compile(r"(\D{1,12})\d{2,}")
_MANY = 20  # Fewer distinct values than this are a category, whatever the column is called.
_MOST_ROWS_EACH = 10


def screen(name: str, cells: pd.Series) -> Notice | None:
    """Say why a column cannot be a predictor, if it cannot."""
    known = cells.dropna()
    distinct = known.nunique()
    if not distinct:
        return Notice("empty", f"Column {name!r} is empty, and was left out.", (name,))
    if distinct == 1 and len(known) == len(cells):
        return Notice("constant", f"Column {name!r} never varies, and was left out.", (name,))
    if _repeats_patients(name, known, distinct):
        return Notice(
            "repeated_identifier",
            f"Column {name!r} looks like a patient identifier, and it repeats: {distinct:,} values "
            f"in {len(known):,} rows. A patient in both training and test rows flatters a model.",
            (name,),
            remedies=(
                remedy("to keep each patient's rows together", patient=name),
                remedy("to leave it out", drop=name),
                remedy("if it is a predictor", keep=name),
            ),
            stops=True,
        )
    if looks_like_dates(known):
        return _left_out("date", name, "holds dates")
    if not holds_numbers(known) and distinct >= _MANY:
        words = known.astype(str).head(1000).str.split().str.len().mean()
        if words >= (3 if distinct > len(known) / 2 else 6):
            return _left_out("free_text", name, "holds free text")
    if _identifies_rows(name, known, distinct):
        return _left_out("identifier", name, "looks like an identifier")
    return None


def could_identify(name: str, cells: pd.Series) -> bool:
    """Tell whether a column's cells could point to a patient, and so must stay out of reports."""
    finding = screen(name, cells)
    return finding is not None and finding.code not in ("empty", "constant")


def is_code(name: str, cells: pd.Series) -> bool:
    """Tell whether numbers are, by their column's name, the codes of a category."""
    words = _words(name)
    return len(words) > 1 and words[-1] in _CODE_WORDS and _whole(cells) and cells.nunique() > 2


def _left_out(code: str, name: str, reason: str) -> Notice:
    text = f"Column {name!r} {reason}, and was left out."
    return Notice(code, text, (name,), remedies=(remedy("to use it", keep=name),))


def _repeats_patients(name: str, known: pd.Series, distinct: int) -> bool:
    if distinct == len(known) or (holds_numbers(known) and not _whole(known)):
        return False
    if _PATIENT_NAME.fullmatch("".join(_words(name))):
        return distinct >= _MANY / 2
    few_rows_each = distinct >= max(_MANY, len(known) / _MOST_ROWS_EACH)
    return few_rows_each and (_named_id(name) or _is_serial(known))


def _identifies_rows(name: str, known: pd.Series, distinct: int) -> bool:
    named = _named_id(name) or _PATIENT_NAME.fullmatch("".join(_words(name))) is not None
    if not holds_numbers(known):
        return (distinct >= _MANY and distinct > len(known) / 2) or (
            named and distinct == len(known)
        )
    if distinct < len(known) or not _whole(known):
        return False
    if named or distinct < _MANY:
        return named
    # A measurement in small units can be all different too, but not a run, nor so long.
    values = known.to_numpy(np.float64)
    run = np.ptp(values) < 1.2 * distinct or np.median(np.diff(values)) == 1
    return bool(run or (values.min() >= 1e7 and (values % 10).any()))


def _named_id(name: str) -> bool:
    words = _words(name)
    # "Index" alone numbers the rows, but a body mass index does not.
    return words == ["index"] or bool(_ID_WORDS.intersection(words) - {"index"})


def _is_serial(known: pd.Series) -> bool:
    """Tell whether the cells are one prefix and a number, such as P0042."""
    if holds_numbers(known):
        return False
    matches = [_SERIAL.fullmatch(str(cell)) for cell in known.unique()[:1000]]
    return all(matches) and len({match[1] for match in matches if match}) == 1


def _whole(cells: pd.Series) -> bool:
    return (
        holds_numbers(cells) and cells.dtype.kind in "iuf" and bool((cells.dropna() % 1 == 0).all())
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
