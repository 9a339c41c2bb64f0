"""A Gaussian process with an RBF kernel, an amplitude, noise and an unknown constant mean.

Its mean is kernel ridge's prediction, with the penalty α as the ratio of noise to amplitude.
"""

from typing import ClassVar

import numpy as np

from driftsim.agents.models.base import Lengths, Model, Penalties, grid
from driftsim.agents.models.distances import Metric, distances
from driftsim.agents.models.evidence import climb, log_evidence
from driftsim.agents.models.kernel_fit import Setting
from driftsim.agents.models.kernel_ridge import KernelParams, KernelRidge
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast, Gaussian


class GaussianProcessParams(KernelParams):
    """A Gaussian process. What is absent is fitted by marginal likelihood, which also chooses from a list."""

    forecasts: ClassVar = "posterior"
    alpha: Penalties = None
    """The noise variance over the amplitude."""
    length_scale: Lengths = None
    """The kernel's length scale."""

    def build(self, x: Floats, rng: np.random.Generator) -> Model:
        alphas, lengths = (
            grid(self.alpha, (0.001, 0.3)),
            grid(self.length_scale, self.default_lengths(x)[:3]),
        )
        starts = [Setting(alpha, length) for alpha in alphas for length in lengths]
        return GaussianProcess(starts, (self.alpha is None, self.length_scale is None), self.distance)


class GaussianProcess(KernelRidge):
    """`free` says which of alpha and the length scale may leave their starting values."""

    stacks = False

    def __init__(self, starts: list[Setting], free: tuple[bool, bool], metric: Metric = "euclidean") -> None:
        super().__init__(starts, metric)
        self._free = free
        self._searched_at = 0

    def _tunable(self) -> bool:
        return any(self._free) or super()._tunable()

    def _choose(self, x: Floats, y: Floats) -> Setting:
        squares, y = distances(x, x, self._metric), y - y[-1]
        starts = [self.setting] if self._fit else []
        if not y.any():
            return (starts or self._candidates)[0]
        # The last optimum is a good start, but one found from few examples can be a dead end.
        if not all(self._free) or len(x) >= 1.3 * self._searched_at or not 1e-7 < starts[0].alpha < 100:
            starts, self._searched_at = [*starts, *self._candidates], len(x)
            starts = [max(starts, key=lambda start: log_evidence(squares, y, start).value)]
        return climb(squares, y, starts[0], self._free) if any(self._free) else starts[0]

    def forecast(self, x: Floats) -> Forecast:
        terms = self.smooth(x)
        return Gaussian(terms.prediction[:, 0], np.sqrt(self.fit.noise(0) * terms.inflation[:, 0]))

    def forecast_means(self, x: Floats) -> Floats:
        return self.predict(x)
