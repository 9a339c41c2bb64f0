"""The online setting: a model that takes in every label as it comes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from driftsim.agents.models import Model
from driftsim.agents.scaler import Scaler
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.protocol import Event

Tuning = Literal["geometric", "step", "once"]

LEAST_EXAMPLES = 2
_GROWTH = 2
_VALUES_AT_ONCE = 1 << 17


class Forecaster(Protocol):
    """All that a rule asks of a model."""

    def predict(self, x: Floats) -> Floats: ...

    def forecast(self, x: Floats) -> Forecast: ...

    def forecast_means(self, x: Floats) -> Floats: ...


class Learner(Forecaster, Protocol):
    """A model in one of the two settings, on raw features. Targets are (n, m)."""

    size: int
    """How many examples it holds."""

    @property
    def ready(self) -> bool:
        """Whether it has had enough examples to predict."""

    @property
    def max_rows(self) -> int:
        """The most objects to forecast at once, for memory's sake."""

    def learn(self, x: Floats, y: Floats, forget: int = 0) -> None:
        """Add examples, and drop the oldest `forget` of those held before."""


def teach(learner: Learner, x: Floats, targets: Floats, window: int) -> None:
    """Add examples to a learner that holds the latest `window`."""
    if len(x) > window:
        x, targets = x[-window:], targets[-window:]
    if len(x):
        learner.learn(x, targets, max(learner.size + len(x) - window, 0))


@dataclass(frozen=True)
class Recipe:
    """How to make a fresh model."""

    build: Callable[[Floats, np.random.Generator], Model]
    tuning: Tuning = "geometric"
    standardise: bool = True


def rows_at_once(examples: int) -> int:
    """Objects per call, if each needs a value for every example."""
    return max(_VALUES_AT_ONCE // max(examples, 1), 64 if examples < 50_000 else 4)


class Online:
    """Standardises features, and tunes on schedule. Newly chosen values go to `events`."""

    def __init__(self, recipe: Recipe, rng: np.random.Generator, events: list[Event]) -> None:
        self._recipe, self._rng, self._events = recipe, rng, events
        self._early: list[tuple[Floats, Floats]] = []
        self._scaler: Scaler | None = None
        self._chosen: dict[str, float] = {}
        self._seen, self._next_tuning = 0, 0.0
        self.size = 0
        self.ready = False

    @property
    def max_rows(self) -> int:
        return rows_at_once(self.size if self.ready and self.model.scans else 1)

    def learn(self, x: Floats, y: Floats, forget: int = 0) -> None:
        self.size += len(x) - forget
        self._seen += len(x)
        if not self.ready:
            self._early.append((x, y))
            if self.size < LEAST_EXAMPLES:
                return
            x, y = (np.concatenate(parts)[-self.size :] for parts in zip(*self._early, strict=True))
            self._scaler = Scaler(x) if self._recipe.standardise else None
            self.model = self._recipe.build(self.scaled(x), self._rng)
            self.ready, self._early, forget = True, [], 0
        if self._scaler is not None:
            self._scaler.observe(x)
        if tune := self._seen >= self._next_tuning:
            self._next_tuning = {"geometric": _GROWTH * self._seen, "step": 0, "once": np.inf}[self._recipe.tuning]
        for name, value in self.model.learn(self.scaled(x), y, forget, tune).items():
            if self._chosen.get(name) != value:
                self._chosen[name] = value
                self._events.append(Event("tuned", value, name))

    def scaled(self, x: Floats) -> Floats:
        """Features as the model sees them."""
        return x if self._scaler is None else self._scaler(x)

    def predict(self, x: Floats) -> Floats:
        return self.model.predict(self.scaled(x))

    def forecast(self, x: Floats) -> Forecast:
        return self.model.forecast(self.scaled(x))

    def forecast_means(self, x: Floats) -> Floats:
        return self.model.forecast_means(self.scaled(x))
