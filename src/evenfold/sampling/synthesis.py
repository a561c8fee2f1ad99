"""Make new rows that are valid in every column.

A measurement is interpolated. A count is then rounded up or down at random, so that its mean is
kept. Flags, categories and dates all come from the nearer parent, so one-hot columns stay one-hot.
Where one parent has a missing value, the cell takes the other's value.
"""

import numpy as np
from numpy.random import Generator

from evenfold._core.kernel import kernel
from evenfold._core.schema import Kind, number_kind
from evenfold._core.typing import Floats, Ints
from evenfold.sampling.chunks import in_chunks
from evenfold.sampling.plan import NewRows
from evenfold.sampling.space import Space

_MEASURED, _COUNTED, _INHERITED = range(3)
_ROLES = {Kind.NUMERIC: _MEASURED, Kind.COUNT: _COUNTED, Kind.FLAG: _INHERITED}
_NO_NOISE = np.empty((0, 0))


def interpolate(
    space: Space,
    seeds: Ints,
    partners: Ints,
    rng: Generator,
    steps: Floats | None = None,
    noise: Floats = _NO_NOISE,
) -> NewRows:
    """Make a row at `steps` of the way from each seed to its partner, and add any `noise`.

    There is a step for each row or for each cell; by default, a uniform one for each row.
    """
    steps = rng.random(len(seeds)) if steps is None else steps
    values = _blend(space, seeds, space.values, partners, steps, noise, rng)
    return NewRows(seeds, partners, values)


def jitter(space: Space, seeds: Ints, noise: Floats, rng: Generator) -> NewRows:
    """Copy the seeds, adding `noise` to their measurements and counts."""
    steps = np.zeros(len(seeds))
    return NewRows.of(seeds, _blend(space, seeds, space.values, seeds, steps, noise, rng))


def toward_means(
    space: Space, seeds: Ints, steps: Floats, rows: Ints, groups: Ints, rng: Generator
) -> NewRows:
    """Move each seed toward the mean of its group, where `groups` divides up `rows`.

    Flags, categories and dates have no mean, and stay the seed's.
    """
    cells = space.values[rows]
    known = ~np.isnan(cells)
    low = space.summary.low
    sums, counts = np.zeros((2, groups.max() + 1, cells.shape[1]))
    np.add.at(sums, groups, np.where(known, cells - low, 0))
    np.add.at(counts, groups, known.astype(np.float64))
    means = low + sums / np.where(counts > 0, counts, np.nan)
    means[:, _roles(space) == _INHERITED] = np.nan
    group_of = np.empty(len(space), dtype=np.int64)
    group_of[rows] = groups
    return NewRows.of(seeds, _blend(space, seeds, means, group_of[seeds], steps, _NO_NOISE, rng))


def vote_on_categories(
    space: Space, new: NewRows, voters: Ints, ballots: Ints, ballot_of: Ints
) -> NewRows:
    """Give each new row the commonest level of each category among the voters of its ballot.

    `ballots` numbers the ballot of each voter, in ascending order. Ties go to the earlier voter.
    """
    columns = np.flatnonzero(space.level_counts)
    if not len(columns):
        return new
    starts = np.searchsorted(ballots, np.arange(ballots[-1] + 2))
    winners = np.full((len(starts) - 1, len(columns)), np.nan)
    tally = np.zeros(space.level_counts.max(), dtype=np.int64)
    _vote(space.values[np.ix_(voters, columns)].copy(order="C"), starts, tally, winners)
    values = new.cells(space.values)
    chosen = winners[ballot_of]
    values[:, columns] = np.where(np.isnan(chosen), values[:, columns], chosen)
    return NewRows(new.seeds, new.partners, values)


def _roles(space: Space) -> Ints:
    roles, first = np.full(space.values.shape[1], _INHERITED), space.values[:16]
    numbers = (space.level_counts == 0) & ~space.is_time
    # A fraction in the first rows settles most columns of a wide table at once.
    measured = numbers & (first > np.floor(first)).any(axis=0)
    roles[measured] = _MEASURED
    for column in np.flatnonzero(numbers & ~measured):
        roles[column] = _ROLES[number_kind(space.values[:, column])]
    return roles


def _blend(
    space: Space,
    seeds: Ints,
    ends: Floats,
    partners: Ints,
    steps: Floats,
    noise: Floats,
    rng: Generator,
) -> Floats:
    roles = _roles(space)
    new = np.empty((len(seeds), len(roles)))
    steps = steps[:, None] if steps.ndim == 1 else steps
    seeds, partners = np.ascontiguousarray(seeds), np.ascontiguousarray(partners)

    def mix(part: slice) -> None:
        starts = space.values
        _mix(starts, seeds[part], ends, partners[part], steps[part], noise[part], roles, new[part])

    in_chunks(mix, len(seeds), len(roles), space.n_jobs)
    if len(counted := np.flatnonzero(roles == _COUNTED)):
        draws = rng.random((len(seeds), len(counted)))
        _round_counts(new, counted, draws, space.summary.low, space.summary.high)
    return new


@kernel
def _mix(
    values: Floats,
    seeds: Ints,
    ends: Floats,
    partners: Ints,
    steps: Floats,
    noise: Floats,
    roles: Ints,
    new: Floats,
) -> None:
    per_cell = steps.shape[1] > 1
    for i in range(len(seeds)):
        seed, partner, row_step = seeds[i], partners[i], steps[i, 0]
        for j in range(len(roles)):
            start, end = values[seed, j], ends[partner, j]
            start = start if start == start else end
            end = end if end == end else start
            between = start + (steps[i, j] if per_cell else row_step) * (end - start)
            nearer = end if row_step > 0.5 else start
            new[i, j] = nearer if roles[j] == _INHERITED else between
    for i in range(len(noise)):
        for j in range(len(roles)):
            if roles[j] != _INHERITED:
                new[i, j] += noise[i, j]


@kernel
def _round_counts(new: Floats, counted: Ints, draws: Floats, low: Floats, high: Floats) -> None:
    for i in range(len(new)):
        for position in range(len(counted)):
            j = counted[position]
            whole = np.floor(new[i, j])
            whole += 1.0 if draws[i, position] < new[i, j] - whole else 0.0
            # Noise and extrapolation must not make a count negative, or too big for its dtype.
            new[i, j] = low[j] if whole < low[j] else high[j] if whole > high[j] else whole


@kernel
def _vote(votes: Floats, starts: Ints, tally: Ints, winners: Floats) -> None:
    for ballot in range(len(winners)):
        for j in range(votes.shape[1]):
            for i in range(starts[ballot], starts[ballot + 1]):
                if votes[i, j] >= 0:
                    tally[int(votes[i, j])] += 1
            most = 0
            for i in range(starts[ballot], starts[ballot + 1]):
                if votes[i, j] >= 0:
                    level = int(votes[i, j])
                    if tally[level] > most:
                        most, winners[ballot, j] = tally[level], level
                    tally[level] = 0
