"""How real labels and classes are scored, and how their sets are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from driftsim.agents.eprediction.averaged import averaged_intervals
from driftsim.agents.eprediction.evalues import fixed_width, normalised, smallest_labels
from driftsim.agents.eprediction.sets import Band, Classes, Sets
from driftsim.agents.online import Learner
from driftsim.agents.rules import class_probabilities
from driftsim.simulator.arrays import Floats

LEAST_PROBABILITY = 1e-12


def surprise(probability: Floats) -> Floats:
    """−ln p. It is kept finite, and above 0, which would end a product of e-values for good."""
    return -np.log(np.minimum(np.maximum(probability, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY))


class RealLabels:
    """A prediction is a point, (b,), and a label's score is its distance from it."""

    classes: ClassVar[None] = None

    def predict(self, learner: Learner, x: Floats) -> Floats:
        """Until the model is ready, 0: any fixed score is valid."""
        if not (learner.ready and len(x)):
            return np.zeros(len(x))
        return learner.predict(x)[:, 0]

    def scores(self, prediction: Floats, y: Floats) -> Floats:
        return np.abs(y - prediction)

    def within(self, prediction: Floats, bound: float) -> Sets:
        return Band(prediction, bound)

    def averaged(self, predictions: Sequence[Floats], totals: Floats, counts: Floats, limit: float) -> Sets:
        return averaged_intervals(totals, counts + 1, np.array(predictions).T, limit)

    def capped(self, prediction: Floats, total: float, count: int, cap: float) -> tuple[Sets, Floats]:
        bound, level = fixed_width(cap, total, count)
        return Band(prediction, bound), np.full(len(prediction), level)


@dataclass(frozen=True)
class ClassLabels:
    """A prediction is a probability for each class, (b, classes), and a class's score is −ln of its own."""

    classes: int

    def predict(self, learner: Learner, x: Floats) -> Floats:
        """Until the model is ready, equal probabilities."""
        if not (learner.ready and len(x)):
            return np.full((len(x), self.classes), 1 / self.classes)
        return class_probabilities(learner, x)

    def scores(self, prediction: Floats, y: Floats) -> Floats:
        return surprise(prediction[np.arange(len(prediction)), y.astype(np.intp)])

    def within(self, prediction: Floats, bound: float) -> Sets:
        return Classes(surprise(prediction) <= bound, prediction.argmax(axis=1))

    def averaged(self, predictions: Sequence[Floats], totals: Floats, counts: Floats, limit: float) -> Sets:
        stacked = np.array(predictions)
        e = normalised(surprise(stacked), totals[:, None, None], counts[:, None, None])
        return Classes(e.sum(axis=0) < len(e) * limit, stacked.sum(axis=0).argmax(axis=1))

    def capped(self, prediction: Floats, total: float, count: int, cap: float) -> tuple[Sets, Floats]:
        member, level = smallest_labels(normalised(surprise(prediction), total, count), int(cap))
        return Classes(member, prediction.argmax(axis=1)), level


Labels = RealLabels | ClassLabels
