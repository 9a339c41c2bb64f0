"""One pass over a cell's decisions, which keeps only sums whose size does not depend on the stream's length."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from driftsim.reports.cells import CellLog
from driftsim.reports.intervals import Floats
from driftsim.simulator.log.schema import MEASURES

PIT_BINS = 10
WORST_KEPT = 3
_MOST_GROUPS = 100
_BATCH = ("replication", "agent", "batch")

_miss, _size, _certificate = ~pl.col("covered"), pl.col("set_size"), pl.col("certificate")
# A certificate is about the action, so the price of refitting is taken back out.
_utility, _regret = pl.col("utility") + pl.col("cost"), pl.col("regret") - pl.col("cost")
_SUMS = {
    "decisions": pl.col("batch").is_not_null(),
    **{name: pl.col(name) for name in (*MEASURES, "label", "level")},
    "label_squared": pl.col("label") ** 2,
    "levels": pl.col("level").is_not_null(),
    "sets": _miss.is_not_null(),
    "misses": _miss,
    "bounded": _size.is_finite(),
    "sized": _size.is_not_null(),
    "unbounded": _size >= pl.col("possible_labels"),
    "size": pl.when(_size.is_finite()).then(_size),
    "misses_over_level": pl.when(_miss).then(1 / pl.col("level")),
    "certificates": _certificate.is_not_null(),
    "below_floor": _utility < _certificate - 1e-9 * _certificate.abs(),
    "regret_over_risk": pl.when(_regret > 1e-9 * pl.col("cost")).then(_regret / _certificate),
}


@dataclass(frozen=True)
class Axis:
    """Position along the stream in equal bins: by batch, or by decision if there is only one batch."""

    unit: str
    origin: int
    length: int
    width: int

    @classmethod
    def of(cls, cell: CellLog, points: int) -> "Axis":
        length = cell.first.events("batch").select(pl.len()).collect(engine="streaming").item()
        unit, origin = "batch", 0
        if length <= 1:
            unit, origin, length = "decision", cell.examples.start, len(cell.examples)
        return cls(unit, origin, length, -(-length // points))

    @property
    def bins(self) -> int:
        return -(-self.length // self.width)

    @property
    def edges(self) -> Floats:
        """(bins + 1,)."""
        return np.minimum(np.arange(self.bins + 1.0) * self.width, self.length)

    def bin(self, position: pl.Expr) -> pl.Expr:
        return (position // self.width).clip(0, self.bins - 1)


@dataclass(frozen=True)
class Digest:
    """What the report needs from the decisions of the agents that finished."""

    sums: Mapping[str, Floats]
    """Each is (agents, groups, bins). A group holds whole replications, so groups are independent samples."""
    replications: Floats
    """In each group, (groups, 1)."""
    pit: pl.DataFrame
    """agent, bin, count."""
    choices: pl.DataFrame
    """agent, outcome, action, count."""
    batch_regrets: pl.DataFrame
    """agent, regret (to two digits), count."""
    worst_batches: pl.DataFrame
    """replication, agent, batch, decisions, regret."""
    worst_misses: pl.DataFrame
    """agent, replication, share: the largest share of a batch's sets that missed."""


def digest(cell: CellLog, axis: Axis, outcome: pl.Expr) -> Digest:
    """`outcome` numbers the kinds of label that actions are counted against."""
    numbers = cell.totals["replication"].unique().sort()
    groups = min(len(numbers), _MOST_GROUPS) if cell.paired else 1
    shape = (len(cell.finishers), groups, axis.bins)
    sums = {name: np.zeros(shape) for name in _SUMS}
    group = pl.lit(numbers).search_sorted(pl.col("replication")) % groups
    position = pl.col("batch") if axis.unit == "batch" else pl.col("example") - axis.origin
    place = (cell.place * groups + group) * axis.bins + axis.bin(position)
    possible = len(cell.cell["classes"] or ()) or np.inf
    kept: list[pl.DataFrame] = []
    for files in cell.decisions():
        piece = files.drop("cell", "time", "expected_utility", "lower", "upper", "missed").collect()
        values = (
            piece.lazy().with_columns(possible_labels=possible).select(**_SUMS).cast(pl.Float64).fill_null(0).collect()
        )
        places = piece.select(place).to_series().to_numpy()
        for name, total in sums.items():
            total += np.bincount(places, values[name].to_numpy(), total.size).reshape(shape)
        fresh = _tables(piece.lazy(), outcome)
        both = [pl.concat([old.lazy(), new]) for old, new in zip(kept, fresh, strict=True)] if kept else fresh
        kept = pl.collect_all(_merged(*both), engine="in-memory")
    sizes = np.bincount(np.arange(len(numbers)) % groups).astype(float)
    return Digest(sums, sizes[:, None], *kept)


def _tables(piece: pl.LazyFrame, outcome: pl.Expr) -> list[pl.LazyFrame]:
    count = pl.len().cast(pl.Int64).alias("count")
    pit_bin = (pl.col("pit") * PIT_BINS).cast(pl.Int32).clip(0, PIT_BINS - 1)
    per_batch = piece.group_by(_BATCH).agg(decisions=pl.len(), regret=pl.sum("regret"), share=_miss.mean())
    batches = per_batch.collect(engine="in-memory").lazy()
    return [
        piece.drop_nulls("pit").group_by("agent", bin=pit_bin).agg(count),
        piece.group_by("agent", outcome.alias("outcome"), "action").agg(count),
        batches.group_by("agent", pl.col("regret").round_sig_figs(2)).agg(count),
        batches.drop("share").filter(pl.col("regret") >= pl.col("regret").top_k(WORST_KEPT).min().over("agent")),
        batches.select("agent", "replication", "share").drop_nulls(),
    ]


def _merged(*tables: pl.LazyFrame) -> list[pl.LazyFrame]:
    *counted, batches, misses = tables
    return [
        *(table.group_by(pl.exclude("count")).sum() for table in counted),
        batches.filter(pl.struct(-pl.col("regret"), "replication", "batch").rank().over("agent") <= WORST_KEPT),
        misses.group_by("agent", "replication").max(),
    ]
