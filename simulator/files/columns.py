"""Give a column of cells its type: numbers, dates or text."""

import numpy as np
import polars as pl

from driftsim.simulator.clock import DAY
from driftsim.simulator.files.dates import holds_dates, read_dates
from driftsim.simulator.files.numbers import read_numbers
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import BLANKS, Sheet, without
from driftsim.simulator.settings import LARGEST


def present(sheet: Sheet, column: str, settings: FileSettings) -> pl.Series:
    """The column's cells, with null for the usual and the declared words for a missing value."""
    cells = sheet.cells[column]
    if cells.dtype != pl.String:
        return cells
    codes = {*BLANKS, *(str(code).strip().lower().removesuffix(".0") for code in settings.missing)}
    # Only cells that do not start with a digit are lower-cased, which spares nearly all of a numeric column.
    odd = cells.filter((cells >= ":") | (cells < "-"))
    if odd.is_empty() and not settings.missing:
        return cells
    odd = odd.unique()
    spellings = [*codes, *odd.filter(odd.str.to_lowercase().is_in(codes))]
    return without(cells, cells.is_in(spellings))


def read_column(sheet: Sheet, column: str, settings: FileSettings, *, numeric: bool = False) -> pl.Series:
    """Floats or text, with null where a value is missing. NaN is kept, and infinity refused."""
    cells = present(sheet, column, settings)
    numbers = read_numbers(sheet, column, cells, settings.decimal, required=numeric)
    if numbers is None:
        truths = [word for word in cells.drop_nulls().unique() if word.lower() in ("true", "false")]
        return cells.replace({word: word.lower() for word in truths}) if truths else cells
    if settings.missing:
        codes = pl.Series([str(code) for code in settings.missing]).cast(pl.Float64, strict=False)
        numbers = without(numbers, numbers.is_in(codes.implode()))
    sheet.refuse(
        column,
        pl.Series(abs(numbers.to_numpy()) > LARGEST),
        f"is infinite or beyond ±{LARGEST:g}, and no more usable than NaN. "
        'Correct it, or declare it, as in `missing = ["inf"]`.',
    )
    return numbers


def read_time(sheet: Sheet, column: str, settings: FileSettings) -> pl.Series:
    """Integer microseconds for dates, or floats for plain numbers. No row may lack one."""
    cells = present(sheet, column, settings)
    if settings.date_format or holds_dates(cells) or (time := read_column(sheet, column, settings)).dtype == pl.String:
        time = read_dates(sheet, column, cells, settings.date_format)
    sheet.refuse(column, time.cast(pl.Float64).fill_nan(None).is_null(), "gives the row no time.")
    return time


def read_feature(sheet: Sheet, column: str, settings: FileSettings) -> pl.Series:
    """Floats or text, with null for NaN too. A date is a number of days since 1970."""
    if holds_dates(sheet.cells[column]):
        days = read_dates(sheet, column, present(sheet, column, settings), settings.date_format)
        return days / DAY
    values = read_column(sheet, column, settings)
    return values if values.dtype == pl.String else without(values, pl.Series(np.isnan(values.to_numpy())))
