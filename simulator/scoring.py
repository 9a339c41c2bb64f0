"""Turn an agent's actions on a chunk into the columns of the log."""

from typing import Any

import numpy as np

from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.protocol import Decisions
from driftsim.simulator.stream import Chunk
from driftsim.simulator.utilities import Utility

_ROWS_AT_ONCE = 2048
_REPORTED = ("expected_utility", "lower", "upper", "set_size", "level", "certificate")


class Payoffs:
    """What every action earns on every row of a chunk, (rows, actions), per unit stake. All agents share it."""

    def __init__(self, chunk: Chunk, utility: Utility) -> None:
        self.chunk, self.utility = chunk, utility
        table = chunk.table
        self.realised = utility(table.y)
        self.expected: Floats | None = None
        if table.truth is not None:
            starts = range(0, max(len(table.y), 1), _ROWS_AT_ONCE)
            parts = [table.truth.take(slice(start, start + _ROWS_AT_ONCE)) for start in starts]
            self.expected = np.concatenate([utility.expected(part) for part in parts])
            self.oracle = utility.choose(self.expected)
        self.stake = 1.0 if table.stake is None else table.stake
        self._offsets = np.arange(len(table.y)) * len(utility.actions)
        self._best = self._of(self.realised, self.realised.argmax(axis=1))

    def _of(self, values: Floats, action: Ints) -> Floats:
        return values.take(self._offsets + action)

    def score(self, action: Ints) -> dict[str, Floats]:
        """Utility and both regrets, for one action per row."""
        utility = self._of(self.realised, action)
        scores = {"utility": utility * self.stake, "regret": (self._best - utility) * self.stake}
        if self.expected is not None:
            regret = self._of(self.expected, self.oracle) - self._of(self.expected, action)
            scores["expected_regret"] = np.maximum(regret, 0) * self.stake
        return scores

    def constant_totals(self) -> dict[str, Floats]:
        """The sums over the scored rows that each constant action would get, (actions,)."""
        weight = self.chunk.scored * self.stake * 1.0
        utility = weight @ self.realised
        totals = {"utility": utility, "regret": weight @ self._best - utility}
        if self.expected is not None:
            totals["expected_regret"] = weight @ self._of(self.expected, self.oracle) - weight @ self.expected
        return totals


class Sheet:
    """One agent's decisions on a chunk, filled in as they are issued."""

    def __init__(self, payoffs: Payoffs, rng: np.random.Generator) -> None:
        self.payoffs, self._rng = payoffs, rng
        self._y = payoffs.chunk.table.y
        self._actions = frozenset(range(len(payoffs.utility.actions)))
        self.action = np.zeros(len(self._y), dtype=np.int64)
        self._columns: dict[str, Floats] = {}
        self._tau: Floats | None = None

    def column(self, name: str, fill: float = np.nan) -> Floats:
        if name not in self._columns:
            self._columns[name] = np.full(len(self._y), fill, dtype=float)
        return self._columns[name]

    def enter_actions(self, rows: slice, actions: Any) -> None:
        """Raise ValueError unless there is one valid index per row."""
        actions, count = np.asarray(actions), rows.stop - rows.start
        if actions.shape != (count,):
            raise ValueError(f"act must return {count} actions, one per row, not an array of shape {actions.shape}.")
        if actions.dtype.kind not in "iub" and (actions.dtype.kind != "f" or (actions != actions.round()).any()):
            raise ValueError(f"act must return whole action indices, not {actions[:5].tolist()}.")
        # For a few rows, NumPy's reductions take longer than all the rest of a step.
        values = actions.tolist() if count < 32 else (actions.min(), actions.max())
        if not self._actions.issuperset(values):
            bad = next(value for value in values if value not in self._actions)
            raise ValueError(f"act returned the action {bad}, but actions run from 0 to {len(self._actions) - 1}.")
        self.action[rows] = actions

    def enter(self, rows: slice, decisions: Decisions) -> None:
        """Score sets and forecasts now, as issued."""
        self.enter_actions(rows, decisions.action)
        for name in _REPORTED:
            if (values := getattr(decisions, name)) is not None:
                self.column(name)[rows] = values
        if decisions.covers is not None:
            self.column("covered")[rows] = decisions.covers(self._y[rows].copy())
        if decisions.forecast is not None:
            if self._tau is None:
                self._tau = self._rng.random(len(self._y))
            self.column("pit")[rows] = decisions.forecast.cdf(self._y[rows].copy(), self._tau[rows])

    def miss(self, rows: slice, default_action: int) -> None:
        """Whatever was decided came too late to be issued."""
        for name, values in self._columns.items():
            values[rows] = 0 if name == "cost" else np.nan
        self.action[rows] = default_action
        self.column("missed", 0)[rows] = 1

    def columns(self, stop: int) -> tuple[int, dict[str, Any]]:
        """The number of decisions before row `stop`, and their columns."""
        chunk, stake = self.payoffs.chunk, self.payoffs.stake
        columns: dict[str, Any] = {**self._columns, **self.payoffs.score(self.action)}
        if "lower" in columns and "upper" in columns:
            lower, upper = columns["lower"], columns["upper"]
            inside = np.where(np.isnan(lower) | np.isnan(upper), np.nan, (lower <= self._y) & (self._y <= upper))
            columns.setdefault("covered", inside)
            with np.errstate(invalid="ignore"):
                columns.setdefault("set_size", np.maximum(upper - lower, 0))
        if chunk.table.stake is not None:
            with np.errstate(invalid="ignore"):
                columns |= {
                    name: columns[name] * stake for name in ("expected_utility", "certificate") if name in columns
                }
        if "cost" in columns:
            columns["utility"] = columns["utility"] - columns["cost"]
            columns |= {
                name: columns[name] + columns["cost"] for name in ("regret", "expected_regret") if name in columns
            }
        columns |= {"batch": chunk.batch, "example": chunk.example, "label": self._y, "action": self.action}
        columns["time"] = np.repeat(chunk.slots.arrival, chunk.slots.size)
        rows = slice(stop) if chunk.scored.all() else np.flatnonzero(chunk.scored[:stop])
        columns = {name: values[rows] for name, values in columns.items()}
        return len(columns["action"]), {"cost": 0.0, "missed": False, **columns}
