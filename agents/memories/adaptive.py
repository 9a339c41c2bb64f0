"""A memory with no window to choose: regimes follow changes of concept, and a correction follows slow drift."""

from dataclasses import replace

import numpy as np

from driftsim.agents.forecasts.mixture import ATOMS, mixture
from driftsim.agents.memories.archive import Archive, in_order, prime
from driftsim.agents.memories.base import Parts, issues_forecasts
from driftsim.agents.memories.correction import Correction
from driftsim.agents.memories.dependence import Dependence
from driftsim.agents.memories.regime import Regime
from driftsim.agents.memories.regimes import Regimes
from driftsim.agents.memories.runs import HORIZONS, Runs
from driftsim.agents.memories.window import Window
from driftsim.agents.online import rows_at_once
from driftsim.agents.rules import Assessment
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.protocol import Batch, Event, Examples

WINDOWS = (150, 600)
NEGLIGIBLE = 0.02
"""A regime with less weight is not asked for a distribution."""
RUNS = 0.8
"""Errors come in runs once each is worth less than this share of an independent one."""
_LONG_LIVED = 1 + len(WINDOWS)
"""The whole stream and the windows, which come first among the gaps."""
_REGIMES, _LEVELS = slice(_LONG_LIVED, -len(HORIZONS)), slice(-len(HORIZONS), None)


class Adaptive:
    """Mixes the regimes by their weights, and corrects the mixture by the whole stream, two windows and its runs.

    The rule sees one learner. So a plug-in rule acts on the mixed prediction, as it would on any other.
    """

    def __init__(self, parts: Parts) -> None:
        self._parts, self._whole = parts, Archive(parts)
        self._inner_events: list[Event] = []
        inner = replace(parts, events=self._inner_events)
        self._windows = [Window(replace(inner, capacity=min(length, parts.capacity))) for length in WINDOWS]
        self._dependence = Dependence(parts.rng)
        self._regimes = Regimes(inner, self._whole, self._dependence)
        self._runs: Runs | None = None
        """Made once errors are seen to come in runs."""
        self._start_correction()

    def _start_correction(self) -> None:
        self._correction = Correction(_LONG_LIVED + len(self._regimes.each) + len(HORIZONS), trusted=_LONG_LIVED)

    @property
    def max_rows(self) -> int:
        return min(self._whole.max_rows, rows_at_once(ATOMS if issues_forecasts(self._parts.rule) else 1))

    def learn(self, examples: Examples) -> None:
        examples = in_order(examples)
        if self._whole.learner.ready:
            targets = self._parts.rule.targets(examples.y)
            blend, gaps = self._blend(examples.x)
            if self._runs:
                gaps[_LEVELS] = self._runs.levels_as_issued(examples.example)
            errors, shift = targets - blend, self._correction.shift(gaps)
            self._dependence.learn(errors)
            self._correction.learn(gaps, errors, self._dependence.worth)
            if self._runs is None and self._dependence.worth < RUNS:
                self._runs = Runs(targets.shape[1])
            if self._runs:
                self._runs.learn(examples.example, errors, shift)
            if self._regimes.learn(examples, errors - gaps[_REGIMES], shift):
                self._start_correction()
        else:
            prime(self._regimes.each[0].alarm, self._dependence, self._parts, examples)
            self._whole.learn(examples)
        for window in self._windows:
            window.learn(examples)
        # The log shows one model's hyperparameters, and everyone's refits.
        self._parts.events.extend(event for event in self._inner_events if event.kind != "tuned")
        self._inner_events.clear()

    def assess(self, batch: Batch) -> Assessment | None:
        if self._runs:
            self._runs.issue(batch.example.item(0))
        return self._parts.rule.assess(self, batch.x) if self._whole.learner.ready else None

    def _blend(self, x: Floats) -> tuple[Floats, Floats]:
        """The regimes' mixed prediction, (b, targets), and the gaps from it, (gaps, b, targets).

        There is a gap for each memory, and then room for the levels.
        """
        memories = [self._whole, *self._windows, *(regime.held for regime in self._regimes.each)]
        distinct = {memory: memory.predict(x) for memory in dict.fromkeys(memories)}
        predictions = np.array([distinct[memory] for memory in memories])
        blend = (predictions[_LONG_LIVED:].T @ self._regimes.weights).T
        gaps = np.zeros((len(memories) + len(HORIZONS), *blend.shape))
        np.subtract(predictions, blend, out=gaps[: len(memories)])
        return blend, gaps

    def _shifted(self, x: Floats) -> tuple[Floats, Floats]:
        """The mixed prediction for new objects, and its correction."""
        blend, gaps = self._blend(x)
        if self._runs:
            gaps[_LEVELS] = self._runs.levels(len(x))
        return blend, self._correction.shift(gaps)

    def _likely(self) -> tuple[list[Regime], Floats]:
        weights = self._regimes.weights
        likely = np.flatnonzero(weights > NEGLIGIBLE)
        return [self._regimes.each[index] for index in likely], weights[likely] / weights[likely].sum()

    def predict(self, x: Floats) -> Floats:
        blend, shift = self._shifted(x)
        return blend + shift

    def forecast(self, x: Floats) -> Forecast:
        (regimes, weights), (blend, shift) = self._likely(), self._shifted(x)
        forecasts = [regime.held.learner.forecast(x) for regime in regimes]
        scales, share = [regime.scale for regime in regimes], (1 - self._dependence.worth) / 2
        # The regimes' residuals hold the slow swings that the correction takes out, so they have the wrong shape.
        if self._runs and share > NEGLIGIBLE:
            forecasts.append(self._runs.forecast(blend[:, 0]))
            weights, scales = np.append(weights * (1 - share), share), [*scales, 1]
        return mixture(forecasts, weights, scales, shift[:, 0])

    def forecast_means(self, x: Floats) -> Floats:
        regimes, weights = self._likely()
        means = np.array([regime.held.learner.forecast_means(x) for regime in regimes])
        return np.asarray((means.T @ weights).T + self._shifted(x)[1])
