"""Labels on their way to one agent."""

from collections.abc import Callable
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import simpy

from driftsim.simulator.arrays import Ints
from driftsim.simulator.protocol import Examples
from driftsim.simulator.stream import NEVER, Chunk
from driftsim.simulator.stream_settings import StreamSettings

Parcel = tuple[Chunk, slice | Ints, int, int]
"""Rows of a chunk whose labels travel together, their batch, and their number."""


def examples(chunk: Chunk, rows: slice | Ints) -> Examples:
    """Copies, so that no agent can reach another label or disturb another agent."""
    experts = None if chunk.experts is None else chunk.experts[rows].copy()
    return Examples(chunk.table.x[rows].copy(), chunk.table.y[rows].copy(), chunk.example[rows].copy(), experts)


class Mailbox:
    """Each delivery is a SimPy event. The agent collects what has come before it next acts."""

    def __init__(self, env: simpy.Environment, settings: StreamSettings, log: Callable[..., None]) -> None:
        self._env, self._log, self._revealed_by = env, log, settings.revealed_by
        self._together = isinstance(settings.label_delay, float | str) and not settings.label_loss
        self.delivered: list[Parcel] = []

    def send(self, chunk: Chunk, rows: slice, batch: int, action: Ints) -> None:
        """Post the labels of rows just decided. One that is already due arrives now."""
        if self._together and self._revealed_by is None:
            self._post(chunk.due.item(rows.start), (chunk, rows, batch, rows.stop - rows.start))
            return
        coming = chunk.due[rows] != NEVER
        if self._revealed_by is not None:
            coming &= (action[rows, None] == self._revealed_by).any(axis=1)
        order = rows.start + coming.nonzero()[0]
        order = order[chunk.due[order].argsort(kind="stable")]
        due = np.maximum(chunk.due[order], self._env.now).tolist()
        cuts = [place for place in range(len(due)) if not place or due[place] != due[place - 1]]
        for start, stop in pairwise([*cuts, len(due)]):
            self._post(due[start], (chunk, order[start:stop], batch, stop - start))

    def _post(self, due: int, parcel: Parcel) -> None:
        if (wait := due - self._env.now) > 0:
            self._env.timeout(wait, parcel).callbacks.append(self._on_delivery)
        else:
            self._receive(parcel)

    def _on_delivery(self, event: Any) -> None:
        self._receive(event.value)

    def _receive(self, parcel: Parcel) -> None:
        self.delivered.append(parcel)
        self._log(parcel[2], "labels", parcel[3])

    def collect(self) -> Examples:
        """Empty the box, which must hold something. Examples are in the order of delivery."""
        parcels, self.delivered = self.delivered, []
        if len(parcels) == 1:
            return examples(parcels[0][0], parcels[0][1])
        parts = []
        for _, group in groupby(parcels, key=lambda parcel: id(parcel[0])):
            chunks, rows, _, _ = zip(*group, strict=True)
            indices = [np.arange(part.start, part.stop) for part in rows] if isinstance(rows[0], slice) else rows
            parts.append(examples(chunks[0], np.concatenate(indices)))
        experts = [part.experts for part in parts if part.experts is not None]
        return Examples(
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.example for part in parts]),
            np.concatenate(experts) if experts else None,
        )
