"""Exact Shapley values of trees, against one reference row.

Take each player's columns from the row if the player is in a coalition, and otherwise from the
reference. A leaf is then reached with weight prod(own[i] if i is in it else other[i]), where
own[i] and other[i] are the weights with which the row and the reference pass the splits on player
i along the way. By Owen's multilinear extension, player j's value in such a game is

    (own[j] - other[j]) x the integral over t in (0, 1) of prod(t own[i] + (1 - t) other[i], i != j)

The integrand is a polynomial, which Gauss-Legendre quadrature integrates exactly.

References
----------
Owen (1972), Multilinear extensions of games, Management Science 18(5):64-79.
Lundberg et al. (2020), From local explanations to global understanding with explainable AI for
trees, Nature Machine Intelligence 2:56-67.
"""

from functools import cache

import numpy as np
from numpy.polynomial.legendre import leggauss

from evenfold._core.kernel import BORROWING, INNER, kernel
from evenfold._core.typing import Array, Floats, Ints
from evenfold.trees.lowlevel import signed
from evenfold.trees.nodes import LEAF, Nodes
from evenfold.trees.walk import branch_of


def shapley_values(
    nodes: Nodes, values: Floats, reference: Floats, player: Ints, players: int
) -> Floats:
    """Share out each row's output less the reference's, by row, player and output.

    `player` gives the player to whom each column belongs.
    """
    depth = _depth(nodes)
    total = np.zeros((len(values), players, nodes.value.shape[1]))
    _share_out(
        nodes,
        np.require(values, np.float64, ["C", "W"]),
        np.require(reference, np.float64, ["C", "W"]),
        np.require(player, np.int64, ["C", "W"]),
        _rules(min(depth, players)),
        total,
        np.empty((len(nodes.column), 3), np.int64),
        np.empty((len(nodes.column), 2)),
        np.empty((depth + 1, depth + 2), np.int64),
        np.empty((depth + 1, depth + 2, 2)),
    )
    return total / len(nodes.roots)


@cache
def _rules(most: int) -> Floats:
    """Return the points and the weights of the quadrature for each number of players."""
    rules = np.zeros((most + 1, 2, most // 2 + 1))
    for players in range(1, most + 1):
        points, weights = leggauss((players + 1) // 2)
        rules[players, :, : len(points)] = (points + 1) / 2, weights / 2
    return rules


def _depth(nodes: Nodes) -> int:
    layer, depth = nodes.roots, 0
    while len(layer := layer[nodes.column[layer] != LEAF]):
        counts = nodes.branches[layer]
        starts = np.cumsum(counts) - counts
        layer = np.repeat(nodes.child[layer] - starts, counts) + np.arange(counts.sum())
        depth += 1
    return depth


@kernel(**BORROWING)
def _share_out(
    nodes: Nodes,
    values: Floats,
    reference: Floats,
    player: Ints,
    rules: Floats,
    total: Floats,
    waiting: Array,
    passing: Floats,
    who: Array,
    weight: Floats,
) -> None:
    """Visit every leaf that a mixture of a row and the reference can reach.

    The way to a node is a list of forks: splits that the two rows do not simply pass together. A
    `waiting` node has the position and the player of its fork, with the two rows' weights of
    `passing` it. Position d of `who` and `weight` holds the players of the first d forks, after
    their number, and the products of each one's weights.
    """
    for row in range(len(values)):
        for root in nodes.roots:
            at, forks, count, who[0, 0] = signed(root), 0, 0, 0
            while True:
                own = other = 0
                while nodes.column[at] != LEAF:
                    own = branch_of(nodes, at, values[row, nodes.column[at]])
                    other = branch_of(nodes, at, reference[nodes.column[at]])
                    if own != other or own < 0:
                        break
                    at = signed(nodes.child[at]) + own
                first, size = signed(nodes.child[at]), who[forks, 0]
                for branch in range(nodes.branches[at]):
                    child = first + branch
                    waiting[count, 0], waiting[count, 1] = child, forks + 1
                    waiting[count, 2] = player[nodes.column[at]]
                    passing[count, 0] = nodes.share[child] if own < 0 else own == branch
                    passing[count, 1] = nodes.share[child] if other < 0 else other == branch
                    count += passing[count, 0] + passing[count, 1] > 0
                if nodes.column[at] == LEAF:
                    _credit(who[forks], weight[forks], rules[size], nodes.value[first], total[row])
                reachable = False
                while count and not reachable:
                    count -= 1
                    at, forks = waiting[count, 0], waiting[count, 1]
                    reachable = _fork(who, weight, forks, waiting[count, 2], passing[count])
                if not reachable:
                    break


@kernel(**INNER)
def _fork(who: Array, weight: Floats, forks: int, player: int, passing: Floats) -> bool:
    """Add a fork to the way, and tell whether either row can still take it."""
    size = who[forks - 1, 0]
    place = size + 1
    weight[forks, place, 0] = weight[forks, place, 1] = 1.0
    for i in range(1, size + 1):
        who[forks, i] = who[forks - 1, i]
        weight[forks, i, 0], weight[forks, i, 1] = weight[forks - 1, i, 0], weight[forks - 1, i, 1]
        if who[forks, i] == player:
            place = i
    who[forks, 0], who[forks, place] = max(size, place), player
    weight[forks, place, 0] *= passing[0]
    weight[forks, place, 1] *= passing[1]
    return bool(weight[forks, place, 0] + weight[forks, place, 1] > 0)


@kernel(**INNER)
def _credit(who: Array, weight: Floats, rule: Floats, leaf: Floats, total: Floats) -> None:
    """Add a leaf's Shapley values to its players' totals."""
    for point in range((who[0] + 1) // 2):
        t, product = rule[0, point], rule[1, point]
        for i in range(1, who[0] + 1):
            product *= t * weight[i, 0] + (1 - t) * weight[i, 1]
        for i in range(1, who[0] + 1):
            own, other = weight[i, 0], weight[i, 1]
            part = product * (own - other) / (t * own + (1 - t) * other)
            for output in range(len(leaf)):
                total[who[i], output] += part * leaf[output]
