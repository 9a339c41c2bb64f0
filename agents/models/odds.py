"""Class probabilities from a regressor's predictions of the classes' indicators."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax, softmax

from driftsim.agents.fifo import Fifo
from driftsim.agents.models.base import Model
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast

KEPT = 1000
"""How many of the latest predictions the weights are fitted to."""
GROWTH = 0.1
"""They are fitted again once this share of the predictions is new."""
FLOOR = 0.01
"""A prediction below this has no logarithm of its own."""
LEAST_SPLIT = 30
_AS_THEY_ARE, _PRECISION = np.array([1.0, 0, 0]), np.array([1, 0.03, 1])


class Odds(Model):
    """Least squares is far too unsure of classes that are well apart, so its predictions s go through a softmax.

    A class's logit is w · (log s, s, log of the class's share). The weights w are fitted to predictions made before
    the labels were learnt, with a normal prior about (1, 0, 0), which takes s as it is.
    """

    def __init__(self, build: Callable[[Floats, np.random.Generator], Model], x: Floats, rng: np.random.Generator):
        self._build, self._rng, self._model = build, rng, build(x, rng)
        self.scans = self._model.scans
        self._predictions, self._labels = Fifo(), Fifo()
        self._weights, self._fresh = _AS_THEY_ARE, 0
        self._log_shares: Floats | None = None

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        if self._log_shares is not None:
            self._check(self._model.predict(x[-KEPT:]), y[-KEPT:])
        else:
            self._log_shares = np.zeros(y.shape[1])
            if len(x) >= LEAST_SPLIT:
                rest = self._rng.permutation(len(x)) % max(len(x) // KEPT + 1, 3) > 0
                trial = self._build(x[rest], self._rng)
                trial.learn(x[rest], y[rest], tune=True)
                self._check(trial.predict(x[~rest]), y[~rest])
        return self._model.learn(x, y, forget, tune)

    def predict(self, x: Floats) -> Floats:
        return np.asarray(softmax(self._terms(self._model.predict(x)) @ self._weights, axis=1))

    def forecast(self, x: Floats) -> Forecast:
        return self._model.forecast(x)

    def _terms(self, predictions: Floats) -> Floats:
        """(b, classes, 3)."""
        terms = np.empty((*predictions.shape, 3))
        terms[..., 0], terms[..., 1] = np.log(predictions.clip(FLOOR, 1)), predictions.clip(-1, 2)
        terms[..., 2] = self._log_shares
        return terms

    def _check(self, predictions: Floats, indicators: Floats) -> None:
        self._predictions.slide(predictions, KEPT)
        self._labels.slide(indicators, KEPT)
        self._fresh += len(indicators)
        if self._fresh >= max(GROWTH * len(self._labels), 10):
            self._fresh, self._log_shares = 0, np.log(self._labels.rows.sum(axis=0) + 1)
            self._weights = _fitted(self._terms(self._predictions.rows), self._labels.rows, self._weights)


def _fitted(terms: Floats, indicators: Floats, start: Floats) -> Floats:
    """The posterior's mode, by Newton's method. A step that overshoots is halved."""
    weights, step, least = start, np.zeros(3), np.inf
    for _ in range(50):
        trial = weights + step
        logs, pull = log_softmax(terms @ trial, axis=1), _PRECISION * (_AS_THEY_ARE - trial)
        if (loss := pull @ (_AS_THEY_ARE - trial) / 2 - np.vdot(indicators, logs)) > least:
            step = step / 2
            continue
        weights, least, chances = trial, loss, np.exp(logs)
        centred = (terms - chances[:, None] @ terms).reshape(-1, 3)
        gradient = indicators.ravel() @ centred + pull
        step = np.linalg.solve(centred.T * chances.ravel() @ centred + np.diag(_PRECISION), gradient)
        if gradient @ step < 0.1:
            return np.asarray(weights + step)
    return weights
