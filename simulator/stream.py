"""One replication's examples, arrival times and label delays. Every agent faces the same."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Self

import numpy as np

from driftsim.simulator.arrays import Bools, Ints
from driftsim.simulator.arrivals import (
    Slots,
    choose_clock,
    draw_ticks,
    mean_size,
    timetable,
    warmup_rows,
    whole_periods,
)
from driftsim.simulator.distributions import Categorical
from driftsim.simulator.drift.generator import Generator
from driftsim.simulator.drift.injection import redraws
from driftsim.simulator.drift.schedule import Scheduled, schedule
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Outline
from driftsim.simulator.recording import Recording
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.sources import SOURCES, USERS_SOURCE
from driftsim.simulator.sources.own import as_classes
from driftsim.simulator.sources.resampling import resample_blocks
from driftsim.simulator.stream_settings import Periods, Poisson, StreamSettings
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
        scored = start + unscored[stop] - unscored[start]
        return list(zip(start.tolist(), scored.tolist(), stop.tolist(), strict=True))


class Stream:
    """Making one, and then `checked`, raise InputError if the settings do not fit the source.

    `recorded` is a file's table or a pool. `classes`, if given, says that a user's source has class labels, and
    names those that are known of.
    """

    def __init__(
        self,
        settings: StreamSettings,
        seeds: Seeds,
        recorded: Table | None,
        plugins: Plugins,
        classes: Sequence[str] | None = None,
    ) -> None:
        self.settings, self._seeds = settings, seeds
        self._source = SOURCES.get(settings.source, USERS_SOURCE)
        if recorded is not None and settings.resample:
            recorded = resample_blocks(recorded, settings.resample.block, seeds.rng("source"))
        self._time, self._period = (None, None) if recorded is None else (recorded.time, recorded.period)
        self.clock = choose_clock(settings, dated=self._time is not None)
        self._warmup = warmup_rows(settings.warmup, self._time)
        if isinstance(settings.batch_size, Periods) and self._period is not None:
            self._warmup = whole_periods(self._warmup, self._period)
        self._rows: int | None = None
        self.batches = settings.batches or 100
        self._recording: Recording | None = None
        if (table := self._record(recorded, plugins)) is not None:
            self._recording = self._deal(
                as_classes(table, classes) if classes is not None and not self._source.finite else table
            )

    @cached_property
    def sample(self) -> Table:
        """No examples, but their names, classes and notes."""
        return self._drawer()(np.arange(0))[0]

    @property
    def drifts(self) -> list[Scheduled]:
        return schedule(self.settings.drift, self.batches, self._seeds)

    def _timetable(self) -> Iterator[Slots]:
        """The warm-up, as a batch numbered −1, and then the rest."""
        yield Slots(np.array([-1]), np.array([0]), np.array([self._warmup]))
        time, period = (None if column is None else column[self._warmup :] for column in (self._time, self._period))
        yield from timetable(self.settings, self.clock, self._seeds, self._rows, time, period)

    def _record(self, recorded: Table | None, plugins: Plugins) -> Table | None:
        """All the examples at once, unless they can be generated as the stream goes."""
        settings, rng = self.settings, self._seeds.rng("source")
        if settings.source == "file" or (self._source.synthetic and recorded is None):
            return recorded
        rows = None
        if settings.batches or not self._source.finite:
            if self.batches * (max(mean_size(settings), 1) + settings.calibration) > MAX_RECORDED_ROWS:
                raise InputError(f"stream: the limit for this source is {MAX_RECORDED_ROWS:,} examples.")
            rows = sum(int(slots.size.sum()) for slots in self._timetable())
        if recorded is not None:
            return recorded.take(rng.integers(len(recorded.y), size=rows or 0))
        table: Table = resolve_name(self._source.make)(settings, rng, rows, plugins)
        return table

    def _deal(self, table: Table) -> Recording:
        settings = self.settings
        if self._source.finite:
            self._rows = len(table.y) - self._warmup
            if self._rows <= settings.calibration:
                raise InputError(
                    f"stream.warmup ({settings.warmup}) and calibration ({settings.calibration}) leave none of the "
                    f"{len(table.y):,} examples to decide on."
                )
        slots = Slots(*map(np.concatenate, zip(*self._timetable(), strict=True)))
        self.batches, self._sizes = len(slots.size) - 1, np.maximum(slots.size[1:] - settings.calibration, 0)
        if self.batches < (settings.batches or 0) and not isinstance(settings.batch_size, Poisson):
            raise InputError(f"stream.batches is {settings.batches}, but the file holds only {self.batches} batches.")
        return Recording.deal(table, slots, settings.calibration, self.drifts, self._seeds.rng("calibration"))

    def checked(self) -> Self:
        """What holds for one replication of a built-in source holds for all, so only the first need ask."""
        settings, sample = self.settings, self.sample
        if settings.experts and not isinstance(sample.truth, Categorical):
            raise InputError("stream.experts needs class labels whose true probabilities are known.")
        if sample.classes and any(drift.tails != "normal" for drift in settings.drift):
            raise InputError("stream.drift: `tails` needs real labels.")
        values = max(self._warmup, mean_size(settings) + settings.calibration) * len(sample.features)
        if self._recording is None and values > MAX_VALUES_AT_ONCE:
            raise InputError(f"stream: a batch or the warm-up passes the limit of {MAX_VALUES_AT_ONCE:,} values.")
        return self

    def _drawer(self) -> Callable[[Ints], tuple[Table, Ints]]:
        """A function that gives the next examples and their numbers, one for each batch number, from the start."""
        recording, used = self._recording, 0
        if recording is None:
            source = resolve_name(self._source.make)(self.settings, self._seeds.rng("source"))
            generator = Generator(source, self.settings.heteroscedastic, self.drifts, self._seeds)

        def draw(batch: Ints) -> tuple[Table, Ints]:
            nonlocal used
            rows = slice(used, used := used + len(batch))
            if recording is None:
                return generator.draw(batch), np.arange(rows.start, rows.stop)
            return recording.table.take(rows), recording.example[rows]

        return draw

    def chunks(self) -> Iterator[Chunk]:
        """The warm-up, as a batch numbered −1 with nothing to score, and then the rest."""
        settings, draw = self.settings, self._drawer()
        delays, losses, experts = map(self._seeds.rng, ("delays", "losses", "experts"))
        for slots in self._timetable():
            batch, scored = slots.batch(), slots.scored(settings.calibration)
            table, example = draw(batch)
            due = np.repeat(slots.arrival, slots.size)
            due += scored * draw_ticks(settings.label_delay, self.clock, delays, len(due))
            if settings.label_loss:
                due[scored & (losses.random(len(due)) < settings.label_loss)] = NEVER
            votes = None
            if settings.experts and isinstance(table.truth, Categorical):
                votes = table.truth.draw(experts.random((len(due), settings.experts)))
            yield Chunk(slots, table, example, batch, scored, due, votes)

    def outline(self) -> Outline:
        """What an agent may know beforehand."""
        settings, size = self.settings, mean_size(self.settings)
        largest = None if isinstance(settings.batch_size, Poisson) else int(size)
        if settings.window or isinstance(settings.batch_size, Periods):
            size, largest = float(self._sizes.mean()), int(self._sizes.max())
        return Outline(
            classes=None if self.sample.classes is None else len(self.sample.classes),
            warmup=self._warmup,
            batches=self.batches,
            batch_size=size,
            largest_batch=largest,
            calibration=settings.calibration,
            experts=settings.experts,
            complete_labels=not settings.label_loss and settings.revealed_by is None,
            known_truth=self.sample.truth is not None,
            exchangeable_batches=self._recording is None or not any(map(redraws, self.drifts)),
        )
