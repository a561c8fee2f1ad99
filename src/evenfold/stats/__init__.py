"""Comparing methods over many tables, after Demšar (2006), and over the folds of one.

Names load lazily, so that `sample_size` can be used without importing SciPy or Matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
