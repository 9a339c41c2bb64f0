"""The predictors on their own, without a simulation."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftsim.agents.model_settings import LearnerSettings
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Event
from driftsim.simulator.settings import LARGEST, parse


class Predictor:
    """Learns real labels, and forecasts a batch at once.

    `model` is a built-in's name, or a scikit-learn or river estimator. The other keywords are an agent's keys:
    `params`, `setting`, `tuning`, `standardise`, `distribution`, `calibration_share` and `refit`.
    """

    def __init__(self, model: Any = "ridge", *, window: int | None = None, seed: int = 0, **keys: Any) -> None:
        plugins = Plugins()
        settings = parse(LearnerSettings, {"model": model if isinstance(model, str) else plugins.adopt(model), **keys})
        if window is not None and window < 3:
            raise InputError(f"window must be at least 3, not {window}.")
        family = settings.family(plugins)
        calibrated = settings.setting == "inductive" and settings.distribution != "split"
        needs = "posterior" if family.forecasts == "posterior" and not calibrated else "conformal"
        self._events: list[Event] = []
        self._learner = settings.learner(family, needs)(np.random.default_rng(seed), self._events)
        self._check_size = partial(settings.recipe, family)
        self._window = window or 10**18
        self._width: int | None = None
        self.tuned: dict[str | None, float | None] = {}
        """The hyperparameters that tuning chose last."""

    def learn(self, x: ArrayLike, y: ArrayLike) -> "Predictor":
        """Add examples: features (n, d) and labels (n,)."""
        features, labels = self._features(x), _finite(y, "y")
        if labels.shape != (len(features),):
            raise InputError(f"y must have shape ({len(features)},), a label per row of x, not {labels.shape}.")
        self._width, size = features.shape[1], self._learner.size + min(len(labels), self._window)
        if len(labels):
            self._check_size(min(size, self._window))
            self._learner.learn(features[-self._window :], labels[-self._window :, None], max(size - self._window, 0))
            self.tuned |= {event.name: event.value for event in self._events if event.kind == "tuned"}
            self._events.clear()
        return self

    def predict(self, x: ArrayLike) -> Floats:
        """Point predictions, (b,)."""
        return self._learner.predict(self._objects(x))[:, 0]

    def forecast(self, x: ArrayLike) -> Forecast:
        """Distributions with `cdf(y, tau)`, `quantile(p)`, `interval(level)` and `mean()`, each giving (b,).

        `utility.expected(forecast)` gives every action's expected utility.
        """
        return self._learner.forecast(self._objects(x))

    def _objects(self, x: ArrayLike) -> Floats:
        if not self._learner.ready:
            raise InputError(f"the predictor has {self._learner.size} examples, which is too few. Call learn first.")
        return self._features(x)

    def _features(self, x: ArrayLike) -> Floats:
        features = _finite(x, "x")
        if features.ndim != 2 or features.shape[1] != (self._width or features.shape[1] or -1):
            raise InputError(f"x must have shape (rows, {self._width or 'features'}), not {features.shape}.")
        return features


def _finite(values: ArrayLike, name: str) -> Floats:
    array = np.array(values, dtype=float, ndmin=1)
    if not (usable := np.abs(array) <= LARGEST).all():
        place = np.argwhere(~usable)[0]
        raise InputError(f"{name} holds NaN, or a number beyond {LARGEST:g}, in row {place[0]}: {array[*place]}.")
    return array
