"""Anytime-valid sets that stay bounded: error is spent only when a batch really holds an outlier.

Given a batch's N scores without their order, the chance of a miss is K/N, where K counts the scores that pass the
bound made from the other n. The balance V = Π(1 − K/N) is never let below 1 − α. docs/e-prediction.md has the proof.
"""

import math
from bisect import insort
from typing import NamedTuple

import numpy as np

from driftsim.agents.eprediction.anytime import AnytimeValid, horizon
from driftsim.agents.eprediction.evalues import SLACK
from driftsim.simulator.arrays import Floats

TAIL = 20
"""The tail is fitted to this many of the largest past scores."""
OPEN_HORIZON = 50
"""With no last batch, batch t plans as if t + 50 remained."""


class Tail:
    """The largest past scores, each over the mean of the rest of its batch. It sets widths, never coverage."""

    def __init__(self) -> None:
        self._count = 0
        self._largest: list[float] = []
        self._index: float | None = None

    def add(self, ascending: list[float], total: float, size: int) -> None:
        """Take in a batch of `size` scores, of which the largest TAIL + 1 are enough."""
        self._count += size
        for score in reversed(ascending):
            ratio = score * (size - 1) / (total - score) if total > score else math.inf if score else 0
            if len(self._largest) > TAIL and ratio <= self._largest[0]:
                break
            insort(self._largest, ratio)
            del self._largest[: -TAIL - 1]
            fitted = len(self._largest) > TAIL and 0 < self._largest[0] <= self._largest[-1] < math.inf
            self._index = (
                sum(map(math.log, self._largest)) - (TAIL + 1) * math.log(self._largest[0]) if fitted else None
            )

    def multiple(self, rate: float) -> float:
        """A multiple of the mean that a score passes about a quarter as often as `rate`.

        The tail is taken to be Pareto, with Hill's estimate of its index, or exponential while there is none.
        """
        if self._index is None:
            return math.log(4 / rate)
        rise = self._index / TAIL * math.log(4 * TAIL / (self._count * rate))
        return math.exp(min(math.log(self._largest[0]) + rise, 300))


class Entry(NamedTuple):
    """An issued bound: the greater of the `rank`-th largest calibration score and `multiple` times their mean."""

    bound: float
    rank: int
    multiple: float
    largest: list[float]
    total: float
    calibration: int


class Ledger(AnytimeValid[Entry | None]):
    """`batches` is the horizon over which to spread α, or None. The promise holds past it too."""

    def __init__(self, level: float = 0.1, batches: int | None = None) -> None:
        super().__init__(level)
        self._batches, self._tail, self._missed = horizon(batches), Tail(), False
        self.balance = 1.0
        """V over the settled batches."""
        self._reserve = 1.0

    @property
    def log_martingale(self) -> float:
        """M = (1 − (1 − α)·1{no miss}/V)/α: the share of α that is left, or 1/α after a miss."""
        left = 1 if self._missed else 1 - (1 - self.level) / self.balance
        return math.log(left / self.level) if left > 0 else -math.inf

    def _plan(self, size: int, needed: float) -> tuple[int, float]:
        """The rank and the multiple that spread what is left evenly. Any choice made from the past is valid."""
        number = self.issued + 1
        remaining = number + OPEN_HORIZON if self._batches is None else max(self._batches - number + 1, 1)
        rate = max(1 - needed ** (1 / remaining), 1e-12)
        rank = math.floor(size * rate * (1 + SLACK))
        return (rank, 0.0) if rank else (1, self._tail.multiple(rate))

    def _open(self, calibration: Floats) -> tuple[float, Entry | None]:
        count, needed = len(calibration), (1 - self.level) / (self.balance * self._reserve)
        rank, multiple = self._plan(count + 1, needed)
        if (worst := 1 - rank / (count + 1)) < needed * (1 - SLACK):
            return math.inf, None
        self._reserve *= worst
        largest, total = np.sort(calibration)[-max(rank, TAIL + 1) :].tolist(), float(calibration.sum())
        # With the slack, no rounding lets a score miss here and yet go uncounted in `_close`.
        bound = max(largest[-rank], multiple * total / count * (1 + SLACK))
        return bound, Entry(bound, rank, multiple, largest, total, count)

    def _close(self, record: Entry | None, score: float) -> None:
        if record is None:
            return
        bound, rank, multiple, largest, total, count = record
        insort(largest, score)
        total += score
        outliers = sum(s > max(largest[-rank - 1], multiple * (total - s) / count) for s in largest[-rank:])
        self._missed |= score > bound
        self.balance *= 1 - outliers / (count + 1)
        self._reserve = self._reserve / (1 - rank / (count + 1)) if self._pending else 1.0
        if outliers and multiple:
            self._tail = Tail()
        self._tail.add(largest, total, count + 1)
