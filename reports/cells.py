"""One cell of a run, with a log that lists only its own files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any

import polars as pl

from driftsim.simulator.log.reader import Log
from driftsim.simulator.log.schema import MEASURES, Cell

_PIECE_BYTES = 1_000_000


@dataclass(frozen=True)
class CellLog:
    """The finished replications of one cell."""

    log: Log
    cell: Cell

    @property
    def number(self) -> int:
        return self.cell["cell"]

    @property
    def label(self) -> str:
        """Its swept values, as one line."""
        return ", ".join(f"{key} = {value_text(value)}" for key, value in self.cell["values"].items())

    @property
    def replications(self) -> int:
        return len(self.log.units)

    @property
    def first(self) -> "CellLog":
        """Its first replication alone."""
        return replace(self, log=replace(self.log, units=self.log.units[:1]))

    @property
    def decided(self) -> int:
        """The decisions that an agent makes in all replications, unless it fails."""
        by_agent = self.totals.group_by("role", "agent").agg(pl.sum("decisions"))
        return int(by_agent.select(pl.max("decisions")).item())

    @property
    def paired(self) -> bool:
        """Whether replications are independent samples. If not, uncertainty is judged along the stream."""
        return self.cell["independent"] and self.replications > 1

    @cached_property
    def agents(self) -> dict[str, dict[str, Any]]:
        """Each agent's settings by name, in the scenario's order."""
        return {agent["name"]: agent for agent in self.cell["scenario"]["agents"]}

    @cached_property
    def totals(self) -> pl.DataFrame:
        """Its totals in order of replication, with a Boolean `failed` in place of the long texts."""
        kept = ("replication", "agent", "role", "decisions", *MEASURES, "seconds")
        return self.log.scan("totals").select(*kept, failed=pl.col("error").is_not_null()).collect()

    @cached_property
    def failures(self) -> dict[str, int]:
        """For each agent that failed, in how many replications."""
        return dict(self.totals.filter("failed").group_by("agent", maintain_order=True).len().rows())

    @property
    def finishers(self) -> list[str]:
        """The agents that never failed. The others' partial sums compare with nothing."""
        return [name for name in self.agents if name not in self.failures]

    @property
    def place(self) -> pl.Expr:
        """The index of a row's agent among the finishers."""
        return pl.col("agent").cast(pl.Enum(self.finishers)).to_physical().cast(pl.Int64)

    @cached_property
    def measure(self) -> str:
        """The column to rank on."""
        return "expected_regret" if self.totals["expected_regret"].is_not_null().any() else "regret"

    def decisions(self) -> Iterator[pl.LazyFrame]:
        """The decisions of the agents that never failed, in the log's order, a few files at a time.

        A file holds whole batches. One scan of all the files would read further ahead the longer the log.
        """
        parts = self.log.parts("decisions")
        read = accumulate(part.stat().st_size for part in parts)
        for _, group in groupby(zip(parts, read, strict=True), lambda pair: pair[1] // _PIECE_BYTES):
            piece = self.log.scan("decisions", [part for part, _ in group])
            yield piece.filter(~pl.col("agent").is_in(list(self.failures))) if self.failures else piece

    @cached_property
    def examples(self) -> range:
        """From the first example decided on to the last."""
        ends = [piece.select(a=pl.min("example"), b=pl.max("example")).collect() for piece in self.decisions()]
        first, last = pl.concat(ends).select(pl.min("a"), pl.max("b")).fill_null(0).row(0)
        return range(first, last + 1)

    def events(self, *kinds: str) -> pl.LazyFrame:
        return self.log.scan("events").filter(pl.col("kind").is_in(kinds))


def cell_logs(log: Log) -> list[CellLog]:
    """The cells that have a finished replication, in order."""
    by_cell = groupby(log.units, lambda unit: int(unit.partition("-")[0]))
    return [CellLog(replace(log, units=tuple(units)), log.manifest["cells"][n]) for n, units in by_cell]


def value_text(value: Any) -> str:
    """A swept value as a scenario would spell it."""
    return str(value).lower() if isinstance(value, bool) else str(value)
