"""The keys of `[stream]` that say how to read a file."""

from typing import Literal

from pydantic import Field

from driftsim.simulator.settings import Settings


class FileSettings(Settings):
    """Which columns play which part, and answers to what a file can leave ambiguous."""

    path: str | None = None
    """A Parquet file, or delimited text such as CSV or TSV."""
    target: str | None = None
    """The column of labels. Without a header, the columns are `column_1`, `column_2` and so on."""
    features: list[str] | None = Field(default=None, min_length=1)
    """The columns to predict from. By default all but dates, ids and those that reproduce the target."""
    drop: list[str] = Field(default=[])
    """Columns that are not features."""
    time: str | None = None
    """A column of dates, times or numbers that orders the rows. By default they keep the file's order."""
    missing: list[float | str] = Field(default=[])
    """Codes for a missing value, such as `-200` or `"unknown"`."""
    header: bool | None = None
    """Whether the table's first row names the columns. By default this is detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for a file that leaves it open: `1,234` can be read either way."""
    date_format: str | None = None
    """How `time` is written, such as `"%d/%m/%Y"`, for a file that leaves it open."""
