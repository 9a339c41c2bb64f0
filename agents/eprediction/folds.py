"""Where calibration examples come from: each batch, or a share of those learnt. No model learns its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from driftsim.agents.calibration import Sample, System
from driftsim.agents.eprediction.evalues import checked
from driftsim.agents.eprediction.labels import Labels
from driftsim.agents.online import Learner, teach
from driftsim.agents.rules import label_targets
from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.protocol import Examples


@dataclass
class Fold:
    """n calibration examples, with the predictions of a model that has not learnt them."""

    labels: Labels
    prediction: Floats
    y: Floats
    experts: Ints | None = None

    @cached_property
    def scores(self) -> Floats:
        return self.labels.scores(self.prediction, self.y)

    @cached_property
    def total(self) -> float:
        return float(checked(self.scores).sum())


Assessment = tuple[Sequence[Fold], Sequence[Floats]]
"""The folds for a batch, and the predictions of each fold's model for its objects."""


class Calibrator(Protocol):
    """Holds the models and the calibration examples."""

    def learn(self, examples: Examples) -> None: ...

    def calibrate(self, examples: Examples) -> None: ...

    def assess(self, x: Floats) -> Assessment:
        """The folds stay the same object for as long as they serve."""


def _uncalibrated(labels: Labels, model: Learner, x: Floats) -> Assessment:
    """With no calibration examples, a set holds every label, or if capped has the level 1."""
    prediction = labels.predict(model, x)
    return [Fold(labels, prediction[:0], np.empty(0))], [prediction]


class PerBatch:
    """Calibrates on the batch's own examples, and learns them only when the next batch comes.

    With several learners, the examples are dealt at random into a fold for each, and each learns the other folds.
    """

    def __init__(self, labels: Labels, learners: Sequence[Learner], window: int, rng: np.random.Generator) -> None:
        self._labels, self._learners, self._window, self._rng = labels, learners, window, rng
        self._waiting: list[Examples] = []
        self._folds: list[Fold] = []

    def learn(self, examples: Examples) -> None:
        self._waiting.append(examples)

    def calibrate(self, examples: Examples) -> None:
        labels, count = self._labels, len(self._learners)
        if count == 1:
            if self._waiting:
                past = _joined(self._waiting)
                teach(self._learners[0], past.x, label_targets(past.y, labels.classes), self._window)
            self._waiting = [examples]
            prediction = labels.predict(self._learners[0], examples.x)
            self._folds = [Fold(labels, prediction, examples.y, examples.experts)]
            return
        known, self._waiting, self._folds = _joined([*self._waiting, examples]), [], []
        targets = label_targets(known.y, labels.classes)
        fold = np.concatenate([np.full(len(known) - len(examples), -1), self._rng.permutation(len(examples)) % count])
        for number, learner in enumerate(self._learners):
            own = fold == number
            teach(learner, known.x[~own], targets[~own], self._window)
            self._folds.append(Fold(labels, labels.predict(learner, known.x[own]), known.y[own]))

    def assess(self, x: Floats) -> Assessment:
        # One batch's calibration says nothing about the next, so it serves once.
        folds, self._folds = self._folds, []
        if not folds:
            return _uncalibrated(self._labels, self._learners[0], x)
        return folds, [self._labels.predict(learner, x) for learner in self._learners]


def _joined(parts: list[Examples]) -> Examples:
    if len(parts) == 1:
        return parts[0]
    x, y, example = map(np.concatenate, zip(*((part.x, part.y, part.example) for part in parts), strict=True))
    return Examples(x, y, example)


class HeldOut:
    """The inductive setting: at each refit, it holds out the latest examples, or each of `count` folds in turn.

    `inductive` makes the learner that keeps the examples and the schedule, from what to do at a refit.
    """

    def __init__(
        self, labels: Labels, inductive: Callable[[Callable[[Sample], System]], Learner], window: int, count: int
    ) -> None:
        self._labels, self._window, self._count = labels, window, count
        self._learner = inductive(self._refit)
        self._models: list[Learner] = []
        self._folds: list[Fold] = []

    def learn(self, examples: Examples) -> None:
        labels = examples.y[:, None] if examples.experts is None else np.column_stack([examples.y, examples.experts])
        teach(self._learner, examples.x, labels, self._window)

    calibrate = learn

    def assess(self, x: Floats) -> Assessment:
        if not self._folds:
            return _uncalibrated(self._labels, self._learner, x)
        return self._folds, [self._labels.predict(model, x) for model in self._models]

    def _refit(self, sample: Sample) -> System:
        x, y, experts, place = sample.x, sample.y[:, 0], sample.y[:, 1:].astype(np.intp), np.arange(len(sample.x))
        targets, self._models, self._folds = label_targets(y, self._labels.classes), [], []
        held_out = (
            [place >= sample.split] if self._count == 1 else [place % self._count == k for k in range(self._count)]
        )
        for own in held_out:
            model = sample.fit(x[~own], targets[~own])
            self._models.append(model)
            self._folds.append(Fold(self._labels, self._labels.predict(model, x[own]), y[own], experts[own]))
        return System(model.predict, lambda objects: [model.forecast(objects)])
