"""The three regression problems of Friedman (1991), "Multivariate adaptive regression splines"."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError
from driftsim.simulator.sources.synthetic import Synthetic
from driftsim.simulator.stream_settings import StreamSettings

# Resistance, angular frequency, inductance and capacitance of a series circuit.
_CIRCUIT = (0, 40 * np.pi, 0, 1), (100, 560 * np.pi, 1, 11)


def friedman1(settings: StreamSettings, rng: np.random.Generator) -> Synthetic:
    """Features past the fifth carry no signal."""
    dimensions = settings.dimensions or 5
    if dimensions < 5:
        raise InputError("stream.dimensions: friedman1 needs at least 5.")

    def signal(x: Floats) -> Floats:
        x1, x2, x3, x4, x5 = x.T[:5]
        return np.asarray(10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5)

    return _in_box(np.zeros(dimensions), np.ones(dimensions), signal, settings.noise, 1.0)


def friedman2(settings: StreamSettings, rng: np.random.Generator) -> Synthetic:
    """The circuit's impedance."""
    return _in_box(*_CIRCUIT, lambda x: np.sqrt(x[:, 0] ** 2 + _reactance(x) ** 2), settings.noise, 125.0)


def friedman3(settings: StreamSettings, rng: np.random.Generator) -> Synthetic:
    """The circuit's phase shift."""
    return _in_box(*_CIRCUIT, lambda x: np.arctan2(_reactance(x), x[:, 0]), settings.noise, 0.1)


def _reactance(x: Floats) -> Floats:
    return x[:, 1] * x[:, 2] - 1 / (x[:, 1] * x[:, 3])


def _in_box(
    low: ArrayLike, high: ArrayLike, signal: Callable[[Floats], Floats], noise: float | None, usual: float
) -> Synthetic:
    corner = np.asarray(low, dtype=float)
    width = np.asarray(high, dtype=float) - corner
    unit_box = not corner.any() and (width == 1).all()
    return Synthetic(
        centre=corner + width / 2,
        spread=width / np.sqrt(12),
        features=lambda latent: latent if unit_box else corner + width * latent,
        signal=signal,
        noise=usual if noise is None else noise,
        uniform=True,
    )
