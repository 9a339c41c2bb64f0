"""Regimes: a model for each, and each example given to the one that explains it."""

from functools import cache
from itertools import combinations

import numpy as np

from driftsim.agents.alarms import Alarm
from driftsim.agents.memories.archive import LEAST_REFIT, Archive, in_order, take
from driftsim.agents.memories.base import Parts
from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.protocol import Event, Examples

MOST = 4
STEPS = 10
GLIDE = 5e-3
LEAVE = 1e-4
JUMP = 1e-4
FREEDOM = 10
HORIZON = 3
PURE = 0.8


@cache
def blends(count):
    eye = np.eye(count)
    share = np.arange(1, STEPS)[:, None] / STEPS
    states = np.vstack([eye, *((1 - share) * a + share * b for a, b in combinations(eye, 2))])
    near = np.isclose(np.abs(states[:, None] - states).sum(axis=2), 2 / STEPS)
    rates = near * GLIDE
    rates[:count] = near[:count] * LEAVE
    rates[:, :count] += JUMP
    np.fill_diagonal(rates, 0)
    np.fill_diagonal(rates, -rates.sum(axis=1))
    return states, np.eye(len(states)) + rates


@cache
def moves(count, steps):
    return np.linalg.matrix_power(blends(count)[1], steps)


def log_density(squares, variance):
    return -0.5 * (np.log(variance) + (FREEDOM + 1) * np.log1p(squares / (FREEDOM * variance)))


class Regime:
    def __init__(self, parts, examples, variance=0.0):
        self.held = Archive(parts)
        self.held.learn(examples)
        self.variance, self.scored = variance, 0

    def learn(self, examples, squares):
        self.held.learn(examples)
        self.scored += len(squares)
        rate = min(len(squares) / min(self.scored + 1, max(self.held.learner.size / HORIZON, 20)), 1)
        self.variance += rate * (squares.mean() - self.variance)


class Regimes:
    def __init__(self, parts: Parts, alarm: Alarm, first: Examples) -> None:
        self._parts, self._alarm = parts, alarm
        self.regimes = [Regime(parts, first)]
        self._belief = np.ones(1)
        self.weights = np.ones(1)
        self._leader = 0

    def predict(self, x):
        return np.array([regime.held.predict(x) for regime in self.regimes])

    def _route(self, prior, squares, variances):
        states = blends(len(squares))[0]
        logs = log_density(squares, np.maximum(variances, 1e-12 * squares.max() + 1e-200)[:, None])
        top = logs.max(axis=0)
        density = np.exp(logs - top) + 1e-100
        mixed = states @ density
        log_belief = np.log(prior + 1e-300) + np.log(mixed).sum(axis=1)
        evidence = np.logaddexp.reduce(log_belief)
        belief = np.exp(log_belief - evidence)
        shares = (states.T * belief) @ (1 / mixed) * density
        return evidence + top.sum(), belief, shares

    def _draw(self, shares):
        return (self._parts.rng.random(shares.shape[1]) > shares.cumsum(axis=0)[:-1]).sum(axis=0)

    def learn(self, examples: Examples, squares: Floats) -> bool:
        count = len(self.regimes)
        variances = np.array([regime.variance or own.mean() + 1e-200 for regime, own in zip(self.regimes, squares)])
        owner = np.zeros(len(examples), dtype=int)
        if count > 1:
            _, self._belief, shares = self._route(self._belief @ moves(count, len(examples)), squares, variances)
            self.weights = self._belief @ blends(count)[0]
            owner = self._draw(shares)
            if self.weights.max() > 0.9 and self.weights.argmax() != self._leader:
                self._leader = self.weights.argmax()
                self._parts.events.append(Event("alarm", examples.example[0]))
        known = np.array([regime.scored >= LEAST_REFIT for regime in self.regimes])[owner]
        scores = squares[owner, np.arange(len(owner))] / variances[owner]
        if self._alarm and (detection := self._alarm.watch(scores[known], examples.example[known])):
            self._parts.events.append(Event("alarm", detection.change))
            if self._found(examples, detection.change):
                return True
        for index, regime in enumerate(self.regimes):
            if (own := owner == index).any():
                regime.learn(take(examples, own), squares[index, own])
        return False

    def _found(self, examples, change):
        known = in_order(examples, *(regime.held.examples for regime in self.regimes))
        if len(known) < 2 * LEAST_REFIT:
            return False
        change = min(change, known.example[-LEAST_REFIT])
        since = take(known, known.example >= change)
        kept = []
        for regime in self.regimes:
            held = regime.held.examples
            before = held.example < change
            if before.sum() >= LEAST_REFIT:
                if not before.all() or len(self.regimes) == 1:
                    old = regime
                    regime = Regime(self._parts, take(held, before), old.variance)
                    regime.scored = old.scored
                kept.append(regime)
        if not kept:
            return False
        if len(kept) == MOST:
            kept.remove(min(kept[:-1], key=lambda regime: regime.held.learner.size))
        self.regimes = kept
        errors = self._parts.rule.targets(since.y) - self.predict(since.x)
        squares = np.vecdot(errors, errors)
        nearest = squares[squares.sum(axis=1).argmin()]
        states = blends(len(kept) + 1)[0]
        prior = (states[:, -1] > 0) * (1 - PURE) / (len(kept) * (STEPS - 1))
        prior[len(kept)] = PURE
        variances = [regime.variance for regime in kept]
        fits = [
            (*self._route(prior, np.vstack([squares, nearest]), np.array([*variances, wide])), wide)
            for wide in nearest.mean() * np.array([0.8, 2, 4])
        ]
        _, self._belief, shares, wide = max(fits, key=lambda fit: fit[0])
        owner = self._draw(shares)
        owner[shares[-1].argsort()[-LEAST_REFIT:]] = len(kept)
        for index, regime in enumerate(kept):
            if (own := owner == index).any():
                regime.learn(take(since, own), squares[index, own])
        self.regimes.append(Regime(self._parts, take(since, owner == len(kept)), wide))
        self.weights, self._leader = self._belief @ states, len(kept)
        self._parts.events.append(Event("refit", len(since)))
        return True
