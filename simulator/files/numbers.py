"""Read a column of numbers as people and spreadsheets write them."""

import re

import polars as pl

from driftsim.simulator.files.sheet import Sheet

# How a number looks, under either decimal mark.
NUMBER = r"[-+−(]?[$€£]?[.,]?\d[\d.,' \xa0]*(?:[eE][-+]?\d+)?[%$€£)]?$"
# Numbers whose separator could mark thousands or decimals, such as 1,234.
OPEN = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
SPREADSHEET_ERROR = r"^#[A-Z/0]+[!?]$"


def read_numbers(
    sheet: Sheet, column: str, cells: pl.Series, decimal: str | None, *, required: bool = False
) -> pl.Series | None:
    """Floats, or None if the column is text and numbers are not `required`. Null cells stay null."""
    if cells.dtype == pl.Float64:
        return cells
    cells = cells.cast(pl.String)
    for mark in decimal or ".,":
        if (plain := _bare(cells, mark, given=bool(decimal))) is not None:
            return plain

    distinct = cells.drop_nulls().unique()
    readings = {mark: _parse(distinct, mark) for mark in ".,"}
    words = distinct.filter(readings["."].is_null() & readings[","].is_null())
    if not required and _is_text(cells, distinct, words):
        return None

    def spread(values: pl.Series) -> pl.Series:
        return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)

    mark = decimal or max(readings, key=lambda mark: readings[mark].count())
    if not decimal and readings["."].count() == readings[","].count():
        differ = readings["."] != readings[","]
        if differ.any() and not (mark := _mark_elsewhere(sheet, distinct)):
            sheet.refuse(
                column,
                spread(readings["."]) != spread(readings[","]),
                'is ambiguous: its separator could mark thousands or decimals. Set `decimal` to "." or ",".',
            )
    numbers = spread(readings[mark])
    sheet.refuse(
        column,
        cells.is_not_null() & numbers.is_null() & (cells.str.to_lowercase() != "none"),
        "is not a number. Correct it, declare it in `missing`, or drop the column.",
    )
    return numbers


def _bare(cells: pl.Series, mark: str, *, given: bool) -> pl.Series | None:
    """Floats, if every cell is just digits and `mark`, and that is `given` or plainly the decimal mark."""
    # The first cells spare most columns a pass over the whole.
    first = [cell for cell in cells.head(20).to_list() if cell]
    other_mark = any("," in cell for cell in first) if mark == "." else cells.str.contains(".", literal=True).any()
    if other_mark:
        return None
    pointed = cells if mark == "." else cells.str.replace(",", ".", literal=True)
    numbers = pointed.cast(pl.Float64, strict=False)
    if numbers.count() < cells.count():
        return None
    if given or any(mark in cell and not re.match(OPEN, cell) for cell in first):
        return numbers
    marked = cells.filter(cells.str.contains(mark, literal=True)).head(1000)
    return numbers if marked.is_empty() or not marked.str.contains(OPEN).all() else None


def _is_text(cells: pl.Series, distinct: pl.Series, words: pl.Series) -> bool:
    """Tell categories such as 2, 3, 4, "more" from measurements with a stray word."""
    words = words.filter(~words.str.contains(SPREADSHEET_ERROR))
    wordy = int(cells.is_in(words.implode()).sum())
    rare = wordy <= max(2, cells.count() // 10) and 2 * wordy < cells.count()
    return not rare and len(distinct) - len(words) <= max(10, len(words))


def _parse(text: pl.Series, decimal: str) -> pl.Series:
    """Floats under one decimal mark, with null for what does not fit it."""
    group = rf"[{',' if decimal == '.' else '.'} '’]"
    text = text.str.normalize("NFKC").str.replace_all(r" ?\p{Sc} ?", "").str.replace("−", "-")
    text = text.str.replace(r"^\(([\d., ]+)\)$|^([\d., ]+)-$", "-${1}${2}")
    cell = pl.col("text").str.strip_suffix("%").str.strip_chars_end()
    grouped = cell.str.contains(rf"^[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([{decimal}]\d*)?$")
    digits = pl.when(grouped).then(cell.str.replace_all(group, "")).when(~cell.str.contains(group)).then(cell)
    number = digits.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    scaled = pl.when(pl.col("text").str.ends_with("%")).then(number / 100).otherwise(number)
    return text.to_frame("text").select(scaled).to_series()


def _mark_elsewhere(sheet: Sheet, distinct: pl.Series) -> str:
    """The decimal mark that the rest of the sheet implies, or "" if it leaves that open."""
    if sheet.separator in (",", None) and not distinct.str.contains(",", literal=True).any():
        return "."
    texts = [column.head(2000) for column in sheet.cells.values() if column.dtype == pl.String]
    cells = pl.concat([distinct, *texts])
    cells = cells.filter(~cells.str.contains(OPEN))
    # A mark that comes twice, as in 31.01.2024, is not a decimal mark.
    marks = [
        mark
        for mark, group in (".,", ",.")
        if cells.str.contains(rf"^[-+]?(\d+|\d{{1,3}}([{group}]\d{{3}})+)[{mark}]\d+$").any()
    ]
    return marks[0] if len(marks) == 1 else ""
