"""y = w·x + noise, with standard normal features."""

import numpy as np

from driftsim.simulator.errors import InputError
from driftsim.simulator.sources.synthetic import Synthetic
from driftsim.simulator.stream_settings import StreamSettings


def linear(settings: StreamSettings, rng: np.random.Generator) -> Synthetic:
    if settings.weights is None:
        weights = rng.standard_normal(settings.dimensions or 5)
        weights /= np.linalg.norm(weights)
    elif settings.dimensions in (None, len(settings.weights)):
        weights = np.array(settings.weights)
    else:
        raise InputError(f"stream.weights needs a number for each of {settings.dimensions} dimensions.")
    return Synthetic(
        centre=np.zeros_like(weights),
        spread=np.ones_like(weights),
        features=lambda latent: latent,
        # Unlike a BLAS product, einsum rounds a row alike however many rows there are.
        signal=lambda x: np.einsum("ij,j->i", x, weights),
        noise=0.4 if settings.noise is None else settings.noise,
    )
