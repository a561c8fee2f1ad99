"""What bagging and boosting share."""

import warnings
from collections.abc import Iterable
from typing import Any

from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags

from evenfold.ensemble.members import GeneralWorkshop, Member, Table, TreeWorkshop, Workshop
from evenfold.errors import EvenfoldError, FallbackWarning
from evenfold.trees.base import TableClassifier
from evenfold.trees.single import SingleTree
from evenfold.typing import TableLike
from evenfold.validation import read_columns


class Ensemble(MetaEstimatorMixin, TableClassifier):
    """Many fitted copies of one classifier."""

    def _default_estimator(self) -> Any:
        raise NotImplementedError

    def _sampler(self) -> Any:
        """Return the sampler that each member's rows pass through, if there is one."""
        return None

    def _template(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    def _categories(self) -> Iterable[Any] | None:
        own = super()._categories()
        return getattr(self.estimator, "categorical_features", None) if own is None else own

    def _begin(self, X: TableLike, y: Any, sample_weight: Any) -> Workshop:
        """Check what `fit` was given, and prepare to fit members to it."""
        if not hasattr(self._template(), "predict"):
            raise EvenfoldError(f"estimator must be a classifier, not {self.estimator!r}.")
        training = self._learn(X, y, sample_weight)
        estimator, sampler = self._told(self._template()), self._sampler()
        if sampler is None and type(estimator).fit is SingleTree.fit:
            return TreeWorkshop(estimator, self, training, self._rank(training))
        sampler = None if sampler is None else self._told(sampler)
        return GeneralWorkshop(estimator, sampler, X, self.classes_, training)

    def _told(self, part: Any) -> Any:
        """Copy a classifier or sampler, telling it which columns are categories if it asks."""
        part, categories = clone(part), self._categories()
        if categories is not None and hasattr(part, "categorical_features"):
            part.set_params(categorical_features=categories)
        return part

    def _keep(self, workshop: Workshop, members: list[Member], fallbacks: list[str]) -> None:
        """Store the members, and warn of the ensemble's own fallbacks."""
        self.estimators_ = [member.estimator for member in members]
        self.estimators_classes_ = [member.classes for member in members]
        self._encoded = workshop.encoded
        inherited = (sentence for member in members for sentence in member.fallbacks)
        self.fallbacks_ = list(dict.fromkeys([*fallbacks, *inherited]))
        for sentence in fallbacks:
            warnings.warn(sentence, FallbackWarning, stacklevel=3)

    def _table(self, X: TableLike) -> Table:
        return Table(X, read_columns(self, X), self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own, members = tags.input_tags, get_tags(self._template()).input_tags
        own.allow_nan, own.sparse, own.string = members.allow_nan, members.sparse, members.string
        return tags
