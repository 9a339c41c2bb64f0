"""Inductive conformal predictive distributions: a prediction plus the calibration residuals (thesis eq. 2.11)."""

from dataclasses import dataclass

import numpy as np

from driftsim.agents.forecasts.ranks import outliers, quantile_index, smoothed_share
from driftsim.simulator.arrays import Floats


class Residuals:
    """Sorted once and summed once, so that each decision costs O(log n)."""

    def __init__(self, residuals: Floats) -> None:
        self.sorted = np.sort(residuals)
        self.count = len(residuals)
        self.sum_from = np.append(np.cumsum(self.sorted[::-1])[::-1], 0)


@dataclass(slots=True)
class Shifted:
    """Atoms at centre + scale·residual, with centre (b,) and scale (b,) or 1."""

    centre: Floats
    residuals: Residuals
    scale: Floats | float = 1.0

    def _scaled(self, knots: Floats) -> Floats:
        return np.asarray(((knots[:, None] - self.centre) / self.scale).T)

    def _atom(self, index: int, outward: int) -> Floats:
        """Nudged by a rounding error, so that a label with exactly this residual falls on the inner side."""
        offset = self.scale * self.residuals.sorted[index]
        return np.asarray(self.centre + offset + outward * 4e-16 * (abs(self.centre) + abs(offset)))

    def mean(self) -> Floats:
        return np.asarray(self.centre + self.scale * (self.residuals.sum_from[0] / self.residuals.count))

    def survival(self, knots: Floats) -> Floats:
        count = self.residuals.count
        return np.asarray((count - self.residuals.sorted.searchsorted(self._scaled(knots))) / count)

    def excess(self, knots: Floats) -> Floats:
        scaled, count = self._scaled(knots), self.residuals.count
        below = self.residuals.sorted.searchsorted(scaled)
        return np.asarray(((self.residuals.sum_from[below] - (count - below) * scaled).T * (self.scale / count)).T)

    def nodes(self) -> tuple[Floats, Floats]:
        points = (self.centre + self.scale * self.residuals.sorted[:, None]).T
        return points, np.full(self.residuals.count, 1 / self.residuals.count)

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        residual, ordered = (y - self.centre) / self.scale, self.residuals.sorted
        below = ordered.searchsorted(residual)
        tied = (ordered.take(below, mode="clip") == residual).any()
        equal = ordered.searchsorted(residual, side="right") - below if tied else 0
        return smoothed_share(below, equal, len(ordered), tau)

    def quantile(self, p: float) -> Floats:
        return self._atom(quantile_index(self.residuals.count, p), 1)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        if rank := outliers(self.residuals.count, level / 2):
            return self._atom(rank - 1, -1), self._atom(-rank, 1)
        return np.full(len(self.centre), -np.inf), np.full(len(self.centre), np.inf)
