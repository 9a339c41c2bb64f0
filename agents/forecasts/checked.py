"""A forecast as users meet it. Agents skip these checks, since they make a forecast for every batch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.errors import InputError


@dataclass(frozen=True)
class Checked:
    """The predictive distributions of `count` objects. Every result has an entry for each."""

    inner: Forecast
    count: int

    def mean(self) -> Floats:
        return self.inner.mean()

    def survival(self, knots: ArrayLike) -> Floats:
        """P(Y ≥ t) at each knot t, (b, knots)."""
        return self.inner.survival(np.array(knots, dtype=float, ndmin=1))

    def excess(self, knots: ArrayLike) -> Floats:
        """E[max(Y − t, 0)] at each knot t, (b, knots)."""
        return self.inner.excess(np.array(knots, dtype=float, ndmin=1))

    def nodes(self) -> tuple[Floats, Floats]:
        """Atoms and their probabilities; both broadcast to (b, n)."""
        return self.inner.nodes()

    def cdf(self, y: ArrayLike, tau: ArrayLike = 0.5) -> Floats:
        """Q(y, τ), for one label or one for each object. With τ uniform on [0, 1], this is the PIT value."""
        return self.inner.cdf(self._each(y, "y"), self._each(tau, "tau"))

    def quantile(self, p: float) -> Floats:
        return self.inner.quantile(_share(p, "p"))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The central interval that misses with probability at most `level`."""
        return self.inner.interval(_share(level, "level"))

    def _each(self, values: ArrayLike, name: str) -> Floats:
        array = np.asarray(values, dtype=float)
        if array.shape not in ((), (1,), (self.count,)) or np.isnan(array).any():
            raise InputError(f"{name} must be a number other than NaN, or {self.count} such numbers.")
        return np.broadcast_to(array, self.count)


def _share(value: float, name: str) -> float:
    if np.ndim(value) or not 0 < value < 1:
        raise InputError(f"{name} must be one number between 0 and 1, not {value}.")
    return value
