"""What a synthetic source states: how features arise, and the signal that they carry."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from driftsim.simulator.arrays import Floats


@dataclass(frozen=True)
class Synthetic:
    """Independent latent draws become features. Drift works on these parts, so it suits every source."""

    centre: Floats
    """The features' means, (d,)."""
    spread: Floats
    """Their standard deviations, (d,)."""
    features: Callable[[Floats], Floats]
    """Latent draws (n, d + hidden) to features (n, d)."""
    signal: Callable[[Floats], Floats]
    """Features to E[y | x], (n,), or to the classes' logits, (n, classes)."""
    noise: float = 0.0
    classes: int | None = None
    uniform: bool = False
    """Whether the latent draws are uniform on [0, 1], and not standard normal."""
    hidden: int = 0
    """Further latent draws, after one for each feature."""

    def latent(self, rng: np.random.Generator, count: int) -> Floats:
        shape = (count, len(self.centre) + self.hidden)
        return rng.random(shape) if self.uniform else rng.standard_normal(shape)
