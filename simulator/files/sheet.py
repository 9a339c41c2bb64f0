"""Named columns of cells that remember where each row came from."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from driftsim.simulator.errors import InputError, suggest

MOST_COLUMNS = 5_000
# What statistics packages, databases and spreadsheets write in an empty cell.
BLANKS = ("na", "n/a", "#n/a", "<na>", "null", "\\n", "?")


@dataclass(frozen=True)
class Sheet:
    """Cells are trimmed text, floats or datetimes. An empty cell is null."""

    source: str
    cells: dict[str, pl.Series]
    """Each column by name. The series do not bear these names, as Polars takes some for patterns."""
    places: pl.Series
    """Each row's number in the source, from 1."""
    separator: str | None = None
    """What separated the cells, if the source was text."""
    notes: tuple[str, ...] = ()

    @property
    def unit(self) -> str:
        """What `places` counts."""
        return "line" if self.separator else "row"

    def find(self, name: str, key: str) -> str:
        """The column that the setting `key` means by `name`, in any letter case or by position."""
        columns = self.cells
        if name in columns:
            return name
        for spelling in (fold(name), f"column_{name.strip()}"):
            matches = [column for column in columns if fold(column) == spelling]
            if len(matches) == 1:
                return matches[0]
        raise InputError(
            f"{self.source} has no column {name!r} for `{key}`. " + " ".join([suggest(name, columns), *self.notes])
        )

    def take(self, rows: pl.Series) -> Self:
        """The rows that a mask or a series of indices selects."""
        rows = rows.arg_true() if rows.dtype == pl.Boolean else rows
        return replace(
            self,
            cells={name: column.gather(rows) for name, column in self.cells.items()},
            places=self.places.gather(rows),
        )

    def skip(self, rows: pl.Series, what: str) -> Self:
        """The sheet without the rows at these indices, and with a note that they held `what`."""
        if rows.is_empty():
            return self
        lines = ", ".join(map(str, self.places.gather(rows.head(12))))
        note = f"Skipped {counted(len(rows), 'row')} of {what} ({self.unit} {lines})."
        kept = pl.repeat(True, len(self.places), eager=True).scatter(rows, False)
        return replace(self, notes=(*self.notes, note)).take(kept)

    def refuse(self, column: str, bad: pl.Series, problem: str) -> None:
        """Raise for the first row of the source at which `bad` holds. `problem` follows the cell's value."""
        if not bad.any():
            return
        row = self.places.index_of(self.places.filter(bad).min())
        assert row is not None
        value = self.cells[column][row]
        shown = "an empty cell" if value is None else repr(str(value)[:60])
        place = f"{self.source}, {self.unit} {self.places[row]}, column {column!r}"
        raise InputError(f"{place}: {shown} {problem}")


def fold(name: str) -> str:
    """A spelling that ignores letter case, spacing and how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def trim(text: pl.Expr) -> pl.Expr:
    """Text without the spaces round it, and null where nothing is left."""
    return text.str.strip_chars().replace("", None)


def without(values: pl.Series, unwanted: pl.Series) -> pl.Series:
    """`values`, with null where `unwanted` holds."""
    return values.set(unwanted.fill_null(False), None) if unwanted.any() else values


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str]) -> str:
    """The first few names, quoted, for a sentence."""
    rest = f" and {len(names) - 12} more" if len(names) > 12 else ""
    return ", ".join(map(repr, names[:12])) + rest
