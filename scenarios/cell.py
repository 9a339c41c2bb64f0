"""One combination of swept values, checked and ready to run anywhere."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from driftsim.agents.settings import Task
from driftsim.scenarios.schema import Scenario
from driftsim.simulator.clock import Clock
from driftsim.simulator.desk import Player
from driftsim.simulator.engine import simulate
from driftsim.simulator.errors import InputError
from driftsim.simulator.log import schema
from driftsim.simulator.log.writer import UnitWriter
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Outline
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.sources import SOURCES
from driftsim.simulator.stream import Stream
from driftsim.simulator.table import Table
from driftsim.simulator.totals import action_name

MAX_PAYOFFS = 100_000_000
"""Batch size times actions: every action's utility is held for a whole batch."""


@dataclass(frozen=True)
class Cell:
    """Carries its data and its users' code, so a worker needs no shared disk."""

    scenario: Scenario
    recorded: Table | None
    task: Task
    players: tuple[Player, ...]
    entry: schema.Cell
    """What the manifest says of it."""
    notes: tuple[str, ...]

    @classmethod
    def prepare(
        cls, number: int, values: dict[str, Any], scenario: Scenario, recorded: Table | None, plugins: Plugins
    ) -> "Cell":
        """Raise InputError for whatever can be known to be wrong before the run."""
        settings = scenario.stream
        if scenario.utility.stakes is not None and settings.source != "file":
            raise InputError('utility.stakes names a column, so it needs stream.source = "file".')
        stream = Stream(settings, Seeds(scenario.seed), recorded, plugins, scenario.utility.listed_classes).checked()
        classes = stream.sample.classes
        task = Task(scenario.utility.build(classes, plugins), stream.outline(), plugins)
        _check_actions(scenario, task.outline, len(task.utility.actions))
        entry = schema.Cell(
            cell=number,
            values=values,
            scenario=scenario.resolved(),
            actions=[action_name(action) for action in task.utility.actions],
            classes=None if classes is None else list(classes),
            independent=_independent(scenario, stream, plugins),
            time_unit=stream.clock.unit,
        )
        entry["scenario"]["stream"]["batches"] = stream.batches
        notes = [
            f"The drift from batch {drift.start:,} never happens: batches run from 0 to {stream.batches - 1:,}."
            for drift in settings.drift
            if drift.magnitude and drift.start >= stream.batches
        ]
        players = _players(scenario, task, stream.clock)
        return cls(scenario, recorded, task, players, entry, (*stream.sample.notes, *notes))

    @property
    def decisions(self) -> float:
        """About how many one replication logs."""
        outline = self.task.outline
        return (outline.batches or 0) * max(outline.batch_size, 1) * len(self.players)

    def run(self, replication: int, folder: Path) -> Iterator[float]:
        """Write one unit into `folder`, yielding the share done from time to time."""
        seeds = Seeds(self.scenario.seed, replication)
        with self.task.plugins.importable() if self.task.plugins.named else nullcontext():
            writer = UnitWriter(folder, self.entry["cell"], replication)
            yield from simulate(self.stream(seeds), self.task.utility, self.players, seeds, writer)

    def stream(self, seeds: Seeds) -> Stream:
        stream = Stream(self.scenario.stream, seeds, self.recorded, self.task.plugins, self.entry["classes"])
        if self.scenario.stream.source in SOURCES:
            return stream
        if new := set(stream.checked().sample.classes or ()) - set(self.entry["classes"] or ()):
            raise InputError(
                f"the source gave the class {min(new)!r} in replication {seeds.replication}, but not in replication 0. "
                'List every class in `classes`, in a utility of kind = "table".'
            )
        return stream


def _independent(scenario: Scenario, stream: Stream, plugins: Plugins) -> bool:
    """Resamples of a file are still one history, and so is a user's source that ignores its rng."""
    if scenario.stream.source in SOURCES or scenario.replications == 1:
        return scenario.stream.source != "file"
    other = Stream(scenario.stream, Seeds(scenario.seed, 1), None, plugins, stream.sample.classes)
    first, second = (np.concatenate([chunk.table.y for chunk in islice(each.chunks(), 2)]) for each in (stream, other))
    return bool((first[: len(second)] != second[: len(first)]).any())


def _check_actions(scenario: Scenario, outline: Outline, count: int) -> None:
    for key, action in [
        ("default_action", scenario.stream.default_action),
        *(("revealed_by", action) for action in scenario.stream.revealed_by or ()),
    ]:
        if action >= count:
            raise InputError(f"stream.{key} names the action {action}, but actions run from 0 to {count - 1}.")
    if max(outline.largest_batch or 0, outline.batch_size + outline.calibration) * count > MAX_PAYOFFS:
        raise InputError(f"stream.batch_size times the number of actions passes the limit of {MAX_PAYOFFS:,}.")


def _players(scenario: Scenario, task: Task, clock: Clock) -> tuple[Player, ...]:
    players = []
    for agent in scenario.agents:
        try:
            batch, example, refit = map(clock.ticks, (agent.time_per_batch, agent.time_per_example, agent.refit_time))
            players.append(Player(agent.name, agent.builder(task), batch, example, refit, agent.refit_cost))
        except InputError as error:
            raise InputError(f"agents.{agent.name}: {error}") from error
    return tuple(players)
