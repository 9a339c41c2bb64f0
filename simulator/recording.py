"""Examples that exist before the stream does, dealt into its batches."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from driftsim.simulator.arrays import Ints
from driftsim.simulator.arrivals import Slots
from driftsim.simulator.drift.injection import inject
from driftsim.simulator.drift.schedule import Scheduled
from driftsim.simulator.table import Table


@dataclass(frozen=True)
class Recording:
    """A row for each example of the stream, with each batch's calibration examples first."""

    table: Table
    example: Ints
    """Each row's number in stream order."""

    @classmethod
    def deal(
        cls, table: Table, slots: Slots, calibration: int, drifts: Sequence[Scheduled], rng: np.random.Generator
    ) -> "Recording":
        """`slots` are all the batches, the warm-up included."""
        batch, scored = slots.batch(), slots.scored(calibration)
        rows = np.arange(len(batch))
        if calibration:
            # Recorded rows have an order, so only a random subset is exchangeable with the rest.
            rows = np.lexsort((rng.random(len(rows)), batch))
            rows = rows[np.lexsort((rows, scored, batch))]
        table = table.take(rows if calibration else slice(len(rows)))
        return cls(inject(table, batch, scored, drifts), rows)
