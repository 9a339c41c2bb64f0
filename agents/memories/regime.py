"""One regime: a model, the size of its errors, and an alarm on them."""

import math
from dataclasses import dataclass

import numpy as np

from driftsim.agents.forecasts.mixture import quantiles
from driftsim.agents.memories.archive import LEAST_REFIT, Archive
from driftsim.agents.memories.base import Parts, issues_forecasts
from driftsim.simulator.arrays import Floats
from driftsim.simulator.protocol import Examples

HORIZON = 200
"""How many recent errors set the width of its distributions."""
AUDIT = 5
"""It forecasts one example in so many, to see how wide its distributions are."""
CAUTION = 3.0
"""The mean size of n errors has a relative variance of about 0.6/n. A squared gap under CAUTION/n is ignored."""
OUTLIER = 10
"""No one error or distribution counts for more than so many times the usual size."""


@dataclass
class Average:
    """A running mean of about the latest `horizon` values."""

    value: float = 0.0
    count: int = 0

    def add(self, values: Floats, horizon: float) -> None:
        self.count += len(values)
        self.value += min(len(values) / min(self.count, horizon), 1) * (float(values.sum()) / len(values) - self.value)


class Regime:
    """Every error is taken before the label is learnt."""

    def __init__(self, parts: Parts, held: Archive, variance: Average) -> None:
        self.held, self.variance = held, variance
        self.alarm = parts.alarm()
        self._forecasts = issues_forecasts(parts.rule)
        self._missed, self._claimed = Average(), Average()

    def learn(self, examples: Examples, squares: Floats, misses: Floats) -> None:
        """Take examples with its own squared errors, and the sizes of the errors left after correction."""
        # The wild errors of a model with a handful of examples say nothing of its later ones.
        if self._forecasts and self.held.learner.size >= LEAST_REFIT:
            bound = OUTLIER * max(self._missed.value, self._claimed.value) or math.inf
            if AUDIT * self._claimed.count <= self._missed.count:
                atoms = quantiles(self.held.learner.forecast(examples.x[: HORIZON // AUDIT]), 99)
                claims = np.abs(atoms - atoms.mean(axis=1, keepdims=True)).mean(axis=1)
                self._claimed.add(np.minimum(claims, bound), HORIZON / AUDIT)
            self._missed.add(np.minimum(misses, bound), HORIZON)
        self.held.learn(examples)
        self.variance.add(squares, max(self.held.learner.size / 3, 20))

    @property
    def scale(self) -> float:
        """What its distributions must be widened by to match its recent errors. It is 1 within their noise."""
        if not self._missed.value or not self._claimed.value:
            return 1.0
        gap, noise = math.log(self._missed.value / self._claimed.value), CAUTION / min(self._missed.count, 2 * HORIZON)
        return math.exp(gap - noise / gap) if gap**2 > noise else 1.0
