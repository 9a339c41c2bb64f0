"""Figures that run along the stream: regret as it builds up, with drifts, alarms and refits marked."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from driftsim.reports.analysis import Analysis, long_form, pooled, trailing
from driftsim.reports.blocks import Figure
from driftsim.reports.drawings import Lines
from driftsim.reports.intervals import Floats
from driftsim.reports.palette import Palette
from driftsim.reports.wording import count, measure_name, names

_MOST_DRIFT_MARKS = 30


def along(
    analysis: Analysis,
    title: str,
    guide: str,
    y: str,
    rows: pl.DataFrame,
    tables: dict[str, pl.DataFrame] | None = None,
    **look: Any,
) -> Figure | None:
    """Lines against position in the stream, with its drifts marked. None if there are no rows."""
    if rows.is_empty():
        return None
    data = {"drifts": _drift_marks(analysis), **(tables or {})}
    data = {name: table for name, table in data.items() if table.height}
    extras = frozenset([*data, *["band"] * ("low" in rows.columns)])
    span = analysis.stream.get("batch_size")
    x = (
        "Test case"
        if analysis.axis.unit == "decision"
        else f"Batch ({span} each)"
        if isinstance(span, str)
        else "Batch"
    )
    drawing = Lines(x, y, extras, **look)
    return Figure(title, guide, drawing, analysis.palette.only(rows["agent"]), {"rows": rows, **data})


def _drift_marks(analysis: Analysis) -> pl.DataFrame:
    changes = analysis.changes
    if changes.height > _MOST_DRIFT_MARKS or analysis.axis.unit != "batch":
        changes = changes.clear()
    room = (pl.col("batch").diff() > analysis.axis.length / 10).fill_null(True)
    return changes.select(x="batch", name="name", text=pl.when(room).then(pl.lit("drift")).otherwise(pl.lit("")))


def window(analysis: Analysis) -> tuple[int, str]:
    """The bins in a rolling mean, and the same in words. Less data needs more smoothing."""
    axis = analysis.axis
    bins = max(round(axis.bins / (25 if analysis.cell.decided >= 10_000 else 10)), 1)
    span = bins * axis.width
    return bins, f"the last {count(span, axis.unit, 'batches' if axis.unit == 'batch' else None)}".replace(" 1 ", " ")


def rolling(analysis: Analysis, sums: Floats, counts: Floats) -> tuple[Floats, Floats | None]:
    """The `pooled` ratio within a trailing window."""
    bins, _ = window(analysis)
    return pooled(trailing(sums, bins), trailing(counts, bins))


def _bands(analysis: Analysis) -> str:
    return f" Bands are 95% intervals from {analysis.cell.replications:,} replications." * analysis.cell.paired


def _from_zero(analysis: Analysis, total: Floats, margin: Floats | None, least: float) -> pl.DataFrame:
    start = [(0, 0), (1, 0)]
    band = None if margin is None else np.pad(margin, start)
    return analysis.curves(analysis.axis.edges, np.pad(total, start), band, least)


def cumulative_regret(analysis: Analysis, measure: str) -> Figure | None:
    if not any(measure in measures for measures in analysis.samples.values()):
        return None
    total, margin = pooled(analysis.digest.sums[measure].cumsum(axis=2), analysis.digest.replications)
    name, rival = measure_name(measure), "the oracle" if measure == "expected_regret" else "hindsight"
    guide = f"Utility lost so far against {rival}: lower is better.{_bands(analysis)}"
    return along(analysis, f"Cumulative {name}", guide, f"Total {name}", _from_zero(analysis, total, margin, 0))


def cumulative_gap(analysis: Analysis) -> Figure | None:
    """Paired differences, in which the noise that all agents share cancels."""
    cell, leader = analysis.cell, analysis.verdict.leader
    if leader is None or all(gap.standing == "tied" for gap in analysis.verdict.gaps.values()):
        return None
    losses, name = analysis.digest.sums[cell.measure].cumsum(axis=2), measure_name(cell.measure)
    total, margin = pooled(losses - losses[cell.finishers.index(leader)], analysis.digest.replications)
    guide = f"The extra {name} so far, against {names([leader])}: a rising line is losing ground.{_bands(analysis)}"
    if margin is None:
        # One stream has an interval only for its whole length. A sum's error grows as the root of its length.
        seen = analysis.digest.sums["decisions"].sum(axis=1).cumsum(axis=1) / cell.replications
        first = analysis.samples[leader][cell.measure]
        whole = np.array([(each[cell.measure] - first).estimate().margin() for each in analysis.samples.values()])
        if np.isfinite(whole).all():
            margin = whole[:, None] * np.sqrt(seen * seen[:, -1:])
            guide += " Bands are pairwise 95% intervals."
    rows = _from_zero(analysis, total, margin, -np.inf)
    return along(analysis, "Behind the leader", guide, f"Extra total {name}", rows, faint=not cell.paired)


def rolling_regret(analysis: Analysis) -> Figure | None:
    sums, name = analysis.digest.sums, measure_name(analysis.cell.measure)
    mean, margin = rolling(analysis, sums[analysis.cell.measure], sums["decisions"])
    signals = _signals(analysis, mean)
    guide = f"The mean over {window(analysis)[1]}: a peak shows when an agent was caught out."
    keys = [key for kind, key in (("alarm", "▲\u00a0alarms"), ("refit", "●\u00a0refits")) if kind in signals["kind"]]
    if keys:
        guide += f" {' and '.join(keys)} are larger where more frequent."
    rows = analysis.curves(analysis.axis.edges[1:], mean, margin, least=0)
    return along(analysis, f"Rolling {name}", guide, f"{name.capitalize()} per decision", rows, {"signals": signals})


def _signals(analysis: Analysis, height: Floats) -> pl.DataFrame:
    """Alarms and refits, placed on each agent's line. Refits in most bins are routine, and would hide it."""
    alarms, refits = (analysis.binned(kind, "events") / analysis.cell.replications for kind in ("alarm", "refit"))
    refits[alarms > 0] = 0  # An alarm's mark stands for its refits too.
    refits[(refits > 0).mean(axis=1) > 0.5] = 0
    parts = []
    for kind, rate in (("refit", refits), ("alarm", alarms)):
        rows = long_form(analysis.cell.finishers, analysis.axis.edges[1:], y=height, rate=rate)
        parts.append(rows.filter(pl.col("rate") > 0, analysis.axis.unit == "batch").with_columns(kind=pl.lit(kind)))
    return pl.concat(parts)


def average_utility(analysis: Analysis) -> Figure | None:
    sums = analysis.digest.sums
    mean, margin = pooled(sums["utility"].cumsum(axis=2), sums["decisions"].cumsum(axis=2))
    guide = f"The mean of all decisions so far: higher is better.{_bands(analysis)}"
    rows = analysis.curves(analysis.axis.edges[1:], mean, margin)
    return along(analysis, "Average utility", guide, "Utility per decision", rows, zero=False)


def of_the_world(figure: Figure | None) -> Figure | None:
    """The same figure, for lines that are not agents."""
    if figure is None:
        return None
    palette = Palette.of(figure.data["rows"]["agent"], colours=("#52606d",))
    return replace(figure, palette=palette, legend=len(palette.names) > 1)
