"""The agent that takes the action of highest value: model × rule × memory."""

import numpy as np

from driftsim.agents.memories.base import Memory
from driftsim.agents.rules import Assessment
from driftsim.simulator.protocol import Batch, Decisions, Event, Examples, Promise
from driftsim.simulator.utilities import Utility


class Decider:
    """Takes action 0 until its memory has had enough examples. Intervals are central, and miss at rate `level`."""

    def __init__(self, utility: Utility, memory: Memory, events: list[Event], level: float, promise: Promise):
        self._utility, self._memory, self._events, self._level = utility, memory, events, level
        self.promise = promise

    @property
    def max_rows(self) -> int:
        return min(self._memory.max_rows, self._utility.max_rows)

    def learn(self, examples: Examples) -> None:
        if len(examples.y):
            self._memory.learn(examples)

    def act(self, batch: Batch) -> Decisions:
        decisions = self._decide(batch, self._memory.assess(batch) if len(batch.x) else None)
        decisions.events, self._events[:] = self._events[:], []
        return decisions

    def _decide(self, batch: Batch, assessment: Assessment | None) -> Decisions:
        if assessment is None:
            return Decisions(np.zeros(len(batch.x), dtype=int))
        values, forecast = assessment
        action = self._utility.choose(values)
        lower, upper = (None, None) if forecast is None else forecast.interval(self._level)
        return Decisions(action, values[np.arange(len(action)), action], lower, upper, forecast)
