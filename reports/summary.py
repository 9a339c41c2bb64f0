"""A row per cell and agent: the content of summary.csv."""

import math
from typing import Any

import polars as pl

from driftsim.reports.cells import CellLog, cell_logs, value_text
from driftsim.reports.evidence import Sample, samples
from driftsim.simulator.log.reader import Log
from driftsim.simulator.log.schema import MEASURES

FIGURES = {measure + end: pl.Float64() for measure in MEASURES for end in ("", "_low", "_high")}
_SCHEMA = {"cell": pl.Int32(), "agent": pl.String(), "decisions": pl.Int64(), **FIGURES}
_SCHEMA |= {"replications": pl.Int64(), "failed": pl.Int64()}


def summarise(log: Log) -> pl.DataFrame:
    """Means per decision with 95% intervals. They are null for an agent that failed in any replication."""
    cells, rows = cell_logs(log), []
    for cell in cells:
        found = samples(cell)
        decisions = dict(cell.totals.filter(role="agent").group_by("agent").agg(pl.sum("decisions")).rows())
        for name in cell.agents:
            counts = {"replications": cell.replications, "failed": cell.failures.get(name, 0)}
            row = {"cell": cell.number, "agent": name, "decisions": decisions[name], **counts}
            rows.append(row | figures(found.get(name, {})))
    return with_swept_values(pl.DataFrame(rows, _SCHEMA), cells)


def figures(measures: dict[str, Sample]) -> dict[str, float | None]:
    """Each measure's mean, `_low` and `_high`; None where unknown."""
    row: dict[str, float | None] = dict.fromkeys(FIGURES)
    for measure, sample in measures.items():
        estimate = sample.estimate()
        row[measure] = estimate.mean
        if math.isfinite(margin := estimate.margin()):
            least = -math.inf if measure == "utility" else min(estimate.mean, 0.0)
            row[f"{measure}_low"] = max(estimate.mean - margin, least)
            row[f"{measure}_high"] = estimate.mean + margin
    return row


def with_swept_values(table: pl.DataFrame, cells: list[CellLog]) -> pl.DataFrame:
    """Put a column for each swept key after `cell`. A key that `table` has too, such as utility, gets "sweep."."""
    headings = {key: "sweep." * (key in table.columns) + key for cell in cells for key in cell.cell["values"]}
    swept = pl.DataFrame(
        [
            pl.Series("cell", [cell.number for cell in cells], table["cell"].dtype),
            *(_column(name, [cell.cell["values"].get(key) for cell in cells]) for key, name in headings.items()),
        ]
    )
    return swept.join(table, on="cell", maintain_order="right")


def _column(key: str, values: list[Any]) -> pl.Series:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int, float}:
        return pl.Series(key, values, pl.Float64)
    return pl.Series(key, values if len(kinds) == 1 else [v if v is None else value_text(v) for v in values])


def summary_csv(summary: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, in headings too."""
    formula = r"^(\s*[=+\-@]|[\t\r])"
    headings = pl.Series(summary.columns).str.replace(formula, "'${1}")
    safe = summary.with_columns(pl.col(pl.String).str.replace(formula, "'${1}"))
    return safe.rename(dict(zip(summary.columns, headings, strict=True))).write_csv()
