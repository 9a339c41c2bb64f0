"""The sums from which a cell's means, intervals and paired comparisons are made."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from driftsim.reports.cells import CellLog
from driftsim.reports.intervals import Estimate, Floats, across_replications, along_stream
from driftsim.simulator.log.schema import MEASURES

SLICES = 60
_COLUMNS = ("decisions", *MEASURES)


@dataclass(frozen=True)
class Sample:
    """A measure's sums and numbers of decisions: by replication, and by slice of time if there is one stream."""

    sums: Floats
    counts: Floats
    slice_sums: Floats | None = None
    slice_counts: Floats | None = None

    def __sub__(self, other: "Sample") -> "Sample":
        """The paired difference. Agents that finish make the same number of decisions everywhere."""
        if self.slice_sums is None or other.slice_sums is None:
            return Sample(self.sums - other.sums, self.counts)
        return replace(self, sums=self.sums - other.sums, slice_sums=self.slice_sums - other.slice_sums)

    def per_decision(self) -> "Sample":
        """With the same mean, and a weight of 1 for each part, so that it pairs with a longer or shorter stream."""
        scaled = Sample(self.sums / self.counts.mean(), np.ones(len(self.sums)))
        if self.slice_sums is None or self.slice_counts is None:
            return scaled
        slices = self.slice_sums / self.slice_counts.mean()
        return replace(scaled, slice_sums=slices, slice_counts=np.ones(len(slices)))

    @property
    def shape(self) -> tuple[int, int]:
        """How many replications and slices it has. Only samples of one shape can be paired."""
        return len(self.sums), 0 if self.slice_sums is None else len(self.slice_sums)

    def estimate(self) -> Estimate:
        across = across_replications(self.sums, self.counts)
        if self.slice_sums is None or self.slice_counts is None:
            return across
        along = replace(along_stream(self.slice_sums, self.slice_counts), mean=across.mean)
        # Repeats of one stream still differ by the agent's own randomness.
        return along.widened(across) if len(self.sums) > 1 else along


def samples(cell: CellLog) -> dict[str, dict[str, Sample]]:
    """By agent and measure. Failed agents, unknown measures and cells without decisions are left out."""
    rows = cell.totals.filter(role="agent").partition_by("agent", as_dict=True)
    found = {name: by_measure(rows[name,]) for name in cell.finishers}
    found = {name: measures for name, measures in found.items() if measures}
    if found and not cell.paired:
        for name, sums in zip(found, _slice_sums(cell), strict=True):
            counts, *measured = sums[:, sums[0] > 0]
            for measure, values in zip(MEASURES, measured, strict=True):
                if measure in found[name]:
                    found[name][measure] = replace(found[name][measure], slice_sums=values, slice_counts=counts)
    return found


def by_measure(totals: pl.DataFrame) -> dict[str, Sample]:
    """The known measures of one agent's, or one yardstick's, rows of the totals."""
    counts = totals["decisions"].cast(pl.Float64).to_numpy()
    known = [measure for measure in MEASURES if counts.any() and totals[measure].is_not_null().any()]
    return {measure: Sample(totals[measure].fill_null(0).to_numpy(), counts) for measure in known}


def _slice_sums(cell: CellLog) -> Floats:
    """Sums over equal slices of the stream and over all replications, (finishers, columns, slices)."""
    agents = cell.finishers
    place = cell.place * SLICES + (pl.col("example") - cell.examples.start) * SLICES // len(cell.examples)
    sums = np.zeros((len(_COLUMNS), len(agents) * SLICES))
    for piece in cell.decisions():
        part = piece.select(pl.col(MEASURES).fill_null(0), place=place, decisions=1.0).collect()
        # Row by row, in the log's order: a parallel sum would differ in its last digits from run to run.
        for total, column in zip(sums, _COLUMNS, strict=True):
            np.add.at(total, part["place"].to_numpy(), part[column].to_numpy())
    return sums.reshape(len(_COLUMNS), len(agents), SLICES).swapaxes(0, 1)
