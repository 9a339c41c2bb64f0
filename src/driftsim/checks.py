"""Check that an agent keeps the protocol, before spending a study on it."""

import random
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

import numpy as np

from driftsim.scenarios.cell import Cell
from driftsim.scenarios.document import Document
from driftsim.scenarios.inputs import Inputs
from driftsim.scenarios.schema import Scenario
from driftsim.simulator.mailbox import examples
from driftsim.simulator.protocol import Batch, Decisions, Examples
from driftsim.simulator.scoring import Payoffs, Sheet
from driftsim.simulator.seeds import Seeds

_STREAM = {"warmup": 40, "batches": 12, "batch_size": 5}
_EMPTY = (0, 5)
# After each batch, the batches whose labels then arrive: late, out of order, and for batch 7 never.
_LATE = {2: [1], 3: [3, 0], 4: [2], 6: [6], 8: [4, 8], 9: [5], 11: [10, 9]}


def check_agent(
    kind: Any, *, utility: dict[str, Any] | None = None, stream: dict[str, Any] | None = None, **keys: Any
) -> None:
    """Raise AssertionError, naming the check, unless the agent keeps the protocol.

    `kind` is your class, or any `kind` of a scenario; `keys` are the rest of its table, such as `params`. The
    tables `utility` and `stream` change the small scenario that it is tried on. The checks are that it:

    - returns one valid action per row, for empty batches too;
    - copes with labels that come late, out of order, in empty deliveries, or never;
    - leaves the arrays that it is given as they were;
    - repeats itself when its `rng` does, whatever the global random state.
    """
    table = {"stream": _STREAM | (stream or {}), "utility": utility or {}, "agents": [{"kind": kind, **keys}]}
    document = Document.read(table)
    scenario = Scenario.parse(document.table)
    recorded = Inputs(document).recorded(scenario.stream, scenario.seed, scenario.utility.needs_classes)
    cell = Cell.prepare(0, {}, scenario, recorded, document.plugins)
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        first, second = (_rehearse(cell, global_seed) for global_seed in (1, 2))
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
    for name in first:
        if not np.array_equal(first[name], second[name], equal_nan=True):
            raise AssertionError(f"Not seeded: two agents given the same rng and examples differ in `{name}`.")


def _rehearse(cell: Cell, global_seed: int) -> dict[str, Any]:
    """The columns that a fresh agent would log."""
    random.seed(global_seed)
    np.random.seed(global_seed)  # noqa: NPY002
    warmup, chunk, *_ = cell.stream(Seeds(0)).chunks()
    sheet = Sheet(Payoffs(chunk, cell.task.utility), np.random.default_rng(0))
    if (build := cell.players[0].build) is None:
        return {}
    agent, given = build(np.random.default_rng(0)), []

    def call(situation: str, method: str, argument: Batch | Examples, rows: slice | None = None) -> None:
        given.append((situation, argument, astuple(argument)))
        try:
            result = getattr(agent, method)(argument)
            if rows is not None:
                sheet.enter(rows, result if isinstance(result, Decisions) else Decisions(result))
        except Exception as error:
            raise AssertionError(f"`{method}` failed on {situation}: {error!r}") from error
        for when, now, before in given:
            if not all(map(np.array_equal, astuple(now), before)):
                raise AssertionError(f"The agent changed the arrays that it was given with {when}.")

    call("the warm-up", "learn", examples(warmup, slice(None)))
    decided = []
    for number, calibration, rows in _batches(chunk.bounds):
        if calibration.stop > calibration.start:
            method = "calibrate" if hasattr(agent, "calibrate") else "learn"
            call("calibration examples", method, examples(chunk, calibration))
        batch = Batch(chunk.table.x[rows].copy(), chunk.example[rows].copy(), number, float(number))
        call("a batch" if len(batch) else "an empty batch", "act", batch, rows)
        decided.append(np.arange(rows.start, rows.stop))
        if number in _LATE:
            late = np.concatenate([decided[earlier] for earlier in _LATE[number]])[::-1]
            call("late labels" if len(late) else "an empty delivery of labels", "learn", examples(chunk, late))
    return sheet.columns(len(chunk.example))[1]


def _batches(bounds: list[tuple[int, int, int]]) -> Iterator[tuple[int, slice, slice]]:
    for number, (start, scored, stop) in enumerate(bounds):
        yield number, slice(start, scored), slice(scored, scored if number in _EMPTY else stop)
