"""The order of one cell's report. What does not apply is left out."""

from driftsim.reports import alarms, calibration, leaderboard, promises, recovery, risk, stream, timeline
from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Block, Figure, Table
from driftsim.reports.wording import number, percent


def realised(analysis: Analysis) -> Figure | None:
    """The one chart that stands for a cell: its regret over time, or the utility of its only batch."""
    if analysis.axis.unit == "decision":
        return timeline.average_utility(analysis)
    return timeline.cumulative_regret(analysis, "regret")


def sections(analysis: Analysis) -> dict[str, list[Block]]:
    """The blocks under each heading, after the verdict."""
    measure, one_batch = analysis.cell.measure, analysis.axis.unit == "decision"
    wanted: dict[str, list[Block | None]] = {
        "Over time": [
            timeline.cumulative_regret(analysis, measure),
            timeline.average_utility(analysis) if one_batch else timeline.rolling_regret(analysis),
            timeline.cumulative_gap(analysis),
            realised(analysis) if measure != "regret" and not one_batch else None,
            recovery.recovery_table(analysis),
            alarms.alarm_table(analysis),
        ],
        "The stream": [
            stream.facts(analysis),
            stream.drift_weights(analysis),
            stream.labels(analysis) if analysis.has("drift") or not analysis.built_in else None,
            stream.batch_sizes(analysis),
            stream.label_delays(analysis),
            stream.queues(analysis),
            stream.missed_deadlines(analysis),
        ],
        "Decisions and risk": [risk.actions(analysis), risk.batch_risk(analysis), risk.worst_table(analysis)],
        "Calibration": [
            _set_table(analysis),
            calibration.pit(analysis),
            calibration.coverage(analysis),
            calibration.set_size(analysis),
            calibration.unbounded_sets(analysis),
            calibration.levels(analysis),
            calibration.log_martingales(analysis),
            calibration.forecasts(analysis),
        ],
        "Promises": [promises.promise_table(analysis)],
        "Cost": [leaderboard.cost_table(analysis)],
    }
    if (gaps := analysis.verdict.gaps) and all(gap.standing == "tied" for gap in gaps.values()):
        # Agents that decide alike can differ only in their sets.
        wanted = {"Calibration": [], "Promises": []} | wanted
    found = {heading: [block for block in blocks if block] for heading, blocks in wanted.items()}
    return {heading: blocks for heading, blocks in found.items() if blocks}


def _set_table(analysis: Analysis) -> Table | None:
    rows = [
        [agent, percent(coverage), number(size), percent(unbounded)]
        for agent, _, coverage, size, unbounded in calibration.sets(analysis).rows()
    ]
    classes = analysis.cell.cell["classes"]
    headings = ["Agent", "Coverage", "Mean size", "Every class" if classes else "Unbounded"]
    guide = "Over the whole run." + " The mean size leaves out unbounded sets." * (not classes)
    return Table("Prediction sets", guide, headings, rows, numeric=range(1, 4)) if rows else None
