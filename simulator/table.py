"""A finite set of examples in stream order."""

from dataclasses import dataclass, replace

from driftsim.simulator.arrays import Floats, Ints, Rows
from driftsim.simulator.distributions import Truth


@dataclass(frozen=True)
class Table:
    """Examples ready for a stream: every number is finite."""

    x: Floats
    """Features, (n, d), with d ≥ 1."""
    y: Floats
    """Labels, (n,). A class label is an index into `classes`."""
    features: tuple[str, ...]
    classes: tuple[str, ...] | None = None
    """The classes' names in sorted order, or None for real labels."""
    time: Ints | None = None
    """Ascending microseconds since 1970, (n,), if a column of dates or times orders the rows."""
    period: Ints | None = None
    """The rank of each row's time among the distinct ones, (n,), if a column of any kind orders the rows."""
    stake: Floats | None = None
    """Nonnegative multipliers of the utility, (n,)."""
    truth: Truth | None = None
    notes: tuple[str, ...] = ()
    """One sentence for each thing that was assumed, skipped or imputed."""

    def take(self, rows: Rows) -> "Table":
        """Some of the rows, without their times."""
        stake = None if self.stake is None else self.stake[rows]
        truth = None if self.truth is None else self.truth.take(rows)
        return replace(self, x=self.x[rows], y=self.y[rows], time=None, period=None, stake=stake, truth=truth)
