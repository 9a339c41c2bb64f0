"""The SimPy model: a source process emits batches into the inbox of each agent's process."""

from collections.abc import Generator, Iterator, Sequence

import numpy as np
import simpy

from driftsim.simulator.desk import Desk, Player
from driftsim.simulator.log.writer import UnitWriter
from driftsim.simulator.scoring import Payoffs
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.stream import Chunk, Stream
from driftsim.simulator.totals import Yardsticks
from driftsim.simulator.utilities import Utility


def simulate(
    stream: Stream, utility: Utility, players: Sequence[Player], seeds: Seeds, writer: UnitWriter
) -> Iterator[float]:
    """Run one replication into `writer`, yielding the share done from time to time. An agent's failure is logged."""
    env = simpy.Environment()
    chunks = stream.chunks()
    warmup = next(chunks)
    desks = [Desk(env, player, stream, seeds, writer) for player in players]
    for desk in desks:
        env.process(desk.work(warmup))
    yardsticks = Yardsticks(utility)
    drifts = stream.drifts

    def emit(payoffs: Payoffs) -> Generator[simpy.Event, None, None]:
        for position, gap in enumerate(np.diff(payoffs.chunk.slots.arrival, prepend=env.now).tolist()):
            yield simpy.Timeout(env, gap)
            for desk in desks:
                desk.post(payoffs, position)

    def log_world(chunk: Chunk) -> None:
        number, time = chunk.slots.number, chunk.slots.arrival / stream.clock.per_unit
        for item in drifts:
            begins, moves = item.changes(number)
            marks = (
                ("drift", begins, np.full(len(number), item.drift.magnitude)),
                ("drift_weight", moves, item.weight(number)),
            )
            for kind, rows, value in marks:
                columns = {"time": time[rows], "batch": number[rows], "value": value[rows]}
                writer.add("events", int(rows.sum()), {**columns, "kind": kind, "name": item.name})
        size = np.maximum(chunk.slots.size - stream.settings.calibration, 0)
        writer.add("events", len(number), {"time": time, "batch": number, "kind": "batch", "value": size})

    for chunk in chunks:
        payoffs = Payoffs(chunk, utility)
        yardsticks.add(payoffs)
        log_world(chunk)
        env.run(env.process(emit(payoffs)))
        yield (int(chunk.slots.number[-1]) + 1) / stream.batches
    env.run()
    for desk in desks:
        desk.close()
    yardsticks.write(writer)
    writer.close()
