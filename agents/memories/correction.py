"""How far to move a prediction towards, or beyond, those of other memories."""

import math

import numpy as np

from driftsim.agents.memories.regime import Average
from driftsim.simulator.arrays import Floats

HORIZONS = np.array([50, 200, 800])
PENALTY = 3.0
CALM = 0.5
"""The prior chance that no correction is best."""
SHARE = 5e-4
"""For each example, the share of belief that goes back to the prior."""
HUBER = 1.5
"""In long runs, an error beyond so many times the usual size counts by its size, and not by its square."""
RECENT = 40
"""How many errors tell the usual size."""


class Correction:
    """The shift is a weighted sum of gaps: each memory's prediction less the one to correct.

    The candidates for the weights are: none; all the way to one of the first `trusted` memories; and ridge fits
    to recent errors, one for each horizon. A fit's weights can be negative, which extrapolates a steady drift
    past the shortest window. Candidates are averaged by their Gaussian likelihood, with a fixed share.
    """

    def __init__(self, memories: int, trusted: int) -> None:
        self._candidates = np.zeros((1 + trusted + len(HORIZONS), memories))
        self._candidates[1 : 1 + trusted] = np.eye(trusted, memories)
        self._prior = np.append(CALM, np.full(trusted + len(HORIZONS), (1 - CALM) / (trusted + len(HORIZONS))))
        self._belief = self._prior
        self._gram = np.zeros((len(HORIZONS), memories, memories + 1))
        self._identity, self._size, self._noise = np.eye(memories), Average(), Average()
        self._weights = np.zeros(memories)

    def shift(self, gaps: Floats) -> Floats:
        """From gaps (memories, b, targets) to (b, targets)."""
        return np.asarray((self._weights @ gaps.reshape(len(gaps), -1)).reshape(gaps.shape[1:]))

    def learn(self, gaps: Floats, errors: Floats, worth: float) -> None:
        """Take the uncorrected errors, (n, targets), each of which counts for `worth` of an independent one."""
        rows = np.concatenate([gaps, errors[None]])
        if worth < 1:
            # A run of large errors is one event, such as a storm, and must not set the weights.
            sizes = np.linalg.norm(errors - self.shift(gaps), axis=1, keepdims=True)
            self._size.add(sizes, RECENT)
            bound = HUBER * self._size.value / (1 - worth) + 1e-200
            rows *= np.sqrt(bound / np.maximum(sizes, bound))
        rows = rows.reshape(len(rows), -1)
        squares = np.square(rows[-1] - self._candidates @ rows[:-1])
        self._noise.add((self._belief @ squares).reshape(errors.shape).sum(axis=1), RECENT)
        if self._noise.value < 1e-200:
            return
        # With the whole discount, the weights are too slow to follow real series.
        precision = math.sqrt(worth) / self._noise.value
        losses, stay = squares.sum(axis=1), (1 - SHARE) ** len(errors)
        belief = self._belief * np.exp(precision / 2 * (losses.min() - losses))
        self._belief = belief * (stay / belief.sum()) + (1 - stay) * self._prior

        self._gram *= np.exp(-len(errors) / HORIZONS)[:, None, None]
        self._gram += precision * (rows[:-1] @ rows.T)
        # Gaps can be collinear, and without noise they dwarf the penalty.
        penalty = (PENALTY + 1e-10 * self._gram.max()) * self._identity
        fits = np.linalg.solve(self._gram[..., :-1] + penalty, self._gram[..., -1:])
        self._candidates[-len(HORIZONS) :] = fits[..., 0]
        self._weights = self._belief @ self._candidates
