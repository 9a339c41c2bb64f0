"""The law of y given x under drift, for n examples: a mixture of c components, with arrays of shape (c, n).

Mixtures of normal distributions stay such mixtures under every drift, so the truth keeps a closed form.
The weights are not normalised: their sum is how much a label drift favours each x.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Categorical, Gaussian, GaussianMixture, Truth

# The share of examples that bear all of the added noise.
RARE = {"heavy": 0.05, "skewed": 0.1}


@dataclass(frozen=True)
class Law:
    """What real and class labels share."""

    log_weight: Floats
    signal: Floats
    variance: Floats

    def shift(self, change: Floats) -> Self:
        return replace(self, signal=self.signal + change)

    def blend(self, other: Self, chance: Floats | float) -> Self:
        """This law, or with the given chance the other."""
        with np.errstate(divide="ignore"):
            log_weight = [self.log_weight + np.log1p(-chance), other.log_weight + np.log(chance)]
        return replace(
            self,
            log_weight=np.concatenate(log_weight),
            signal=np.concatenate([self.signal, other.signal]),
            variance=np.concatenate([self.variance, other.variance]),
        )

    def log_mass(self) -> Floats:
        return np.asarray(np.logaddexp.reduce(self.log_weight, axis=0))

    def widen(self, strength: Floats, tails: str) -> Self:
        """With 1 + strength times the noise."""
        raise NotImplementedError

    def tilt(self, rate: Floats, centre: float, log_scale: float) -> Self:
        """Multiplied by exp(rate·(y − centre) − log_scale)."""
        raise NotImplementedError

    def realise(self, uniform: Floats, normal: Floats) -> tuple[Floats, Truth]:
        """Labels from one uniform and one standard normal draw each, and the distribution that they follow."""
        raise NotImplementedError


class RealLaw(Law):
    """Components are normal, with `signal` as their means."""

    def widen(self, strength: Floats, tails: str) -> Self:
        added = self.variance * ((1 + strength) ** 2 - 1)
        if tails == "normal":
            return replace(self, variance=self.variance + added)
        rare = RARE[tails]
        if tails == "heavy":
            return self.blend(replace(self, variance=self.variance + added / rare), rare)
        gap = np.sqrt(added / (rare * (1 - rare)))
        return self.shift(-rare * gap).blend(self.shift((1 - rare) * gap), rare)

    def tilt(self, rate: Floats, centre: float, log_scale: float) -> Self:
        gain = rate * (self.signal - centre + rate * self.variance / 2) - log_scale
        return replace(self, log_weight=self.log_weight + gain, signal=self.signal + rate * self.variance)

    def realise(self, uniform: Floats, normal: Floats) -> tuple[Floats, Truth]:
        deviation = np.sqrt(self.variance)
        if len(deviation) == 1:
            return self.signal[0] + deviation[0] * normal, Gaussian(self.signal[0], deviation[0])
        weight = softmax(self.log_weight, axis=0)
        chosen = Categorical(weight.T).draw(uniform[:, None])[:, 0], np.arange(len(uniform))
        return self.signal[chosen] + deviation[chosen] * normal, GaussianMixture(weight, self.signal, deviation)


class ClassLaw(Law):
    """Components are class probabilities, with `signal` as their logits, (c, n, classes)."""

    def widen(self, strength: Floats, tails: str) -> Self:
        return replace(self, signal=self.signal / (1 + strength)[:, None])

    def tilt(self, rate: Floats, centre: float, log_scale: float) -> Self:
        tilted = self.signal + rate[:, None] * (np.arange(self.signal.shape[2]) - centre)
        gain = np.logaddexp.reduce(tilted, axis=2) - np.logaddexp.reduce(self.signal, axis=2) - log_scale
        return replace(self, log_weight=self.log_weight + gain, signal=tilted)

    def realise(self, uniform: Floats, normal: Floats) -> tuple[Floats, Truth]:
        # Sums over a short last axis are slow, so the classes come before the examples.
        shares = softmax(np.ascontiguousarray(self.signal.mT), axis=1)
        mixed = shares[0] if len(shares) == 1 else (softmax(self.log_weight, axis=0)[:, None] * shares).sum(axis=0)
        truth = Categorical(mixed.T)
        return truth.draw(uniform[:, None])[:, 0].astype(float), truth
