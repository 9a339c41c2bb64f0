"""Distributions of the label for a batch of b objects. They serve as true laws and as forecasts."""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Protocol, Self

import numpy as np
from scipy.special import ndtr, ndtri

from driftsim.simulator.arrays import Floats, Ints, Rows

QUADRATURE_NODES = 1024


class Distribution(Protocol):
    """All that a utility needs of a distribution."""

    def mean(self) -> Floats:
        """E[Y], (b,)."""

    def survival(self, knots: Floats) -> Floats:
        """P(Y ≥ t) at each ascending knot t, (b, knots)."""

    def excess(self, knots: Floats) -> Floats:
        """E[max(Y − t, 0)] at each ascending knot t, (b, knots)."""

    def nodes(self) -> tuple[Floats, Floats]:
        """Points and their probabilities for integrating any function; both broadcast to (b, n)."""


class Forecast(Distribution, Protocol):
    """A predictive distribution of a real label."""

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        """Q(y, τ) for one label per object, (b,). With τ uniform, this is the PIT value."""

    def quantile(self, p: float) -> Floats:
        """The smallest label at which the distribution, with its jumps summing to 1, reaches p, (b,)."""

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """The central interval that misses with probability at most `level`. Its ends may be infinite."""


class Truth(Distribution, Protocol):
    """A true conditional distribution."""

    def take(self, rows: Rows) -> Self:
        """The same for some of the objects."""


@cache
def _normal_nodes() -> Floats:
    """The means of a standard normal over slices of equal probability: no jump weighs more than a slice."""
    density = np.exp(-0.5 * ndtri(np.linspace(0, 1, QUADRATURE_NODES + 1)) ** 2) / np.sqrt(2 * np.pi)
    return np.asarray(-np.diff(density) * QUADRATURE_NODES)


@dataclass(slots=True)
class Gaussian:
    """Normal distributions with centres and standard deviations of shape (b,). A deviation may be 0."""

    centre: Floats
    deviation: Floats

    def _scores(self, knots: Floats) -> Floats:
        # The offset puts a point mass that sits on a knot at or above it.
        return (self.centre[:, None] - knots + 1e-190) / (self.deviation[:, None] + 1e-200)

    def mean(self) -> Floats:
        return self.centre

    def survival(self, knots: Floats) -> Floats:
        return ndtr(self._scores(knots))

    def excess(self, knots: Floats) -> Floats:
        z = self._scores(knots).clip(-40, 40)
        density = np.exp(-0.5 * z * z) * (self.deviation[:, None] / np.sqrt(2 * np.pi))
        return np.asarray((self.centre[:, None] - knots) * ndtr(z) + density)

    def nodes(self) -> tuple[Floats, Floats]:
        points = self.centre[:, None] + self.deviation[:, None] * _normal_nodes()
        return points, np.full(QUADRATURE_NODES, 1 / QUADRATURE_NODES)

    def cdf(self, y: Floats, tau: Floats | float = 0.5) -> Floats:
        return ndtr((y - self.centre) / (self.deviation + 1e-200))

    def quantile(self, p: float) -> Floats:
        return self.centre + float(ndtri(p)) * self.deviation

    def interval(self, level: float) -> tuple[Floats, Floats]:
        reach = float(ndtri(level / 2)) * self.deviation
        return self.centre + reach, self.centre - reach

    def take(self, rows: Rows) -> "Gaussian":
        return Gaussian(self.centre[rows], self.deviation[rows])


@dataclass(slots=True)
class GaussianMixture:
    """Mixtures of c normal distributions; every array is (c, b), and each column of weights sums to 1."""

    weight: Floats
    centre: Floats
    deviation: Floats

    def _parts(self) -> list[tuple[Floats, Gaussian]]:
        parts = zip(self.weight, self.centre, self.deviation, strict=True)
        return [(weight[:, None], Gaussian(centre, deviation)) for weight, centre, deviation in parts]

    def mean(self) -> Floats:
        return np.asarray((self.weight * self.centre).sum(axis=0))

    def survival(self, knots: Floats) -> Floats:
        return np.asarray(sum(weight * part.survival(knots) for weight, part in self._parts()))

    def excess(self, knots: Floats) -> Floats:
        return np.asarray(sum(weight * part.excess(knots) for weight, part in self._parts()))

    def nodes(self) -> tuple[Floats, Floats]:
        parts = [(weight, *part.nodes()) for weight, part in self._parts()]
        return np.hstack([points for _, points, _ in parts]), np.hstack([w * mass for w, _, mass in parts])

    def take(self, rows: Rows) -> "GaussianMixture":
        return GaussianMixture(self.weight[:, rows], self.centre[:, rows], self.deviation[:, rows])


@dataclass(slots=True)
class Categorical:
    """Class probabilities, (b, classes). The labels are the classes' indices."""

    probability: Floats

    def _labels(self) -> Floats:
        return np.arange(self.probability.shape[1], dtype=float)

    def mean(self) -> Floats:
        return self.probability @ self._labels()

    def survival(self, knots: Floats) -> Floats:
        return self.probability @ (self._labels()[:, None] >= knots)

    def excess(self, knots: Floats) -> Floats:
        return np.asarray(self.probability @ np.maximum(self._labels()[:, None] - knots, 0))

    def nodes(self) -> tuple[Floats, Floats]:
        return self._labels(), self.probability

    def take(self, rows: Rows) -> "Categorical":
        return Categorical(self.probability[rows])

    def draw(self, uniform: Floats) -> Ints:
        """The classes that uniform draws of shape (b, m) pick, (b, m)."""
        drawn = np.zeros(uniform.shape, dtype=np.int64)
        for below in accumulate(self.probability.T[:-1]):
            drawn += uniform >= below[:, None]
        return drawn
