"""A tree as text that a clinician can follow."""

import numpy as np

from evenfold._core.labels import label_text
from evenfold._core.schema import Column, Schema
from evenfold._core.typing import Array, Floats
from evenfold.trees.nodes import LEAF, Nodes


def write_rules(
    tree: Nodes, schema: Schema, classes: Array, leaf_weights: Floats | None = None
) -> str:
    """Write the first tree of `tree`, a line for each branch, with each leaf's likeliest class."""

    def verdict(node: int) -> str:
        leaf = tree.child[node]
        best = tree.value[leaf].argmax()
        detail = f"{tree.value[leaf, best]:.0%}"
        if leaf_weights is not None:
            rows = leaf_weights[leaf]
            detail = f"{detail} of {label_text(round(rows, 2))}" if rows else "no training rows"
        return f"{label_text(classes[best])} ({detail})"

    root = int(tree.roots[0])
    if tree.column[root] == LEAF:
        return f"always: {verdict(root)}"
    lines = []
    pending = [(root, -1, "")]
    while pending:
        node, depth, condition = pending.pop()
        if tree.column[node] == LEAF:
            condition += f": {verdict(node)}"
        else:
            conditions = _conditions(tree, node, schema.columns[tree.column[node]])
            pending += [(child, depth + 1, text) for child, text in reversed(conditions.items())]
        lines.append("|   " * depth + condition)
    return "\n".join(lines[1:])


def _conditions(tree: Nodes, node: int, column: Column) -> dict[int, str]:
    """Describe each child of a split that a row can reach."""
    first, threshold = int(tree.child[node]), float(tree.threshold[node])
    tests = [""] * tree.branches[node]
    if np.isnan(threshold):
        groups: dict[int, list[str]] = {}
        for level, branch in tree.routes_of(node):
            groups.setdefault(branch, []).append(column.levels[level])
        for branch, levels in groups.items():
            tests[branch] = f"= {levels[0]}" if len(levels) == 1 else f"in {{{', '.join(levels)}}}"
    elif np.isinf(threshold):
        tests[threshold < 0] = "is known"
    else:
        tests[:2] = f"<= {threshold:.12g}", f"> {threshold:.12g}"
    conditions = {}
    for child, test in enumerate(tests, first):
        if tree.share[child] == 1:
            test = f"{test} or missing" if test else "is missing"
        if test:
            conditions[child] = f"{column.name} {test}"
    return conditions
