"""The world that the agents faced: drifts, batch sizes, label delays and queues."""

from typing import Any

import numpy as np
import polars as pl

from driftsim.reports.analysis import Analysis, long_form, pooled
from driftsim.reports.blocks import Facts, Figure
from driftsim.reports.drawings import Lines
from driftsim.reports.timeline import along, of_the_world, rolling
from driftsim.reports.wording import count, number, percent

_MOST_LISTED = 6
_DELAY_STEPS = 40
_SHORT = 130  # pixels: the world is the background to the agents


def facts(analysis: Analysis) -> Facts:
    stream, cell = analysis.stream, analysis.cell
    least, most, total, batches = (
        analysis.events.filter(kind="batch").select(pl.min("least"), pl.max("most"), pl.sum("total", "count")).row(0)
    )
    size = f"{most:,.0f}" if least == most else f"{least:,.0f} to {most:,.0f} (mean {number(total / batches)})"
    items = {
        "Source": str(stream.get("path") or stream["source"]).replace("\\", "/").rpartition("/")[2],
        "Batches": f"{batches // cell.replications:,}, after a warm-up of {stream['warmup']}",
        "Decisions per batch": size,
    }
    if analysis.delays.height:
        soonest, latest = analysis.delays["delay"][[0, -1]]
        delay = f"{soonest:.3g}" if soonest == latest else f"{soonest:.3g} to {latest:.3g}"
        items["Label delay"] = f"{delay} × {cell.cell['time_unit']}" if cell.cell["time_unit"] else delay
    arrived = analysis.binned("labels", "total").sum(axis=1) / max(cell.decided, 1)
    if len(arrived) and arrived.min() < 1:
        items["Labels that arrive"] = " to ".join(dict.fromkeys(percent(f(arrived)) for f in (min, max)))
    drifts = [
        _drift_text(drift) for drift in stream["drift"] if drift["magnitude"] and drift["start"] < stream["batches"]
    ]
    if len(drifts) > _MOST_LISTED:
        drifts[_MOST_LISTED:] = [f"and {count(len(drifts) - _MOST_LISTED, 'other')}"]
    items["Drift"] = "; ".join(drifts) or ("none" if analysis.built_in else "none added")
    return Facts(items)


def _drift_text(drift: dict[str, Any]) -> str:
    span = f"from batch {drift['start']:,}" + (f" to {drift['end']:,}" if drift.get("end") else "")
    period = f", period {drift['period']:,}" if drift.get("period") else ""
    return f"{drift['shape']} {drift['kind']} {span}{period}, magnitude {drift['magnitude']:g}"


def drift_weights(analysis: Analysis) -> Figure | None:
    if not analysis.has("drift_weight") or analysis.axis.unit != "batch":
        return None
    moves = analysis.cell.first.events("drift_weight").group_by("name", analysis.axis.bin(pl.col("batch")))
    last = moves.agg(x=pl.max("batch"), y=pl.col("value").max_by("batch")).collect(engine="streaming")
    steps = last.select(agent="name", x="x", y="y").sort("agent", "x")
    ends = steps.group_by("agent").agg(x=pl.lit(analysis.axis.length, pl.Int64), y=pl.last("y"))
    starts = ends.with_columns(x=pl.lit(0, pl.Int64), y=0.0)
    rows = pl.concat([starts, steps, ends]).sort("agent", "x", maintain_order=True)
    guide = "The weight of the new regime: 0 is the stream as it began, and 1 is the drift in full."
    return of_the_world(along(analysis, "What drifted, and when", guide, "Weight", rows, steps=True, height=_SHORT))


def labels(analysis: Analysis) -> Figure | None:
    sums = analysis.digest.sums
    if analysis.cell.cell["classes"] or analysis.axis.unit != "batch" or not analysis.cell.finishers:
        return None
    totals = np.stack([sums[name][:1].sum(axis=1) for name in ("label", "label_squared")])
    (mean, square), _ = pooled(totals, sums["decisions"][:1].sum(axis=1))
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    rows = long_form(["label"], analysis.axis.edges[1:], y=mean, low=mean - spread, high=mean + spread)
    guide = "The mean and one standard deviation either way. A concept drift can leave both unmoved."
    return of_the_world(along(analysis, "Labels", guide, "Label", rows, zero=False, height=_SHORT))


def batch_sizes(analysis: Analysis) -> Figure | None:
    sizes = analysis.events.filter(kind="batch")
    if sizes["least"].min() == sizes["most"].max() or analysis.axis.unit != "batch":
        return None
    x = pl.Series(analysis.axis.edges[1:]).gather(sizes["bin"])
    rows = sizes.select(agent=pl.lit("size"), x=x, y=pl.col("total") / pl.col("count"), low="least", high="most")
    guide = "The line is the mean, and the band runs from the smallest batch to the largest."
    return of_the_world(along(analysis, "Batch sizes", guide, "Decisions per batch", rows, height=_SHORT))


def _time_unit(analysis: Analysis) -> str:
    return f"× {unit}" if (unit := analysis.cell.cell["time_unit"]) else "time units"


def label_delays(analysis: Analysis) -> Figure | None:
    delays = analysis.delays.filter(pl.col("agent").is_in(analysis.cell.finishers))
    if delays["delay"].n_unique() < 2:
        return None
    share = pl.col("labels").cum_sum() / pl.sum("labels")
    curves = delays.select("agent", x="delay", y=share.over("agent"))
    thinned = curves.unique(["agent", (pl.col("y") * _DELAY_STEPS).ceil()], keep="last", maintain_order=True)
    starts = curves.unique("agent", keep="first", maintain_order=True).with_columns(y=0.0)
    rows = pl.concat([starts, thinned])
    guide = "Of the labels that arrive, the share that has come within each delay. A queue adds to it."
    drawing = Lines(f"Delay ({_time_unit(analysis)})", "Labels arrived", share=True, height=_SHORT)
    return Figure("Label delays", guide, drawing, analysis.palette.only(rows["agent"]), {"rows": rows})


def queues(analysis: Analysis) -> Figure | None:
    if not analysis.has("wait"):
        return None
    batches = np.diff(analysis.axis.edges)[None] * analysis.cell.replications
    wait, _ = rolling(analysis, analysis.binned("wait", "total")[:, None], batches)
    rows = analysis.curves(analysis.axis.edges[1:], wait)
    guide = "How long a batch waited for a busy agent. A line that keeps rising is an agent that cannot keep up."
    return along(analysis, "Queues", guide, f"Wait ({_time_unit(analysis)})", rows, height=_SHORT)


def missed_deadlines(analysis: Analysis) -> Figure | None:
    if not analysis.has("miss") or analysis.axis.unit != "batch":
        return None
    decisions = analysis.digest.sums["decisions"].sum(axis=1, keepdims=True)
    share, _ = rolling(analysis, analysis.binned("miss", "total")[:, None], decisions)
    guide = "The share of decisions that came too late, and were replaced by the default action."
    rows = analysis.curves(analysis.axis.edges[1:], share)
    return along(analysis, "Missed deadlines", guide, "Decisions missed", rows, share=True, height=_SHORT)
