"""Adaptive conformal inference (Gibbs and Candès, 2021): intervals whose level follows their own misses."""

from typing import Annotated

import numpy as np
from pydantic import Field

from driftsim.agents.decider import Decider
from driftsim.agents.decider_settings import DeciderSettings
from driftsim.agents.eprediction.acting import maxmin
from driftsim.agents.memories.base import Memory
from driftsim.agents.rules import Assessment, ExpectedUtility, PosteriorUtility
from driftsim.agents.settings import Builder, Task
from driftsim.simulator.errors import InputError
from driftsim.simulator.protocol import Batch, Decisions, Event, Examples, Promise
from driftsim.simulator.settings import Share
from driftsim.simulator.utilities import Utility

STEP = 0.005
LARGEST_MOVE = 0.1
"""By default, the labels of one batch move the working level by no more than this."""


class Aci(Decider):
    """Takes the max-min action over its interval. Each label moves the working level by step·(level − miss)."""

    def __init__(
        self, utility: Utility, memory: Memory, events: list[Event], level: float, promise: Promise, step: float
    ) -> None:
        super().__init__(utility, memory, events, level, promise)
        self._step, self._working_level = step, level
        self._issued: dict[int, tuple[float, float]] = {}

    def learn(self, examples: Examples) -> None:
        for number, label in zip(examples.example.tolist(), examples.y.tolist(), strict=True):
            if issued := self._issued.pop(number, None):
                missed = not issued[0] <= label <= issued[1]
                self._working_level += self._step * (self._level - missed)
        super().learn(examples)

    def _decide(self, batch: Batch, assessment: Assessment | None) -> Decisions:
        forecast = None if assessment is None else assessment.forecast
        level = min(max(self._working_level, 0.0), 1.0)
        if forecast is not None and 0 < level < 1:
            lower, upper = forecast.interval(level)
        else:
            # The whole line and the empty set are what keep the working level bounded, and so keep the promise.
            upper = np.full(len(batch), -np.inf if level == 1 else np.inf)
            lower = -upper
        self._issued.update(zip(batch.example.tolist(), zip(lower.tolist(), upper.tolist(), strict=True), strict=True))
        action, floor = maxmin(self._utility, lower, upper, None if forecast is None else forecast.mean())
        return Decisions(action, lower=lower, upper=upper, level=np.full(len(batch), level), certificate=floor)


class AciSettings(DeciderSettings):
    """Adaptive conformal inference, acting on the worst case in each interval."""

    level: Share = 0.1
    """The share of labels that its intervals should miss in the long run."""
    step: Annotated[float, Field(gt=0, le=1)] | None = None
    """How far each label moves the working level. By default 0.005, or 0.1 over the batch size if that is less."""

    def builder(self, task: Task) -> Builder:
        if task.outline.classes is not None:
            raise InputError("aci needs real labels. For sets of classes, use the kind e-predictor.")
        family = self.family(task.plugins)
        native = family.forecasts == "posterior" and self.setting != "inductive"
        rule = (PosteriorUtility if native else ExpectedUtility)(task.utility, None)
        remember = self._remember(task, rule, family)
        step = self.step or min(STEP, LARGEST_MOVE / task.outline.batch_size)
        text = f"Whatever the stream does, the share of delivered labels that it missed tends to {self.level:.3g}."
        promise = Promise("long-run", text, level=self.level, exact=task.outline.complete_labels, certificate="floor")
        return lambda rng: Aci(task.utility, *remember(rng), self.level, promise, step)
