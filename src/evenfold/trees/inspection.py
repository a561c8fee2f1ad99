"""Looking into fitted trees: their leaves, their shape, and the columns that they rely on."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from evenfold._core.typing import Floats, Ints
from evenfold.trees.nodes import LEAF, Nodes


class TreeShape(NamedTuple):
    """The size of a tree, under the names of scikit-learn's `tree_`."""

    node_count: int
    n_leaves: int
    max_depth: int

    @classmethod
    def of(cls, tree: Nodes) -> "TreeShape":
        """Measure a single tree, a layer at a time."""
        layer, nodes, leaves, depth = tree.roots.astype(np.int64), 0, 0, -1
        while len(layer):
            splits = layer[tree.column[layer] != LEAF]
            nodes, leaves, depth = nodes + len(layer), leaves + len(layer) - len(splits), depth + 1
            counts = tree.branches[splits]
            firsts = np.repeat(tree.child[splits] - (np.cumsum(counts) - counts), counts)
            layer = firsts + np.arange(counts.sum())
        return cls(nodes, leaves, depth)


def leaves_reached(nodes: Nodes, values: Floats) -> Ints:
    """Return each row's leaf in each binary tree, counted from that tree's root.

    A row that `predict` would send down both sides takes the side with the larger share.
    """
    owner = np.repeat(np.arange(len(nodes.column)), np.diff(nodes.route_end, prepend=0))
    routes = np.append(owner << 32 | nodes.routes[:, 0], np.iinfo(np.int64).max)
    leaves = np.empty((len(values), len(nodes.roots)), np.int64)
    for tree, root in enumerate(nodes.roots):
        place, rows = np.full(len(values), root, np.int64), np.arange(len(values))
        while len(rows := rows[nodes.column[place[rows]] != LEAF]):
            split = place[rows]
            cell, first = values[rows, nodes.column[split]], nodes.child[split]
            by_number = ~np.isnan(cell) & ~np.isnan(nodes.threshold[split])
            larger = nodes.share[first + 1] > nodes.share[first]
            second = np.where(by_number, cell > nodes.threshold[split], larger)
            by_level = np.flatnonzero(~np.isnan(cell) & ~by_number)
            wanted = split[by_level] << 32 | cell[by_level].astype(np.int64)
            found = np.searchsorted(routes, wanted)
            routed = routes[found] == wanted
            second[by_level[routed]] = nodes.routes[found[routed], 1]
            place[rows] = first + second
        leaves[:, tree] = place - root
    return leaves


def information_gains(tree: Nodes, leaf_weights: Floats, columns: int) -> Floats:
    """Return the weighted fall in entropy that a single tree's splits on each column bring."""
    is_leaf = tree.column == LEAF
    held = np.zeros((len(is_leaf), tree.value.shape[1]))
    held[is_leaf] = (tree.value * leaf_weights[:, None])[tree.child[is_leaf]]
    gains = np.zeros(columns)
    for split in np.flatnonzero(~is_leaf)[::-1]:
        children = held[tree.child[split] :][: tree.branches[split]]
        held[split] = children.sum(axis=0)
        gains[tree.column[split]] += _weighted_entropy(held[[split]]) - _weighted_entropy(children)
    return gains


def shares_of(amounts: Floats) -> Floats:
    """Divide by the sum along the last axis, where there is any."""
    amounts = np.maximum(amounts, 0)  # Rounding can make a gain of nothing negative.
    totals = amounts.sum(axis=-1, keepdims=True)
    amounts /= np.where(totals > 0, totals, 1)
    return amounts


def _weighted_entropy(held: Floats) -> float:
    totals = held.sum(axis=1)
    return float(xlogy(totals, totals).sum() - xlogy(held, held).sum())
