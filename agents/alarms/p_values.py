"""Smoothed conformal p-values of a stream of scores. Under exchangeability they are independent and uniform."""

import numpy as np

from driftsim.simulator.arrays import Floats


class PValues:
    """Holds the scores as sorted runs, each over twice as long as the next, so a score costs O(log² n)."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._runs: list[Floats] = []
        self._count = 0

    def update(self, scores: Floats) -> Floats:
        """Each score's p-value among those up to and including it. b scores take O(b²) memory."""
        so_far = np.tri(len(scores), dtype=bool)
        greater = ((scores > scores[:, None]) & so_far).sum(axis=1) + self._count
        equal = ((scores == scores[:, None]) & so_far).sum(axis=1)
        for run in self._runs:
            not_greater = run.searchsorted(scores, side="right")
            greater -= not_greater
            equal += not_greater - run.searchsorted(scores)
        counts = self._count + np.arange(1, len(scores) + 1)
        self._count += len(scores)
        merged = scores
        while self._runs and len(self._runs[-1]) <= max(2 * len(merged), 1000):
            merged = np.concatenate([self._runs.pop(), merged])
        self._runs.append(np.sort(merged))
        return np.asarray((greater + self._rng.random(len(scores)) * equal) / counts)
