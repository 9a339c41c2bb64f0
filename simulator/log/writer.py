"""Write one unit's tables as Parquet, a bounded part at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from driftsim.simulator.log.schema import TABLES

PART_ROWS = 131_072

Columns = Mapping[str, Any]
"""Equally long arrays or tuples, and single values that hold for every row. NaN and absence mean null."""


class UnitWriter:
    """Writes `folder/TABLE/PART.parquet`. Every table gets at least one part."""

    def __init__(self, folder: Path, cell: int, replication: int) -> None:
        self._folder, self._unit = folder, {"cell": cell, "replication": replication}
        self._held: dict[str, list[tuple[int, Columns]]] = {table: [] for table in TABLES}
        self._rows: Counter[str] = Counter()
        self._parts: Counter[str] = Counter()

    def add(self, table: str, count: int, columns: Columns) -> None:
        if count:
            self._held[table].append((count, columns))
            self._rows[table] += count
        if self._rows[table] >= PART_ROWS:
            self._flush(table)

    def close(self) -> None:
        for table in TABLES:
            if self._held[table] or not self._parts[table]:
                self._flush(table)

    def _flush(self, table: str) -> None:
        held, self._held[table] = self._held[table], []
        counts = [count for count, _ in held]
        frame = pl.DataFrame(
            [
                _series(name, kind, counts, [self._unit.get(name, columns.get(name)) for _, columns in held])
                for name, kind in TABLES[table].items()
            ]
        )
        if table == "events":
            frame = frame.sort("time", "batch", maintain_order=True)
        # Through a buffer, so that a full disk raises OSError.
        frame.write_parquet(buffer := BytesIO(), compression="lz4", statistics=False)
        (self._folder / table).mkdir(parents=True, exist_ok=True)
        (self._folder / table / f"{self._parts[table]:06d}.parquet").write_bytes(buffer.getbuffer())
        self._parts[table] += 1
        self._rows[table] = 0


@lru_cache(maxsize=256, typed=True)
def _single(name: str, kind: pl.DataType, value: Any) -> pl.Series:
    return pl.Series(name, [value], kind, strict=False)


def _series(name: str, kind: pl.DataType, counts: Sequence[int], pieces: Sequence[Any]) -> pl.Series:
    """One column from pieces of the given lengths."""
    if pieces and not any(isinstance(piece, np.ndarray | tuple) or piece != pieces[0] for piece in pieces):
        return _single(name, kind, pieces[0]).new_from_index(0, sum(counts))
    if kind == pl.String:
        text = pl.Series(name, [], kind)
        for n, each in zip(counts, pieces, strict=True):
            text.append(
                pl.Series(name, each, kind)
                if isinstance(each, tuple)
                else _single(name, kind, each).new_from_index(0, n)
            )
        return text.rechunk()
    numbers = np.empty(sum(counts), dtype=np.int64 if kind.is_integer() else float)
    start = 0
    for count, piece in zip(counts, pieces, strict=True):
        numbers[start : start + count] = np.nan if piece is None else piece
        start += count
    series = pl.Series(name, numbers, nan_to_null=True)
    return series if series.dtype == kind else series.cast(kind)
