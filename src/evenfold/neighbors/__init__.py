"""Exact Euclidean nearest neighbours."""

from evenfold.neighbors.api import has_stranger, nearest_neighbors

__all__ = ["has_stranger", "nearest_neighbors"]
