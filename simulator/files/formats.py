"""Open a file or a data frame as a sheet."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias

import polars as pl

from driftsim.simulator.errors import InputError, suggest
from driftsim.simulator.files.delimited import read_grid
from driftsim.simulator.files.header import find_table
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import MOST_COLUMNS, Sheet, fold, listed, trim

UNREADABLE = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed with gzip",
}


class PandasFrame(Protocol):
    """As much of a pandas frame as is needed. Polars can convert one only with pyarrow."""

    @property
    def index(self) -> Any: ...

    def apply(self, function: Callable[[Any], Any], /) -> Self: ...

    def to_csv(self, *, index: bool) -> str: ...


Source: TypeAlias = Path | pl.DataFrame | pl.LazyFrame | PandasFrame


def open_sheet(source: Source, settings: FileSettings) -> Sheet:
    """Read `source`. A file's content, and not its extension, decides its format."""
    if isinstance(source, pl.LazyFrame):
        try:
            source = source.collect()
        except pl.exceptions.PolarsError as error:
            raise InputError(f"The lazy frame cannot be collected: {error}") from None
    if isinstance(source, pl.DataFrame):
        return _from_frame(source, "The data frame")
    if not isinstance(source, Path):
        plain = source.apply(lambda column: column.dt.total_seconds() if column.dtype.kind == "m" else column)
        indexed = any(name and fold(str(name)) == fold(settings.time or "") for name in source.index.names)
        return open_sheet(pl.read_csv(plain.to_csv(index=indexed).encode(), infer_schema=False), settings)
    try:
        raw = source.read_bytes()
    except FileNotFoundError:
        beside = sorted(path.name for path in source.parent.glob("*.*"))
        hint = suggest(source.name, beside) if beside else ""
        raise InputError(f"The file {source} does not exist. {hint}".strip()) from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {source}: {error}.") from None
    for signature, kind in UNREADABLE.items():
        if raw.startswith(signature):
            raise InputError(f"{source.name} is {kind}. Save the table as CSV or Parquet.")
    if not raw.startswith(b"PAR1\x15") and not (raw.startswith(b"PAR1") and raw.endswith(b"PAR1")):
        return find_table(read_grid(raw, source.name, settings), source.name, settings)
    try:
        frame = pl.read_parquet(io.BytesIO(raw))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{source.name} is a damaged Parquet file: {error}") from None
    return _from_frame(frame, source.name)


def _from_frame(frame: pl.DataFrame, source: str) -> Sheet:
    if frame.is_empty():
        raise InputError(f"{source} has no rows of data.")
    if frame.width > MOST_COLUMNS:
        raise InputError(f"{source} has {frame.width:,} columns, and the limit is {MOST_COLUMNS:,}.")
    cells = {column.name: plain for column in frame if (plain := _plain(column.alias(""))) is not None}
    odd = [name for name in frame.columns if name not in cells]
    notes = (f"Ignored {listed(odd)}: not numbers, text or dates.",) if odd else ()
    return Sheet(source, cells, pl.int_range(1, len(frame) + 1, eager=True), notes=notes)


def _plain(column: pl.Series) -> pl.Series | None:
    """The column as floats, datetimes or text, if it can be."""
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return None
    if dtype.is_numeric():
        return column.cast(pl.Float64)
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype in (pl.Date, pl.Datetime):
        return column.dt.epoch("us").cast(pl.Datetime("us"))
    return pl.select(trim(pl.lit(column).cast(pl.String))).to_series()
