"""The Match screen: another table's columns, codes and units, set beside a model's."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from werkzeug.datastructures import MultiDict

from evenfold._core import names
from evenfold._core.labels import label_key, label_text, nearest_name
from evenfold.app import forms
from evenfold.app.jobs import JobKind, StoredJob
from evenfold.app.needs import Match, is_word, needs_of
from evenfold.app.preview import ColumnView, Preview, model_in
from evenfold.model.identifier import identifier_among

# The rows of the outcome and its time say what these options would.
BY_ROWS = "target", "positive", "censored", "time", "entry", "time_unit", "unknown"
ASKED = {
    kind: [name for name in forms.form_of(kind) if name not in BY_ROWS]
    for kind in JobKind
    if kind.uses_model
}
# In a menu of the model's values, each has this in front, so that none is taken for "not chosen".
MEANS = "="
_CARRIED = "rename", "recode", "multiply", "unknown", "time_unit"


def matches(job: StoredJob, table: Preview) -> list[Match]:
    """Match each needed column: as the user chose, or as before, or by its name, or by a guess."""
    needed = list({m.name: m for m in needs_of(model_in(job.model), job.kind, table)}.values())
    saved, earlier = job.answers.get("matching", {}), job.answers.get("earlier", job.options)
    spare = {label_key(name): name for name in table}
    former = {new: old for old, new in earlier.get("rename", {}).items()}
    for match in needed:
        if match.name in saved:
            _restore(match, saved[match.name], table)
        elif name := spare.get(label_key(former.get(match.name, match.name))):
            match.take(table[name])
            _carry_over(match, earlier)
        elif name := spare.get(label_key(match.name)):
            match.take(table[name])
        else:
            match.is_lacking = match.can_lack and match.name in earlier.get("unknown", ())
            match.source = "earlier" if match.is_lacking else ""
    for match in filter(lambda match: match.column, needed):
        spare.pop(label_key(cast(ColumnView, match.column).name), None)
    for match in needed:
        is_open = not (match.column or match.is_lacking or match.name in saved)
        if is_open and (name := _likeliest(match, list(spare.values()), table)):
            match.take(table[spare.pop(label_key(name))])
            match.source = "guess"
    return needed


def answer(job: StoredJob, table: Preview, form: MultiDict[str, str]) -> None:
    """Save the form, in which each needed column's controls are numbered by its position."""
    saved = job.answers.setdefault("matching", {})
    for at, match in enumerate(matches(job, table)):
        name = form.get(f"theirs-{at}", "")
        row: dict[str, Any] = {"column": name, "is_lacking": f"lacking-{at}" in form}
        if name and name == form.get(f"of-{at}"):  # Otherwise the rest is of another column.
            pairs = forms.rows_of(form, f"new-{at}", f"old-{at}")
            row["codes"] = {old: new.removeprefix(MEANS) for new, old in pairs if new}
            row |= {key: form.get(f"{key}-{at}", "").strip() for key in ("factor", "unit", "start")}
            row["is_merged"] = f"merged-{at}" in form
            row["source"] = match.source
        saved[match.name] = row
    if "identifier" in form:
        job.answers["identifier"] = form["identifier"]
    said = chosen(job) | forms.shown_in(form, ASKED[job.kind])
    translation = _translation(matches(job, table), table, job.kind)
    job.choose(_renamed(said, translation["rename"], job.kind) | translation)


def chosen(job: StoredJob) -> dict[str, Any]:
    """Return the options for the form, which knows each column by the table's name for it."""
    theirs = {new: old for old, new in job.options.get("rename", {}).items()}
    return _renamed(job.options, theirs, job.kind)


def identifier_of(job: StoredJob, table: Preview, found: list[Match]) -> str:
    """Return the column to put beside each risk: the user's choice, or else the likeliest."""
    if "identifier" in job.answers:
        return str(job.answers["identifier"]) if job.answers["identifier"] in table else ""
    used = {match.column.name for match in found if match.column}
    first = next(iter(table))
    likely = [name for name in table if name == first or name in table.screened]
    likely += filter(names.of_identifier, table)
    spare = [n for n in dict.fromkeys(likely) if n not in used and not names.of_own_name(n)]
    return identifier_among(table.survey.frame[spare], first) or ""


def carried(earlier: StoredJob) -> dict[str, Any]:
    """Return what a later use of the same model is offered of a job's matching."""
    return {name: earlier.options[name] for name in _CARRIED if name in earlier.options} | {
        "file": earlier.name
    }


def _restore(match: Match, row: Mapping[str, Any], table: Preview) -> None:
    match.is_lacking = match.can_lack and row["is_lacking"]
    match.take(None if match.is_lacking else table.get(row["column"]))
    if match.column and "codes" in row:
        match.codes = {c: value for c, value in row["codes"].items() if c in match.their_levels}
        for key in ("factor", "unit", "start", "is_merged", "source"):
            setattr(match, key, row[key])


def _carry_over(match: Match, earlier: Mapping[str, Any]) -> None:
    """Offer the codes and the factor of an earlier table, unless this one has other codes."""
    codes, theirs = earlier.get("recode", {}).get(match.name, {}), match.their_levels.keys()
    if is_recoded := bool(codes) and (theirs <= codes.keys() or codes.keys() <= theirs):
        match.codes |= {code: value for code, value in codes.items() if code in theirs}
    match.factor = label_text(earlier.get("multiply", {}).get(match.name, ""))
    is_timed = match.has_unit and not match.unit and "time_unit" in earlier
    match.unit = earlier["time_unit"] if is_timed else match.unit
    match.source = "earlier" if is_recoded or match.factor or is_timed or match.is_renamed else ""


def _translation(found: list[Match], table: Preview, kind: JobKind) -> dict[str, Any]:
    present = [(match, match.column.name) for match in found if match.column]
    rename = {name: m.name for m, name in present if m.is_renamed}
    lacking = [match for match in found if match.is_lacking]
    # A column that has the model's name, but was passed over, must give the name up.
    taken = set(map(label_key, [*rename.values(), *(match.name for match in lacking)]))
    rename = {name: f"{name} (unused)" for name in table if label_key(name) in taken} | rename
    options: dict[str, Any] = {
        "rename": rename,
        "recode": {
            m.name: m.codes
            for m, _ in present
            if any(label_key(old) != label_key(new) for old, new in m.codes.items())
            or not (m.has_same_codes or all(map(is_word, m.codes)))
        },
        "multiply": {m.name: m.multiplier for m, _ in present if m.multiplier not in (None, 1)},
        "unknown": [match.name for match in lacking if match.role == "predictor"],
    }
    if kind is JobKind.PREDICT:
        return options
    times = [match for match, _ in present if match.role == "time"]
    entries = [match.name for match, _ in present if match.role == "entry"]
    is_other = any(match.role != "predictor" for match in lacking)
    starts = [rename.get(m.start, m.start) for m in times if m.start and m.is_dated]
    return options | {
        "time": [match.name for match in times] if is_other else None,
        "entry": next(iter(starts or entries * is_other), None),
        "time_unit": next((m.unit for m in times if m.unit and not m.is_dated), None),
    }


def _renamed(options: dict[str, Any], renamed: Mapping[str, str], kind: JobKind) -> dict[str, Any]:
    changed: dict[str, Any] = {}
    for option in ASKED[kind]:
        if options.get(option) and forms.FIELDS[option].takes == "column":
            columns = [renamed.get(name, name) for name in forms.lines(options[option])]
            changed[option] = columns if forms.FIELDS[option].several else columns[0]
    return options | changed


def _likeliest(match: Match, spare: Iterable[str], table: Preview) -> str | None:
    """Pick the one spare column that has the model's words, or else the nearest by name."""
    spare, ours = set(spare), set(map(label_key, match.levels))
    survey = table.survey
    alike = [
        survey.names[at]
        for at, levels in (survey.levels.items() if ours else ())
        if survey.names[at] in spare and 0 < len(levels) <= len(ours)
        if ours >= set(map(label_key, levels))
    ]
    if len(alike) == 1:
        return str(alike[0])
    # Only those that share their start with a word of the name, as a wide table has too many.
    starts = {word[:2] for word in label_key(match.name).replace("_", " ").split()}
    near = (n for n in table if n in spare and any(start in n.casefold() for start in starts))
    return nearest_name(match.name, near)
