"""What the sections of one cell's report share, each part read once and only when asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from driftsim.reports import outcomes
from driftsim.reports.cells import CellLog
from driftsim.reports.digest import Axis, Digest, digest
from driftsim.reports.evidence import Sample, samples
from driftsim.reports.intervals import Floats, critical
from driftsim.reports.palette import Palette
from driftsim.reports.verdict import Verdict, judge

POINTS = 120
_SAMPLED_DECISIONS = 100_000


@dataclass(frozen=True)
class Analysis:
    """One cell, ready to be drawn with at most `points` positions along the stream."""

    cell: CellLog
    palette: Palette
    points: int = POINTS

    @property
    def stream(self) -> dict[str, Any]:
        """The scenario's `[stream]` table."""
        settings: dict[str, Any] = self.cell.cell["scenario"]["stream"]
        return settings

    @property
    def built_in(self) -> bool:
        """Whether the source is one of driftsim's, which drift only as scheduled."""
        return self.stream["source"] != "file" and ":" not in self.stream["source"]

    @cached_property
    def samples(self) -> dict[str, dict[str, Sample]]:
        return samples(self.cell)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.cell, self.samples)

    @cached_property
    def axis(self) -> Axis:
        return Axis.of(self.cell, self.points)

    @cached_property
    def outcomes(self) -> outcomes.Groups:
        return outcomes.of_labels(self.cell)

    @cached_property
    def digest(self) -> Digest:
        return digest(self.cell, self.axis, self.outcomes.index("label"))

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row per kind, agent, name and bin, with the `count` and the `total`, `least` and `most` of the values."""
        value = pl.when(pl.col("value").is_finite()).then("value")
        kinds = ("batch", "drift", "drift_weight", "labels", "wait", "miss", "alarm", "refit", "log_martingale")
        binned = self.cell.events(*kinds).group_by("kind", "agent", "name", bin=self.axis.bin(pl.col("batch")))
        sums = binned.agg(count=value.count(), events=pl.len(), total=value.sum(), least=value.min(), most=value.max())
        return sums.sort("bin", "name").collect(engine="streaming")

    def has(self, kind: str) -> bool:
        return kind in self.events["kind"]

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Where each change of the stream begins: batch, name. The schedule is the same in every replication."""
        if not self.has("drift"):
            return pl.DataFrame(schema={"batch": pl.Int64, "name": pl.String})
        drifts = self.cell.first.events("drift").group_by("batch").agg(pl.col("name").sort().str.join("; "))
        return drifts.sort("batch").collect(engine="streaming")

    @cached_property
    def delays(self) -> pl.DataFrame:
        """Agent, delay and number of labels, from batches spread evenly over a long run."""
        stride = max(self.cell.decided // _SAMPLED_DECISIONS, 1)
        batches = self.axis.length if self.axis.unit == "batch" else 1
        sampled = (pl.col("replication").cast(pl.Int64) * batches + pl.col("batch")) % stride == 0
        events = self.cell.events("batch", "labels").filter(sampled).collect(engine="streaming")
        arrivals = events.filter(kind="batch").select("replication", "batch", arrival="time")
        labels = events.filter(kind="labels").join(arrivals, on=["replication", "batch"])
        delay = (pl.col("time") - pl.col("arrival")).round(9)
        return labels.group_by("agent", delay=delay).agg(labels=pl.sum("value")).sort("delay", "agent")

    def binned(self, kind: str, column: str) -> Floats:
        """A column of `events` for each agent that finished, (agents, bins)."""
        grid = np.zeros((len(self.cell.finishers), self.axis.bins))
        for agent, place, value in self.events.filter(kind=kind).select("agent", "bin", column).rows():
            if agent not in self.cell.failures:
                grid[self.cell.finishers.index(agent), place] += value
        return grid

    def curves(self, x: Floats, y: Floats, margin: Floats | None = None, least: float = -np.inf) -> pl.DataFrame:
        """Rows of agent, x, y, and low and high if there is a margin, from (agents, points). NaN is left out."""
        band = {} if margin is None else {"low": np.maximum(y - margin, least), "high": y + margin}
        return long_form(self.cell.finishers, x, y=y, **band)


def long_form(agents: Sequence[str], x: Floats, **columns: Floats) -> pl.DataFrame:
    """A row for each agent and x with a finite y."""
    names = pl.Series([agent for agent in agents for _ in x], dtype=pl.String)
    flat = {name: np.where(np.isfinite(values), values, np.nan).ravel() for name, values in columns.items()}
    return pl.DataFrame({"agent": names, "x": np.tile(x, len(agents)), **flat}, nan_to_null=True).drop_nulls("y")


def pooled(sums: Floats, counts: Floats) -> tuple[Floats, Floats | None]:
    """`across_replications` at each point of (agents, groups, points): means, and margins if there are groups."""
    groups, total = sums.shape[1], counts.sum(axis=-2)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = sums.sum(axis=1) / total
        if groups == 1:
            return mean, None
        squares = ((sums - mean[:, None] * counts) ** 2).sum(axis=1)
        return mean, critical(groups - 1) * np.sqrt(squares * groups / (groups - 1)) / total


def trailing(values: Floats, window: int) -> Floats:
    """Sums over the last `window` bins, or as many as there are."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(window - 1, 0)])
    sums: Floats = np.lib.stride_tricks.sliding_window_view(padded, window, axis=-1).sum(axis=-1)
    return sums
