"""The studentised conformal predictive distribution of any penalised least-squares fit: LSPM and KRRPM.

With residuals e, and m = 1 − leverage, write a prediction as ŷ = Σ vᵢyᵢ, and let s = 1/(1 − h) for the object's
own leverage h once it is added. Solving eq. 2.35 of the thesis gives one atom per example:

    Cᵢ = ŷ + s·eᵢ / (vᵢ + √(s·mᵢ + vᵢ²))
"""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from driftsim.agents.forecasts.atoms import Atoms
from driftsim.agents.models.base import Model
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast

LEAST_SLACK = 1e-13
"""Stands in for m where rounding takes a leverage to 1."""


class Smoothing(NamedTuple):
    """The terms of the formula, for b objects and n examples."""

    prediction: Floats
    """ŷ, (b, targets)."""
    weights: Floats
    """v, (b, n)."""
    inflation: Floats
    """s, (b, 1)."""
    residuals: Floats
    """e, (n, targets)."""
    slack: Floats
    """m, (n,), at least LEAST_SLACK."""

    def gains(self) -> Floats:
        """What each residual is multiplied by, (b, n)."""
        gains = self.inflation * self.slack
        gains += np.square(self.weights)
        np.sqrt(gains, out=gains)
        gains += self.weights
        return np.divide(self.inflation, gains, out=gains)


class LinearSmoother(Model):
    """A model whose predictions are linear in the labels."""

    @property
    @abstractmethod
    def labels(self) -> Floats:
        """The first target of the examples held, (n,)."""

    @abstractmethod
    def smooth(self, x: Floats) -> Smoothing: ...

    def forecast(self, x: Floats) -> Forecast:
        terms = self.smooth(x)
        atoms, residuals = terms.gains(), terms.residuals[:, 0]
        atoms *= residuals
        atoms += terms.prediction[:, :1]
        # An example that repeats the object has its own label as its atom. Rounding must not undo that tie.
        labels = self.labels
        rounding = 1e-10 * math.sqrt(float(residuals.dot(residuals)) / len(labels)) + 4e-16 * abs(labels.item(-1))
        gaps = atoms - labels
        np.copyto(atoms, labels, where=np.abs(gaps, out=gaps) <= rounding)
        return Atoms(atoms)

    def forecast_means(self, x: Floats) -> Floats:
        terms = self.smooth(x)
        return np.asarray(terms.prediction + terms.gains().dot(terms.residuals) / len(terms.slack))
