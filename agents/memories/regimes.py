"""A model for each regime of a stream, with each example given to a regime that explains it."""

import math

import numpy as np

from driftsim.agents.memories.archive import LEAST_REFIT, Archive, in_order, refitted, take
from driftsim.agents.memories.base import Parts
from driftsim.agents.memories.dependence import Dependence
from driftsim.agents.memories.regime import Average, Regime
from driftsim.agents.memories.routing import Routing, blends, route
from driftsim.simulator.arrays import Floats
from driftsim.simulator.protocol import Event, Examples

MOST_REGIMES = 4
LEAD = 0.9
"""A regime with this weight has taken over."""
ABRUPT = 0.8
"""The prior chance that a new regime has taken over at once."""
WIDTHS = (0.8, 2, 4)
"""Guesses at a new regime's errors, as multiples of the mean squared error since the change."""
# The newest regime's examples are chosen again whenever those since its change point have grown by GROWTH, until
# they pass SETTLED. That takes up to ROUNDS refits, and none once fewer than MISPLACED of them would move.
GROWTH, SETTLED, ROUNDS, MISPLACED = 0.3, 1500, 3, 0.05


class Regimes:
    """An alarm founds a regime. `whole` learns every example, and is the first regime until then."""

    def __init__(self, parts: Parts, whole: Archive, dependence: Dependence) -> None:
        self._parts, self._whole, self._dependence = parts, whole, dependence
        self.each = [Regime(parts, whole, Average())]
        self._belief: Floats = np.ones(1)
        self._leader: int | None = 0
        self._change, self._until_review = 0, math.inf

    @property
    def weights(self) -> Floats:
        """The chance that the next example comes from each regime."""
        return self._belief @ blends(len(self.each))

    def learn(self, examples: Examples, errors: Floats, shift: Floats) -> bool:
        """Return whether a regime was founded or recalled.

        `errors` are each regime's, (regimes, n, targets), and `shift` is what corrected them, (n, targets).
        """
        squares = np.vecdot(errors, errors)
        owner = np.zeros(len(examples), dtype=int)
        if len(self.each) > 1:
            routing = route(self._belief, squares, self._variances(self.each), self._dependence.worth)
            self._belief, owner = routing.belief, routing.draw(self._parts.rng)
        members = {index: owner == index for index in sorted(set(owner.tolist()))}
        heard = self._dependence.thinned(len(examples))
        for index, own in members.items():
            alarm, rows = self.each[index].alarm, own & heard
            if alarm and (detection := alarm.watch(np.sqrt(squares[index, rows]), examples.example[rows])):
                self._parts.events.append(Event("alarm", detection.change))
                self._whole.learn(examples)
                return self._found(detection.change)
        for index, own in members.items():
            self.each[index].learn(take(examples, own), squares[index, own], np.abs(errors[index] - shift)[own, 0])
        if len(self.each) == 1:
            return False
        self._whole.learn(examples)
        self._until_review -= len(examples)
        if self._until_review <= 0:
            self._review(self.each[:-1], self.each[-1])
        return self._recalled(int(examples.example[0]))

    @staticmethod
    def _variances(regimes: list[Regime], *more: float) -> Floats:
        return np.array([*(regime.variance.value for regime in regimes), *more])

    def _recalled(self, example: int) -> bool:
        weights, before = self.weights, self._leader
        if weights.max() > LEAD:
            self._leader = int(weights.argmax())
        if recalled := before not in (None, self._leader):
            self._parts.events.append(Event("alarm", example))
        return recalled

    def _found(self, change: int) -> bool:
        """Rid the old regimes of what came after the change, and fit a new one."""
        self._change = min(change, int(np.sort(self._whole.examples.example)[-LEAST_REFIT:][0]))
        kept = []
        for regime in self.each:
            before = regime.held.examples.example < self._change
            if before.sum() >= LEAST_REFIT:
                if not before.all():
                    held = refitted(self._parts, take(regime.held.examples, before))
                    regime = Regime(self._parts, held, regime.variance)
                kept.append(regime)
        if not kept:
            return False
        if len(kept) == MOST_REGIMES:
            kept.remove(min(kept[:-1], key=lambda regime: regime.held.learner.size))
        self._review(kept, None)
        self._leader = None
        return True

    def _review(self, old: list[Regime], new: Regime | None) -> None:
        """Choose the newest regime's examples from all since its change point, by stochastic EM.

        In a gradual drift its first examples are mere outliers, and a model fitted on them then chooses better.
        """
        since = in_order(take(self._whole.examples, self._whole.examples.example >= self._change))
        self._until_review = GROWTH * len(since) if len(since) < SETTLED else math.inf
        squares = np.array([regime.held.squared_errors(since) for regime in old])
        for _ in range(ROUNDS):
            if new is None:
                # With no model yet, it is the best old regime with wider errors.
                own = squares[squares.sum(axis=1).argmin()]
                guesses = {width * own.mean(): self._route(old, squares, own, width * own.mean()) for width in WIDTHS}
                guess, routing = max(guesses.items(), key=lambda item: item[1].log_evidence)
                variance = Average(guess, 1)
            else:
                variance = Average(new.variance.value, min(new.variance.count, 30))
                routing = self._route(old, squares, new.held.squared_errors(since), variance.value)
                if np.abs(np.isin(since.example, new.held.examples.example) - routing.shares[-1]).mean() < MISPLACED:
                    break
            chosen = routing.draw(self._parts.rng) == len(old)
            chosen[routing.shares[-1].argsort()[-LEAST_REFIT:]] = True
            new = Regime(self._parts, refitted(self._parts, take(since, chosen)), variance)
            self.each, self._belief = [*old, new], routing.belief

    def _route(self, old: list[Regime], squares: Floats, own: Floats, variance: float) -> Routing:
        """Route the examples since the change, at which the new regime took over or began to."""
        present = blends(len(old) + 1)[:, -1] > 0
        prior = present * (1 - ABRUPT) / (present.sum() - 1)
        prior[len(old)] = ABRUPT
        return route(prior, np.vstack([squares, own]), self._variances(old, variance), self._dependence.worth)
