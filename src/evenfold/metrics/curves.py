"""Curves of one class against the rest, as frames of a size fit to draw."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve, roc_curve

from evenfold._core.typing import Bools, Floats

_MOST_POINTS = 400


def roc(event: Bools, risk: Floats) -> pd.DataFrame:
    """Return the ROC curve."""
    false_alarms, sensitivity, _ = roc_curve(event, risk)
    return _thinned(pd.DataFrame({"false_alarms": false_alarms, "sensitivity": sensitivity}))


def precision_recall(event: Bools, risk: Floats) -> pd.DataFrame:
    """Return the precision at each sensitivity."""
    precision, sensitivity, _ = precision_recall_curve(event, risk, drop_intermediate=True)
    return _thinned(pd.DataFrame({"sensitivity": sensitivity, "precision": precision}).iloc[:-1])


def reliability(event: Bools, risk: Floats, copies: int = 1) -> pd.DataFrame:
    """Return the mean risk and the share of events in up to ten groups of similar risk.

    The limits are Wilson's, for rows that each appear `copies` times.
    """
    groups = int(np.clip(event.sum() // (8 * copies), 4, 10))
    # Groups of equal size would put all of a rare outcome's events in the last one, so each row
    # counts by its risk as well as by itself.
    shares = np.linspace(0, 1, groups + 1)[1:-1]
    edges = np.unique(
        np.quantile(risk, shares, weights=risk + risk.mean() / 2 + 1e-12, method="inverted_cdf")
    )
    rows = pd.DataFrame({"risk": risk, "event": event}).groupby(np.searchsorted(edges, risk))
    curve = rows.agg(risk=("risk", "mean"), observed=("event", "mean"), rows=("event", "size"))
    sizes = np.maximum(curve["rows"] // copies, 1)
    curve[["low", "high"]] = [
        binomtest(round(share * size), size).proportion_ci(method="wilson")
        for share, size in zip(curve["observed"], sizes, strict=True)
    ]
    return curve.reset_index(drop=True)


def net_benefit(event: Bools, risk: Floats, thresholds: Floats) -> pd.DataFrame:
    """Return the net benefit of acting on the model, and on everyone, at each risk threshold."""
    harm = thresholds / (1 - thresholds)
    true, false = (
        (len(risks) - np.searchsorted(np.sort(risks), thresholds)) / len(risk)
        for risks in (risk[event], risk[~event])
    )
    everyone = event.mean() - (1 - event.mean()) * harm
    return pd.DataFrame({"threshold": thresholds, "model": true - false * harm, "all": everyone})


def _thinned(curve: pd.DataFrame) -> pd.DataFrame:
    return curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _MOST_POINTS).round().astype(int))]
