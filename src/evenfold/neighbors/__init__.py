"""Exact Euclidean nearest neighbours.

Design
------
Identical rows are merged into one *point* (`twins`). The points are centred, scaled and perhaps
turned to their principal axes (`frame`), then cut into the leaves of a k-d tree (`tree`). A block
of queries meets the leaves whose boxes are near enough (`scan`), and is compared with each in
float32 (`sift`). That is only a filter: each pair that passes is measured in float64 on the
original values and offered to the query's heap (`settle`, `heaps`). The heaps' order is total, so
the answer cannot depend on the frame, the path or the threads. `search` chooses the path by probing
how well the tree prunes:

- "tree": each block of queries descends the tree, nearer child first.
- "blocks": each pair of leaves is compared once, for the benefit of both.

A small search skips the frame and the tree, and has a simpler filter of its own (`direct`).

Why the filter loses nothing
----------------------------
Let u = 2**-24, d be the number of columns and m = (8d + 64)u the margin. Let W be the worst squared
distance in a query's heap, and take a pair whose float64 squared distance is at most W.

1. The frame scales by s, clips and rotates; clipping lengthens nothing, and the axes are
   orthonormal to far better than m. Its float64 rounding moves a point z by at most
   e = (d + 2)**1.5 * 2**-52 * |z|. As (a + b)**2 is at most (1 + m)a**2 + (1 + 1/m)b**2, the pair's
   squared distance in the frame is at most R = (1 + 2m) s**2 W + 8e**2/m, with the e of either
   point.
2. Float32 holds only local offsets: a, the query from its block's centre; t, the query from the
   leaf's centre; y, the point from the leaf's centre. So a far cluster costs no precision.
   Rounding moves t - y by at most u(2|a| + 2|t| + |y|), and so |t - y|**2 is at most
   (1 + u)R + 10u(|a|**2 + |t|**2 + |y|**2).
3. Summing |t|**2 + |y|**2 - 2t.y in float32, in any order, errs by less than
   (4d + 16)u(|t|**2 + |y|**2).

Hence the computed (1 - m)(|t|**2 + |y|**2) - 2t.y - m|a|**2 is at most (1 + m)R, the query's
*limit*, and only pairs above the limit are dropped. A sum over the leading axes alone, or the gap
to a box around the point, is smaller still and is rounded no worse. Clipping rules out overflow,
and small constants added to W and to the limit cover underflow.
"""

from evenfold.neighbors.api import has_stranger, nearest_neighbors

__all__ = ["has_stranger", "nearest_neighbors"]
