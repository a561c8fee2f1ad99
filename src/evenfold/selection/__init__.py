"""Column selectors, as scikit-learn transformers that take text and missing values."""

from evenfold.selection.base import Selector
from evenfold.selection.filters import MissingShareSelector, VarianceSelector
from evenfold.selection.importance import ForestImportanceSelector
from evenfold.selection.pearson import PearsonSelector

SELECTORS: dict[str, type[Selector]] = {
    "pearson": PearsonSelector,
    "variance": VarianceSelector,
    "missing-share": MissingShareSelector,
    "forest-importance": ForestImportanceSelector,
}

__all__ = [
    "SELECTORS",
    "ForestImportanceSelector",
    "MissingShareSelector",
    "PearsonSelector",
    "Selector",
    "VarianceSelector",
]
