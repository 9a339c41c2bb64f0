"""Whether agents' distributions and sets are as sure as they should be."""

import json
import math

import numpy as np
import polars as pl

from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Figure
from driftsim.reports.digest import PIT_BINS
from driftsim.reports.drawings import Distributions, Histograms
from driftsim.reports.promises import PER_SET, stated
from driftsim.reports.timeline import along, rolling, window
from driftsim.simulator.log.schema import FORECAST_QUANTILES

_MOST_EXAMPLES = 4


def pit(analysis: Analysis) -> Figure | None:
    rows = analysis.digest.pit.sort(analysis.cell.place, "bin").select(
        "agent",
        x=pl.col("bin") / PIT_BINS,
        x2=(pl.col("bin") + 1) / PIT_BINS,
        y=pl.col("count") / pl.sum("count").over("agent"),
    )
    if rows.is_empty():
        return None
    guide = "Where labels fell in the predicted distribution. Flat is calibrated, a U is too sure, a slope is biased."
    drawing, palette = Histograms(1 / PIT_BINS), analysis.palette.only(rows["agent"])
    return Figure("PIT values", guide, drawing, palette, {"rows": rows}, legend=False, wide=True)


def sets(analysis: Analysis) -> pl.DataFrame:
    """A row per agent that issues sets: their number, coverage, mean size if bounded, and unbounded share.

    A set of every class counts towards both the size and that share.
    """
    totals = {name: values.sum(axis=(1, 2)) for name, values in analysis.digest.sums.items()}
    table = pl.DataFrame({"agent": pl.Series(analysis.cell.finishers, dtype=pl.String), **totals})
    figures = table.filter(pl.col("sets") > 0).select(
        "agent",
        pl.col("sets").cast(pl.Int64),
        coverage=1 - pl.col("misses") / pl.col("sets"),
        size=pl.col("size") / pl.col("bounded"),
        unbounded=pl.col("unbounded") / pl.col("sized"),
    )
    return figures.fill_nan(None)


def _rolling_rows(analysis: Analysis, sums: str, counts: str) -> pl.DataFrame:
    mean, _ = rolling(analysis, analysis.digest.sums[sums], analysis.digest.sums[counts])
    return analysis.curves(analysis.axis.edges[1:], mean)


def coverage(analysis: Analysis) -> Figure | None:
    missed, margin = rolling(analysis, analysis.digest.sums["misses"], analysis.digest.sums["sets"])
    rows = analysis.curves(analysis.axis.edges[1:], 1 - missed, margin)
    rows = rows.with_columns(pl.col("^(low|high)$").clip(0, 1))
    levels = {p["level"] for p in stated(analysis.cell).values() if p["kind"] in PER_SET and p["level"]}
    targets = pl.DataFrame({"y": sorted(1 - level for level in levels)})
    guide = f"The share of sets that held the label, over {window(analysis)[1]}."
    guide += " The dotted line is the promise." * bool(levels)
    return along(
        analysis, "Coverage", guide, "Labels covered", rows, {"targets": targets}, share=True, zero=False, faint=True
    )


def set_size(analysis: Analysis) -> Figure | None:
    y = "Labels in a set" if analysis.cell.cell["classes"] else "Width (label's units)"
    guide = "The mean size of the bounded sets. At equal coverage, smaller is more useful."
    rows = _rolling_rows(analysis, "size", "bounded")
    log = bool(rows.select((pl.min("y") > 0) & (pl.max("y") > 30 * pl.min("y"))).item())
    return along(analysis, "Set size", guide, y + ", log scale" * log, rows, log=log)


def unbounded_sets(analysis: Analysis) -> Figure | None:
    sums = analysis.digest.sums
    if not sums["unbounded"].any():
        return None
    share, _ = rolling(analysis, sums["unbounded"], sums["sized"])
    guide = "Such a set counts towards coverage, but says little about the label."
    rows = analysis.curves(analysis.axis.edges[1:], share)
    title = "Sets of every class" if analysis.cell.cell["classes"] else "Unbounded sets"
    return along(analysis, title, guide, "Share of sets", rows, share=True)


def levels(analysis: Analysis) -> Figure | None:
    guide = "The mean error rate α that an agent chose for its sets."
    return along(analysis, "Chosen levels", guide, "Level α", _rolling_rows(analysis, "level", "levels"))


def log_martingales(analysis: Analysis) -> Figure | None:
    with np.errstate(invalid="ignore"):
        mean = analysis.binned("log_martingale", "total") / analysis.binned("log_martingale", "count")
    guide = "The mean log of the wealth M. A promise fails only if M reaches 1/α, and sets grow as M falls."
    return along(analysis, "Log martingales", guide, "log M", analysis.curves(analysis.axis.edges[1:], mean))


def forecasts(analysis: Analysis) -> Figure | None:
    if analysis.cell.cell["classes"]:
        return None
    kept = analysis.cell.first.log.scan("totals").select("agent", "forecasts").drop_nulls().collect()
    points = [
        (sample["example"], f"Batch {sample['batch']:,}", agent, x, y, sample["label"])
        for agent, text in kept.rows()
        for sample in json.loads(text)
        for x, y in list(zip(sample["quantiles"], FORECAST_QUANTILES, strict=True))[::2]
        if math.isfinite(x)
    ]
    if not points:
        return None
    rows = pl.DataFrame(points, ["example", "panel", "agent", "x", "y", "label"], orient="row")
    rows = rows.filter(pl.col("example").rank("dense") <= _MOST_EXAMPLES).sort("example", maintain_order=True)
    guide = "Predicted distribution functions for a few objects. A steep curve is sure; the upright line is the label."
    palette = analysis.palette.only(rows["agent"])
    return Figure(
        "Example forecasts",
        guide,
        Distributions(),
        palette,
        {"rows": rows.drop("example")},
        wide=True,
    )
