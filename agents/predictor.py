"""The predictors on their own, without a simulation."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftsim.agents.forecasts.checked import Checked
from driftsim.agents.model_settings import LearnerSettings
from driftsim.agents.models.foreign import Foreign
from driftsim.agents.online import teach
from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.protocol import Event
from driftsim.simulator.settings import LARGEST, parse


class Predictor:
    """Learns real labels, and forecasts a batch at once.

    `model` is a built-in's name, or a scikit-learn or river estimator. The other keywords are an agent's keys:
    `params`, `setting`, `tuning`, `standardise`, `distribution`, `calibration_share` and `refit`. A Bayesian model
    gives its posterior, unless `distribution` asks for a conformal one.
    """

    def __init__(self, model: Any = "ridge", *, window: int | None = None, seed: int = 0, **keys: Any) -> None:
        plugins = Plugins()
        settings = parse(LearnerSettings, {"model": model if isinstance(model, str) else plugins.adopt(model), **keys})
        if window is not None and not (isinstance(window, Integral) and window >= 3):
            raise InputError(f"window must be a whole number, at least 3, not {window!r}.")
        family = settings.family(plugins)
        if isinstance(family, Foreign):
            family.check_labels(settings.model, None)
        needs = "posterior" if family.forecasts == "posterior" and "distribution" not in keys else "conformal"
        self._events: list[Event] = []
        self._learner = settings.learner(family, needs)(np.random.default_rng(seed), self._events)
        self._check_size = partial(settings.recipe, family)
        self._window, self._frozen = window or 10**18, settings.refit == "never"
        self._width: int | None = None
        self.tuned: dict[str | None, float | None] = {}
        """The hyperparameters that tuning chose last."""

    def learn(self, x: ArrayLike, y: ArrayLike) -> "Predictor":
        """Add examples: features (n, d) and labels (n,)."""
        features, labels = self._features(x), _finite(y, "y")
        if labels.shape != (len(features),):
            raise InputError(f"y must have shape ({len(features)},), a label per row of x, not {labels.shape}.")
        if not (self._frozen and self._learner.ready):
            self._check_size(min(self._learner.size + len(labels), self._window))
        self._width = features.shape[1]
        teach(self._learner, features, labels[:, None], self._window)
        self.tuned |= {event.name: event.value for event in self._events if event.kind == "tuned"}
        self._events.clear()
        return self

    def predict(self, x: ArrayLike) -> Floats:
        """Point predictions, (b,)."""
        return self._learner.predict(self._objects(x))[:, 0]

    def forecast(self, x: ArrayLike) -> Checked:
        """Distributions with `cdf(y, tau)`, `quantile(p)`, `interval(level)` and `mean()`, each giving (b,).

        `utility.expected(forecast)` gives every action's expected utility.
        """
        objects = self._objects(x)
        return Checked(self._learner.forecast(objects), len(objects))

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
