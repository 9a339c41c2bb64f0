"""When batches arrive, how large they are, and when their labels are due."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from driftsim.simulator.arrays import Bools, Ints
from driftsim.simulator.clock import DAY, Clock, microseconds, whole
from driftsim.simulator.errors import InputError
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.stream_settings import Exponential, Periods, Poisson, StreamSettings, Uniform

CHUNK_EXAMPLES = 8192
"""About how many examples are generated, scored and logged at once."""
MAX_WINDOWS = 10_000_000


class Slots(NamedTuple):
    """Consecutive batches; the arrays have an entry for each."""

    number: Ints
    arrival: Ints
    """In ticks."""
    size: Ints
    """Examples, those for calibration included."""

    def batch(self) -> Ints:
        """Each example's batch."""
        return np.repeat(self.number, self.size)

    def scored(self, calibration: int) -> Bools:
        """Whether each example is decided on: not those of the warm-up, nor the first of each batch."""
        first = np.cumsum(self.size) - self.size + np.where(self.number < 0, self.size, calibration)
        return np.arange(self.size.sum()) >= np.repeat(first, self.size)


def choose_clock(settings: StreamSettings, dated: bool) -> Clock:
    """Batches that are counted out of a dated file come at their rows' times, if a delay or deadline is a duration."""
    if not dated and (settings.window or isinstance(settings.warmup, str)):
        raise InputError(f"stream.time: durations need dates or times, but {settings.time!r} holds neither.")
    delay = settings.label_delay
    delays = delay.uniform if isinstance(delay, Uniform) else [getattr(delay, "exponential", delay)]
    spans: list[Any] = [settings.deadline or 0, *delays]
    by_the_rows = dated and not (settings.interval or settings.window) and any(isinstance(s, str) for s in spans)
    clock = Clock(DAY, "1d", by_the_rows=True) if by_the_rows else Clock.resolving(settings.pace)
    for span in spans:
        clock.ticks(span)
    return clock


def draw_ticks(time: float | str | Exponential | Uniform, clock: Clock, rng: np.random.Generator, count: int) -> Ints:
    """`count` values of a fixed or random time."""
    if isinstance(time, Exponential):
        return whole(rng.exponential(clock.ticks(time.exponential), count))
    if isinstance(time, Uniform):
        low, high = sorted(map(clock.ticks, time.uniform))
        return whole(rng.uniform(low, high, count))
    return np.full(count, clock.ticks(time))


def mean_size(settings: StreamSettings) -> float:
    """Decisions per batch, where batches are counted out and not cut by time."""
    size = settings.batch_size
    return size.poisson if isinstance(size, Poisson) else size if isinstance(size, int) else 20


def warmup_rows(warmup: int | str, time: Ints | None) -> int:
    """How many examples come before batch 0. A duration without dates is refused elsewhere."""
    if isinstance(warmup, int):
        return warmup
    return 0 if time is None else int(time.searchsorted(time[0] + microseconds(warmup)))


def whole_periods(rows: int, period: Ints) -> int:
    """So many rows, and the rest of the period that the last is in."""
    return int(period.searchsorted(period[rows - 1], "right")) if 0 < rows < len(period) else rows


def timetable(
    settings: StreamSettings, clock: Clock, seeds: Seeds, rows: int | None, time: Ints | None, period: Ints | None
) -> Iterator[Slots]:
    """The batches, a chunk at a time. After the warm-up there are `rows` examples at these times, if known."""
    if time is not None and settings.window:
        return _windows(time, microseconds(settings.window), settings.batches)
    stops = None
    if isinstance(settings.batch_size, Periods):
        assert period is not None
        starts = np.flatnonzero(np.diff(period, prepend=-1))[:: settings.batch_size.periods]
        stops = np.append(starts[1:], len(period))
    return _counted(settings, clock, seeds, rows, time if clock.by_the_rows else None, stops)


def _counted(
    settings: StreamSettings, clock: Clock, seeds: Seeds, rows: int | None, time: Ints | None, stops: Ints | None
) -> Iterator[Slots]:
    """`stops`, if given, has the row after each batch."""
    sizes, gaps = seeds.rng("batch sizes"), seeds.rng("intervals")
    mean = mean_size(settings) if stops is None else stops[-1] / len(stops)
    step = max(int(CHUNK_EXAMPLES / (max(mean, 1) + settings.calibration)), 1)
    batches = settings.batches or (100 if rows is None else np.inf)
    first = used = now = 0
    while first < batches and used != rows:
        count = int(min(step, batches - first))
        if stops is None:
            decisions = sizes.poisson(mean, count) if isinstance(settings.batch_size, Poisson) else np.full(count, mean)
            ends: Ints = used + np.cumsum(decisions + settings.calibration, dtype=np.int64)
        else:
            ends = stops[first : first + count]
        if rows is not None:
            ends = np.minimum(ends[: ends.searchsorted(rows) + 1], rows)
        if time is None:
            gap = draw_ticks(settings.interval or 1.0, clock, gaps, len(ends))
            arrival: Ints = now + np.cumsum(gap) - gap
            now += int(gap.sum())
        else:
            # A batch arrives when its last row does.
            arrival = time[np.maximum(ends - 1, 0)]
            now = now if first else int(arrival[0])
            arrival = arrival - now
        yield Slots(first + np.arange(len(ends)), arrival, np.diff(ends, prepend=used))
        first, used = first + len(ends), int(ends[-1])


def _windows(time: Ints, span: int, batches: int | None) -> Iterator[Slots]:
    """One batch per span of time, counted from midnight, so a span without rows is an empty batch."""
    window = (time - time[0] // DAY * DAY) // span
    window -= window[0]
    if window[-1] >= MAX_WINDOWS:
        raise InputError(f"stream.batch_size cuts the file into more than the limit of {MAX_WINDOWS:,} batches.")
    size = np.bincount(window)[:batches]
    chunk = np.cumsum(np.maximum(size, 1)) // CHUNK_EXAMPLES
    for number in np.split(np.arange(len(size)), np.flatnonzero(np.diff(chunk)) + 1):
        yield Slots(number, number * span, size[number])
