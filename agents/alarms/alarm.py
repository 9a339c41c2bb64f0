"""An alarm: when the scores changed, and where."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driftsim.agents.alarms.p_values import PValues
from driftsim.agents.alarms.statistics import STATISTICS, log_bets
from driftsim.agents.fifo import Fifo
from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.errors import InputError, suggest

DEFAULT = "shiryaev-roberts"
LOOKBACK = 10_000
"""A change point is sought among this many of the latest scores."""
ERROR_RATE = 0.1
"""To a river detector of binary errors, a score is an error if its p-value is this small."""
_BLOCK = 128


class Detection(NamedTuple):
    """An alarm. Scores are numbered from 0."""

    at: int
    """The score that raised it."""
    change: int
    """The estimated first score after the change."""


class Alarm:
    """Watches scores, and starts afresh after each alarm.

    `detector` is "shiryaev-roberts", "cusum", "mixture", "jumper" or a river drift detector, which is cloned.
    The last two also ring when scores fall; with `rises_only` they then start afresh in silence.
    """

    def __init__(
        self, detector: Any = DEFAULT, threshold: float | None = None, seed: Any = 0, *, rises_only: bool = False
    ) -> None:
        if isinstance(detector, str):
            if detector not in STATISTICS:
                raise InputError(f"unknown alarm {detector!r}. {suggest(detector, STATISTICS)}")
            threshold = STATISTICS[detector].threshold if threshold is None else threshold
            if not threshold > 1:
                raise InputError(f"an alarm's threshold must be above 1, not {threshold}.")
            self._log_threshold = math.log(threshold)
        elif not all(hasattr(detector, name) for name in ("update", "drift_detected", "clone")):
            raise InputError(f"{type(detector).__name__} is not a river drift detector.")
        elif threshold is not None:
            raise InputError("a river detector takes its own parameters, and no threshold.")
        self._detector, self._rng = detector, np.random.default_rng(seed)
        self._rises_only, self._seen = rises_only, 0
        self.reset()

    def reset(self) -> None:
        """Forget the scores so far."""
        self._p_values, self._p, self._numbers = PValues(self._rng), Fifo(), Fifo()
        if isinstance(self._detector, str):
            self._statistic = STATISTICS[self._detector]()
        else:
            unseeded = getattr(self._detector, "seed", 0) is None
            self._river = self._detector.clone({"seed": int(self._rng.integers(2**31))} if unseeded else {})

    def prime(self, scores: Floats) -> None:
        """Take a few scores to rank later ones among, without betting on them."""
        self._p_values.update(scores)

    def update(self, scores: ArrayLike) -> list[Detection]:
        """Take the next score, or the next n, and return the alarms that they raise."""
        values, first = np.array(scores, dtype=float, ndmin=1), self._seen
        if values.ndim != 1:
            raise InputError(f"scores must have shape (n,), not {values.shape}.")
        if np.isnan(values).any():
            raise InputError(f"score {first + np.isnan(values).argmax()} is NaN.")
        self._seen += len(values)
        numbers, start, detections = np.arange(first, self._seen), 0, []
        while detection := self.watch(values[start:], numbers[start:]):
            detections.append(detection)
            start = detection.at + 1 - first
        return detections

    def watch(self, scores: Floats, numbers: Ints) -> Detection | None:
        """Take scores up to the first alarm. `numbers` are their places in a stream, in any order."""
        for start in range(0, len(scores), _BLOCK):
            block = slice(start, start + _BLOCK)
            p = self._p_values.update(scores[block])
            stop = self._steps_to_alarm(scores[block], p)
            forget = max(len(self._p) - LOOKBACK, 0)
            self._p.push(p[:stop], forget)
            self._numbers.push(numbers[block][:stop], forget)
            if stop:
                at, (change, rose) = int(self._numbers.rows[-1]), self._change()
                self.reset()
                if rose or not self._rises_only:
                    return Detection(at, change)
        return None

    def _steps_to_alarm(self, scores: Floats, p: Floats) -> int | None:
        if isinstance(self._detector, str):
            reached = self._statistic.update(p) >= self._log_threshold
            return int(reached.argmax()) + 1 if reached.any() else None
        from river.base import BinaryDriftDetector

        values = p <= ERROR_RATE if isinstance(self._river, BinaryDriftDetector) else scores
        for steps, value in enumerate(values.tolist(), start=1):
            self._river.update(value)
            if self._river.drift_detected:
                return steps
        return None

    def _change(self) -> tuple[int, bool]:
        """The start from which betting on a change would have won most, and whether that bet is on a rise."""
        order = self._numbers.rows.argsort()[::-1]
        p = self._p.rows[order]
        one_sided = isinstance(self._detector, str) and not self._statistic.two_sided
        sides = [p] if one_sided else [p, 1 - p]
        winnings = [np.logaddexp.reduce(log_bets(side).cumsum(axis=1)) for side in sides]
        side, place = divmod(int(np.argmax(winnings)), len(p))
        return int(self._numbers.rows[order[place]]), side == 0
