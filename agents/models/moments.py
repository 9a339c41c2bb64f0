"""Running cross-products of examples: all that a linear fit needs."""

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.simulator.arrays import Floats


class Moments:
    """`gram` holds the cross-products of the rows [1, x, y − origin].

    The origin is one of the labels, so a large offset costs no digits. When examples are dropped the sums are
    taken afresh, so that they leave no trace.
    """

    def __init__(self, centred: bool = True) -> None:
        self._centred = centred
        self._held = Fifo()
        self.origin: Floats = np.empty(0)
        self.gram: Floats = np.empty(0)

    def add(self, x: Floats, y: Floats, forget: int) -> None:
        rows = np.empty((len(x), 1 + x.shape[1] + y.shape[1]))
        rows[:, 0], rows[:, 1 : -y.shape[1]], rows[:, -y.shape[1] :] = 1, x, y
        afresh = forget or not self._held
        self._held.push(rows, forget)
        if afresh:
            self.origin = self._held.rows[-1, -y.shape[1] :] * self._centred
            self._origin = np.concatenate([np.zeros(1 + x.shape[1]), self.origin])
            rows = self.rows()
            self.gram = rows.T @ rows
        else:
            rows -= self._origin
            self.gram += rows.T @ rows

    def rows(self) -> Floats:
        """The rows that are held, (n, 1 + d + m)."""
        return np.asarray(self._held.rows - self._origin)
