"""From the bytes of delimited text to a grid of cells."""

import csv
import io
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

import polars as pl
from charset_normalizer import CharsetMatch, from_bytes

from driftsim.simulator.errors import InputError
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import MOST_COLUMNS, trim

# Left to choose among all code pages, the detector misreads short Western files.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
SEPARATORS = "\t;|,"
# Stands between cells once their quotes are gone.
UNIT = "\x1f"
# A cell that another separator would cut.
UNCUT = re.compile(r"[\t;|]|,(?!\d+$)")
DECIMAL_COMMA = re.compile(r"[^\w,]*\d+(?:[. \xa0]\d{3})*,\d+(?:[eE][-+]?\d+)?[^\w,]*")


@dataclass(frozen=True)
class Grid:
    """Every row of a file that holds something, titles and header included."""

    cells: pl.DataFrame
    """Text in `column_1`, `column_2` and so on."""
    lines: pl.Series
    """The line on which each row starts."""
    widths: pl.Series
    """How many cells each row was written with."""
    separator: str


def read_grid(raw: bytes, source: str, settings: FileSettings) -> Grid:
    """Decode `raw` and split it into trimmed cells."""
    decoded = max(from_bytes(raw, cp_isolation=ENCODINGS, threshold=10), key=_legibility, default=None)
    if decoded is None:
        raise InputError(f"{source} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    text = unicodedata.normalize("NFC", str(decoded)).replace("\0", "").replace("\ufeff", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    separator = _separator(text[:200_000].lstrip().split("\n", 200)[:200], settings)
    rows, between = _unquoted(text, separator, source)
    rows = rows.filter(rows["text"] != "")
    if rows.is_empty():
        raise InputError(f"{source} is empty.")
    widths = rows["text"].str.count_matches(between, literal=True) + 1
    widest = widths.arg_max() or 0
    # Every row is padded to the widest, so one long line must not multiply the memory.
    if widths[widest] > min(MOST_COLUMNS, 100 + 20 * len(text) // len(rows)):
        raise InputError(
            f"{source}, line {rows['line'][widest]}: {widths[widest]:,} cells are too many. "
            f"Rows must be equally long, with at most {MOST_COLUMNS:,} cells."
        )
    names = [f"column_{number + 1}" for number in range(widths[widest])]
    cells = rows["text"].str.split_exact(between, len(names) - 1).struct.rename_fields(names).struct.unnest()
    cells = cells.select(trim(pl.all()))
    if not all(column.has_nulls() for column in cells):
        return Grid(cells, rows["line"], widths, separator)
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return Grid(cells.filter(filled), rows["line"].filter(filled), widths.filter(filled), separator)


def _legibility(match: CharsetMatch) -> tuple[float, float]:
    """Rank decodings by their share of plain ASCII. The library's own ranking expects prose."""
    start = str(match)[:2000]
    return len(re.findall("[ -~]", start)) / max(len(start), 1), match.multi_byte_usage


def _separator(lines: list[str], settings: FileSettings) -> str:
    """The separator that cuts `lines` into the most regular table, or a space if none cuts them.

    csv.Sniffer gives up at title rows and takes decimal commas for separators.
    """

    def regularity(separator: str) -> float:
        rows: list[list[str]] = []
        with suppress(csv.Error):  # The full reading reports it, with the line.
            rows.extend(csv.reader(filter(str.strip, lines), delimiter=separator, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or (len(rows) > 20 and widths.total() < len(rows) / 4):
            return 0
        width, count = widths.most_common(1)[0]
        cells = [cell for row in [row for row in rows if len(row) == width][:: 1 + count // 20] for cell in row[:50]]
        uncut = sum(bool(UNCUT.search(cell.strip())) for cell in cells)
        return count * (1.01 - uncut / len(cells))

    text = "".join(lines)
    candidates = SEPARATORS.replace(",", "") if _one_column(lines, settings) else SEPARATORS
    scores = {separator: regularity(separator) for separator in candidates if separator in text}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    spaced = sum(bool(re.fullmatch(r"[\d.eE+-]+ +[\d.eE+-]+( .*)?", line.strip())) for line in lines)
    return " " if spaced > len(lines) / 4 else "\t"


def _one_column(lines: list[str], settings: FileSettings) -> bool:
    """Whether lines such as 20,63 are one number each, which takes a header of one cell or `decimal`."""
    first = next((index for index, line in enumerate(lines[:60]) if DECIMAL_COMMA.fullmatch(line)), None)
    if first is None or not all(DECIMAL_COMMA.fullmatch(line) for line in lines[first:] if "," in line):
        return False
    heading = next((line.strip() for line in reversed(lines[:first]) if re.search(r"[^\W\d]", line)), "")
    one_cell = re.fullmatch(r'"[^"]+"|[^,#][^,]*', heading)
    return settings.decimal == "," or (bool(one_cell) and settings.header is not False)


def _unquoted(text: str, separator: str, source: str) -> tuple[pl.DataFrame, str]:
    """Each row's `line` and its `text` without quotes, and the character that now separates its cells."""
    # The leading line break keeps Polars from taking the first bytes for a sign of compression.
    lines = pl.read_lines(f"\n{text}".encode(), name="text").to_series()[1:]
    if separator == " ":
        lines = lines.str.strip_chars().str.replace_all(" +", " ")
    mark = re.escape(separator) if separator == "|" else separator
    plain = f'(?:"[^"{mark}]*"|[^"{mark}]*)'
    if '"' not in text:
        return lines.to_frame().with_row_index("line", 1), separator
    if lines.str.contains(f"^{plain}(?:{mark}{plain})*$").all():
        return lines.str.replace_all('"', "", literal=True).to_frame().with_row_index("line", 1), separator

    # Quotes hide separators or line breaks. Python's reader is slower, but it counts lines.
    padded = lines.str.replace_all(f'" +({mark}|$)', '"${1}').str.replace_all(UNIT, " ", literal=True)
    reader = csv.reader(
        io.StringIO(padded.str.join("\n").item()), delimiter=separator, skipinitialspace=True, strict=True
    )
    starts, rows = [1], []
    try:
        for row in reader:
            rows.append(UNIT.join(row))
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(f"{source}, line {starts[-1]}: a quote is not closed properly ({error}).") from None
    return pl.DataFrame({"line": starts[:-1], "text": rows}), UNIT
