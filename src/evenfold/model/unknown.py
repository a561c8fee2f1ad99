"""What a patient's missing values leave open: the decision, and which of them matters most."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from evenfold._core.typing import Bools, Floats, Ints
from evenfold.model.imputation.imputer import Imputer
from evenfold.model.simulation import simulated_patients
from evenfold.model.steps import over

if TYPE_CHECKING:
    from evenfold.model.model import Model

LEAST_SPREAD = 0.0005  # A value that moves a risk by less, in standard deviations, is of no help.
_SIMULATED = 2000


class Unknown(NamedTuple):
    """For each row, whether its class is in doubt, and the column to measure, or else -1."""

    undecided: Bools
    most_helpful: Ints


def weigh_unknown(model: "Model", values: Floats, predicted: Ints) -> Unknown:
    """Score each imputation of some encoded rows, as if it were the patient.

    A row is undecided if they differ in class, and it lacks a value that training seldom did: the
    model's rule has not been tested on such patients.
    """
    found = Unknown(np.zeros(len(values), dtype=bool), np.full(len(values), -1))
    if model.is_as_published or not np.isnan(values).any():
        return found
    imputer, endpoint = imputer_of(model), model.endpoint
    is_seldom = np.array([profile.is_seldom_missing for profile in model.profiles])

    def weigh(rows: Ints, copies: Floats) -> None:
        gaps, risks = imputer.is_imputed(values[rows]), over(model.predictor, copies)
        classes = model.rule(risks.reshape(-1, risks.shape[2])).reshape(len(copies), -1)
        differs = (classes != predicted[rows]).any(axis=0)
        found.undecided[rows] = differs & (gaps & is_seldom).any(axis=1)
        shown = risks[:, :, [endpoint.positive]] if endpoint.one_vs_rest else risks
        gains = np.where(gaps, _explained(over(imputer.margins.to_scores, copies), shown), 0)
        helps = gains.max(axis=1) > LEAST_SPREAD**2
        found.most_helpful[rows[helps]] = gains[helps].argmax(axis=1)

    imputer.map(weigh, values)
    return found


def imputer_of(model: "Model") -> Imputer:
    """Return a model's imputer, or for one of an earlier release, one of independent columns.

    That one moves no risk. It leaves alone the columns whose absence the model had learnt from.
    """
    if model.predictor.imputer:
        return model.predictor.imputer
    from evenfold.model.imputation.fit_imputer import fit_imputer  # SciPy is slow to import.

    rows, learnt = (
        simulated_patients(model, _SIMULATED),
        [not p.is_seldom_missing for p in model.profiles],
    )
    return fit_imputer(rows, model.schema.is_category, np.arange(len(rows)), np.array(learnt))


def _explained(scores: Floats, risks: Floats) -> Floats:
    """Return the variance of each row's risks that a line, or a parabola, in each column explains.

    The first axis is of imputations. That is about the variance that measuring it would remove.
    """
    line, risks = scores - scores.mean(axis=0), risks - risks.mean(axis=0)
    parabola = line**2 - np.mean(line**2, axis=0)
    fits = []
    for shape in (line, parabola):
        covariance = np.einsum("mij,mik->ijk", shape, risks) / len(risks)
        fits.append((covariance**2).sum(axis=2) / (np.mean(shape**2, axis=0) + 1e-9))
    return np.asarray(np.maximum(*fits))
