"""The methods that make a batch's sets from calibration folds. `predictions` has each fold's, for the batch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driftsim.agents.eprediction.anytime import AnytimeValid
from driftsim.agents.eprediction.averaged import experts_bound
from driftsim.agents.eprediction.evalues import bound_below, checked
from driftsim.agents.eprediction.folds import Fold
from driftsim.agents.eprediction.fraction import BatchFraction
from driftsim.agents.eprediction.labels import Labels, surprise
from driftsim.agents.eprediction.sets import Sets
from driftsim.agents.forecasts.ranks import upper_bound
from driftsim.simulator.arrays import Floats
from driftsim.simulator.protocol import Batch, Event, Examples

LOG_OF_ZERO = math.log(math.ulp(0))
"""Logged for a martingale that is exactly 0, so that the log stays finite."""


class Issued(NamedTuple):
    """A batch's sets, and what is logged with them."""

    sets: Sets
    level: Floats | None = None
    events: tuple[Event, ...] = ()


class Method:
    """Each replication has its own."""

    def issue(self, folds: Sequence[Fold], predictions: Sequence[Floats], batch: Batch) -> Issued:
        raise NotImplementedError

    def learn(self, examples: Examples) -> None:
        """See labels, some of which may belong to sets that it issued."""


class Marginal(Method):
    """A bound that depends on the calibration examples alone."""

    def __init__(self, bound: Callable[[Fold, float], float], level: float) -> None:
        self._find, self._level = bound, level
        self._fold: Fold | None = None
        self._bound = math.inf

    def issue(self, folds: Sequence[Fold], predictions: Sequence[Floats], batch: Batch) -> Issued:
        if folds[0] is not self._fold:
            self._fold, self._bound = folds[0], self._find(folds[0], self._level)
        return Issued(folds[0].labels.within(predictions[0], self._bound))


def split(fold: Fold, level: float) -> float:
    return bound_below(1 / level, fold.total, len(fold.y))


def standard(fold: Fold, level: float) -> float:
    return upper_bound(checked(fold.scores), level)


def experts(fold: Fold, level: float) -> float:
    if fold.experts is None:
        return math.inf
    starts = np.arange(0, fold.prediction.size, fold.prediction.shape[1])
    return experts_bound(surprise(fold.prediction).take(fold.experts + starts[:, None]), level)


@dataclass
class Cross(Method):
    """Averages the folds' e-values."""

    level: float

    def issue(self, folds: Sequence[Fold], predictions: Sequence[Floats], batch: Batch) -> Issued:
        totals, counts = np.array([(fold.total, len(fold.y)) for fold in folds]).T
        return Issued(folds[0].labels.averaged(predictions, totals, counts, 1 / self.level))


@dataclass
class Capped(Method):
    """Fixes the size of each set, and chooses its level."""

    cap: float
    """On the number of classes, or on the width."""

    def issue(self, folds: Sequence[Fold], predictions: Sequence[Floats], batch: Batch) -> Issued:
        return Issued(*folds[0].labels.capped(predictions[0], folds[0].total, len(folds[0].y), self.cap))


@dataclass
class Fraction(Method):
    """Bounds the share of each batch that is missed."""

    predictor: BatchFraction

    def issue(self, folds: Sequence[Fold], predictions: Sequence[Floats], batch: Batch) -> Issued:
        return Issued(folds[0].labels.within(predictions[0], self.predictor.issue(folds[0].scores, len(batch))))


class Joint(Method):
    """One decision a batch. Its label is scored against the prediction as issued, however late it comes."""

    def __init__(self, predictor: AnytimeValid[Any]) -> None:
        self._predictor = predictor
        self._pending: dict[int, tuple[int, Labels, Floats]] = {}

    def issue(self, folds: Sequence[Fold], predictions: Sequence[Floats], batch: Batch) -> Issued:
        labels, log_martingale = folds[0].labels, self._predictor.log_martingale
        self._pending[batch.example.item()] = self._predictor.issued, labels, predictions[0]
        event = Event("log_martingale", LOG_OF_ZERO if log_martingale == -math.inf else log_martingale)
        return Issued(labels.within(predictions[0], self._predictor.issue(folds[0].scores)), events=(event,))

    def learn(self, examples: Examples) -> None:
        for row, example in enumerate(examples.example.tolist()):
            if example in self._pending:
                number, labels, prediction = self._pending.pop(example)
                self._predictor.settle(labels.scores(prediction, examples.y[row : row + 1]).item(), number)
