"""No window to choose."""

from dataclasses import dataclass, replace

import numpy as np

from driftsim.agents.alarms import Alarm
from driftsim.agents.forecasts.mixture import mixture
from driftsim.agents.memories.archive import LEAST_REFIT, in_order, take
from driftsim.agents.memories.base import Parts
from driftsim.agents.memories.regimes import Regimes
from driftsim.agents.memories.window import Window

WINDOWS = (50, 200)
HORIZONS = (50, 200, 800)
PENALTY = (3.0,)
SHARE = 1e-4
CALM = 0.9
ETA = 1.0
NEGLIGIBLE = 0.02
EXTRA = 0
RESET = 1


class Correction:
    def __init__(self, width):
        self._h = np.repeat(HORIZONS, len(PENALTY))
        self._pen = np.tile(PENALTY, len(HORIZONS))
        self._gram = np.zeros((len(self._h), width + 1, width + 1))
        self._fixed = np.vstack([np.zeros(width), np.eye(width)[: 1 + len(WINDOWS)]])
        self._candidates = np.vstack([self._fixed, np.zeros((len(self._h), width))])
        self._prior = np.full(len(self._candidates), (1 - CALM) / (len(self._candidates) - 1))
        self._prior[0] = CALM
        self._belief = self._prior
        self.coefficients = np.zeros(width)

    def learn(self, gaps, errors):
        n = len(errors)
        rows = np.vstack([gaps.reshape(len(gaps), -1), errors.ravel()])
        losses = np.square(rows[-1] - self._candidates @ rows[:-1]).sum(axis=1)
        if not losses.min():
            return
        if not self._gram.any():
            self._noise = losses.min() / n
        self._noise += min(n / 40, 1) * (self._belief @ losses / n - self._noise)
        belief = self._belief * np.exp(-ETA * (losses - losses.min()) / (2 * self._noise))
        stay = (1 - SHARE) ** n
        self._belief = stay * belief / belief.sum() + (1 - stay) * self._prior
        self._gram = self._gram * np.exp(-n / self._h)[:, None, None] + rows @ rows.T / self._noise
        fitted = np.linalg.solve(
            self._gram[:, :-1, :-1] + self._pen[:, None, None] * np.eye(len(gaps)), self._gram[:, :-1, -1:]
        )
        self._candidates[len(self._fixed) :] = fitted[..., 0]
        self.coefficients = self._belief @ self._candidates


class Adaptive:
    def __init__(self, parts: Parts, alarm: Alarm) -> None:
        self._parts, self._alarm = parts, alarm
        self._windows = [Window(replace(parts, capacity=min(length, parts.capacity))) for length in WINDOWS]
        self._regimes = None
        self._correction = None

    @property
    def max_rows(self) -> int:
        return 64

    def _look(self, x):
        each = self._regimes.predict(x)
        blend = np.tensordot(self._regimes.weights, each, 1)
        whole = each[0] if len(each) == 1 else self._whole.predict(x)
        gaps = (
            np.array([whole, *(window.predict(x) for window in self._windows), *(each if len(each) > 1 else ())])
            - blend
        )
        return each, blend, gaps

    def learn(self, examples):
        if self._regimes is None:
            self._regimes = Regimes(self._parts, self._alarm, examples)
            self._whole = self._regimes.regimes[0].held
        elif not self._whole.learner.ready:
            self._whole.learn(examples)
        else:
            targets = self._parts.rule.targets(examples.y)
            each, blend, gaps = self._look(examples.x)
            self._correction = self._correction or Correction(len(gaps))
            self._correction.learn(gaps, targets - blend)
            errors = targets - each
            before = self._regimes.weights
            if self._regimes.learn(examples, np.vecdot(errors, errors)):
                self._correction = None
            elif RESET and np.abs(before - self._regimes.weights).max() > 0.5:
                self._correction = None
            if len(self._regimes.regimes) > 1:
                self._whole.learn(examples)
        for window in self._windows:
            window.learn(examples)

    def assess(self, x):
        if self._regimes is None or not self._whole.learner.ready:
            return None
        return self._parts.rule.assess(self, x)

    def _shift(self, x):
        _, blend, gaps = self._look(x)
        return blend, 0 * blend if self._correction is None else np.tensordot(self._correction.coefficients, gaps, 1)

    def predict(self, x):
        return sum(self._shift(x))

    def _active(self):
        w = self._regimes.weights
        return [r.held.learner for r, v in zip(self._regimes.regimes, w) if v > NEGLIGIBLE], w[w > NEGLIGIBLE]

    def forecast(self, x):
        learners, w = self._active()
        return mixture([each.forecast(x) for each in learners], w, self._shift(x)[1][:, 0])

    def forecast_means(self, x):
        learners, w = self._active()
        return np.tensordot(w / w.sum(), [each.forecast_means(x) for each in learners], 1) + self._shift(x)[1]
