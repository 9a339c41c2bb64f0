"""Labels on their way to one agent."""

from bisect import bisect_right
from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import simpy

from driftsim.simulator.arrays import Ints
from driftsim.simulator.protocol import Examples
from driftsim.simulator.stream import NEVER, Chunk
from driftsim.simulator.stream_settings import StreamSettings

Record = tuple[int, int, str, float | None, str | None]
"""An event's tick, batch, kind, value and name."""

Parcel = tuple[Chunk, int, slice | list[int], list[int]]
"""A chunk, a batch, its rows, and the ascending ticks at which their labels are due: one for a slice, else one each."""


def examples(chunk: Chunk, rows: slice | Ints) -> Examples:
    """Copies, so that no agent can reach another label or disturb another agent."""
    table, experts = chunk.table, None if chunk.experts is None else chunk.experts[rows].copy()
    return Examples(table.x[rows].copy(), table.y[rows].copy(), chunk.example[rows].copy(), experts)


class Mailbox:
    """A SimPy event delivers a batch's parcel when its next label is due.

    The agent looks only before it acts. It then takes every label due by that time, and the rest of a parcel is
    posted again. So 10,000 labels with their own delays need a few events, and still each comes exactly on time.
    """

    def __init__(self, env: simpy.Environment, settings: StreamSettings, records: list[Record]) -> None:
        self._env, self._records, self._revealed_by = env, records, settings.revealed_by
        fixed = isinstance(settings.label_delay, float | str)
        self._together = fixed and not settings.label_loss and settings.revealed_by is None
        self.delivered: list[Parcel] = []

    def send(self, chunk: Chunk, rows: slice, batch: int, action: Ints, now: int) -> None:
        """Post the labels of rows just decided. One that fell due while its batch waited arrives now."""
        if self._together:
            self._post((chunk, batch, rows, [max(chunk.due.item(rows.start), now)]), now)
            return
        due = chunk.due[rows].tolist()
        coming = [place for place, tick in enumerate(due) if tick != NEVER]
        if self._revealed_by is not None:
            taken = action[rows].tolist()
            coming = [place for place in coming if taken[place] in self._revealed_by]
        if coming:
            coming.sort(key=due.__getitem__)
            ticks = [tick if tick > now else now for tick in map(due.__getitem__, coming)]
            self._post((chunk, batch, [rows.start + place for place in coming], ticks), now)

    def _post(self, parcel: Parcel, now: int) -> None:
        if wait := parcel[3][0] - now:
            simpy.Timeout(self._env, wait, parcel).callbacks.append(self._deliver)
        else:
            self.delivered.append(parcel)

    def _deliver(self, event: Any) -> None:
        self.delivered.append(event.value)

    def collect(self, now: int) -> Examples:
        """Take and log the labels due by now, in that order. Something must have been delivered."""
        parcels, self.delivered = self.delivered, []
        taken: list[tuple[Chunk, Any, list[int]]] = []
        for chunk, batch, rows, ticks in parcels:
            if isinstance(rows, slice):
                self._records.append((ticks[0], batch, "labels", rows.stop - rows.start, None))
                if len(parcels) == 1:
                    return examples(chunk, rows)
                rows = list(range(rows.start, rows.stop))
                ticks = ticks * len(rows)
            else:
                if (count := bisect_right(ticks, now)) < len(ticks):
                    self._post((chunk, batch, rows[count:], ticks[count:]), now)
                    rows, ticks = rows[:count], ticks[:count]
                tally = Counter(ticks).items() if count > 1 else [(ticks[0], 1)]
                self._records += [(tick, batch, "labels", number, None) for tick, number in tally]
            taken.append((chunk, rows, ticks))
        if len(taken) == 1:
            return examples(taken[0][0], np.array(taken[0][1]))
        return _merged(taken)


def _merged(taken: list[tuple[Chunk, list[int], list[int]]]) -> Examples:
    parts, ticks = [], []
    for chunk, group in groupby(sorted(taken, key=lambda each: each[0].slots.number.item(0)), key=itemgetter(0)):
        rows = []
        for _, more_rows, more_ticks in group:
            rows += more_rows
            ticks += more_ticks
        parts.append(examples(chunk, np.array(rows)))

    def joined(name: str) -> Any:
        return getattr(parts[0], name) if len(parts) == 1 else np.concatenate([getattr(part, name) for part in parts])

    order = np.lexsort((joined("example"), ticks))
    experts = None if parts[0].experts is None else joined("experts")[order]
    return Examples(joined("x")[order], joined("y")[order], joined("example")[order], experts)
