"""imbalanced-learn's metrics, on scikit-learn's confusion matrices."""

import inspect
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import multilabel_confusion_matrix, precision_recall_fscore_support
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_consistent_length, column_or_1d

from evenfold._core.inputs import row_weights
from evenfold._core.typing import Floats
from evenfold.errors import EvenfoldError, listed, unknown

_AVERAGES = ("binary", "micro", "macro", "weighted", None)
_REPORT_COLUMNS = ("pre", "rec", "spe", "f1", "geo", "iba")


def sensitivity_specificity_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("sensitivity", "specificity"),
    sample_weight: ArrayLike | None = None,
) -> tuple[Any, Any, Any]:
    """Compute each class's sensitivity, specificity and support against all the others.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        The true and the predicted classes.
    labels : array-like, optional
        The classes to score, in order. By default, all of them, sorted.
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted"}, optional
        How to combine the classes. By default they are not combined.
    warn_for : collection of str
        Which of the two scores to warn of when it is undefined, and so set to 0.
    sample_weight : array-like of shape (n_samples,), optional
        The weight of each row.

    Returns
    -------
    sensitivity, specificity, support
        Arrays with an entry for each class, or two floats and None if averaged.

    Examples
    --------
    >>> sensitivity_specificity_support([0, 0, 1, 1], [0, 0, 0, 1], average="binary")
    (0.5, 1.0, None)
    """
    if average not in _AVERAGES:
        raise unknown("average", average, _AVERAGES)
    if average == "binary":
        labels = [_positive(y_true, y_pred, pos_label)]
    counts = multilabel_confusion_matrix(y_true, y_pred, labels=labels, sample_weight=sample_weight)
    if average == "micro":
        counts = counts.sum(axis=0, keepdims=True)
    negatives, support = counts.sum(axis=2).T
    sensitivity = _rate(counts[:, 1, 1], support, "sensitivity", warn_for)
    specificity = _rate(counts[:, 0, 0], negatives, "specificity", warn_for)
    if average is None:
        return sensitivity, specificity, support
    weights = support if average == "weighted" and support.any() else None
    both = np.average([sensitivity, specificity], axis=1, weights=weights)
    return float(both[0]), float(both[1]), None


def sensitivity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Compute TP / (TP + FN). See `sensitivity_specificity_support` for the parameters."""
    options: dict[str, Any] = {"labels": labels, "pos_label": pos_label, "average": average}
    return sensitivity_specificity_support(
        y_true, y_pred, warn_for=["sensitivity"], sample_weight=sample_weight, **options
    )[0]


def specificity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
) -> Any:
    """Compute TN / (TN + FP). See `sensitivity_specificity_support` for the parameters."""
    options: dict[str, Any] = {"labels": labels, "pos_label": pos_label, "average": average}
    return sensitivity_specificity_support(
        y_true, y_pred, warn_for=["specificity"], sample_weight=sample_weight, **options
    )[1]


def geometric_mean_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "multiclass",
    sample_weight: ArrayLike | None = None,
    correction: float = 0.0,
) -> Any:
    """Compute the geometric mean of the classes' sensitivities.

    A sensitivity of 0 counts as `correction`. With any `average` but "multiclass", the result is
    the root of sensitivity times specificity, as `sensitivity_specificity_support` gives them.
    """
    of_classes = average == "multiclass"
    sensitivity, specificity, _ = sensitivity_specificity_support(
        y_true,
        y_pred,
        labels=labels,
        pos_label=pos_label,
        average=None if of_classes else average,
        sample_weight=sample_weight,
    )
    if not of_classes:
        return np.sqrt(sensitivity * specificity)
    roots = np.where(sensitivity == 0, correction, sensitivity) ** (1 / len(sensitivity))
    return float(roots.prod())


def macro_averaged_mean_absolute_error(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Compute the mean absolute error within each true stage, and then the mean over the stages.

    Examples
    --------
    >>> macro_averaged_mean_absolute_error([1, 1, 1, 3], [1, 1, 1, 1])
    1.0
    """
    check_consistent_length(y_true, y_pred)
    true, predicted = (column_or_1d(y, dtype=np.float64) for y in (y_true, y_pred))
    weights = row_weights(sample_weight, len(true))
    stage = np.unique(true, return_inverse=True)[1]
    errors, totals = (np.bincount(stage, w) for w in (weights * abs(true - predicted), weights))
    return float(np.mean(errors[totals > 0] / totals[totals > 0]))


def make_index_balanced_accuracy(
    *, alpha: float = 0.1, squared: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make a decorator that weighs a metric by 1 + alpha x (sensitivity - specificity).

    The metric takes `y_true` and `y_pred`, and is squared first unless `squared` is false.
    """

    def decorate(metric: Callable[..., Any]) -> Callable[..., Any]:
        signature = inspect.signature(metric)
        if not {"y_true", "y_pred"} <= signature.parameters.keys():
            raise EvenfoldError(f"{metric.__name__} does not score predicted classes (y_pred).")

        @wraps(metric)
        def balanced(*args: Any, **kwargs: Any) -> Any:
            call = signature.bind(*args, **kwargs)
            call.apply_defaults()
            shared = ("y_true", "y_pred", "labels", "pos_label", "average", "sample_weight")
            options = {name: call.arguments[name] for name in shared if name in call.arguments}
            if options.setdefault("average", "binary") == "multiclass":
                options["average"] = "macro"
            sensitivity, specificity, _ = sensitivity_specificity_support(**options)
            score = metric(*args, **kwargs)
            return _index_balanced(score**2 if squared else score, sensitivity - specificity, alpha)

        return balanced

    return decorate


def classification_report_imbalanced(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    alpha: float = 0.1,
    output_dict: bool = False,
    zero_division: Any = "warn",
) -> str | dict[str, Any]:
    """Tabulate precision, recall, specificity, F1, geometric mean and index balanced accuracy.

    There is a line for each class, and one for their average weighted by support. The result is
    text, or with `output_dict` a dictionary.
    """
    classes = unique_labels(y_true, y_pred) if labels is None else np.asarray(labels)
    names = [str(name) for name in (classes if target_names is None else target_names)]
    options: dict[str, Any] = {"labels": classes, "sample_weight": sample_weight}
    precision, recall, f1, support = precision_recall_fscore_support(
        y_true, y_pred, zero_division=zero_division, **options
    )
    sensitivity, specificity, _ = sensitivity_specificity_support(y_true, y_pred, **options)
    product = sensitivity * specificity
    balanced = _index_balanced(product, sensitivity - specificity, alpha)
    table = np.column_stack([precision, recall, specificity, f1, np.sqrt(product), balanced])
    means = np.average(table, axis=0, weights=support).tolist()
    rows = list(zip(names, table.tolist(), support.tolist(), strict=True))
    total = support.sum().item()
    if output_dict:
        return {
            **{n: {**dict(zip(_REPORT_COLUMNS, row, strict=True)), "sup": s} for n, row, s in rows},
            **{f"avg_{name}": mean for name, mean in zip(_REPORT_COLUMNS, means, strict=True)},
            "total_support": total,
        }
    rows.append(("avg / total", means, total))
    width = max(len(name) for name, _, _ in rows)
    header = " " * width + "".join(f"{name:>10}" for name in (*_REPORT_COLUMNS, "sup"))
    *lines, last = (
        f"{name:>{width}}" + "".join(f"{x:>10.{digits}f}" for x in row) + f"{count:>10.10g}"
        for name, row, count in rows
    )
    return "\n".join([header, "", *lines, "", last, ""])


def _index_balanced(score: Any, dominance: Any, alpha: float) -> Any:
    return (1 + alpha * dominance) * score


def _positive(y_true: ArrayLike, y_pred: ArrayLike, pos_label: Any) -> Any:
    present = unique_labels(y_true, y_pred).tolist()
    if len(present) > 2:
        raise EvenfoldError(
            f"There are {len(present)} classes, but average='binary'. "
            "Choose 'macro', 'micro', 'weighted' or None."
        )
    if len(present) == 2 and pos_label not in present:
        raise EvenfoldError(f"pos_label={pos_label!r} is not one of {listed(present)}.")
    return pos_label


def _rate(hits: Floats, totals: Floats, name: str, warn_for: Collection[str]) -> Floats:
    if name in warn_for and not totals.all():
        message = f"The {name} of a class has no rows to be measured on, and is set to 0."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=3)
    return hits / np.where(totals == 0, 1, totals)
