"""Running cross-products of examples: all that a linear fit needs."""

import numpy as np

from driftsim.agents.fifo import Fifo
from driftsim.simulator.arrays import Floats


class Moments:
    """`gram` holds the cross-products of the rows [1, x, y − origin]; without an intercept, of [0, x, y].

    The origin is one of the labels, so a large offset costs no digits. When examples are dropped the sums are
    taken afresh, so that they leave no trace.
    """

    def __init__(self, intercept: bool = True) -> None:
        self._lead = np.full((1, 1), float(intercept))
        self.design, self.targets = Fifo(), Fifo()
        """The rows [1, x], (n, 1 + d), and y, (n, m)."""
        self.origin: Floats = np.empty(0)
        """(1, m)."""
        self.gram: Floats = np.empty(0)

    def design_of(self, x: Floats) -> Floats:
        """The rows [1, x]."""
        return np.concatenate((self._lead if len(x) == 1 else self._lead.repeat(len(x), 0), x), 1)

    def add(self, x: Floats, y: Floats, forget: int) -> None:
        design, afresh = self.design_of(x), forget or not self.gram.size
        self.design.push(design, forget)
        self.targets.push(y, forget)
        if afresh:
            self.origin = self.targets.rows[-1] * self._lead
            rows = self.rows()
            self.gram = rows.T @ rows
        else:
            rows = np.concatenate((design, y - self.origin), 1)
            self.gram += rows.T.dot(rows)

    def rows(self) -> Floats:
        """The rows that `gram` sums."""
        return np.concatenate((self.design.rows, self.targets.rows - self.origin), 1)
