"""How much an error tells, when errors come in runs."""

import math

import numpy as np

from driftsim.simulator.arrays import Bools, Floats

HORIZON = 1000


class Dependence:
    """Real series have runs of like errors, which would pass for drift if each were fresh evidence."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._count = self._agreement = 0.0
        self._sums: Floats | float = 0.0
        self._last: Floats | None = None
        self.worth = 1.0
        """What one error is worth, as a share of an independent one: (1 − ρ)/(1 + ρ) at autocorrelation ρ."""

    def learn(self, errors: Floats) -> None:
        """Take the next errors, (n, targets). Only their signs count, so that no outlier sways it."""
        signs, decay = np.sign(errors), math.exp(-len(errors) / HORIZON)
        agreement = np.vdot(signs[1:], signs[:-1]) + (0 if self._last is None else signs[0] @ self._last)
        self._agreement = decay * self._agreement + float(agreement)
        self._count, self._sums = decay * self._count + len(signs), decay * self._sums + signs.sum(axis=0)
        self._last, means = signs[-1], np.asarray(self._sums / self._count)
        chance = float(means @ means)
        # Signs that are nearly all alike have no variance to speak of, and a change would pass for one long run.
        correlation = (self._agreement / self._count - chance) / max(len(means) - chance, 0.75 * len(means))
        # Two standard errors are put down to luck. The sine turns a correlation of signs into one of normal values.
        rho = math.sin(math.pi / 2 * min(max(correlation - 2 / math.sqrt(self._count), 0), 0.9))
        self.worth = (1 - rho) / (1 + rho)

    def thinned(self, count: int) -> Bools:
        """A random choice from so many errors, sparse enough to be about independent."""
        return self._rng.random(count) < self.worth
