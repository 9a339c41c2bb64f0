"""The e-weighted rule (after Grünwald; Koning and van Meer): minimise the risk R = max over labels of loss/E.

At the true label the loss is at most R·E, and E has mean 1, so loss/R has mean at most 1.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from driftsim.agents.eprediction.evalues import checked, normalised
from driftsim.agents.eprediction.folds import Fold
from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.distributions import Gaussian
from driftsim.simulator.errors import InputError
from driftsim.simulator.utilities import PiecewiseLinear, Utility

LEAST_PROBABILITY = 1e-3
"""A score is 1/p, so without a floor one surprising calibration label would make every risk huge."""
PILOT_SHARE = 4
"""With real labels, one calibration example in this many sets the spread of the forecast."""


def e_weighted(losses: ArrayLike, e: ArrayLike) -> tuple[Ints, Floats]:
    """Each object's action and risk, (b,), from losses (labels, actions) and each label's e-value, (b, labels)."""
    table, evidence = checked(losses, "losses", 2), checked(e, "e", 2)
    if len(table) != evidence.shape[1]:
        raise InputError(f"losses has a row for each of {len(table)} labels, but e has {evidence.shape[1]} columns.")
    risks = np.zeros((len(evidence), table.shape[1]))
    with np.errstate(divide="ignore", invalid="ignore"):
        for loss, column in zip(table, evidence.T, strict=True):
            np.fmax(risks, loss / column[:, None], out=risks)  # fmax takes 0/0 as 0.
    action = risks.argmin(axis=1)
    return action, risks[np.arange(len(action)), action]


class EWeighted:
    """Weighs regrets by the e-values of the score 1/p, where p is the predicted probability of an outcome.

    An outcome is a class, or for real labels a range on which the utility is constant.
    """

    def __init__(self, utility: Utility, classes: int | None) -> None:
        """Raise InputError unless the outcomes are finitely many."""
        self._knots = None
        if classes is not None:
            values = utility(np.arange(classes))
        elif isinstance(utility, PiecewiseLinear) and not utility.slope.any():
            values, self._knots = utility.value, utility.knots
        else:
            raise InputError('the e-weighted rule needs classes, or a threshold or table. Use rule = "max-min".')
        self._regrets = values.max(axis=1, keepdims=True) - values

    def act(
        self, folds: Sequence[Fold], predictions: Sequence[Floats], rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        e = [self._e_values(fold, prediction, rng) for fold, prediction in zip(folds, predictions, strict=True)]
        return e_weighted(self._regrets, sum(e) / len(e))

    def _e_values(self, fold: Fold, prediction: Floats, rng: np.random.Generator) -> Floats:
        if self._knots is None:
            true = fold.prediction[np.arange(len(fold.y)), fold.y.astype(np.intp)]
        else:
            pilot, rest = np.split(rng.permutation(len(fold.y)), [-(-len(fold.y) // PILOT_SHARE)])
            spread = np.sqrt(fold.scores[pilot] @ fold.scores[pilot] / max(len(pilot), 1))
            centres = np.concatenate([fold.prediction[rest], prediction])
            above = Gaussian(centres, np.full(len(centres), spread)).survival(self._knots)
            chances = np.column_stack([1 - above[:, 0], above[:, :-1] - above[:, 1:], above[:, -1]])
            true = chances[np.arange(len(rest)), self._knots.searchsorted(fold.y[rest], side="right")]
            prediction = chances[len(rest) :]
        total = float((1 / np.maximum(true, LEAST_PROBABILITY)).sum())
        return normalised(1 / np.maximum(prediction, LEAST_PROBABILITY), total, len(true))
