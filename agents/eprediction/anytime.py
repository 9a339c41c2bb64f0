"""Batch anytime-valid sets: with probability at least 1 − α, no batch's one new score ever passes its bound.

Given the past, each batch's calibration scores and its new score must be exchangeable. Batches may differ at will.
"""

import math
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from numpy.typing import ArrayLike

from driftsim.agents.eprediction.evalues import bound_below, checked, share
from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError

Record = TypeVar("Record")


def horizon(batches: int | None) -> int | None:
    """Raise InputError unless it is a number of batches, or None for a stream with no end."""
    if batches is not None and batches < 1:
        raise InputError(f"batches must be at least 1, not {batches}.")
    return batches


class AnytimeValid(ABC, Generic[Record]):
    """Issues a bound for each batch. Until a batch is settled, it counts at its worst case."""

    def __init__(self, level: float) -> None:
        self.level = share(level)
        self.issued = 0
        """How many bounds have been issued. Batches are numbered from 0."""
        self._pending: dict[int, Record] = {}

    def issue(self, calibration: ArrayLike) -> float:
        """The next batch's bound, from calibration scores (n,) that serve no other batch."""
        bound, self._pending[self.issued] = self._open(checked(calibration))
        self.issued += 1
        return bound

    def settle(self, score: float, batch: int | None = None) -> None:
        """Take in the true label's score for a batch, by default the latest. It may come late, or never."""
        number = self.issued - 1 if batch is None else batch
        if number not in self._pending:
            raise InputError(f"batch {number} awaits no score. Each set of calibration scores serves one new score.")
        score = checked(score, "score", 0).item()
        self._close(self._pending.pop(number), score)

    @property
    @abstractmethod
    def log_martingale(self) -> float:
        """log M over the settled batches. A miss takes M to 1/α or above."""

    @abstractmethod
    def _open(self, calibration: Floats) -> tuple[float, Record]:
        """The bound, and what `_close` will need."""

    @abstractmethod
    def _close(self, record: Record, score: float) -> None: ...


class Betting(AnytimeValid[tuple[float, int]]):
    """Keeps the labels that would leave M = Π(1 − λ + λE) below 1/α, by Ville's inequality.

    `bet` is λ, and 1 gives the plain product of Gauthier, Bach and Jordan. While labels conform M shrinks, so the
    sets grow until they hold every label. After a miss they can be empty.
    """

    def __init__(self, level: float = 0.1, bet: float = 1.0) -> None:
        super().__init__(level)
        if not 0 < bet <= 1:
            raise InputError(f"bet must be above 0 and at most 1, not {bet}.")
        self._bet, self._log_wealth = bet, 0.0

    @property
    def log_martingale(self) -> float:
        return self._log_wealth

    def _log_factor(self, e: float) -> float:
        factor = 1 - self._bet + self._bet * e
        return math.log(factor) if factor else -math.inf

    def _open(self, calibration: Floats) -> tuple[float, tuple[float, int]]:
        reserved = len(self._pending) * self._log_factor(0) if self._pending else 0
        headroom = math.exp(min(-math.log(self.level) - self._log_wealth - reserved, 700))
        record = float(calibration.sum()), len(calibration)
        return bound_below((headroom - 1 + self._bet) / self._bet, *record), record

    def _close(self, record: tuple[float, int], score: float) -> None:
        total, count = record
        self._log_wealth += self._log_factor((count + 1) * score / (total + score) if total + score else 1)


def steady_bet(level: float, calibration: int, batches: int) -> float:
    """A λ that keeps sets bounded for long. M decays like exp(−λ²T), yet a bounded set needs M(1 + λn) > 1/α."""
    return min(max(1 / math.sqrt(batches), 2 / (level * calibration)), 1)
