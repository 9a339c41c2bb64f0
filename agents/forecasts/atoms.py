"""Conformal predictive distributions with n equal jumps for each object (thesis eq. 2.36)."""

from bisect import bisect_left, bisect_right
from itertools import repeat
from typing import Literal

import numpy as np

from driftsim.agents.forecasts.ranks import outliers, quantile_index, smoothed_share
from driftsim.simulator.arrays import Floats, Ints

# Up to this many comparisons a row, making them all beats a binary search of each row.
_COMPARISONS = 800


class Atoms:
    """Takes over an array of atoms, (b, n), and sorts its rows."""

    def __init__(self, atoms: Floats) -> None:
        atoms.sort(axis=1)
        self.atoms = atoms
        self._count = atoms.shape[1]

    def _rank(self, values: Floats, side: Literal["left", "right"] = "left") -> Ints:
        """How many of each row's atoms are below each of its values, which are (b, t), or (t,) for all rows."""
        if len(self.atoms) == 1:
            return np.asarray(self.atoms[0].searchsorted(values.reshape(1, -1), side))
        if self._count * values.shape[-1] <= _COMPARISONS:
            below = np.less if side == "left" else np.less_equal
            return np.asarray(below(self.atoms[:, None], values[..., None]).sum(axis=2))
        rows = zip(self.atoms, values if values.ndim == 2 else repeat(values), strict=False)
        return np.array([row.searchsorted(each, side) for row, each in rows], dtype=int).reshape(-1, values.shape[-1])

    def mean(self) -> Floats:
        return np.asarray(self.atoms.sum(axis=1) / self._count)

    def survival(self, knots: Floats) -> Floats:
        return np.asarray((self._count - self._rank(knots)) / self._count)

    def excess(self, knots: Floats) -> Floats:
        # Sums are taken about each row's middle, so that labels near 1e9 lose no digits.
        middle = self.atoms[:, self._count // 2, None]
        top_sums = np.zeros((len(self.atoms), self._count + 1))
        np.cumsum(self.atoms[:, ::-1] - middle, axis=1, out=top_sums[:, 1:])
        above = self._count - self._rank(knots)
        return np.asarray((top_sums[np.arange(len(above))[:, None], above] + above * (middle - knots)) / self._count)

    def nodes(self) -> tuple[Floats, Floats]:
        return self.atoms, np.full(self._count, 1 / self._count)

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        if len(y) == 1:
            # Python's arithmetic is several times as quick as NumPy's on one number.
            atoms, label = self.atoms[0].data, y.item()
            rank = bisect_left(atoms, label)
            ties = bisect_right(atoms, label, rank) - rank
            return smoothed_share(rank, ties, self._count, np.asarray(tau).item()).reshape(1)
        below = self._rank(y[:, None])[:, 0]
        tied = (self.atoms[np.arange(len(y)), np.minimum(below, self._count - 1)] == y).any()
        return smoothed_share(below, self._rank(y[:, None], "right")[:, 0] - below if tied else 0, self._count, tau)

    def quantile(self, p: float) -> Floats:
        return self.atoms[:, quantile_index(self._count, p)]

    def interval(self, level: float) -> tuple[Floats, Floats]:
        if rank := outliers(self._count, level / 2):
            return self.atoms[:, rank - 1], self.atoms[:, -rank]
        return np.full(len(self.atoms), -np.inf), np.full(len(self.atoms), np.inf)
