"""Keys that every `[[agents]]` table takes, and the agents that need no model."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from driftsim.simulator.arrays import Ints
from driftsim.simulator.clock import Span
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Agent, Batch, Examples, Outline
from driftsim.simulator.settings import Amount, Settings
from driftsim.simulator.utilities import Utility

Builder = Callable[[np.random.Generator], Agent]


@dataclass(frozen=True)
class Task:
    """What an agent is built for."""

    utility: Utility
    outline: Outline
    plugins: Plugins


class AgentSettings(Settings):
    """Keys that every kind of agent takes."""

    name: Annotated[str, Field(min_length=1, max_length=200)]
    """Its name in the log, which also seeds it. By default, its kind."""
    kind: str
    """`cpdm-v1`, `cpdm-v2`, `bdt`, `ppdm`, `e-predictor`, `constant`, `oracle`, or your own `module:Class`."""
    time_per_batch: Span = 0.0
    """Simulated time that it takes for each batch."""
    time_per_example: Span = 0.0
    """Simulated time that it takes for each decision."""
    refit_time: Span = 0.0
    """Simulated time that each refit takes."""
    refit_cost: Amount = 0.0
    """Utility that each refit costs."""

    def builder(self, task: Task) -> Builder | None:
        """How to make the agent for a replication. Raise InputError, with the remedy, if it does not suit the task."""
        raise NotImplementedError


class OracleSettings(AgentSettings):
    """The best action under the true conditional distribution."""

    def builder(self, task: Task) -> None:
        if not task.outline.known_truth:
            raise InputError("an oracle needs the true distribution, which this stream lacks. Remove the agent.")


@dataclass(frozen=True)
class Constant:
    """Always takes one action."""

    action: int

    def act(self, batch: Batch) -> Ints:
        actions = np.empty(len(batch.x), dtype=np.int64)
        actions.fill(self.action)
        return actions

    def learn(self, examples: Examples) -> None:
        pass


class ConstantParams(Settings):
    """A constant agent's `params`."""

    action: Annotated[int, Field(ge=0)] = 0
    """The action's index."""


class ConstantSettings(AgentSettings):
    """Always the same action."""

    params: ConstantParams = Field(default_factory=ConstantParams)
    """`{ action = INDEX }`; by default 0."""

    def builder(self, task: Task) -> Builder:
        if self.params.action >= (count := len(task.utility.actions)):
            raise InputError(f"params.action is {self.params.action}, but actions run from 0 to {count - 1}.")
        return lambda rng: Constant(self.params.action)


class OwnSettings(AgentSettings):
    """A class with `act` and `learn`, built as `Class(utility=..., rng=..., **params)`."""

    params: dict[str, Any] = Field(default_factory=dict)
    """Further keyword arguments for the class."""

    def builder(self, task: Task) -> Builder:
        make = task.plugins.load(self.kind)
        try:
            inspect.signature(make).bind(utility=None, rng=None, **self.params)
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot call {self.kind}(utility=..., rng=..., **params): {error}.") from error
        for method in ("act", "learn") if isinstance(make, type) else ():
            if not hasattr(make, method):
                raise InputError(f"{self.kind} has no method {method!r}.")
        return partial(_own, make, task.utility, self.params)


def _own(make: Callable[..., Agent], utility: Utility, params: dict[str, Any], rng: np.random.Generator) -> Agent:
    # Copies, so that nothing an agent changes reaches another agent or replication.
    return make(utility=deepcopy(utility), rng=rng, **deepcopy(params))
