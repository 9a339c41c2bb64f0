"""Score alarms against the true schedule of drifts."""

import polars as pl

from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Table
from driftsim.reports.wording import number

_RUN = ("agent", "replication")
_SUDDEN = ("abrupt", "recurring")


def alarm_scores(analysis: Analysis) -> pl.DataFrame:
    """A row per agent that can raise alarms, with totals over replications.

    The first alarm after a drift's labels can have arrived has `detected` it, after `delay` batches (the median).
    A drift with none before the next is `missed`. Any other alarm is false, unless the stream was still changing
    at the alarm before. Users' data may drift by itself, so its `false_alarms` are unknown.
    """
    cell = analysis.cell
    raised = set(analysis.events.filter(kind="alarm")["agent"])
    watchers = [name for name in cell.finishers if name in raised or _watches(cell.agents[name])]
    alarms = _with_causes(analysis) if raised else None
    drifts, rows = analysis.changes.height * cell.replications, []
    for name in watchers:
        total, detected, delay, false = 0, 0, None, 0
        if alarms is not None:
            first = pl.col("cause").is_not_null() & pl.col("cause").ne_missing(pl.col("earlier_cause"))
            ongoing = (pl.col("earlier_batch") < pl.col("settled")).fill_null(False)
            lateness = (pl.col("batch") - pl.col("cause")).filter(first).median()
            scores = alarms.filter(agent=name).select(pl.len(), a=first.sum(), b=lateness, c=(~first & ~ongoing).sum())
            total, detected, delay, false = scores.row(0)
        rows.append((name, total, drifts, detected, drifts - detected, delay, false if analysis.built_in else None))
    schema = dict.fromkeys(("alarms", "drifts", "detected", "missed"), pl.Int64())
    return pl.DataFrame(
        rows, {"agent": pl.String(), **schema, "delay": pl.Float64(), "false_alarms": pl.Int64()}, orient="row"
    )


def _watches(agent: dict[str, object]) -> bool:
    """Whether an agent's settings give it an alarm. One that stays silent has missed every drift."""
    return agent.get("memory") in ("restart", "adaptive") and agent.get("alarm") != "none"


def _with_causes(analysis: Analysis) -> pl.DataFrame:
    """Each alarm, with the latest drift that could have caused it, and the same for the alarm before."""
    events = analysis.cell.events("alarm", "drift").collect(engine="streaming")
    # Calibration labels come with their own batch; any other label comes after it, and after the delay.
    prompt = bool(analysis.stream["calibration"])
    lag = 0.0 if prompt else analysis.delays.select(pl.min("delay")).item() or 0.0
    settled = {
        f"{place}": 0 if drift["shape"] in _SUDDEN else drift.get("end") or analysis.axis.length
        for place, drift in enumerate(analysis.stream["drift"], start=1)
    }
    which = pl.col("name").str.split(":").list.first()
    drifts = (
        events.filter(kind="drift")
        .sort("replication", "batch")
        .select(
            "replication",
            cause="batch",
            from_batch=pl.col("batch") + (not prompt),
            from_time=pl.col("time") + lag - 1e-8,
            settled=which.replace_strict(settled, default=0, return_dtype=pl.Int64).cum_max().over("replication"),
        )
    )
    alarms = events.filter(kind="alarm").select(*_RUN, "batch", "time")
    by_batch = drifts.select("replication", "from_batch", latest="cause")
    by_time = drifts.select("replication", "from_time", visible="cause")
    for column, known in (("batch", by_batch), ("time", by_time)):
        alarms = alarms.sort(column).join_asof(
            known, left_on=column, right_on=f"from_{column}", by="replication", check_sortedness=False
        )
    cause = pl.when(pl.col("latest") < pl.col("visible")).then("latest").when(pl.col("latest").is_not_null())
    return (
        alarms.with_columns(cause=cause.then("visible"))
        .join(drifts.group_by("replication", "cause").agg(pl.max("settled")), ["replication", "cause"], "left")
        .sort(*_RUN, "batch")
        .with_columns(pl.col("cause", "batch").shift().over(_RUN).name.prefix("earlier_"))
    )


def alarm_table(analysis: Analysis) -> Table | None:
    rows = [
        [
            agent,
            f"{alarms:,}",
            f"{detected:,} of {drifts:,}" if drifts else "",
            f"{missed:,}" if drifts else "",
            number(delay, 2),
            "unknown" if false is None else f"{false:,}",
        ]
        for agent, alarms, drifts, detected, missed, delay, false in alarm_scores(analysis).rows()
    ]
    guide = "Against the true schedule, in all replications. The delay is a median, in batches, late labels included."
    headings = ["Agent", "Alarms", "Drifts caught", "Missed", "Delay", "False alarms"]
    if not analysis.built_in and analysis.changes.is_empty():
        guide, headings = (
            "In all replications. When your data drifted is unknown, so they are not scored.",
            headings[:2],
        )
        rows = [row[:2] for row in rows]
    return Table("Alarms", guide, headings, rows, numeric=range(1, 6)) if rows else None
