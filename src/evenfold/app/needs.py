"""The columns that a model needs of another table, and how each stands beside that table's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, cast

import numpy as np

from evenfold._core import schema
from evenfold._core.labels import label_key, label_text
from evenfold._core.words import joined, measurement
from evenfold.app import forms
from evenfold.app.jobs import JobKind
from evenfold.app.preview import ColumnView, Preview, spread_of
from evenfold.errors import EvenfoldError
from evenfold.model import Model
from evenfold.model.export.inputs import inputs_of
from evenfold.model.export.units import switch_for
from evenfold.model.profile import Profile
from evenfold.outcomes.follow_up import TimeToEvent
from evenfold.outcomes.timing import unit_in

_LONGEST_CODE = 2
_UNLIKE_SHARES = 0.3


@dataclass
class Match:
    """A column that the model needs, and what stands for it in the table.

    Attributes
    ----------
    title, expected : str
        Its name in words, and what it held in training.
    levels, shares : dict
        If it is coded, the name of each of its values, and their shares in training.
    factors : dict
        If it is a common measurement, the factor from each of its other units.
    label, own_unit : str
        Those of a measurement.
    event : str
        Which of an outcome's values is the event.
    has_unit : bool
        Whether it is a time whose unit the model knows, and so can convert another to.
    column : ColumnView or None
        The table's.
    source : str
        Where that choice is from, unless the user made it here or the names agree.
    codes : dict
        The model's value for each of the table's that has been given one; empty for missing.
    factor, unit, start : str
        As they were typed or chosen. The start is a column of dates.
    is_merged : bool
        Whether the user has confirmed that several codes mean one value.
    """

    name: str
    title: str
    expected: str
    role: Literal["outcome", "entry", "time", "predictor"] = "predictor"
    levels: dict[str, str] = field(default_factory=dict)
    shares: dict[str, float] = field(default_factory=dict)
    profile: Profile | None = None
    factors: dict[str, str] = field(default_factory=dict)
    label: str = ""
    own_unit: str = ""
    event: str = ""
    has_unit: bool = False
    can_lack: bool = True
    column: ColumnView | None = None
    source: Literal["", "guess", "earlier"] = ""
    is_lacking: bool = False
    codes: dict[str, str] = field(default_factory=dict)
    factor: str = ""
    unit: str = ""
    start: str = ""
    is_merged: bool = False

    @property
    def their_levels(self) -> Mapping[str, int]:
        """The rows that have each of the table's values, if those are to be matched."""
        return self.column.levels if self.column and self.levels else {}

    @property
    def is_renamed(self) -> bool:
        """Whether the table's column has another name than the model's."""
        return bool(self.column and label_key(self.column.name) != label_key(self.name))

    @property
    def has_same_codes(self) -> bool:
        """Whether the table's column has the model's name and all its values, and no others.

        Under another name the same codes may be reversed, as those of `died` and `alive` are.
        """
        return not self.is_renamed and set(map(label_key, self.their_levels)) == set(
            map(label_key, self.levels)
        )

    @property
    def their_shares(self) -> dict[str, float]:
        """The share of the table's known values that each of the model's would have."""
        rows = Counter[str]()
        for code, count in self.their_levels.items():
            if self.codes.get(code):
                rows[self.codes[code]] += count
        return {level: rows[level] / rows.total() for level in self.levels} if rows else {}

    @property
    def merged(self) -> list[str]:
        """The table's codes that would become one value, while another value gets none."""
        uses = Counter(value for value in self.codes.values() if value in self.levels)
        if len(uses) == len(self.levels):
            return []
        return [code for code, value in self.codes.items() if uses[value] > 1]

    @property
    def is_dated(self) -> bool:
        """Whether the table's column holds dates."""
        return bool(self.column and self.column.screened == "date")

    @property
    def multiplier(self) -> float | None:
        """The factor, which may be typed as a division; or None if it cannot be read."""
        try:
            above, *below = map(forms.number_in, (self.factor or "1").split("/", 1))
            return above / below[0] if below else above or None
        except (EvenfoldError, ZeroDivisionError):
            return None

    @property
    def other_unit(self) -> str:
        """The unit that the table's values seem to be in, if that is not the model's."""
        if not (self.factors and self.column and self.column.extent):
            return ""
        found = switch_for([self.name, self.label], "", self.column.extent[1])
        return found.units[0].name if found and found.units[0].name in self.factors else ""

    @property
    def converted(self) -> str:
        """Where the table's numbers lie once they are multiplied."""
        if not (self.factor and self.multiplier and self.column and self.column.extent):
            return ""
        return spread_of(*sorted(value * self.multiplier for value in self.column.extent))

    @property
    def doubt(self) -> str:
        """Say how the table's values are unlike the model's, if they plainly are."""
        shares = self.their_shares
        if shares and self.shares and self.codes.keys() == self.their_levels.keys():
            gap = max(abs(shares[level] - share) for level, share in self.shares.items())
            return "Your shares are far from the model's. Check the codes." * (gap > _UNLIKE_SHARES)
        if self.profile and self.column and self.column.extent and self.multiplier:
            median, usual = self.column.extent[1] * self.multiplier, self.profile
            is_odd = usual.is_outside(np.array([median]))[0]
            is_odd |= median < (usual.usual_low or -np.inf) or median > (usual.usual_high or np.inf)
            return "Your values are far from the model's. Check the unit." if is_odd else ""
        return ""

    def may_be_other(self, code: str) -> bool:
        """Tell whether a value can be none of the model's. One of two codes must be one of them."""
        is_free = is_word(code) or len(self.levels) != 2
        return is_free and code not in self.levels and self.role == "predictor"

    def take(self, column: ColumnView | None) -> None:
        """Stand a column for it. Where the sets of values differ, no code is filled in."""
        self.column = column
        # A formula need not say that a number is a flag, so two other codes are asked about.
        is_unbounded = self.profile is not None and self.profile.lowest is None
        if is_unbounded and column and column.distinct == 2 and list(column.levels) != ["0", "1"]:
            codes = ["0", "1", *(column.levels if column.is_numeric else ())]
            self.levels = {code: code for code in codes}
        ours = {label_key(level): level for level in self.levels}
        words = {label_key(text): level for level, text in self.levels.items()} | ours
        is_same = self.has_same_codes
        self.codes = {
            code: words[label_key(code)]
            for code in self.their_levels
            if label_key(code) in words and (is_same or is_word(code))
        }
        self.unit = unit_in(column.name) if column and self.has_unit else ""


def faults(found: list[Match]) -> dict[str, str]:
    """Say what each row still needs."""
    uses = Counter(match.column.name for match in found if match.column)
    has_entry = any(match.role == "entry" and match.column for match in found)

    def fault(match: Match) -> str:
        if match.column is None:
            is_vital = match.role == "predictor" and not match.can_lack
            asked = "Choose your column." + " The model cannot do without it." * is_vital
            return "" if match.is_lacking else asked
        if uses[match.column.name] > 1:
            return f"{match.column.name} is chosen twice."
        if open_codes := [code for code in match.their_levels if code not in match.codes]:
            return f"Say what {joined(open_codes)} {'mean' if open_codes[1:] else 'means'}."
        if match.merged and not match.is_merged:
            return (
                f"{joined(match.merged)} would mean the same, and another value would have no one."
            )
        if match.multiplier is None:
            return (
                f"The factor {match.factor!r} is unclear. Write a number such as 0.025 or 1/88.4."
            )
        if match.other_unit and not match.factor:
            return (
                f"Yours seem to be in {match.other_unit}, and the model's are in {match.own_unit}. "
                "Convert them, or multiply by 1 if they are not."
            )
        if match.role == "time" and match.is_dated:
            return "" if has_entry or match.start else "Say on which date follow-up began."
        is_unitless = match.role == "time" and match.has_unit and not (match.unit or match.factor)
        return "Choose the unit of your times." if is_unitless else ""

    return {match.name: text for match in found if (text := fault(match))}


def is_word(value: str) -> bool:
    """Tell whether a value means the same in any table, as a code does not."""
    return len(value) > _LONGEST_CODE and any(map(str.isalpha, value))


def needs_of(model: Model, kind: JobKind, table: Preview) -> Iterator[Match]:
    """Yield each column that a use of a model needs, with nothing yet standing for it."""
    endpoint, captions = model.endpoint, model.conventions.captions
    if kind is not JobKind.PREDICT:
        levels = {name: endpoint.level(name) for name in endpoint.names}
        what = f"The outcome. The event is {endpoint.level(endpoint.positive_name)}."
        match = Match(endpoint.target, endpoint.title, what, "outcome", levels, can_lack=False)
        match.event = endpoint.positive_name
        yield match
        for name, what in endpoint.time_columns.items():
            timing = cast(TimeToEvent, endpoint).timing
            match = Match(name, name, what, "entry" if name == timing.entry else "time")
            match.has_unit = match.role == "time" and timing.unit != ""
            match.can_lack = name != timing.time
            yield match
    present = set(map(label_key, table))
    sources = {column.name: column.source for column in model.conventions.columns}
    for one in inputs_of(model):
        column, profile, name = one.column, one.profile, one.column.name
        if (source := sources.get(name)) and label_key(name) not in present:
            yield Match(source, source, "Two numbers in one cell, such as 120/80", can_lack=False)
            continue
        shares = _shares(column, profile)
        match = Match(name, captions.title(name), "")
        match.can_lack = not model.is_as_published
        if shares:
            match.levels = {code: captions.level(name, code) for code in shares}
            match.shares = shares if model.card else {}
        else:
            own, *others = one.units
            conversions = {unit.name: unit.to(own) for unit in others}
            match.factors = {
                unit: f"{by:.6g}" for unit, (by, add) in conversions.items() if not add
            }
            match.profile = profile
            match.own_unit, match.label = own.name, one.label
            is_bounded = profile.lowest is not None or not one.is_published
            match.expected = one.in_unit(own).expected if is_bounded else ""
            if profile.sd and not one.is_published:
                match.expected += f", median {measurement(profile.typical)}"
        yield match


def _shares(column: schema.Column, profile: Profile) -> dict[str, float]:
    """Return each value's share in training, if a column is coded."""
    if column.kind is schema.Kind.CATEGORY:
        pairs = zip(column.levels, profile.shares, strict=True)
        return {level: share for level, share in pairs if level != schema.OTHER}
    if column.kind is not schema.Kind.FLAG:
        return {}
    high = (profile.mean - profile.low) / (profile.high - profile.low or 1)
    return {label_text(profile.low): 1 - high, label_text(profile.high): high}
