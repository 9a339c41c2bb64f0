"""Simulated time in whole ticks, so that three intervals of 0.1 are exactly a delay of 0.3."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.errors import InputError
from driftsim.simulator.settings import Amount, either

_MICROSECONDS = {"s": 10**6, "m": 60 * 10**6, "h": 3600 * 10**6, "d": 86400 * 10**6, "w": 604800 * 10**6}
DAY = _MICROSECONDS["d"]
FOREVER = 2**61

Duration = Annotated[str, Field(pattern=r"^[0-9]{1,6}(\.[0-9]{1,6})?[smhdw]$")]
Span = Annotated[Amount | Duration, either('a number from 0 up, or a duration such as "6h" (s, m, h, d, w)')]


def microseconds(duration: str) -> int:
    """The length of a Duration."""
    return round(float(duration[:-1]) * _MICROSECONDS[duration[-1]])


@dataclass(frozen=True)
class Clock:
    """Converts a scenario's times to ticks."""

    per_unit: float
    """Ticks in a `time` of 1."""
    unit: str | None = None
    """The duration of a `time` of 1, if times can be durations. A tick is then a microsecond."""
    by_the_rows: bool = False
    """Whether batches come at their rows' own times, so that a plain number cannot count intervals."""

    @classmethod
    def resolving(cls, interval: float | str) -> "Clock":
        """A clock fine enough for batches this far apart. Powers of ten keep decimal fractions exact."""
        if isinstance(interval, str):
            return cls(microseconds(interval), interval)
        return cls(10.0 ** (8 - math.floor(math.log10(interval))))

    def ticks(self, span: float | str) -> int:
        if not isinstance(span, str):
            if span and self.by_the_rows:
                raise InputError(f'the time {span:g} needs a unit, as in "{span:g}d", since other times are durations.')
            return min(round(span * self.per_unit), FOREVER)
        if self.unit is None:
            raise InputError(
                f"the duration {span!r} needs a stream that keeps real time. Make stream.interval a duration such as "
                '"1d"; or, with dates in stream.time, its batch_size or label_delay.'
            )
        return microseconds(span)


def whole(ticks: Floats) -> Ints:
    """Drawn times as whole ticks."""
    return np.rint(np.minimum(ticks, FOREVER)).astype(np.int64)
