"""The e-weighted rule (after Grünwald; Koning and van Meer): minimise the risk R = max over labels of loss/E.

At the true label the loss is at most R·E, and E has mean 1, so loss/R has mean at most 1.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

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


class Outcomes(NamedTuple):
    """The classes, or for real labels the ranges on which the utility is constant."""

    regrets: Floats
    """(outcomes, actions)."""
    knots: Floats | None
    """The cuts between the ranges."""

    @classmethod
    def of(cls, utility: Utility, classes: int | None) -> "Outcomes":
        """Raise InputError unless they are finitely many."""
        if classes is not None:
            values, knots = utility(np.arange(classes)), None
        elif isinstance(utility, PiecewiseLinear) and not utility.slope.any():
            values, knots = utility.value, utility.knots
        else:
            raise InputError('the e-weighted rule needs classes, or a threshold or table. Use rule = "max-min".')
        return cls(values.max(axis=1, keepdims=True) - values, knots)

    def scores(self, prediction: Floats, spread: float) -> Floats:
        """1/p for each outcome, (b, outcomes). A real label is forecast as normal, with this deviation."""
        if self.knots is not None:
            above = Gaussian(prediction, np.full(len(prediction), spread)).survival(self.knots)
            prediction = np.hstack([1 - above[:, :1], above[:, :-1] - above[:, 1:], above[:, -1:]])
        return 1 / np.maximum(prediction, LEAST_PROBABILITY)


class EWeighted:
    """Weighs regrets by the e-values of the score 1/p, averaged over the folds."""

    def __init__(self, outcomes: Outcomes, rng: np.random.Generator) -> None:
        self._outcomes, self._rng = outcomes, rng
        self._folds: Sequence[Fold] = ()
        self._calibrations: list[tuple[float, float, int]] = []

    def act(self, folds: Sequence[Fold], predictions: Sequence[Floats]) -> tuple[Ints, Floats]:
        if folds is not self._folds:
            self._folds, self._calibrations = folds, list(map(self._calibration, folds))
        e = [
            normalised(self._outcomes.scores(prediction, spread), total, count)
            for prediction, (spread, total, count) in zip(predictions, self._calibrations, strict=True)
        ]
        return e_weighted(self._outcomes.regrets, sum(e) / len(e))

    def _calibration(self, fold: Fold) -> tuple[float, float, int]:
        """The spread, and the sum and number of the calibration scores."""
        if (knots := self._outcomes.knots) is None:
            prediction, outcome, spread = fold.prediction, fold.y.astype(np.intp), 0.0
        else:
            order, cut = self._rng.permutation(len(fold.y)), -(-len(fold.y) // PILOT_SHARE)
            pilot, rest = fold.scores[order[:cut]], order[cut:]
            prediction, outcome = fold.prediction[rest], knots.searchsorted(fold.y[rest], side="right")
            spread = math.sqrt(pilot @ pilot / max(cut, 1))
        scores = self._outcomes.scores(prediction, spread)[np.arange(len(outcome)), outcome]
        return spread, float(scores.sum()), len(scores)
