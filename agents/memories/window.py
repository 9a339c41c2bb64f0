"""Hold every example, or those whose labels came last."""

import sys

from driftsim.agents.memories.base import Parts
from driftsim.agents.rules import Assessment
from driftsim.simulator.arrays import Floats
from driftsim.simulator.protocol import Examples


class Window:
    def __init__(self, parts: Parts, length: int = sys.maxsize) -> None:
        self._rule, self._length = parts.rule, length
        self.learner = parts.learner(parts.events)

    @property
    def max_rows(self) -> int:
        return self.learner.max_rows

    def learn(self, examples: Examples) -> None:
        x, y = examples.x[-self._length :], examples.y[-self._length :]
        self.learner.learn(x, self._rule.targets(y), max(self.learner.size + len(y) - self._length, 0))

    def assess(self, x: Floats) -> Assessment | None:
        return self._rule.assess(self.learner, x) if self.learner.ready else None
