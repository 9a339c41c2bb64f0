"""Bayesian ridge regression, with both precisions chosen to maximise the evidence (Tipping, 2001)."""

from typing import ClassVar

import numpy as np
from scipy.linalg.lapack import dsyevd

from driftsim.agents.models.base import Model, Params
from driftsim.agents.models.moments import Moments
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast, Gaussian

# The shape and rate of both Gamma priors, as in scikit-learn. The rate is scaled to the labels, to be unit-free.
_PRIOR = 1e-6
_TOLERANCE = 1e-7
_MAX_ITERATIONS = 300


class BayesianRidgeParams(Params):
    """Bayesian ridge regression. It has nothing to set."""

    forecasts: ClassVar = "posterior"

    def build(self, x: Floats, rng: np.random.Generator) -> Model:
        return BayesianRidge()


class BayesianRidge(Model):
    """A fit costs O(d³), however many examples are held. Several targets share the precisions."""

    scans = False

    def __init__(self) -> None:
        self._moments = Moments()
        self._penalty = 1.0

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        self._moments.add(x, y, forget)
        gram, width = self._moments.gram, x.shape[1]
        count = gram.item(0)
        means = gram[0, 1:] / count
        scatter = gram[1:, 1:] - gram[1:, :1] * means
        spectrum, self._axes, _ = dsyevd(scatter[:width, :width])
        spectrum = np.maximum(spectrum, 0)
        projected = self._axes.T @ scatter[:width, width:]
        total = max(sum(scatter.diagonal()[width:].tolist()), 0.0)
        self._noise = self._maximise(spectrum, np.vecdot(projected, projected), total, count, y.shape[1])
        self._shrunk = 1 / (spectrum + self._penalty)
        self._coefficients = projected * self._shrunk[:, None]
        self._centre, self._level = means[:width], means[width:] + self._moments.origin[0]
        return {}

    def _maximise(self, spectrum: Floats, power: Floats, total: float, count: float, targets: int) -> float:
        """MacKay's updates of the penalty γ = λ/β, sped up by secant steps. Return the noise variance 1/β."""
        if not total:
            return 0.0
        rate = 2 * _PRIOR * total / count
        terms = np.array([spectrum, power])
        # From far above, the updates crawl; that would follow a spell in which the features explained nothing.
        penalty, previous = self._penalty if self._penalty < 10 * count else 1.0, None
        for _ in range(_MAX_ITERATIONS):
            shrunk = 1 / (spectrum + penalty)
            freedom, explained = (terms @ shrunk).tolist()
            norm = float(power @ (shrunk * shrunk))
            errors = max(total - explained - penalty * norm, 0.0)
            noise = (errors + rate) / (targets * (count - freedom) + 2 * _PRIOR)
            gap = noise * (targets * freedom + 2 * _PRIOR) / (norm + rate) - penalty
            step = gap
            if previous and (slope := (gap - previous[1]) / (penalty - previous[0])) < -0.01:
                step = min(max(-gap / slope, -0.9 * penalty), 10 * penalty)
            previous, penalty = (penalty, gap), penalty + step
            if abs(step) <= _TOLERANCE * (penalty + 1e-2):
                break
        self._penalty = penalty
        return float(noise)

    def predict(self, x: Floats) -> Floats:
        return np.asarray((x - self._centre) @ self._axes @ self._coefficients + self._level)

    def forecast(self, x: Floats) -> Forecast:
        rotated = (x - self._centre) @ self._axes
        variance = self._noise * (1 + np.square(rotated) @ self._shrunk)
        return Gaussian(rotated @ self._coefficients[:, 0] + self._level[0], np.sqrt(variance))
