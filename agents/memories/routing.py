"""Which regime each example comes from: a hidden Markov model whose state is a blend of regimes.

A state is one regime alone, or two in proportions that are multiples of 1/STEPS. An abrupt drift jumps between
states, and a gradual one glides through them.
"""

from functools import cache, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from driftsim.simulator.arrays import Floats, Ints

STEPS = 10
# Chances, for each example, of moving to a given state.
GLIDE = 5e-3
"""From a blend to the next."""
LEAVE = 1e-3
"""From a regime alone to the next blend."""
JUMP = 1e-4
"""From anywhere to a regime alone."""
FREEDOM = 20
"""Errors are taken to follow Student's t."""
_BLOCK = 40


@cache
def blends(regimes: int) -> Floats:
    """Each state's shares of the regimes, (states, regimes). The first states are the regimes alone."""
    alone, share = np.eye(regimes), np.arange(1, STEPS)[:, None] / STEPS
    return np.vstack([alone, *((1 - share) * one + share * other for one, other in combinations(alone, 2))])


@lru_cache(maxsize=256)
def _transitions(regimes: int, examples: int) -> Floats:
    states = blends(regimes)
    adjacent = np.isclose(np.abs(states[:, None] - states).sum(axis=2), 2 / STEPS)
    chances = adjacent * np.where(np.arange(len(states)) < regimes, LEAVE, GLIDE)[:, None]
    chances[:, :regimes] += JUMP
    return np.linalg.matrix_power(chances + np.diag(1 - chances.sum(axis=1)), examples)


class Routing(NamedTuple):
    """What n examples say of k regimes."""

    log_evidence: float
    belief: Floats
    """The chance of each state after the last example."""
    shares: Floats
    """The chance that each example comes from each regime, (k, n)."""

    def draw(self, rng: np.random.Generator) -> Ints:
        """A regime for each example, (n,). Always taking the likeliest would cut the tails off every regime."""
        return np.asarray((rng.random(self.shares.shape[1]) > self.shares.cumsum(axis=0)[:-1]).sum(axis=0))


def route(belief: Floats, squares: Floats, variances: Floats, worth: float) -> Routing:
    """Filter from `belief`, given each regime's squared errors, (k, n), and what they usually are, (k,).

    Each example counts for `worth` of an independent one.
    """
    states = blends(len(squares))
    variance = np.maximum(variances, 1e-12 * squares.max() + 1e-200)[:, None]
    log_density = -0.5 * (np.log(variance) + (FREEDOM + 1) * np.log1p(squares / (FREEDOM * variance)))
    highest = log_density.max(axis=0)
    density, log_evidence = np.exp(log_density - highest) + 1e-100, worth * highest.sum()
    shares = []
    for start in range(0, len(highest), _BLOCK):
        block = density[:, start : start + _BLOCK]
        blended, prior = states @ block, belief @ _transitions(len(block), block.shape[1])
        log_joint = np.log(prior + 1e-300) + worth * np.log(blended).sum(axis=1)
        log_total = np.logaddexp.reduce(log_joint)
        belief, log_evidence = np.exp(log_joint - log_total), log_evidence + log_total
        shares.append((states.T * belief) @ (1 / blended) * block)
    return Routing(float(log_evidence), belief, np.hstack(shares))
