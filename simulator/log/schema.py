"""The tables of a run's folder. `docs/log.md` describes every column."""

from typing import Any, TypedDict

import polars as pl

FORMAT_VERSION = 1

MEASURES = ("utility", "regret", "expected_regret")
"""The columns of `decisions` that `totals` sums."""

_UNIT = {"cell": pl.Int32(), "replication": pl.Int32(), "agent": pl.String()}

DECISIONS = pl.Schema(
    {
        **_UNIT,
        "batch": pl.Int64(),
        "example": pl.Int64(),
        "time": pl.Float64(),  # when the batch arrived
        "label": pl.Float64(),  # for class labels, an index into the cell's classes
        "action": pl.Int32(),
        "expected_utility": pl.Float64(),
        "utility": pl.Float64(),
        "regret": pl.Float64(),
        "expected_regret": pl.Float64(),
        "lower": pl.Float64(),
        "upper": pl.Float64(),
        "covered": pl.Boolean(),
        "pit": pl.Float64(),
        "set_size": pl.Float64(),  # labels in the set, or its total width; infinite if unbounded
        "level": pl.Float64(),  # the α that the agent chose, where it chooses one
        "certificate": pl.Float64(),
        "cost": pl.Float64(),  # this decision's share of refit costs, already in utility and both regrets
        "missed": pl.Boolean(),  # the deadline passed, and the default action was taken
    }
)

# kind            agent  batch                    value                         name
# batch           null   the one that arrived     its decisions
# drift           null   where a change begins    the magnitude                 "1: abrupt concept"
# drift_weight    null   where the weight moves   the new weight, from 0 to 1   the same
# labels          set    the one they belong to   how many arrived at `time`
# wait            set    one that queued          how long it waited
# miss            set    one past the deadline    its decisions
# failure         set    where the agent failed
# tuned           set    the next one decided     the chosen value              the hyperparameter
# refit           set    the next one decided     examples fitted on
# alarm           set    the next one decided     the estimated change point, as an example number
# log_martingale  set    the one decided          log M
EVENTS = pl.Schema(
    {
        **_UNIT,
        "time": pl.Float64(),
        "batch": pl.Int64(),
        "kind": pl.String(),
        "value": pl.Float64(),
        "name": pl.String(),
    }
)

# A row per unit and agent, with sums over its decisions. Yardsticks have rows too, whatever the agents:
# role "oracle" where the truth is known, and role "constant" for each action, with the action's name as agent.
TOTALS = pl.Schema(
    {
        **_UNIT,
        "role": pl.String(),  # "agent", "oracle" or "constant"
        "decisions": pl.Int64(),
        "utility": pl.Float64(),
        "regret": pl.Float64(),
        "expected_regret": pl.Float64(),
        "seconds": pl.Float64(),  # spent inside the agent; the only column that differs between repeats of a run
        "error": pl.String(),  # the traceback, if the agent failed; its sums then stop at the failure
        "promise": pl.String(),  # JSON of a Promise
        "forecasts": pl.String(),  # JSON list of {batch, example, label, quantiles}, in replication 0 only
    }
)

FORECAST_QUANTILES = tuple(step / 40 for step in range(1, 40))

TABLES = {"decisions": DECISIONS, "events": EVENTS, "totals": TOTALS}


class Cell(TypedDict):
    """One combination of swept values."""

    cell: int
    values: dict[str, Any]
    """Each swept key, or axis of named variants, with its value here: a number, a Boolean or text."""
    scenario: dict[str, Any]
    """Resolved, with every default that applies, and without `sweep`."""
    actions: list[str]
    classes: list[str] | None
    independent: bool
    """Whether replications draw fresh examples. Repeats and resamples of one file do not."""
    time_unit: str | None
    """The duration that a `time` of 1 stands for, such as "1d"."""


class Manifest(TypedDict):
    """The content of manifest.json."""

    format_version: int
    name: str
    description: str
    fingerprint: str
    """A hash of all that decides the log, except the number of replications."""
    command: str
    """A shell command that repeats the run."""
    scenario: dict[str, Any]
    """Resolved, with `sweep` as it was written."""
    cells: list[Cell]
    versions: dict[str, str]
    inputs: dict[str, str]
    """The SHA-256 of each input file and user's module, by name."""
    notes: list[str]
    """What was assumed while reading the inputs."""
