"""What every memory can do."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from driftsim.agents.alarms import Alarm
from driftsim.agents.online import Learner
from driftsim.agents.rules import Assessment, ExpectedUtility, Rule
from driftsim.simulator.protocol import Batch, Event, Examples


@dataclass(frozen=True)
class Parts:
    """What a memory is made from."""

    rule: Rule
    learner: Callable[[list[Event]], Learner]
    """Makes an empty learner, which reports its tuning and refits to the given list."""
    rng: np.random.Generator
    events: list[Event]
    """What is put here is logged with the next decision."""
    capacity: int = sys.maxsize
    """The most examples that one learner may hold."""
    alarm: Callable[[], Alarm | None] = lambda: None
    """Makes a fresh alarm, if the agent has one."""


def issues_forecasts(rule: Rule) -> bool:
    """Whether a rule asks for distributions of a real label."""
    return isinstance(rule, ExpectedUtility) and rule.classes is None


class Memory(Protocol):
    """Decides which examples a model holds."""

    @property
    def max_rows(self) -> int:
        """The most objects to assess at once."""

    def learn(self, examples: Examples) -> None:
        """Take in one or more examples."""

    def assess(self, batch: Batch) -> Assessment | None:
        """None until it has had enough examples."""
