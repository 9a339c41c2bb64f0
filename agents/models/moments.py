"""Running cross-products of examples: all that a linear fit needs."""

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.simulator.arrays import Floats

_ONE = np.ones((1, 1))


class Moments:
    """`gram` holds the cross-products of the rows [1, x, y − origin].

    The origin is one of the labels, so a large offset costs no digits. When examples are dropped the sums are
    taken afresh, so that they leave no trace.
    """

    def __init__(self, centred: bool = True) -> None:
        self._centred = centred
        self._held = Fifo()
        self.held: Floats = self._held.rows
        """The rows [1, x, y], (n, 1 + d + m)."""
        self.origin: Floats = np.empty(0)
        self.gram: Floats = np.empty(0)

    def add(self, x: Floats, y: Floats, forget: int) -> None:
        rows = np.concatenate([np.ones((len(x), 1)) if len(x) != 1 else _ONE, x, y], axis=1)
        afresh = forget or not len(self.held)
        self._held.push(rows, forget)
        self.held = self._held.rows
        if afresh:
            self.origin = self.held[-1, -y.shape[1] :] * self._centred
            self._origin = np.concatenate([np.zeros(1 + x.shape[1]), self.origin])
            rows = self.rows()
            self.gram = rows.T @ rows
        else:
            rows -= self._origin
            self.gram += rows.T.dot(rows)

    def rows(self) -> Floats:
        """The rows that `gram` sums."""
        return np.asarray(self.held - self._origin)
