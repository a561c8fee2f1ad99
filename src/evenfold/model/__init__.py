"""The saved model: plain arrays that predict without scikit-learn or XGBoost."""

from evenfold.model.archive import load_model, save_model
from evenfold.model.model import Model
from evenfold.model.profile import Profile
from evenfold.model.rule import Rule

__all__ = ["Model", "Profile", "Rule", "load_model", "save_model"]
