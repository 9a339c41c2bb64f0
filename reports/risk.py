"""What agents chose, and how bad their bad batches were."""

import polars as pl

from driftsim.reports import outcomes
from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Figure, Table
from driftsim.reports.drawings import Heatmaps, Lines
from driftsim.reports.wording import number


def actions(analysis: Analysis) -> Figure | None:
    if analysis.digest.choices.is_empty():
        return None
    chosen, labels = outcomes.of_names(analysis.cell.cell["actions"]), analysis.outcomes
    rows = (
        analysis.digest.choices.group_by("agent", "outcome", action=chosen.index("action"))
        .agg(pl.sum("count"))
        .sort(analysis.cell.place, "outcome", "action")
        .with_columns(
            share=pl.col("count") / pl.sum("count").over("agent", "outcome"),
            outcome=pl.lit(pl.Series(labels.names)).gather(pl.col("outcome")),
            action=pl.lit(pl.Series(chosen.names)).gather(pl.col("action")),
        )
    )
    guide = "For each kind of label, the share of decisions that took each action: a column adds up to 100%."
    drawing, palette = Heatmaps(labels.names, chosen.names), analysis.palette.only(rows["agent"])
    return Figure("Actions against outcomes", guide, drawing, palette, {"rows": rows}, legend=False, wide=True)


def batch_risk(analysis: Analysis) -> Figure | None:
    counts = analysis.digest.batch_regrets.sort("agent", "regret")
    if counts["regret"].n_unique() < 4:
        return None
    share = pl.col("count").cum_sum(reverse=True) / pl.sum("count")
    rows = counts.select("agent", x="regret", y=share.over("agent"))
    rows = rows.unique(["agent", (pl.col("y").log() * 6).floor()], keep="last", maintain_order=True)
    guide = "The share of batches that lost at least this much. A long tail to the right means rare, heavy losses."
    drawing = Lines("Regret of one batch (utility)", "Share of batches (log scale)", share=True, log=True)
    return Figure("How bad a batch can be", guide, drawing, analysis.palette.only(rows["agent"]), {"rows": rows})


def worst_batches(analysis: Analysis) -> pl.DataFrame:
    """Each agent's batches of greatest total regret, worst first."""
    return analysis.digest.worst_batches.sort(analysis.cell.place, -pl.col("regret"), "replication", "batch")


def worst_table(analysis: Analysis) -> Table | None:
    worst = worst_batches(analysis).group_by("agent", maintain_order=True).first()
    batches = dict(analysis.digest.batch_regrets.group_by("agent").agg(pl.sum("count")).rows())
    totals = dict(zip(analysis.cell.finishers, analysis.digest.sums["regret"].sum(axis=(1, 2)), strict=True))
    repeated = analysis.cell.replications > 1
    rows = [
        [agent, number(totals[agent] / batches[agent]), number(regret), f"{batch:,}", *[str(run)] * repeated]
        for agent, run, batch, _, regret in worst.rows()
    ]
    headings = ["Agent", "Mean", "Worst", "At batch", *["Replication"] * repeated]
    guide = "The total regret of a batch, and where in the log to find the worst."
    return Table("Worst batches", guide, headings, rows, numeric=range(1, 5)) if rows else None
