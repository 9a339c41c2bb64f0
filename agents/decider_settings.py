"""An `[[agents]]` table of one of the rules' kinds: model × rule × memory."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import model_validator

from driftsim.agents.decider import Decider
from driftsim.agents.memories.base import Memory, Parts, issues_forecasts
from driftsim.agents.memories.settings import MemorySettings
from driftsim.agents.model_settings import LearnerSettings
from driftsim.agents.models import Params
from driftsim.agents.models.foreign import Foreign
from driftsim.agents.rules import RULES, Rule, UtilityForecasts
from driftsim.agents.settings import AgentSettings, Builder, Task
from driftsim.simulator.errors import InputError
from driftsim.simulator.protocol import Event, Promise
from driftsim.simulator.settings import Share


class DeciderSettings(MemorySettings, LearnerSettings, AgentSettings):
    """Takes the action that its rule values most. The default model of `bdt` is `bayesian-ridge`."""

    level: Share = 0.1
    """The error rate of the central interval that it logs."""

    @model_validator(mode="before")
    @classmethod
    def _usual_model(cls, table: Any) -> Any:
        return {"model": "bayesian-ridge", **table} if isinstance(table, dict) and table.get("kind") == "bdt" else table

    def builder(self, task: Task) -> Builder:
        rule, family = RULES[self.kind](task.utility, task.outline.classes), self.family(task.plugins)
        remember, promise = self._remember(task, rule, family), self._promise(rule, family)
        return lambda rng: Decider(task.utility, *remember(rng), self.level, promise)

    def _remember(
        self, task: Task, rule: Rule, family: Params | Foreign
    ) -> Callable[[np.random.Generator], tuple[Memory, list[Event]]]:
        """How to make an empty memory, and the list that it puts its events in."""
        held = task.outline.warmup if self.refit == "never" and not self.reacts else task.outline.examples
        capacity = self.capacity(quadratic=family.most_examples is not None)
        learner = self.learner(family, self._needs(rule, family), min(held, capacity))
        alarm = self.alarm_maker(task.plugins)

        def remember(rng: np.random.Generator) -> tuple[Memory, list[Event]]:
            events: list[Event] = []
            parts = Parts(rule, partial(learner, rng), rng, events, capacity, partial(alarm, rng))
            return self.build_memory(parts), events

        return remember

    def _needs(self, rule: Rule, family: Params | Foreign) -> str:
        """What the model must give: "conformal", "posterior", "probabilities" or "point"."""
        if isinstance(family, Foreign):
            family.check_labels(self.model, rule.classes)
        if isinstance(rule, UtilityForecasts):
            if isinstance(family, Foreign) and family.classifies:
                raise InputError("cpdm-v1 predicts utilities, so it needs a regressor. For a classifier, use bdt.")
            # Online, a built-in Bayesian model gives each action the mean of its posterior.
            return family.forecasts if isinstance(family, Params) and self.setting != "inductive" else "conformal"
        if rule.classes is None:
            return rule.needs
        if rule.needs == "conformal":
            raise InputError(f"{self.kind} needs real labels. For classes, use cpdm-v1, bdt or ppdm.")
        return "probabilities" if rule.needs == "posterior" else "point"

    def _promise(self, rule: Rule, family: Params | Foreign) -> Promise:
        if not issues_forecasts(rule):
            return Promise("none", "It issues no distribution of the label, and promises nothing.")
        if self.memory == "adaptive":
            return Promise("none", "It mixes and moves its distributions to suit recent labels, and promises nothing.")
        text = f"Its distributions are calibrated, and its intervals miss at most {self.level:.3g} of labels"
        if rule.needs == "posterior":
            return Promise("calibrated", f"{text}, if the model is true.", "model", self.level, exact=False)
        if self.distribution == "weighted":
            text += ", if only the features drift and it estimates their density ratio well."
            return Promise("calibrated", text, "covariate", self.level, exact=False)
        # After an alarm, the labels have chosen the examples that it holds.
        exact = self.is_inductive(family, rule.needs) and self.distribution != "cross" and not self.reacts
        return Promise("calibrated", f"{text}, if examples are exchangeable.", "stream", self.level, exact=exact)
