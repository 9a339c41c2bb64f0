"""The report's tables and charts as Python objects."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from driftsim.reports import alarms, calibration, leaderboard, promises, recovery, risk, stream, sweep, timeline
from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Figure
from driftsim.reports.cells import cell_logs
from driftsim.reports.drawings import Chart
from driftsim.reports.palette import Palette
from driftsim.reports.verdict import Verdict
from driftsim.simulator.errors import InputError, suggest
from driftsim.simulator.log.reader import Log


class Views:
    """Tables are Polars frames. Charts are Altair's: they show in a notebook, and `.save` writes PNG or SVG.

    A chart that does not apply to a cell raises InputError; a table that does not is empty.
    """

    def __init__(self, log: Log) -> None:
        self._log = log

    @cached_property
    def _cells(self) -> dict[int, Analysis]:
        palette = Palette.of_run(self._log.manifest)
        return {cell.number: Analysis(cell, palette) for cell in cell_logs(self._log)}

    def _cell(self, cell: int) -> Analysis:
        if cell not in self._cells:
            numbers = list(self._cells)
            raise InputError(f"there is no finished cell {cell!r}: cells run from {numbers[0]} to {numbers[-1]}.")
        return self._cells[cell]

    def _chart(self, make: Callable[[Analysis], Figure | None], cell: int, needs: str) -> Chart:
        return _drawn(make(self._cell(cell)), f"{needs}, which cell {cell} lacks")

    def verdict(self, cell: int = 0) -> Verdict:
        """Which agent to use, in words and as data."""
        return self._cell(cell).verdict

    def leaderboard(self, cell: int = 0) -> pl.DataFrame:
        """Agents from best to worst with their paired gaps from the leader, then the yardsticks."""
        return leaderboard.leaderboard(self._cell(cell))

    def recovery(self, cell: int = 0) -> pl.DataFrame:
        """The batches that each agent took to get over each drift."""
        return recovery.recovery(self._cell(cell))

    def alarms(self, cell: int = 0) -> pl.DataFrame:
        """Detections, misses, delay and false alarms, against the true schedule."""
        return alarms.alarm_scores(self._cell(cell))

    def worst_batches(self, cell: int = 0) -> pl.DataFrame:
        """Each agent's three batches of greatest regret."""
        return risk.worst_batches(self._cell(cell))

    def sets(self, cell: int = 0) -> pl.DataFrame:
        """Coverage, mean size and the unbounded share."""
        return calibration.sets(self._cell(cell))

    def promises(self, cell: int = 0) -> pl.DataFrame:
        """Each guarantee, whether its assumptions are met, and measured against promised error."""
        return promises.promises(self._cell(cell))

    def costs(self, cell: int = 0) -> pl.DataFrame:
        """The time spent inside each agent."""
        return leaderboard.costs(self._cell(cell).cell)

    def winners(self) -> pl.DataFrame:
        """The leader and the verdict of every cell."""
        return sweep.winners(list(self._cells.values()))

    def cumulative_regret(self, cell: int = 0, measure: str | None = None) -> Chart:
        """Of "regret" or "expected_regret"; by default, the one that the cell is ranked on."""
        if measure not in (None, *(known := ("regret", "expected_regret"))):
            raise InputError(f"unknown measure {measure!r}. {suggest(str(measure), known)}")
        column = measure or self._cell(cell).cell.measure
        return self._chart(lambda each: timeline.cumulative_regret(each, column), cell, f"an agent's {column}")

    def rolling_regret(self, cell: int = 0) -> Chart:
        """With drifts, alarms and refits marked."""
        return self._chart(timeline.rolling_regret, cell, "an agent that finished")

    def cumulative_gap(self, cell: int = 0) -> Chart:
        """Each agent's cumulative regret less the leader's."""
        return self._chart(timeline.cumulative_gap, cell, "two agents that differ in regret")

    def average_utility(self, cell: int = 0) -> Chart:
        """The running mean."""
        return self._chart(timeline.average_utility, cell, "an agent that finished")

    def drift(self, cell: int = 0) -> Chart:
        """Each drift's weight over time."""
        return self._chart(stream.drift_weights, cell, "a drift")

    def labels(self, cell: int = 0) -> Chart:
        return self._chart(stream.labels, cell, "several batches of real labels")

    def batch_sizes(self, cell: int = 0) -> Chart:
        return self._chart(stream.batch_sizes, cell, "batches of different sizes")

    def label_delays(self, cell: int = 0) -> Chart:
        return self._chart(stream.label_delays, cell, "delays of different lengths")

    def queues(self, cell: int = 0) -> Chart:
        return self._chart(stream.queues, cell, "a batch that waited")

    def missed_deadlines(self, cell: int = 0) -> Chart:
        return self._chart(stream.missed_deadlines, cell, "a missed deadline")

    def actions(self, cell: int = 0) -> Chart:
        """Actions against outcomes."""
        return self._chart(risk.actions, cell, "an agent that finished")

    def batch_risk(self, cell: int = 0) -> Chart:
        """The tail of regret per batch."""
        return self._chart(risk.batch_risk, cell, "batches with four or more different regrets")

    def pit(self, cell: int = 0) -> Chart:
        return self._chart(calibration.pit, cell, "predictive distributions")

    def coverage(self, cell: int = 0) -> Chart:
        return self._chart(calibration.coverage, cell, "prediction sets")

    def set_size(self, cell: int = 0) -> Chart:
        return self._chart(calibration.set_size, cell, "bounded prediction sets")

    def unbounded_sets(self, cell: int = 0) -> Chart:
        return self._chart(calibration.unbounded_sets, cell, "an unbounded set")

    def levels(self, cell: int = 0) -> Chart:
        return self._chart(calibration.levels, cell, "an agent that chooses its level")

    def log_martingales(self, cell: int = 0) -> Chart:
        return self._chart(calibration.log_martingales, cell, "an agent that logs a martingale")

    def forecasts(self, cell: int = 0) -> Chart:
        """A few predictive distributions, with their labels."""
        return self._chart(calibration.forecasts, cell, "predictive distributions of a real label")

    def sweep_curves(self) -> Chart:
        """Regret against a swept key."""
        return _drawn(sweep.curves(list(self._cells.values())), "a sweep of one or two keys")

    def winner_map(self) -> Chart:
        """Who wins where."""
        return _drawn(sweep.winner_map(list(self._cells.values())), "a sweep of two keys")


def _drawn(figure: Figure | None, needs: str) -> Chart:
    if figure is None:
        raise InputError(f"this chart needs {needs}.")
    return figure.chart()
