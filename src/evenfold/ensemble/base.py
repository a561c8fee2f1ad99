"""What bagging and boosting share."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags

from evenfold._core.inputs import read_columns
from evenfold._core.threads import count_threads, spans, thread_map
from evenfold._core.typing import Floats, TableLike
from evenfold.ensemble.members import GeneralWorkshop, Member, TreeWorkshop, Workshop, probabilities
from evenfold.errors import EvenfoldError, FallbackWarning
from evenfold.trees.base import TableClassifier
from evenfold.trees.nodes import Nodes
from evenfold.trees.single import SingleTree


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
        if self.categorical_features is None and isinstance(self.estimator, SingleTree):
            return self.estimator._categories()
        return super()._categories()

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

    def _keep(
        self, workshop: Workshop, members: list[Member], votes: Floats | None, fallbacks: list[str]
    ) -> None:
        """Store the members, with their votes unless their probabilities count, and warn."""
        self.estimators_ = [member.estimator for member in members]
        self.estimators_classes_ = [member.classes for member in members]
        self._votes, self._own_trees = votes, isinstance(workshop, TreeWorkshop)
        self._joined = None
        if self._own_trees and votes is None:
            self._joined = Nodes.concatenate([tree.nodes_ for tree in self.estimators_])
        inherited = (sentence for member in members for sentence in member.fallbacks)
        self.fallbacks_ = list(dict.fromkeys([*fallbacks, *inherited]))
        for sentence in fallbacks:  # The members have warned of their own.
            warnings.warn(sentence, FallbackWarning, stacklevel=3)

    def _total(self, X: TableLike) -> Floats:
        """Add up the members' votes, or their probabilities, by class."""
        values, count = read_columns(self, X), len(self.estimators_)
        if self._joined is not None:
            return self._joined.predict(values, self.n_jobs) * count

        total = np.zeros((len(values), len(self.classes_)))
        if self._own_trees and self._votes is not None:
            rows = np.arange(len(values))
            for tree, vote in zip(self.estimators_, self._votes, strict=True):
                total[rows, tree.nodes_.predict(values, self.n_jobs).argmax(axis=1)] += vote
            return total

        def ask(member: int) -> Floats:
            answer = probabilities(self.estimators_[member], X, vote=self._votes is not None)
            return answer if self._votes is None else answer * self._votes[member]

        threads = count_threads(self.n_jobs)
        for start, stop in spans(count, threads):
            for member, answer in enumerate(thread_map(ask, range(start, stop), threads), start):
                total[:, self.estimators_classes_[member]] += answer
        return total

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own, members = tags.input_tags, get_tags(self._template()).input_tags
        own.allow_nan, own.sparse, own.string = members.allow_nan, members.sparse, members.string
        return tags
