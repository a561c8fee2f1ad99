"""What bagging and boosting share."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags

from evenfold._core.inputs import read_columns
from evenfold._core.threads import count_threads, spans, thread_map
from evenfold._core.typing import Floats, TableLike
from evenfold.ensemble.members import (
    BaseLearner,
    GeneralWorkshop,
    TreeWorkshop,
    Workshop,
    probabilities,
    take_columns,
)
from evenfold.errors import EvenfoldError, FallbackWarning
from evenfold.trees.base import TableClassifier, Training, likeliest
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

    def _begin(self, X: TableLike, training: Training, *, all_columns: bool = True) -> Workshop:
        """Prepare to fit members to a table."""
        if not hasattr(self._template(), "predict"):
            raise EvenfoldError(f"estimator must be a classifier, not {self.estimator!r}.")
        self.estimator_ = self._told(self._template())
        estimator, sampler = clone(self.estimator_), self._sampler()
        if all_columns and sampler is None and type(estimator).fit is SingleTree.fit:
            return TreeWorkshop(estimator, self, training, self._rank(training))
        sampler = None if sampler is None else self._told(sampler)
        return GeneralWorkshop(estimator, sampler, X, self.classes_, training)

    def _told(self, part: Any) -> Any:
        """Copy a classifier or sampler, telling it which columns are categories if it asks."""
        part, categories = clone(part), self._categories()
        if categories is not None and hasattr(part, "categorical_features"):
            part.set_params(categorical_features=categories)
        return part

    def _keep(self, members: list[BaseLearner], votes: Floats | None, fallbacks: list[str]) -> None:
        """Store the members, with their votes unless their probabilities count, and warn."""
        self.members_ = members
        self.estimators_ = [member.estimator for member in members]
        self.estimators_classes_ = [member.classes for member in members]
        self._votes, self._own_trees = votes, all(member.reads_encoded for member in members)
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
        for answer in self._answers(X, values):
            total += answer
        return total

    def _answers(self, X: TableLike, values: Floats) -> Iterator[Floats]:
        """Yield each member's votes, or its probabilities, for a table and its encoding."""
        # Our own trees spread their rows over the threads.
        threads = 1 if self._own_trees else count_threads(self.n_jobs)
        for span in spans(len(self.members_), threads):
            yield from thread_map(partial(self._answer, X, values), range(*span), self.n_jobs)

    def _answer(self, X: TableLike, values: Floats, position: int) -> Floats:
        member, vote = self.members_[position], self._votes is not None
        answer = np.zeros((len(values), len(self.classes_)))
        if not member.reads_encoded:
            table = X if member.columns is None else take_columns(X, member.columns)
            answer[:, member.classes] = probabilities(member.estimator, table, vote=vote)
        elif vote:
            risks = member.estimator.nodes_.predict(values, self.n_jobs)
            answer[np.arange(len(values)), likeliest(risks)] = 1
        else:
            answer = member.estimator.nodes_.predict(values, self.n_jobs)
        if self._votes is not None:
            answer *= self._votes[position]
        return answer

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own, members = tags.input_tags, get_tags(self._template()).input_tags
        own.allow_nan, own.sparse, own.string = members.allow_nan, members.sparse, members.string
        return tags


def margins(total: Floats) -> Floats:
    """Turn votes into scikit-learn's decision function for SAMME.

    A class scores its share of the votes, less the mean share of the others. With two classes
    there is one score: the second's less the first's.
    """
    shares = total / total.sum(axis=1, keepdims=True)
    scores: Floats = shares - (1 - shares) / max(1, shares.shape[1] - 1)
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
