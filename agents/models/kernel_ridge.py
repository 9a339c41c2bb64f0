"""Kernel ridge regression, and its prediction machine (thesis Algorithm 2)."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from driftsim.agents.models.base import Lengths, Model, Params, Penalties, dimension, grid, least
from driftsim.agents.models.distances import Metric
from driftsim.agents.models.kernel_fit import MAX_EXAMPLES, KernelFit, Setting
from driftsim.agents.models.studentised import LinearSmoother, Smoothing
from driftsim.simulator.arrays import Floats

TUNING_EXAMPLES = 600
"""Tuning costs O(n³) per candidate, so it sees only this many of the latest examples."""
_STACK_VALUES = 6_000_000


class KernelParams(Params):
    """What the two kernel models share."""

    most_examples: ClassVar = MAX_EXAMPLES
    distance: Metric = "euclidean"
    """With `hamming`, the number of differing features stands for the squared distance."""

    @staticmethod
    def default_lengths(x: Floats) -> list[float]:
        return [factor * math.sqrt(dimension(x)) for factor in (0.4, 1, 2, 8)]


class KernelRidgeParams(KernelParams):
    """Kernel ridge regression with an RBF kernel."""

    forecasts: ClassVar = "conformal"
    alpha: Penalties = None
    """The penalty. By default 0.001 to 1."""
    length_scale: Lengths = None
    """The kernel's length scale. By default 0.4 to 8 times √d."""
    intercept: bool = True
    """Whether to fit an unpenalised intercept."""

    def build(self, x: Floats, rng: np.random.Generator) -> Model:
        alphas, lengths = (
            grid(self.alpha, (0.001, 0.01, 0.1, 1)),
            grid(self.length_scale, self.default_lengths(x)),
        )
        return KernelRidge([Setting(a, length) for a in alphas for length in lengths], self.distance, self.intercept)


class KernelRidge(LinearSmoother):
    """While it is tuned at every step, it keeps every candidate's fit up to date instead of refitting."""

    stacks = True

    def __init__(self, candidates: Sequence[Setting], metric: Metric = "euclidean", intercept: bool = True) -> None:
        self._candidates, self._metric, self._intercept = candidates, metric, intercept
        self._fit: KernelFit | None = None
        self._index = 0
        self._tuned_last_time = False

    @property
    def fit(self) -> KernelFit:
        assert self._fit is not None
        return self._fit

    @property
    def setting(self) -> Setting:
        return self.fit.settings[self._index]

    @property
    def labels(self) -> Floats:
        return self.fit.y.rows[:, 0]

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        tune = tune and self._tunable()
        old, again, self._tuned_last_time = self._fit, tune and self._tuned_last_time, tune and self.stacks
        count = len(x) + (len(old.y) - forget if old else 0)
        stacked = again and count <= TUNING_EXAMPLES and len(self._candidates) * count**2 <= _STACK_VALUES
        settings = self._candidates if stacked else [self.setting] if old else self._candidates[:1]
        held = None
        if tune and not stacked:
            held = self._held_after(x, y, forget)
            settings = [self._choose(held[0][-TUNING_EXAMPLES:], held[1][-TUNING_EXAMPLES:])]
        if old and old.settings == settings and 2 * max(len(x), forget) < count:
            old.update(x, y, forget)
        else:
            held = held or self._held_after(x, y, forget)
            old = self._fit = None  # Free the old matrix first.
            self._fit = KernelFit(*held, settings, self._metric, self._intercept)
        self._index = least(self.fit.validation_errors()) if stacked else 0
        return self.setting._asdict() if tune else {}

    def _held_after(self, x: Floats, y: Floats, forget: int) -> tuple[Floats, Floats]:
        if self._fit is None:
            return x, y
        return np.concatenate([self._fit.x.rows[forget:], x]), np.concatenate([self._fit.y.rows[forget:], y])

    def _tunable(self) -> bool:
        return len(self._candidates) > 1

    def _choose(self, x: Floats, y: Floats) -> Setting:
        step = max(_STACK_VALUES // 10 // len(x) ** 2, 1)
        groups = (self._candidates[start : start + step] for start in range(0, len(self._candidates), step))
        errors = [KernelFit(x, y, group, self._metric, self._intercept).validation_errors() for group in groups]
        return self._candidates[least(np.concatenate(errors))]

    def predict(self, x: Floats) -> Floats:
        return self.fit.predict(x, self._index)

    def smooth(self, x: Floats) -> Smoothing:
        return self.fit.smooth(x, self._index)
