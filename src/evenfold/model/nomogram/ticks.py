"""Which values of a scale are labelled, so that labels neither touch nor mislead.

Positions are shares of the page's axis. A reader takes a scale to be even between two labels, so a
label is added wherever it is not.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from evenfold._core.rounding import roundest
from evenfold._core.typing import Floats

CHARACTER = 0.0122  # The width of a digit.
ABOVE, BELOW = 1, -1
_TIGHT, _ROOMY = 0.008, 0.022  # The space between two labels.
_UNEVEN = 0.001  # How far out a reading between two labels may be.
_MISLEADING = 0.004  # If it would be this far out, the line is cut in two.
_MOST_CUTS = 2  # One within another.
_FLAT = 0.002  # A stretch of a scale that is shorter than this is one point.
_JUMP = 8  # A step that is this many times each of its neighbours is a break.
_STEPS_TRIED = 9
_LONGEST_LEVEL = 28


class Tick(NamedTuple):
    """A mark, and its label on one `side`. A level, or a flat stretch, has no `value`."""

    position: float
    label: str
    side: int = ABOVE
    value: float = math.nan


@dataclass
class Axis:
    """The ticks of one line."""

    ticks: list[Tick] = field(default_factory=list)

    def add(self, tick: Tick, sides: Iterable[int] = (ABOVE, BELOW), space: float = _TIGHT) -> bool:
        """Add a tick on the first side that has room, and tell whether any had."""
        for side in sides:
            if all(_are_apart(tick, other, space) for other in self.ticks if other.side == side):
                self.ticks.append(tick._replace(side=side))
                return True
        return False

    def mark(
        self, values: Floats, positions: Floats, sides: Sequence[int] = (ABOVE, BELOW)
    ) -> None:
        """Label a stretch over which positions rise or fall steadily with ascending values."""
        others = len(self.ticks)
        for at in (0, -1):
            if all(abs(tick.position - positions[at]) > _FLAT for tick in self.ticks[:others]):
                self.add(tick_at(values[at], positions[at]), sides[::-1])
        ends = self.ticks[others:]
        if len(sides) > 1:  # An end gives way to the round numbers, and then takes what is left.
            del self.ticks[others:]
        self._fill(values, positions)
        for end in ends:
            if end.value not in [tick.value for tick in self.ticks]:
                self._force(end, values)
        while any(self._even_out(*gap, values, positions, sides) for gap in self._gaps(values)):
            self._fill(values, positions)

    def _fill(self, values: Floats, positions: Floats) -> None:
        for step in _steps(values[-1] - values[0]):
            for low, high in self._gaps(values):
                self._subdivide(low, high, step, values, positions)

    def _force(self, end: Tick, values: Floats) -> None:
        """Add an end, if need be in the place of the ticks within its stretch."""
        if self.add(end):
            return
        inner = (tick for tick in self.ticks if values[0] < tick.value < values[-1])
        in_the_way = [tick for tick in inner if not _are_apart(end, tick, _TIGHT)]
        self.ticks = [tick for tick in self.ticks if tick not in in_the_way]
        self.add(end)

    def _gaps(self, values: Floats) -> list[tuple[float, float]]:
        inside = (tick.value for tick in self.ticks if values[0] < tick.value < values[-1])
        return list(pairwise(sorted({values[0], *inside, values[-1]})))

    def _subdivide(
        self, low: float, high: float, step: float, values: Floats, positions: Floats
    ) -> None:
        """Label every multiple of a step in a gap, or none."""
        first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
        if not 0 <= last - first <= 10 or (step < 1 and _are_whole(values)):
            return
        multiples = (float(f"{count * step:.12g}") for count in range(first, last + 1))
        # Those beside an end, or a flat stretch, would not be missed.
        fixed = [tick for tick in self.ticks if not values[0] < tick.value < values[-1]]
        taken = [tick.value for tick in self.ticks]
        every = (tick_at(x, _at(x, values, positions)) for x in multiples if x not in taken)
        new = (tick for tick in every if all(_are_apart(tick, own, _ROOMY) for own in fixed))
        trial = Axis(list(self.ticks))
        if all(trial.add(tick, [ABOVE], _ROOMY) for tick in new):
            self.ticks = trial.ticks

    def _even_out(
        self, low: float, high: float, values: Floats, positions: Floats, sides: Sequence[int]
    ) -> bool:
        """Label a round value about where a gap is least even, and tell whether one was."""
        inside = (values > low) & (values < high)
        ends = [_at(end, values, positions) for end in (low, high)]
        errors = np.abs(positions - np.interp(values, [low, high], ends)) * inside
        if errors.max() < _UNEVEN:
            return False
        for value in _round_and_near(values, errors):
            if self.add(tick_at(value, _at(value, values, positions)), sides):
                return True
        return False


def _round_and_near(values: Floats, errors: Floats) -> Iterator[float]:
    """Yield round values about where some errors are largest, the nearest first."""
    for share in (0.9, 0.6, 0.3):
        worst = values[errors >= share * errors.max()].tolist()
        for near in (float(values[errors.argmax()]), worst[0], worst[-1]):
            yield roundest(worst[0], worst[-1], near)


@lru_cache(maxsize=1024)
def width(label: str) -> float:
    """Return about how much of the axis a label takes."""
    return CHARACTER * (len(label) - label.count(".") / 2)


def tick_at(value: float, position: float) -> Tick:
    """Make the tick of a number."""
    return Tick(position, numeral(value), ABOVE, value)


def numeral(value: float) -> str:
    """Write a value as a label."""
    return f"{value:z.10g}"


def axes_of_levels(labels: Sequence[str], positions: Floats) -> list[Axis]:
    """Label every level, on as many lines as that takes."""
    axes: list[Axis] = []
    for place in np.argsort(positions, kind="stable").tolist():
        label = labels[place]
        if len(label) > _LONGEST_LEVEL:  # Levels often differ only in their ends.
            label = f"{label[: _LONGEST_LEVEL - 9]}\N{HORIZONTAL ELLIPSIS}{label[-8:]}"
        tick = Tick(float(positions[place]), label)
        if not any(axis.add(tick) for axis in axes):
            axes.append(Axis(ticks=[tick]))
    return axes


def axes_of_curve(values: Floats, positions: Floats) -> list[tuple[str, Axis]]:
    """Label a measurement, on a new line each time that it turns back, and name their ranges."""
    lines: list[list[tuple[slice, float]]] = [[]]
    heading = 0.0
    for stretch, direction, jump in _stretches(positions):
        if heading * direction < 0 or heading * jump < 0 or jump * direction < 0:
            lines.append([])
            heading = jump = 0.0
        heading = direction or jump or heading
        lines[-1].append((stretch, direction))
    axes = [own for line in filter(None, lines) for own in _fitted(values, positions, line)]
    return [(_range(values, whole) if len(axes) > 1 else "", axis) for whole, axis in axes]


def _fitted(
    values: Floats, positions: Floats, line: list[tuple[slice, float]], cuts: int = _MOST_CUTS
) -> Iterator[tuple[slice, Axis]]:
    """Label some stretches on one line, or on several if a bend would find no room on one."""
    axis, read, whole = Axis(), dict[float, float](), slice(line[0][0].start, line[-1][0].stop)
    if np.ptp(positions[whole]) < _MISLEADING:
        line = [(whole, 0.0)]
    for stretch, direction in line:
        level = float(positions[stretch].mean())
        if not direction and axis.add(Tick(level, _range(values, stretch))):
            read |= {end: positions[stretch][at] for at in (0, -1) for end in [values[stretch][at]]}
    for stretch, direction in line:
        if direction:
            axis.mark(values[stretch], positions[stretch])
    read |= {tick.value: tick.position for tick in axis.ticks if math.isfinite(tick.value)}
    errors = np.abs(
        np.interp(values[whole], *np.transpose(sorted(read.items()))) - positions[whole]
    )
    worst = np.flatnonzero(errors[1:-1] >= 0.6 * errors[1:-1].max(initial=0)) + 1 + whole.start
    if not cuts or not len(worst) or errors.max() < _MISLEADING:
        yield whole, axis
        return
    cut = min(
        worst.tolist(),
        key=lambda at: (len(numeral(float(values[at])).strip("0.-")), -errors[at - whole.start]),
    )
    before = [
        (slice(own.start, min(own.stop, cut + 1)), way) for own, way in line if own.start < cut
    ]
    after = [(slice(max(own.start, cut), own.stop), way) for own, way in line if own.stop > cut + 1]
    for part in (before, after):
        yield from _fitted(values, positions, part, cuts - 1)


def is_steady(positions: Floats) -> bool:
    """Whether a curve only rises or only falls, with no break."""
    stretches = list(_stretches(positions))
    return len(stretches) == 1 and stretches[0][1] != 0


def _stretches(positions: Floats) -> Iterator[tuple[slice, float, float]]:
    """Yield each run that rises (1), falls (-1) or is flat (0), and the sign of its break."""
    steps = np.diff(positions)
    sizes = np.pad(np.abs(steps), 1, mode="reflect")
    breaks = np.abs(steps) > np.maximum(_JUMP * np.maximum(sizes[:-2], sizes[2:]), 2 * _FLAT)
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(positions)]
    for first, last in pairwise(edges):
        jump = float(np.sign(steps[first - 1])) if first else 0.0
        signs = np.sign(steps[first : last - 1].round(12))
        runs = list(_runs(signs, first))
        for place, (start, stop, _) in enumerate(runs):
            if abs(positions[stop] - positions[start]) <= _FLAT:
                # A ripple that is too small to see does not interrupt what is round it.
                around = {runs[at][2] for at in (place - 1, place + 1) if 0 < place < len(runs) - 1}
                signs[start - first : stop - first] = around.pop() if len(around) == 1 else 0
        for start, stop, direction in list(_runs(signs, first)) or [(first, first, 0.0)]:
            yield slice(start, stop + 1), direction, jump
            jump = 0.0


def _runs(signs: Floats, start: int) -> Iterator[tuple[int, int, float]]:
    for sign, run in groupby(signs.tolist()):
        stop = start + len(list(run))
        yield start, stop, sign
        start = stop


def _range(values: Floats, stretch: slice) -> str:
    """Name a stretch. One that ends at a break is named by the rounder of the values there."""
    first, last = stretch.start, stretch.stop - 1
    low, high = numeral(values[first]), numeral(values[last])
    if first and len(before := numeral(values[first - 1])) < len(low) - 1:
        low = f">{before}"
    if last + 1 < len(values) and len(after := numeral(values[last + 1])) < len(high) - 1:
        high = f"<{after}"
    return low if first == last else f"{low} to {high}"


def _steps(span: float) -> Iterator[float]:
    top = math.ceil(math.log10(span))
    for count in range(_STEPS_TRIED):
        yield 10.0 ** (top - (count + 1) // 2) * (5 if count % 2 else 1)


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _at(value: float, values: Floats, positions: Floats) -> float:
    return float(np.interp(value, values, positions))


def _are_apart(one: Tick, other: Tick, space: float) -> bool:
    needed = (width(one.label) + width(other.label)) / 2 + space
    return abs(one.position - other.position) >= needed
