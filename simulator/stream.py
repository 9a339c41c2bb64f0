"""One replication's examples, arrival times and label delays. Every agent faces the same."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pkgutil import resolve_name
from typing import Any

import numpy as np

from driftsim.simulator.arrays import Bools, Ints
from driftsim.simulator.arrivals import Slots, draw_ticks, mean_size, timetable, warmup_rows
from driftsim.simulator.clock import Clock
from driftsim.simulator.distributions import Categorical
from driftsim.simulator.drift.generator import Generator
from driftsim.simulator.drift.injection import inject
from driftsim.simulator.drift.schedule import Scheduled, schedule
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Outline
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.sources import SOURCES, USERS_SOURCE
from driftsim.simulator.sources.resampling import block_bootstrap, scaled_to_unit
from driftsim.simulator.stream_settings import Poisson, StreamSettings, Uniform
from driftsim.simulator.table import Table

NEVER = -1
MAX_RECORDED_ROWS = 50_000_000
MAX_VALUES_AT_ONCE = 250_000_000


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive batches. Within each, the calibration examples come first. Arrays have an entry per row."""

    slots: Slots
    table: Table
    example: Ints
    batch: Ints
    scored: Bools
    due: Ints
    """The tick at which each label is due, or NEVER."""
    experts: Ints | None

    @cached_property
    def bounds(self) -> list[tuple[int, int, int]]:
        """For each batch, its first row, its first scored row and the row after its last."""
        stop = np.cumsum(self.slots.size)
        start = stop - self.slots.size
        unscored = np.concatenate([[0], np.cumsum(~self.scored)])
        return list(
            zip(
                start.tolist(),
                (start + unscored[stop] - unscored[start]).tolist(),
                stop.tolist(),
                strict=True,
            )
        )


def make_pool(settings: StreamSettings, seed: int) -> Table:
    """The fixed examples that the replications of a stream with `pool` are drawn from."""
    seeds = Seeds(seed, replication=-1)
    source = resolve_name(SOURCES[settings.source].make)(settings, seeds.rng("source"))
    return scaled_to_unit(Generator(source, settings.heteroscedastic, [], seeds).draw(np.full(settings.pool or 0, -1)))


class Stream:
    """Raises InputError if the settings do not fit the source. `recorded` is a file's table or a pool."""

    def __init__(
        self,
        settings: StreamSettings,
        seeds: Seeds,
        recorded: Table | None = None,
        plugins: Plugins | None = None,
    ) -> None:
        self.settings, self._seeds = settings, seeds
        self._source = SOURCES.get(settings.source, USERS_SOURCE)
        self._time = None if recorded is None else recorded.time
        if self._time is None and (settings.window or isinstance(settings.warmup, str)):
            raise InputError(f"stream.time: durations need dates or times, but {settings.time!r} holds neither.")
        delay = settings.label_delay
        delays = delay.uniform if isinstance(delay, Uniform) else [getattr(delay, "exponential", delay)]
        spans: list[Any] = [settings.deadline, *delays]
        by_the_rows = self._time is not None and settings.interval is None and any(isinstance(s, str) for s in spans)
        self.clock = Clock.resolving("1d" if by_the_rows and not settings.window else settings.pace)
        for span in spans:
            self.clock.ticks(span or 0)
        self._warmup = warmup_rows(settings, self._time)
        self._rows: int | None = None
        self._table = self._record(recorded, plugins or Plugins())
        self.batches = settings.batches or 100
        if self._table is not None:
            self._table = self._fit_and_drift(self._table)
        self.sample = self._drawer()(np.arange(0))
        """No examples, but their names, classes and notes."""
        self._check()

    @property
    def drifts(self) -> list[Scheduled]:
        return schedule(self.settings.drift, self.batches, self._seeds)

    def _timetable(self) -> Iterator[Slots]:
        time = None if self._time is None else self._time[self._warmup :]
        return timetable(self.settings, self.clock, self._seeds, self._rows, time)

    def _record(self, recorded: Table | None, plugins: Plugins) -> Table | None:
        """All the examples at once, unless they can be generated as the stream goes."""
        settings, rng = self.settings, self._seeds.rng("source")
        if settings.source == "file":
            assert recorded is not None
            return block_bootstrap(recorded, settings.resample.block, rng) if settings.resample else recorded
        if self._source.synthetic and recorded is None:
            return None
        rows = None
        if settings.batches or not self._source.finite:
            if (settings.batches or 100) * (max(mean_size(settings), 1) + settings.calibration) > MAX_RECORDED_ROWS:
                raise InputError(f"stream: the limit for this source is {MAX_RECORDED_ROWS:,} examples.")
            rows = self._warmup + sum(int(slots.size.sum()) for slots in self._timetable())
        if recorded is not None:
            return recorded.take(rng.integers(len(recorded.y), size=rows or 0))
        table: Table = resolve_name(self._source.make)(settings, rng, rows, plugins)
        return table

    def _fit_and_drift(self, table: Table) -> Table:
        settings = self.settings
        if self._source.finite:
            self._rows = len(table.y) - self._warmup
            if self._rows <= settings.calibration:
                raise InputError(
                    f"stream.warmup ({settings.warmup}) and calibration ({settings.calibration}) leave none of the "
                    f"{len(table.y):,} examples to decide on."
                )
        size = np.concatenate([slots.size for slots in self._timetable()])
        self.batches, self._sizes = len(size), np.maximum(size - settings.calibration, 0)
        if (
            settings.source == "file"
            and not isinstance(settings.batch_size, Poisson)
            and len(size) < (settings.batches or 0)
        ):
            raise InputError(f"stream.batches is {settings.batches}, but the file holds only {len(size)} batches.")
        if not (drifts := self.drifts):
            return table
        batch = np.repeat(np.arange(-1, len(size)), [self._warmup, *size])
        return inject(table.take(slice(len(batch))), batch, drifts)

    def _check(self) -> None:
        settings, sample = self.settings, self.sample
        if settings.experts and not isinstance(sample.truth, Categorical):
            raise InputError("stream.experts needs class labels whose true probabilities are known.")
        for drift in settings.drift:
            if sample.classes and drift.tails != "normal":
                raise InputError("stream.drift: `tails` needs real labels.")
            if self._table is not None and drift.kind == "noise" and drift.magnitude < 0:
                raise InputError("stream.drift: noise can be added to recorded examples, but not taken away.")
        at_once = max(self._warmup, mean_size(settings) + settings.calibration) * len(sample.features)
        if self._table is None and at_once > MAX_VALUES_AT_ONCE:
            raise InputError(
                f"stream: a batch or the warm-up passes the limit of {MAX_VALUES_AT_ONCE:,} feature values."
            )

    def _drawer(self) -> Callable[[Ints], Table]:
        """A function that gives the next examples, one for each batch number, from the start of the stream."""
        if (table := self._table) is None:
            source = resolve_name(self._source.make)(self.settings, self._seeds.rng("source"))
            return Generator(source, self.settings.heteroscedastic, self.drifts, self._seeds).draw
        used = 0

        def draw(batch: Ints) -> Table:
            nonlocal used
            used += len(batch)
            return table.take(slice(used - len(batch), used))

        return draw

    def chunks(self) -> Iterator[Chunk]:
        """The warm-up, as a batch numbered −1 with nothing to score, and then the rest."""
        settings, draw = self.settings, self._drawer()
        delays, losses, experts, shuffles = map(self._seeds.rng, ("delays", "losses", "experts", "calibration"))
        first = 0
        for slots in chain([Slots(np.array([-1]), np.array([0]), np.array([self._warmup]))], self._timetable()):
            batch = np.repeat(slots.number, slots.size)
            table, rows = draw(batch), np.arange(len(batch))
            scored = batch >= 0
            if settings.calibration and slots.number[0] >= 0:
                scored = rows - np.repeat(np.cumsum(slots.size) - slots.size, slots.size) >= settings.calibration
                if self._table is not None:
                    # Recorded rows have an order, so only a random subset is exchangeable with the rest.
                    rows = np.lexsort((shuffles.random(len(rows)), batch))
                    rows = rows[np.lexsort((rows, scored, batch))]
                    table = table.take(rows)
            due = np.repeat(slots.arrival, slots.size)
            due += scored * draw_ticks(settings.label_delay, self.clock, delays, len(rows))
            if settings.label_loss:
                due[scored & (losses.random(len(rows)) < settings.label_loss)] = NEVER
            votes = None
            if settings.experts and isinstance(table.truth, Categorical):
                votes = table.truth.draw(experts.random((len(rows), settings.experts)))
            yield Chunk(slots, table, first + rows, batch, scored, due, votes)
            first += len(rows)

    def outline(self) -> Outline:
        """What an agent may know beforehand."""
        settings, delay = self.settings, self.settings.label_delay
        size, largest = (
            mean_size(settings),
            None if isinstance(settings.batch_size, Poisson) else int(mean_size(settings)),
        )
        if settings.window:
            size, largest = float(self._sizes.mean()), int(self._sizes.max())
        steady = (
            isinstance(settings.interval, float | str)
            or settings.window
            or (not self.clock.unit and not settings.interval)
        )
        in_time = isinstance(delay, float | str) and self.clock.ticks(delay) <= (
            self.clock.ticks(settings.pace) if steady else 0
        )
        complete = not settings.label_loss and settings.revealed_by is None
        return Outline(
            features=len(self.sample.features),
            classes=None if self.sample.classes is None else len(self.sample.classes),
            warmup=self._warmup,
            batches=self.batches,
            batch_size=size,
            largest_batch=largest,
            calibration=settings.calibration,
            experts=settings.experts,
            prompt_labels=complete and in_time,
            complete_labels=complete,
            known_truth=self.sample.truth is not None,
        )
