"""Hold every example, or those whose labels came last."""

import numpy as np

from driftsim.agents.memories.base import Parts
from driftsim.agents.rules import Assessment
from driftsim.simulator.arrays import Floats
from driftsim.simulator.protocol import Examples


class Window:
    """Holds the latest `parts.capacity` examples."""

    def __init__(self, parts: Parts) -> None:
        self._rule, self._length = parts.rule, parts.capacity
        self.learner = parts.learner(parts.events)

    @property
    def max_rows(self) -> int:
        return self.learner.max_rows

    def learn(self, examples: Examples) -> None:
        x, y = examples.x[-self._length :], examples.y[-self._length :]
        self.learner.learn(x, self._rule.targets(y), max(self.learner.size + len(y) - self._length, 0))

    def predict(self, x: Floats) -> Floats:
        """The learner's predictions for any number of objects, (n, targets)."""
        if len(x) <= (step := self.max_rows):
            return self.learner.predict(x)
        return np.concatenate([self.learner.predict(x[start : start + step]) for start in range(0, len(x), step)])

    def assess(self, x: Floats) -> Assessment | None:
        return self._rule.assess(self.learner, x) if self.learner.ready else None
