"""Prediction sets for a batch of b objects."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from driftsim.agents.eprediction.acting import maxmin, safest, worst_cases
from driftsim.simulator.arrays import Bools, Floats, Ints
from driftsim.simulator.utilities import Utility

_VALUES_AT_ONCE = 1 << 17


class Sets(Protocol):
    """One set of labels for each object."""

    def covers(self, y: Floats) -> Bools:
        """Whether each set holds its label, (b,)."""

    def size(self) -> Floats:
        """The number of labels in each set, or its total width, (b,)."""

    def hull(self) -> tuple[Floats, Floats] | tuple[None, None]:
        """The least and the greatest real label of each set: +∞ and −∞ for an empty one."""

    def maxmin(self, utility: Utility) -> tuple[Ints, Floats]:
        """The max-min action over each set, and its certificate."""


class Band:
    """The real labels within `radius` of each centre. An infinite radius is the whole line, or if negative, nothing."""

    def __init__(self, centre: Floats, radius: float) -> None:
        self._centre, self._radius = centre, radius
        self._ends = centre - radius, centre + radius

    def covers(self, y: Floats) -> Bools:
        # By the score, as the ends are rounded and a tie with a calibration score must stay a tie.
        return np.abs(y - self._centre) <= self._radius

    def size(self) -> Floats:
        return np.maximum(self._ends[1] - self._ends[0], 0)

    def hull(self) -> tuple[Floats, Floats]:
        return self._ends

    def maxmin(self, utility: Utility) -> tuple[Ints, Floats]:
        return maxmin(utility, *self._ends, self._centre)


@dataclass(frozen=True)
class Intervals:
    """Unions of p ascending intervals that may touch. The ends are (b, p); an unused interval is (+∞, −∞)."""

    lower: Floats
    upper: Floats
    centre: Floats
    """The point predictions, (b,)."""

    def pieces(self, row: int) -> list[tuple[float, float]]:
        """One object's set, as separate intervals."""
        pieces: list[tuple[float, float]] = []
        for lower, upper in zip(self.lower[row].tolist(), self.upper[row].tolist(), strict=True):
            if lower <= upper:
                pieces.append((pieces.pop()[0] if pieces and pieces[-1][1] >= lower else lower, upper))
        return pieces

    def covers(self, y: Floats) -> Bools:
        labels = np.asarray(y)[:, None]
        return np.asarray(((self.lower <= labels) & (labels <= self.upper)).any(axis=1))

    def size(self) -> Floats:
        return np.asarray(np.maximum(self.upper - self.lower, 0).sum(axis=1))

    def hull(self) -> tuple[Floats, Floats]:
        return self.lower.min(axis=1), self.upper.max(axis=1)

    def maxmin(self, utility: Utility) -> tuple[Ints, Floats]:
        worst = worst_cases(utility, self.lower.T.ravel(), self.upper.T.ravel())
        by_piece = worst.reshape(*self.lower.T.shape, len(utility.actions))
        return safest(utility, by_piece.min(axis=0), utility(self.centre))


@dataclass(slots=True)
class Classes:
    """Sets of classes."""

    member: Bools
    """(b, classes)."""
    likeliest: Ints
    """(b,)."""

    def covers(self, y: Floats) -> Bools:
        return self.member[np.arange(len(y)), y.astype(np.intp)]

    def size(self) -> Floats:
        return np.asarray(self.member @ np.ones(self.member.shape[1]))

    def hull(self) -> tuple[None, None]:
        return None, None

    def maxmin(self, utility: Utility) -> tuple[Ints, Floats]:
        table = utility(np.arange(self.member.shape[1]))
        worst, step = np.empty((len(self.member), table.shape[1])), max(_VALUES_AT_ONCE // table.size, 1)
        for start in range(0, len(worst), step):
            rows = slice(start, start + step)
            np.where(self.member.T[:, rows, None], table[:, None], np.inf).min(axis=0, out=worst[rows])
        return safest(utility, worst, table.take(self.likeliest, axis=0))
