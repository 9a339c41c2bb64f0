"""Conformal predictive distributions with n equal jumps for each object (thesis eq. 2.36)."""

import numpy as np

from driftsim.agents.forecasts.ranks import outliers, quantile_index, smoothed_share
from driftsim.simulator.arrays import Floats, Ints

# Up to this many knots, comparing every atom beats a binary search of each row.
_FEW_KNOTS = 3


class Atoms:
    """Takes over an array of atoms, (b, n), and sorts its rows."""

    def __init__(self, atoms: Floats) -> None:
        atoms.sort(axis=1)
        self.atoms = atoms
        self._count = atoms.shape[1]
        self._ranked: tuple[Floats, Ints] | None = None

    def _below(self, knots: Floats) -> Ints:
        if self._ranked is None or self._ranked[0] is not knots:
            if len(knots) <= _FEW_KNOTS and len(self.atoms) > 1 and self._count < 400:
                below = (self.atoms[:, None, :] < knots[:, None]).sum(axis=2)
            else:
                below = np.array([row.searchsorted(knots) for row in self.atoms], dtype=int).reshape(-1, len(knots))
            self._ranked = knots, below
        return self._ranked[1]

    def mean(self) -> Floats:
        return np.asarray(self.atoms.sum(axis=1) / self._count)

    def survival(self, knots: Floats) -> Floats:
        return np.asarray((self._count - self._below(knots)) / self._count)

    def excess(self, knots: Floats) -> Floats:
        # Sums are taken about each row's middle, so that labels near 1e9 lose no digits.
        middle = self.atoms[:, self._count // 2, None]
        top_sums = np.zeros((len(self.atoms), self._count + 1))
        np.cumsum(self.atoms[:, ::-1] - middle, axis=1, out=top_sums[:, 1:])
        above = self._count - self._below(knots)
        return np.asarray((top_sums[np.arange(len(above))[:, None], above] + above * (middle - knots)) / self._count)

    def nodes(self) -> tuple[Floats, Floats]:
        return self.atoms, np.full(self._count, 1 / self._count)

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        column = y[:, None]
        tied = self.atoms == column
        equal = tied.sum(axis=1) if tied.any() else 0
        return smoothed_share((self.atoms < column).sum(axis=1), equal, self._count, tau)

    def quantile(self, p: float) -> Floats:
        return self.atoms[:, quantile_index(self._count, p)]

    def interval(self, level: float) -> tuple[Floats, Floats]:
        if rank := outliers(self._count, level / 2):
            return self.atoms[:, rank - 1], self.atoms[:, -rank]
        return np.full(len(self.atoms), -np.inf), np.full(len(self.atoms), np.inf)
