"""The ranking of one cell, with yardsticks for scale, and what each agent cost to run."""

import math

import polars as pl

from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Table
from driftsim.reports.cells import CellLog
from driftsim.reports.evidence import by_measure
from driftsim.reports.summary import FIGURES, figures
from driftsim.reports.verdict import best_constant
from driftsim.reports.wording import number

_SCHEMA = {**dict.fromkeys(("agent", "role", "standing"), pl.String()), **FIGURES}
_SCHEMA |= dict.fromkeys(("gap", "gap_low", "gap_high"), pl.Float64())


def leaderboard(analysis: Analysis) -> pl.DataFrame:
    """Agents from best to worst, as in the summary, then the yardsticks.

    `gap` is the paired difference from the leader, with intervals that hold together at 95%.
    """
    cell, verdict = analysis.cell, analysis.verdict
    rows = []
    for name in verdict.ranking:
        row: dict[str, object] = {"agent": name, "role": "agent", **figures(analysis.samples.get(name, {}))}
        if gap := verdict.gaps.get(name):
            row |= {"standing": gap.standing, "gap": gap.estimate.mean}
            if math.isfinite(gap.margin):
                row |= {"gap_low": gap.estimate.mean - gap.margin, "gap_high": gap.estimate.mean + gap.margin}
        elif name == verdict.leader:
            rivals = {gap.standing for gap in verdict.gaps.values()}
            tied = "tied" in rivals and "too close" not in rivals
            row["standing"] = "best" if verdict.settled else "tied" if tied else "leads"
        else:
            row["standing"] = "failed" if name in cell.failures else "yardstick"
        rows.append(row)
    yardsticks = [("oracle", "oracle", by_measure(cell.totals.filter(role="oracle")))]
    if constant := best_constant(cell):
        yardsticks.append(("constant", *constant))
    for role, name, measures in yardsticks:
        if measures:
            # Yardsticks log no decisions, so a single stream gives them no interval.
            known = {key: value for key, value in figures(measures).items() if cell.paired or key in measures}
            rows.append({"agent": name, "role": role, "standing": "yardstick", **known})
    return pl.DataFrame(rows, _SCHEMA)


def costs(cell: CellLog) -> pl.DataFrame:
    """A row per agent: the seconds spent inside it, in all and per decision."""
    totals = cell.totals.filter(role="agent").group_by("agent", maintain_order=True)
    each = pl.when(pl.col("decisions") > 0).then(pl.col("seconds") / pl.col("decisions"))
    return totals.agg(pl.sum("decisions", "seconds")).with_columns(seconds_per_decision=each)


def cost_table(analysis: Analysis) -> Table:
    rows = [
        [agent, "" if each is None else number(each * 1e6), number(seconds), f"{decisions:,}"]
        for agent, decisions, seconds, each in costs(analysis.cell).rows()
    ]
    guide = "Time spent inside each agent, learning included, on the machine that ran it."
    return Table("Computing time", guide, ["Agent", "µs per decision", "Seconds", "Decisions"], rows, range(1, 4))


def failures(cell: CellLog) -> list[tuple[str, int, str]]:
    """Each agent that failed, in how many replications, and its first traceback."""
    if not cell.failures:
        return []
    errors = cell.log.scan("totals").select("agent", "error").drop_nulls().group_by("agent").first()
    first = dict(errors.collect().rows())
    return [(name, times, first[name]) for name, times in cell.failures.items()]
