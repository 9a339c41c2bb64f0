"""Sums over a unit's decisions, from which the summary is made without reading the decisions again."""

from collections.abc import Mapping
from typing import Any

from driftsim.simulator.log.writer import UnitWriter
from driftsim.simulator.scoring import Payoffs
from driftsim.simulator.utilities import Utility


def accumulate(totals: dict[str, Any], sums: Mapping[str, Any]) -> None:
    """Add each of `sums` to its running total."""
    for name, value in sums.items():
        totals[name] = totals.get(name, 0) + value


def action_name(action: str | float) -> str:
    """An action as the log and the report show it."""
    return action if isinstance(action, str) else f"{action:.12g}"


class Yardsticks:
    """What the oracle and each constant action would earn, whichever agents run."""

    def __init__(self, utility: Utility) -> None:
        self._actions = utility.actions
        self._decisions = 0
        self._oracle: dict[str, Any] = {}
        self._constant: dict[str, Any] = {}

    def add(self, payoffs: Payoffs) -> None:
        scored = payoffs.chunk.scored
        self._decisions += int(scored.sum())
        accumulate(self._constant, payoffs.constant_totals())
        if payoffs.expected is not None:
            scores = payoffs.score(payoffs.oracle)
            accumulate(self._oracle, {name: values[scored].sum() for name, values in scores.items()})

    def write(self, writer: UnitWriter) -> None:
        if self._oracle:
            writer.add("totals", 1, {"agent": "oracle", "role": "oracle", "decisions": self._decisions, **self._oracle})
        names = {"agent": tuple(map(action_name, self._actions)), "role": "constant", "decisions": self._decisions}
        writer.add("totals", len(self._actions), names | self._constant)
