"""Skip the totals and averages that a spreadsheet puts under a table."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError
from driftsim.simulator.files.columns import read_column
from driftsim.simulator.files.numbers import NUMBER
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import Sheet

TAIL = 8
TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt):?")
STATISTIC = re.compile(rf"{TOTAL.pattern}\b|(subtotal|average|avg|mean|median|(min|max)(imum)?|count|std|stdev)\b")


def without_summaries(sheet: Sheet, settings: FileSettings) -> Sheet:
    """Drop those of the last rows of text that sum up the rows above, their footnotes, and a closing code fence.

    A label is rarely proof, since "Total Recall" is a film. The figures must agree too.
    """
    first = max(len(sheet.places) - TAIL, 0)
    tails = {name: column[first:].to_list() for name, column in sheet.cells.items()}

    @cache
    def numbers(name: str) -> Floats:
        """The column, with NaN for the words in its tail, and throughout if it is not numbers."""
        tail = pl.Series([cell if re.match(NUMBER, cell or "") else None for cell in tails[name]], dtype=pl.String)
        probe = replace(sheet, cells=sheet.cells | {name: sheet.cells[name][:first].append(tail)})
        with suppress(InputError):  # If the column is used, reading it again reports this.
            if (values := read_column(probe, name, settings)).dtype == pl.Float64:
                return values.to_numpy()
        return np.full(len(sheet.places), np.nan)

    found: list[int] = []
    for row, cells in enumerate(zip(*tails.values(), strict=True), first):
        filled = {name: cell for name, cell in zip(tails, cells, strict=True) if cell}
        figures = [name for name, cell in filled.items() if re.match(NUMBER, cell)]
        if not filled or len(figures) == len(cells):
            continue
        column, label = next(iter(filled.items()))
        named = STATISTIC.match(label) and (sheet.cells[column] == label).sum() == 1
        last = row == len(sheet.places) - 1
        # Lazily, so that one column is enough to clear an ordinary row.
        pairs = ((numbers(name)[row], numbers(name)[: min(found, default=row)]) for name in figures)
        if named:
            plain = TOTAL.fullmatch(label) and (last or None in cells)
            summary = bool(found or plain) or any(_is_total(*pair) or _is_mean(*pair) for pair in pairs)
        elif figures:
            summary = _unnamed_summary(pairs, labelled=cells[0] is not None, follows=bool(found))
        else:
            summary = (bool(found) and len(filled) == 1 < len(cells)) or (last and label == "```")
        found += [row] * summary
    return sheet.skip(pl.Series(found, dtype=pl.UInt32), "totals or footnotes")


def _unnamed_summary(pairs: Iterable[tuple[float, Floats]], *, labelled: bool, follows: bool) -> bool:
    """Whether each figure is the total or mean of the values above it, and that is no coincidence."""
    telling = follows
    for figure, above in pairs:
        if _is_total(figure, above):
            telling |= bool(abs(figure) > 5 * np.nanmax(abs(above))) or (
                not labelled and len(above) > 2 and figure not in above
            )
        elif not _is_mean(figure, above):
            return False
    return bool(telling)


def _is_total(figure: float, above: Floats) -> bool:
    """Allows for a total of more digits than the cells show."""
    return figure != 0 and math.isclose(figure, np.nansum(above), rel_tol=1e-3)


def _is_mean(figure: float, above: Floats) -> bool:
    count = np.count_nonzero(~np.isnan(above))
    mean = float(np.nansum(above) / count) if count > 1 else math.nan
    return any(math.isclose(figure, round(mean, digits), rel_tol=1e-6) for digits in range(7))
