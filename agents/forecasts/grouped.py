"""A batch whose objects fall into groups, each with a forecast of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.distributions import Forecast


@dataclass(slots=True)
class Grouped:
    """Each of the b rows is in exactly one group. There is at least one group, which may be empty."""

    groups: Sequence[tuple[Ints, Forecast]]

    def _gather(self, part: Callable[[Ints, Forecast], Floats]) -> Floats:
        stacked = np.concatenate([part(rows, forecast) for rows, forecast in self.groups])
        return stacked[np.concatenate([rows for rows, _ in self.groups]).argsort()]

    def mean(self) -> Floats:
        return self._gather(lambda _, forecast: forecast.mean())

    def survival(self, knots: Floats) -> Floats:
        return self._gather(lambda _, forecast: forecast.survival(knots))

    def excess(self, knots: Floats) -> Floats:
        return self._gather(lambda _, forecast: forecast.excess(knots))

    def nodes(self) -> tuple[Floats, Floats]:
        nodes = {id(forecast): np.broadcast_arrays(*forecast.nodes()) for _, forecast in self.groups}
        width = max(points.shape[1] for points, _ in nodes.values())
        padding = {key: ((0, 0), (0, width - points.shape[1])) for key, (points, _) in nodes.items()}
        return (
            self._gather(lambda _, forecast: np.pad(nodes[id(forecast)][0], padding[id(forecast)], "edge")),
            self._gather(lambda _, forecast: np.pad(nodes[id(forecast)][1], padding[id(forecast)])),
        )

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        return self._gather(lambda rows, forecast: forecast.cdf(y[rows], np.broadcast_to(tau, y.shape)[rows]))

    def quantile(self, p: float) -> Floats:
        return self._gather(lambda _, forecast: forecast.quantile(p))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        lower, upper = self._gather(lambda _, forecast: np.column_stack(forecast.interval(level))).T
        return lower, upper
