"""The inductive setting: a model that stays as it is between refits."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from driftsim.agents.calibration import LATER_EXAMPLES, Sample, System
from driftsim.agents.fifo import Fifo
from driftsim.agents.online import LEAST_EXAMPLES, Online, Recipe, rows_at_once
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.protocol import Event

Refit = Literal["auto", "never"] | int


class Inductive:
    """Calibrates on the latest `share` of its examples, and fits and tunes on the rest.

    It refits after `refit` new examples; "auto" is half as many as the last fit had.
    """

    def __init__(
        self,
        recipe: Recipe,
        rng: np.random.Generator,
        events: list[Event],
        calibrate: Callable[[Sample], System],
        share: float = 0.2,
        refit: Refit = "auto",
    ) -> None:
        self._recipe, self._rng, self._events = recipe, rng, events
        self._calibrate, self._share, self._refit = calibrate, share, refit
        self._x, self._y, self._later = Fifo(), Fifo(), Fifo()
        self._until_refit = 0.0
        self.size = 0
        self.ready = False
        self.max_rows = rows_at_once(1)

    def learn(self, x: Floats, y: Floats, forget: int = 0) -> None:
        self.size += len(x) - forget
        self._later.slide(x, LATER_EXAMPLES)
        if self._until_refit == math.inf:
            return
        self._x.push(x, forget)
        self._y.push(y, forget)
        self._until_refit -= len(x)
        if self._until_refit > 0 or self.size <= LEAST_EXAMPLES:
            return
        split = min(max(self.size - round(self._share * self.size), LEAST_EXAMPLES), self.size - 1)
        self._later = Fifo()
        self._system = self._calibrate(Sample(self._x.rows, self._y.rows, split, self._fit, self._rng, self._later))
        if self.ready:
            self._events.append(Event("refit", self.size))
        self.ready, self.max_rows = True, rows_at_once(self._system.values_per_object)
        waits = {"auto": self.size / 2, "never": math.inf}
        self._until_refit = waits[self._refit] if isinstance(self._refit, str) else self._refit

    def _fit(self, x: Floats, y: Floats) -> Online:
        model = Online(self._recipe, self._rng, self._events)
        model.learn(x, y)
        return model

    def predict(self, x: Floats) -> Floats:
        return self._system.predict(x)

    def forecast(self, x: Floats) -> Forecast:
        return self._system.forecasts(x)[0]

    def forecast_means(self, x: Floats) -> Floats:
        return np.array([forecast.mean() for forecast in self._system.forecasts(x)]).T
