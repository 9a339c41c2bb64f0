"""Utilities that are piecewise linear in the label: thresholds, tables and the newsvendor."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Distribution
from driftsim.simulator.utilities.base import Utility


class PiecewiseLinear(Utility):
    """On piece p, U(y, a) = value[p, a] + slope[p, a]·(y − anchor[p]).

    The t ascending knots make t + 1 pieces, and a knot belongs to the piece on its right. A piece's anchor
    is its left knot; the first piece's is the first knot.
    """

    def __init__(
        self, actions: Sequence[str | float], knots: ArrayLike, value: ArrayLike, slope: ArrayLike = 0.0
    ) -> None:
        self.actions = tuple(actions)
        self.knots = np.asarray(knots, dtype=float)
        self.value = np.ascontiguousarray(value, dtype=float)
        self.slope = np.zeros_like(self.value) + np.asarray(slope, dtype=float)
        self.anchor = np.concatenate([self.knots[:1], self.knots])
        self.tolerance = 1e-13 * float(np.abs(self.value).max())

        # U(y) is the first piece, plus jump·1{y ≥ t} + bend·max(y − t, 0) for each knot t.
        reached = self.value[:-1] + self.slope[:-1] * np.diff(self.anchor)[:, None]
        self._jump = np.where(np.abs(self.value[1:] - reached) > self.tolerance, self.value[1:] - reached, 0)
        self._bend = np.diff(self.slope, axis=0)
        self._jumps, self._slopes = bool(self._jump.any()), bool(self.slope.any())

    def __call__(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        piece = self.knots.searchsorted(y, side="right")
        values = self.value.take(piece, axis=0)
        if self._slopes:
            values += self.slope.take(piece, axis=0) * (y - self.anchor[piece])[..., None]
        return values

    def expected(self, distribution: Distribution) -> Floats:
        values = self.value[:1]
        if self._jumps or not self._slopes:
            values = values + distribution.survival(self.knots).dot(self._jump)
        if self._slopes:
            values = values + distribution.excess(self.knots).dot(self._bend)
            values += (distribution.mean() - self.anchor[0])[:, None] * self.slope[0]
        return np.asarray(values)


def threshold(threshold: float = 0, tp: float = 1, tn: float = 1, fp: float = -1, fn: float = -1) -> Utility:
    """Action 1 bets that the label is at least `threshold`; action 0 bets against."""
    return PiecewiseLinear(("below", "above"), [threshold], [[tn, fp], [fn, tp]])


def newsvendor(actions: Sequence[float], underage: float = 1, overage: float = 1) -> Utility:
    """Stock one of the quantities in `actions`; pay `underage` per unit short and `overage` per unit left."""
    quantity = np.asarray(actions, dtype=float)
    knots = np.unique(quantity)
    shortage = np.concatenate([knots[:1], knots])[:, None] - quantity
    slope = np.where(shortage >= 0, -underage, overage)
    slope[0] = overage
    return PiecewiseLinear(actions, knots, slope * shortage, slope)


def table(actions: Sequence[str | float], values: ArrayLike, edges: ArrayLike | None = None) -> Utility:
    """`values` has a row per action, and a column per label range between `edges`, or else per class."""
    value = np.asarray(values, dtype=float).T
    return PiecewiseLinear(actions, np.arange(1, len(value)) - 0.5 if edges is None else edges, value)
