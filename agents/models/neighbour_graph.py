"""Nearest neighbours, with ties in distance broken by a random tag on each example."""

import numpy as np

from driftsim.agents.models.base import BLOCK_VALUES
from driftsim.agents.models.distances import Metric, exact_distances
from driftsim.simulator.arrays import Floats, Ints

TAG_BITS = 22
FAR = np.iinfo(np.int64).max


def separations(a: Floats, b: Floats, metric: Metric) -> Ints:
    """Distances as integers in the same order, with the lowest bits cleared for a tag.

    Distances that agree to nine digits tie, so a change of units cannot reorder equal ones.
    """
    bits = exact_distances(a, b, metric).view(np.int64)
    bits += 1 << (TAG_BITS - 1)
    bits &= -1 << TAG_BITS
    return bits


def smallest(keys: Ints, count: int) -> Ints:
    """The columns of each row's `count` smallest keys, in ascending order of key."""
    if keys.shape[1] <= max(4 * count, 128):
        return keys.argsort(axis=1)[:, :count]
    rows, columns = np.arange(len(keys))[:, None], keys.argpartition(count - 1, axis=1)[:, :count]
    return np.asarray(columns[rows, keys[rows, columns].argsort(axis=1)])


class NeighbourGraph:
    """Each example's nearest others, kept in O(n·depth) memory as examples come and go.

    A row lists every other example whose key is within the row's bound, then FAR. Rows keep spares, so that
    few must be searched again when neighbours leave a window.
    """

    def __init__(self, depth: int, metric: Metric) -> None:
        self._depth, self._metric = depth, metric
        self.keys: Ints = np.empty((0, depth), dtype=np.int64)
        self.members: Ints = np.empty((0, depth), dtype=np.int64)
        self._bound: Ints = np.empty(0, dtype=np.int64)

    def update(self, x: Floats, tags: Ints, forgotten: int, needed: int) -> None:
        """Catch up with the examples now held, the oldest `forgotten` having left, to `needed` neighbours each."""
        self._forget(forgotten)
        known, added = len(self.keys), len(x) - len(self.keys)
        if added:
            self.keys = np.concatenate([self.keys, np.full((added, self._depth), FAR)])
            self.members = np.concatenate([self.members, np.zeros((added, self._depth), dtype=np.int64)])
            self._bound = np.concatenate([self._bound, np.full(added, FAR - 1)])
        step = max(BLOCK_VALUES // len(x), 1)
        for start in range(known, len(x), step):
            rows = np.arange(start, min(start + step, len(x)))
            gaps = separations(x[rows], x, self._metric)
            self._offer(gaps[:, :known].T | tags[rows], rows)
            self._search(rows, gaps | tags)
        short = (self.keys[:, needed - 1] == FAR).nonzero()[0]
        for start in range(0, len(short), step):
            rows = short[start : start + step]
            self._search(rows, separations(x[rows], x, self._metric) | tags)

    def _forget(self, count: int) -> None:
        if count:
            self.keys, self.members, self._bound = (
                self.keys[count:],
                self.members[count:] - count,
                self._bound[count:],
            )
            gone = self.members < 0
            rows = np.flatnonzero(gone.any(axis=1))
            self._keep(rows, np.where(gone[rows], FAR, self.keys[rows]), np.maximum(self.members[rows], 0))

    def _offer(self, keys: Ints, newcomers: Ints) -> None:
        """Let newcomers, with these keys from each known example, into the rows whose bound they are within."""
        within = keys <= self._bound[: len(keys), None]
        rows = np.flatnonzero(within.any(axis=1))
        members = np.empty((len(rows), self._depth + len(newcomers)), dtype=np.int64)
        members[:, : self._depth], members[:, self._depth :] = self.members[rows], newcomers
        self._keep(rows, np.concatenate([self.keys[rows], np.where(within[rows], keys[rows], FAR)], axis=1), members)

    def _search(self, rows: Ints, keys: Ints) -> None:
        """Fill rows afresh from their keys to every example."""
        keys[np.arange(len(rows)), rows] = FAR
        self._bound[rows] = FAR - 1
        self._keep(rows, keys, None)

    def _keep(self, rows: Ints, keys: Ints, members: Ints | None) -> None:
        chosen = np.arange(len(rows))[:, None], smallest(keys, self._depth)
        width = chosen[1].shape[1]
        self.keys[rows, :width] = keys[chosen]
        self.members[rows, :width] = chosen[1] if members is None else members[chosen]
        self._bound[rows] = np.minimum(self._bound[rows], self.keys[rows, -1])
