"""Decision trees and forests that take categories, missing values and weights as they are.

Every column is ranked once (`ranks`), and one search rates a column's cuts at a node (`search`).
Two growers choose among those cuts: `cart` for the forest, and `weka`, with `pruning`, for the
trees that send a row with a missing value down every branch. Both write a `draft`, which is copied
into the one layout that predicts and is saved (`nodes`).

Names load lazily, so that a saved model predicts without importing scikit-learn.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
