"""One agent's process: it takes batches from its inbox in turn, and spends simulated time on each."""

import json
import traceback
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass
from operator import itemgetter
from time import perf_counter
from typing import Any

import numpy as np
import simpy

from driftsim.simulator.clock import FOREVER
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.log.schema import FORECAST_QUANTILES, MEASURES
from driftsim.simulator.log.writer import UnitWriter
from driftsim.simulator.mailbox import Mailbox, Record, examples
from driftsim.simulator.protocol import Agent, Batch, Decisions, Promise
from driftsim.simulator.scoring import Payoffs, Sheet
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.stream import Chunk, Stream
from driftsim.simulator.totals import accumulate

SAMPLED_FORECASTS = 4
END_OF_TIME = 2**200


@dataclass(frozen=True)
class Player:
    """An agent, and what the world charges it."""

    name: str
    build: Callable[[np.random.Generator], Agent] | None
    """None for the oracle, which the engine plays itself, so that the truth reaches no agent."""
    ticks_per_batch: int = 0
    ticks_per_example: int = 0
    ticks_per_refit: int = 0
    refit_cost: float = 0.0


class AgentFailure(Exception):
    """An agent raised, or broke the protocol. The message is the traceback."""


class Desk:
    """Runs one agent, and logs what it does."""

    def __init__(self, env: simpy.Environment, player: Player, stream: Stream, seeds: Seeds, writer: UnitWriter):
        self._env, self._player, self._seeds, self._writer = env, player, seeds, writer
        self._settings, self._per_unit = stream.settings, stream.clock.per_unit
        self._deadline = FOREVER if self._settings.deadline is None else stream.clock.ticks(self._settings.deadline)
        self._inbox: deque[tuple[Payoffs, int]] = deque()
        self._wake: simpy.Event | None = None
        self._events: list[Record] = []
        self._mailbox = Mailbox(env, self._settings, self._events)
        self._agent: Any = None
        self._totals: dict[str, Any] = {"agent": player.name, "role": "agent", "decisions": 0}
        self._seconds = self._unpaid = 0.0
        self._refits = 0
        self._failed = self._sliced = False
        self._forecasts: list[dict[str, Any]] = []
        self._batches = stream.batches
        self._sample_every = -(-stream.batches // SAMPLED_FORECASTS)
        self._next_sample = self._sample_every // 2 if seeds.replication == 0 else FOREVER

    def post(self, payoffs: Payoffs, position: int) -> None:
        """Put a chunk's batch in the inbox. The agent wakes after the labels that are due now are delivered."""
        if not self._failed:
            self._inbox.append((payoffs, position))
            if self._wake is not None:
                self._wake.succeed()
                self._wake = None

    def work(self, warmup: Chunk) -> Generator[simpy.Event, None, None]:
        """The process."""
        env, inbox, mailbox, player = self._env, self._inbox, self._mailbox, self._player
        tau = self._seeds.rng("pit", self._player.name)
        sheet, number, start = None, 0, 0
        try:
            self._attempt(self._begin, warmup)
            while True:
                if not inbox:
                    self._wake = wake = simpy.Event(env)
                    yield wake
                payoffs, position = inbox.popleft()
                chunk = payoffs.chunk
                if sheet is None:
                    sheet = Sheet(payoffs, tau)
                    first, arrivals, bounds = (
                        chunk.slots.number.item(0),
                        chunk.slots.arrival.tolist(),
                        chunk.bounds,
                    )
                number, (start, scored, stop) = first + position, bounds[position]
                now = int(env.now)
                rows, waited = slice(scored, stop), now - arrivals[position]
                if waited:
                    self._log(number, "wait", waited / self._per_unit)
                busy = player.ticks_per_batch + player.ticks_per_example * (stop - scored)
                in_time = waited + busy <= self._deadline
                self._attempt(self._serve, sheet, number, now, start, rows, in_time)
                # A batch that cannot be finished in time is dropped at once, which lets a queue recover.
                busy = busy * in_time + self._refits * player.ticks_per_refit
                if not in_time or waited + busy > self._deadline:
                    sheet.miss(rows, self._settings.default_action)
                    self._log(number, "miss", stop - scored)
                if self._refits or self._unpaid:
                    self._charge(sheet, rows)
                if busy:
                    yield env.timeout(busy)
                if stop > scored:
                    mailbox.send(chunk, rows, number, sheet.action, now + busy)
                if position + 1 == len(bounds):
                    self._file(sheet, stop)
                    sheet = None
        except AgentFailure as failure:
            self._fail(failure, number)
            if sheet is not None:
                self._file(sheet, start)

    def close(self) -> None:
        """Hand over the last labels, and write what is left."""
        try:
            if not self._failed:
                self._attempt(self._catch_up, END_OF_TIME)
        except AgentFailure as failure:
            self._fail(failure, self._batches - 1)
        self._file_events()
        promise = getattr(self._agent, "promise", None)
        details = {
            "seconds": self._seconds,
            "promise": json.dumps(asdict(promise)) if isinstance(promise, Promise) else None,
            "forecasts": json.dumps(self._forecasts) if self._forecasts else None,
        }
        self._writer.add("totals", 1, self._totals | details)

    def _attempt(self, step: Callable[..., None], *arguments: Any) -> None:
        """Everything that runs an agent's code goes through here, and nothing that writes the log does."""
        began = perf_counter()
        try:
            step(*arguments)
        except (Exception, SystemExit) as error:
            raise AgentFailure(traceback.format_exc()) from error
        finally:
            self._seconds += perf_counter() - began

    def _begin(self, warmup: Chunk) -> None:
        if self._player.build is not None:
            self._agent = self._player.build(self._seeds.rng("agent", self._player.name))
            self._sliced = hasattr(self._agent, "max_rows")
            if len(warmup.example):
                self._agent.learn(examples(warmup, slice(None)))

    def _catch_up(self, now: int) -> None:
        if self._mailbox.delivered:
            arrived = self._mailbox.collect(now)
            if self._player.build is not None:
                self._agent.learn(arrived)

    def _serve(self, sheet: Sheet, number: int, now: int, first: int, rows: slice, in_time: bool) -> None:
        """Hand over labels, then the calibration examples from row `first`, then the rows to decide on."""
        self._catch_up(now)
        agent, payoffs, chunk = self._agent, sheet.payoffs, sheet.payoffs.chunk
        oracle = self._player.build is None
        if first < rows.start and not oracle:
            getattr(agent, "calibrate", agent.learn)(examples(chunk, slice(first, rows.start)))
        if not in_time:
            return
        if oracle:
            assert payoffs.expected is not None
            sheet.enter(rows, Decisions(payoffs.oracle[rows], payoffs.expected[rows].max(axis=1)))
            return
        start, stake, time = rows.start, chunk.table.stake, now / self._per_unit
        while True:
            part = slice(start, min(rows.stop, start + agent.max_rows)) if self._sliced else rows
            stakes = None if stake is None else stake[part].copy()
            result = agent.act(Batch(chunk.table.x[part].copy(), chunk.example[part].copy(), number, time, stakes))
            if isinstance(result, Decisions):
                sheet.enter(part, result)
                for kind, value, name in result.events:
                    self._log(number, str(kind), None if value is None else float(value), name and str(name))
                    self._refits += kind == "refit"
                if number >= self._next_sample and result.forecast is not None and part.stop > start:
                    self._sample(result.forecast, chunk, start)
            else:
                sheet.enter_actions(part, result)
            if (start := part.stop) == rows.stop:
                return

    def _charge(self, sheet: Sheet, rows: slice) -> None:
        """Spread the cost of refits over this batch's decisions, or keep it for the next batch that has any."""
        self._unpaid += self._refits * self._player.refit_cost
        self._refits = 0
        if self._unpaid and rows.stop > rows.start:
            sheet.column("cost", 0)[rows] = self._unpaid / (rows.stop - rows.start)
            self._unpaid = 0.0

    def _sample(self, forecast: Forecast, chunk: Chunk, row: int) -> None:
        quantiles = [float(forecast.quantile(p)[0]) for p in FORECAST_QUANTILES]
        place = {"batch": chunk.batch.item(row), "example": chunk.example.item(row)}
        self._forecasts.append({**place, "label": chunk.table.y.item(row), "quantiles": quantiles})
        self._next_sample = place["batch"] + self._sample_every

    def _log(self, batch: int, kind: str, value: float | None = None, name: str | None = None) -> None:
        self._events.append((int(self._env.now), batch, kind, value, name))

    def _fail(self, failure: AgentFailure, batch: int) -> None:
        self._failed, self._totals["error"] = True, str(failure)
        self._inbox.clear()
        self._log(batch, "failure")

    def _file(self, sheet: Sheet, stop: int) -> None:
        count, columns = sheet.columns(stop)
        columns["time"] = columns["time"] / self._per_unit
        sums = {name: columns[name].sum() for name in MEASURES if name in columns}
        accumulate(self._totals, {"decisions": count, **sums})
        self._writer.add("decisions", count, {"agent": self._player.name, **columns})
        self._file_events()

    def _file_events(self) -> None:
        if self._events:
            ticks, batch, kind, value, name = (tuple(map(itemgetter(field), self._events)) for field in range(5))
            columns = {"time": np.array(ticks, float) / self._per_unit, "batch": batch, "value": value}
            texts = {"kind": kind, "name": name if any(name) else None}
            self._writer.add("events", len(ticks), {"agent": self._player.name, **columns, **texts})
            self._events.clear()
