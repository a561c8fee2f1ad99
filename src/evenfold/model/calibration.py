"""Repairing risks on real rows: one slope and an intercept for each class, on the log scale."""

import numpy as np
from scipy.optimize import minimize

from evenfold._core.typing import Floats, Ints
from evenfold.model.steps import SOFTMAX, Activation, Function, Linear, Step, chain

# Added to each risk before its logarithm, as a share of the class's prevalence. Votes of trees or
# neighbours reach exactly 0, and how much that is to be believed depends on the model.
_FLOORS = (0.003, 0.1, 0.5)
_SLOPES = (0.02, 20.0)
_BEYOND_LUCK = 15.0  # In nats of log likelihood.
_TRUSTING, _DOUBTING = 0.25, 2.0  # The prior's standard deviation of the log slope, about 0.
_INTERCEPT_RIDGE = 0.02


def fit_calibration(risks: Floats, y: Ints, *, trusted: bool, copies: int = 1) -> Step:
    """Learn the map from held-out risks to calibrated ones; each row appears `copies` times.

    A `trusted` model should be nearly calibrated already, so its slope leaves 1 only as far as the
    evidence demands. On a small table, a free slope would add more noise than it removes.
    """
    classes = risks.shape[1]
    counts = np.bincount(y, minlength=classes)
    prevalence = np.maximum(counts, 0.5) / len(y)
    by_class = np.ascontiguousarray(risks.T)
    spread = _TRUSTING if trusted else _DOUBTING

    def best(sign: int) -> tuple[float, float, Floats, float]:
        logs = {floor: sign * np.log(by_class + floor * prevalence[:, None]) for floor in _FLOORS}
        fits = [(*_fit(logs[floor], y, prevalence, spread, copies), floor) for floor in _FLOORS]
        loss, slope, intercepts, floor = min(fits, key=lambda fit: fit[0])
        return loss, sign * slope, intercepts, floor

    loss, slope, intercepts, floor = best(1)
    # Ranking backwards is usually bad luck, but a sampler such as NearMiss can really cause it.
    if slope < 2 * _SLOPES[0] and (backwards := best(-1))[0] < loss - _BEYOND_LUCK * copies:
        _, slope, intercepts, floor = backwards
    return chain(
        Linear(np.eye(classes), floor * prevalence),
        Activation(Function.LOG),
        Linear(slope * np.eye(classes), intercepts),
        SOFTMAX,
    )


def _fit(
    logs: Floats, y: Ints, prevalence: Floats, spread: float, copies: int
) -> tuple[float, float, Floats]:
    """Return the penalised loss, the slope and the intercepts at their optimum."""
    classes, rows = logs.shape
    centre = logs.mean(axis=1)
    logs = logs - centre[:, None]
    own, counts = logs[y, np.arange(rows)].sum(), np.bincount(y, minlength=classes)
    usual = np.log(prevalence)
    # Each parameter is scaled to about unit curvature, which L-BFGS needs to be quick.
    unit = 1 / np.sqrt(np.append(rows * prevalence @ logs.var(axis=1), rows * prevalence) + 1)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        parameters = scaled * unit
        slope, levels = parameters[0], parameters[1:]
        scores = slope * logs + levels[:, None]
        top = scores.max(axis=0)
        powers = np.exp(scores - top)
        total = powers.sum(axis=0)
        powers /= total
        prior = np.log(slope) ** 2 / spread**2 + _INTERCEPT_RIDGE * ((levels - usual) ** 2).sum()
        value = (np.log(total) + top).sum() - slope * own - counts @ levels + copies * prior / 2
        gradient = np.append(
            np.vdot(powers, logs) - own + copies * np.log(slope) / (slope * spread**2),
            powers.sum(axis=1) - counts + copies * _INTERCEPT_RIDGE * (levels - usual),
        )
        return value, gradient * unit

    bounds = [np.divide(_SLOPES, unit[0]), *[(None, None)] * classes]
    found = minimize(
        loss, np.append(1.0, usual) / unit, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8
    )
    parameters = found.x * unit
    return found.fun, parameters[0], parameters[1:] - parameters[0] * centre
