"""Find the table within a grid: its header, and the titles and totals round it."""

import re
from collections import Counter

import polars as pl

from driftsim.simulator.errors import InputError
from driftsim.simulator.files.dates import DATE
from driftsim.simulator.files.delimited import Grid
from driftsim.simulator.files.numbers import NUMBER
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import BLANKS, Sheet, counted, fold
from driftsim.simulator.files.summaries import without_summaries

Row = tuple[str | None, ...]

SAMPLE = 300
MOST_TITLES = 50
VALUE = re.compile(f"{NUMBER}|{DATE}", re.IGNORECASE)


def find_table(grid: Grid, source: str, settings: FileSettings) -> Sheet:
    """The data rows under their column names. The notes say what else was skipped."""
    rows: list[Row] = grid.cells.head(SAMPLE).rows()
    if not rows:
        raise InputError(f"{source} is empty.")
    widths = grid.widths.head(SAMPLE).to_list()
    width = Counter(reversed(widths)).most_common(1)[0][0]
    top, has_header = _top(rows, widths, width, settings)
    notes = [f"Skipped {counted(top, 'title row')} above line {grid.lines[top]}."] if top else []
    if has_header:
        width = widths[top]
    elif settings.header is None:
        notes.append(
            f"Line {grid.lines[top]} looks like data, so the columns are named column_1, column_2 and so on. "
            "If it is a header, set `header = true`."
        )
    halves = (re.fullmatch(r"[-+]?\d+", cell) for row in rows[top:] for cell in row if cell)
    if not has_header and (grid.separator, width) == (",", 2) and all(halves):
        notes.append('If the commas are decimal marks in a single column, set `decimal = ","`.')

    start = top + has_header
    cells, lines, written = grid.cells[start:], grid.lines[start:], grid.widths[start:]
    for beyond in cells.get_columns()[width:]:
        for row in beyond.is_not_null().arg_true().head(1):
            raise InputError(
                f"{source}, line {lines[row]}: {written[row]} cells, but the table has {width} columns. "
                f"Put quotes round any cell that holds {grid.separator!r}."
            )
    last = max(column for column, cell in enumerate(rows[top]) if cell)
    if len(short := lines.filter(written <= last)):
        notes.append(f"Padded {counted(len(short), 'short row')} with empty cells, first at line {short[0]}.")
    names = _names(rows[top][:width] if has_header else [None] * width)
    header = dict(zip(names, rows[top], strict=False)) if has_header else {}
    named = {name: column for name, column in zip(names, cells, strict=False) if header.get(name) or column.count()}
    sheet = Sheet(source, named, lines, grid.separator, tuple(notes))
    if lines.is_empty():
        raise InputError(f"{source} has no rows of data.")
    return without_summaries(_without_repeats(sheet, [header.get(name) for name in named]), settings)


def _top(rows: list[Row], widths: list[int], width: int, settings: FileSettings) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    if settings.header is not False and (named := _row_naming(settings.target or "", rows)) is not None:
        return named, True

    body = rows[len(rows) // 2 :]
    blank = {*BLANKS, "nan", "none", *(fold(str(code)) for code in settings.missing)}

    def values(cells: Row) -> list[bool]:
        return [bool(VALUE.match(cell[:60])) for cell in cells if cell and fold(cell) not in blank]

    columns = [values(column) for column in zip(*body, strict=True)]
    numeric = [index for index, column in enumerate(columns) if 2 * sum(column) > len(column)]

    def is_title(index: int) -> bool:
        row = rows[index]
        if widths[index] < width and (row[0] or "").startswith("#"):
            return True
        sparse = widths[index] < width or (width > 1 and not any(row[1:]))
        return sparse and not any(values(tuple(row[column] for column in numeric)))

    top = next((index for index in range(min(len(rows), MOST_TITLES)) if not is_title(index)), 0)
    if settings.header is not None:
        return top, settings.header
    first, rest = rows[top], rows[top + 1 :]
    if evidence := values(tuple(first[column] for column in numeric)):
        # pandas names an array's columns 0, 1, 2...
        numbered = [cell for cell in first if cell] == [str(number) for number in range(sum(map(bool, first)))]
        fractions = any("." in (cell or "") for row in rest for cell in row)
        return top, 2 * sum(evidence) < len(evidence) or (numbered and fractions and len(evidence) > 2)
    # All is text. A header names each column once, where categories come round again.
    recurs = any(cell and cell == row[column] for row in rest for column, cell in enumerate(first))
    return top, not recurs and not _is_position(settings.target or "", width)


def _is_position(name: str, width: int) -> bool:
    match = re.fullmatch(r"(?:column_)?([0-9]{1,9})", fold(name))
    return match is not None and int(match[1]) <= width


def _row_naming(target: str, rows: list[Row]) -> int | None:
    """The fullest early row in which the target's name heads a column, and is not one of its values."""
    target = fold(target)
    if target.isdecimal() and _is_position(target, len(rows[0])):
        return None
    candidates = [
        index
        for index, row in enumerate(rows[:MOST_TITLES])
        for column, cell in enumerate(row)
        if cell
        and fold(cell) == target
        and not any(other[column] == cell and other != row and any(other[1:]) for other in rows)
    ]
    best = max(candidates, key=lambda index: sum(map(bool, rows[index])), default=None)
    # What stands above a header has gaps. A full table above it means that this row is data.
    return None if best is None or sum(map(all, rows[:best])) > 5 else best


def _names(header: Row | list[None]) -> list[str]:
    """A distinct name for each column."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, 1):
        name = cell or f"column_{number}"
        while name in names:
            name += f"_{number}"
        names[name] = None
    return list(names)


def _without_repeats(sheet: Sheet, header: list[str | None]) -> Sheet:
    """Drop the header where joined files repeat it."""
    repeats = None
    for column, name in zip(sheet.cells.values(), header, strict=True):
        same = column.eq_missing(pl.Series([name], dtype=pl.String))
        repeats = same if repeats is None else repeats & same
        if not repeats.any():
            return sheet
    return sheet if repeats is None else sheet.skip(repeats.arg_true(), "repeated headings")
