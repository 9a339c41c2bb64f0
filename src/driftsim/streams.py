"""Streams on their own, to feed other libraries."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from driftsim.scenarios.document import Document
from driftsim.scenarios.inputs import Inputs
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Truth
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.settings import parse
from driftsim.simulator.stream import NEVER, Chunk, Stream
from driftsim.simulator.stream_settings import StreamSettings


@dataclass(slots=True)
class LabelledBatch:
    """One batch, with its labels. The first `calibration` rows are its calibration examples."""

    number: int
    time: float
    x: Floats
    y: Floats
    label_time: Floats
    """When each label arrives; infinite if it never does."""
    calibration: int
    _chunk: Chunk
    _rows: slice

    @property
    def truth(self) -> Truth | None:
        """The true distribution of each label, where it is known."""
        truth = self._chunk.table.truth
        return None if truth is None else truth.take(self._rows)


class StreamView:
    """The examples that a run with the same keys and seed gives its agents."""

    def __init__(self, source: Stream) -> None:
        self._stream = source
        self.features, self.classes, self.notes = (
            source.sample.features,
            source.sample.classes,
            source.sample.notes,
        )

    def _label_times(self, chunk: Chunk) -> Floats:
        return np.where(chunk.due == NEVER, np.inf, chunk.due / self._stream.clock.per_unit)

    def _batches(self, chunk: Chunk) -> Iterator[LabelledBatch]:
        x, y, due = chunk.table.x, chunk.table.y, self._label_times(chunk)
        times = (chunk.slots.arrival / self._stream.clock.per_unit).tolist()
        for number, time, (start, scored, stop) in zip(chunk.slots.number.tolist(), times, chunk.bounds, strict=True):
            rows = slice(start, stop)
            yield LabelledBatch(number, time, x[rows], y[rows], due[rows], scored - start, chunk, rows)

    @property
    def warmup(self) -> LabelledBatch:
        """The examples that come before batch 0, as batch −1."""
        return next(self._batches(next(self._stream.chunks())))

    def __iter__(self) -> Iterator[LabelledBatch]:
        """From batch 0 on."""
        chunks = self._stream.chunks()
        next(chunks)
        for chunk in chunks:
            yield from self._batches(chunk)

    def frame(self) -> pl.DataFrame:
        """A row per example, the warm-up included: the features, then `label`, `example`, `batch`, `time`,
        `label_time` and `scored`. A feature with one of those names gets a trailing underscore."""
        frames = []
        for chunk in self._stream.chunks():
            columns: dict[str, Any] = {
                "label": chunk.table.y,
                "example": chunk.example,
                "batch": chunk.batch,
                "time": np.repeat(chunk.slots.arrival / self._stream.clock.per_unit, chunk.slots.size),
                "label_time": self._label_times(chunk),
                "scored": chunk.scored,
            }
            names = [f"{name}_" if name in columns else name for name in self.features]
            frames.append(pl.DataFrame(dict(zip(names, chunk.table.x.T.copy(), strict=True)) | columns))
        return pl.concat(frames)


def stream(source: Any = "linear", *, seed: int = 0, replication: int = 0, **keys: Any) -> StreamView:
    """A stream from the keys of `[stream]`. `source` may also be a data frame or your own function."""
    document = Document.read({"source": source, **keys})
    settings = parse(StreamSettings, document.table, "stream")
    recorded = Inputs(document).recorded(settings, seed)
    return StreamView(Stream(settings, Seeds(seed, replication), recorded, document.plugins).checked())
