"""Conformal predictive distributions weighted by a density ratio (Tibshirani et al., 2019)."""

import numpy as np

from driftsim.simulator.arrays import Floats

_SLACK = 1e-12


class Weighted:
    """Atoms at centre + residual. The n residuals have `weights`; each of the b objects has its `own` weight."""

    def __init__(self, centre: Floats, residuals: Floats, weights: Floats, own: Floats) -> None:
        order = residuals.argsort(kind="stable")
        self._centre, self._residuals = centre, residuals[order]
        self._weights, self._own = weights[order] / weights.sum(), own / weights.sum()
        self._mass_below = np.append(0, self._weights.cumsum())
        self._sum_from = np.append((self._weights * self._residuals)[::-1].cumsum()[::-1], 0)

    def mean(self) -> Floats:
        return np.asarray(self._centre + self._sum_from[0])

    def survival(self, knots: Floats) -> Floats:
        below = self._mass_below[self._residuals.searchsorted(knots - self._centre[:, None])]
        return np.asarray(np.maximum(1 - below, 0))

    def excess(self, knots: Floats) -> Floats:
        gaps = knots - self._centre[:, None]
        return np.asarray(self._sum_from[self._residuals.searchsorted(gaps)] - gaps * self.survival(knots))

    def nodes(self) -> tuple[Floats, Floats]:
        points = self._centre[:, None] + self._residuals
        return points, np.broadcast_to(self._weights, points.shape)

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        below = self._mass_below[self._residuals.searchsorted(y - self._centre)]
        up_to = self._mass_below[self._residuals.searchsorted(y - self._centre, side="right")]
        return np.asarray((below + tau * (up_to - below + self._own)) / (1 + self._own))

    def quantile(self, p: float) -> Floats:
        return np.asarray(self._centre + self._residuals[self._mass_below[1:-1].searchsorted(p - _SLACK)])

    def interval(self, level: float) -> tuple[Floats, Floats]:
        # The object's own weight could lie in either tail, so it uses up some of each.
        spare = level / 2 * (1 + self._own) - self._own + _SLACK
        edges = np.concatenate([[-np.inf], self._residuals, [np.inf]])
        lower = edges[self._mass_below.searchsorted(spare, side="right")]
        upper = edges[1 + np.minimum(self._mass_below[1:].searchsorted(1 - spare), len(self._residuals))]
        return self._centre + lower, self._centre + upper
