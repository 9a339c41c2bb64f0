"""Hold every example, or those whose labels came last."""

from driftsim.agents.memories.base import Parts
from driftsim.agents.online import teach
from driftsim.agents.rules import Assessment
from driftsim.simulator.arrays import Floats
from driftsim.simulator.protocol import Batch, Examples


class Window:
    """Holds the latest `parts.capacity` examples."""

    def __init__(self, parts: Parts) -> None:
        self._rule, self._length = parts.rule, parts.capacity
        self.learner = parts.learner(parts.events)

    @property
    def max_rows(self) -> int:
        return self.learner.max_rows

    def learn(self, examples: Examples) -> None:
        teach(self.learner, examples.x, self._rule.targets(examples.y), self._length)

    def predict(self, x: Floats) -> Floats:
        return self.learner.predict(x)

    def assess(self, batch: Batch) -> Assessment | None:
        return self._rule.assess(self.learner, batch.x) if self.learner.ready else None
