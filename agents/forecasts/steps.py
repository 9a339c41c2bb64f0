"""Conformal predictive distributions with unequal jumps (thesis eq. 2.53)."""

import numpy as np

from driftsim.simulator.arrays import Floats


class Steps:
    """Q(y) is the interval [low, high] of the gap that y falls in.

    `atoms` and their tie-breaking `tags` are (b, K), ascending by both; `low` and `high` are (b, K + 1). A row
    with fewer atoms repeats its last one, with the tag 1 and no jump.
    """

    def __init__(self, atoms: Floats, tags: Floats, low: Floats, high: Floats) -> None:
        self.atoms, self.tags, self.low, self.high = atoms, tags, low, high
        middle = low + high
        self.weights = (middle[:, 1:] - middle[:, :-1]) / (middle[:, -1:] - middle[:, :1])
        self._rows = np.arange(len(atoms))

    def mean(self) -> Floats:
        return np.asarray(self.atoms[:, 0] + np.vecdot(self.weights, self.atoms - self.atoms[:, :1]))

    def survival(self, knots: Floats) -> Floats:
        return np.asarray(np.vecdot(self.weights[:, None], self.atoms[:, None] >= knots[:, None]))

    def excess(self, knots: Floats) -> Floats:
        return np.asarray(np.vecdot(self.weights[:, None], np.maximum(self.atoms[:, None] - knots[:, None], 0)))

    def nodes(self) -> tuple[Floats, Floats]:
        return self.atoms, self.weights

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        column = y[:, None]
        gap = (self.atoms < column).sum(axis=1)
        if (tied := (self.atoms == column) & (self.tags < 1)).any():
            # τ is the label's own tag among its ties. Its place between the tags on either side is uniform again.
            passed = tied & (self.tags < np.broadcast_to(tau, y.shape)[:, None])
            before = np.where(passed, self.tags, 0).max(axis=1)
            after = np.where(tied & ~passed, self.tags, 1).min(axis=1)
            gap, tau = gap + passed.sum(axis=1), (tau - before) / (after - before)
        low = self.low[self._rows, gap]
        return np.asarray(low + tau * (self.high[self._rows, gap] - low))

    def quantile(self, p: float) -> Floats:
        reached = np.minimum(self.weights.cumsum(axis=1) + 1e-12, self.high[:, 1:]) >= p
        return np.asarray(self.atoms[self._rows, reached.argmax(axis=1)])

    def interval(self, level: float) -> tuple[Floats, Floats]:
        # Leave out the gaps that lie wholly within a tail, whatever τ is.
        first = (self.high <= level / 2 + 1e-12).sum(axis=1)
        last = (self.low < 1 - level / 2 - 1e-12).sum(axis=1)
        edges = np.empty((len(self.atoms), self.atoms.shape[1] + 2))
        edges[:, 0], edges[:, 1:-1], edges[:, -1] = -np.inf, self.atoms, np.inf
        return edges[self._rows, first], edges[self._rows, last]
