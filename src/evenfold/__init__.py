"""Predict rare outcomes from clinical tables.

Names are imported when first used, so that the command starts at once, and so that predicting from
a saved model never loads scikit-learn.
"""

from importlib.metadata import version

import lazy_loader

__version__ = version("evenfold")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
