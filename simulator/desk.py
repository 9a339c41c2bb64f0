"""One agent's process: it takes batches from its inbox in turn, and spends simulated time on each."""

import json
import traceback
from collections import deque
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass
from time import perf_counter
from typing import Any

import numpy as np
import simpy

from driftsim.simulator.clock import FOREVER
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.log.schema import FORECAST_QUANTILES
from driftsim.simulator.log.writer import UnitWriter
from driftsim.simulator.mailbox import Mailbox, examples
from driftsim.simulator.protocol import Agent, Batch, Decisions, Promise
from driftsim.simulator.scoring import Payoffs, Sheet
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.stream import Chunk, Stream
from driftsim.simulator.totals import MEASURES, accumulate

SAMPLED_FORECASTS = 4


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
        self._mailbox = Mailbox(env, self._settings, self._log)
        self._agent: Any = None
        self._events: list[tuple[float, int, str, float | None, str | None]] = []
        self._totals: dict[str, Any] = {"agent": player.name, "role": "agent", "decisions": 0}
        self._seconds = self._unpaid = 0.0
        self._refits = 0
        self._failed = False
        self._forecasts: list[dict[str, Any]] = []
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
                    self._wake = env.event()
                    yield self._wake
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
                rows, waited = slice(scored, stop), env.now - arrivals[position]
                if waited:
                    self._log(number, "wait", waited / self._per_unit)
                busy = player.ticks_per_batch + player.ticks_per_example * (stop - scored)
                in_time = waited + busy <= self._deadline
                self._attempt(self._serve, sheet, number, slice(start, scored), rows if in_time else None)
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
                    mailbox.send(chunk, rows, number, sheet.action)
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
                self._attempt(self._catch_up)
        except AgentFailure as failure:
            self._fail(failure, self._events[-1][1] if self._events else 0)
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
            if len(warmup.example):
                self._agent.learn(examples(warmup, slice(None)))

    def _catch_up(self) -> None:
        if self._agent is None:
            self._mailbox.delivered.clear()
        elif self._mailbox.delivered:
            self._agent.learn(self._mailbox.collect())

    def _serve(self, sheet: Sheet, number: int, calibration: slice, rows: slice | None) -> None:
        self._catch_up()
        agent, payoffs, chunk = self._agent, sheet.payoffs, sheet.payoffs.chunk
        if agent is not None and calibration.stop > calibration.start:
            getattr(agent, "calibrate", agent.learn)(examples(chunk, calibration))
        if rows is None:
            return
        if agent is None:
            assert payoffs.expected is not None
            sheet.enter(rows, Decisions(payoffs.oracle[rows], payoffs.expected[rows].max(axis=1)))
            return
        start, stake, time = rows.start, chunk.table.stake, self._env.now / self._per_unit
        while True:
            part = slice(start, min(rows.stop, start + getattr(agent, "max_rows", FOREVER)))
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
        self._events.append((self._env.now / self._per_unit, batch, kind, value, name))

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
        events, self._events = self._events, []
        columns = zip(("time", "batch", "kind", "value", "name"), zip(*events, strict=True), strict=False)
        self._writer.add("events", len(events), {"agent": self._player.name, **dict(columns)})
