"""Equally likely classes, each a round Gaussian blob, so the posterior is known."""

import numpy as np
from scipy.special import ndtri

from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError
from driftsim.simulator.sources.synthetic import Synthetic
from driftsim.simulator.stream_settings import StreamSettings

SEPARATION = 4.0
"""The root mean square distance between two centres."""


def blobs(settings: StreamSettings, rng: np.random.Generator) -> Synthetic:
    width = 1.0 if settings.noise is None else settings.noise
    if width < 1e-6:
        raise InputError("stream.noise: blobs need a standard deviation of at least 1e-6.")
    centres = rng.standard_normal((settings.classes, settings.dimensions or 5))
    centres -= centres.mean(axis=0)
    centres *= SEPARATION / np.sqrt(2 * centres.var(axis=0, ddof=1).sum())
    cuts = ndtri(np.arange(1, settings.classes) / settings.classes)

    slopes, levels = centres / width**2, (centres**2).sum(axis=1, keepdims=True) / (2 * width**2)

    def features(latent: Floats) -> Floats:
        x: Floats = centres.take(cuts.searchsorted(latent[:, -1]), axis=0)
        x += width * latent[:, :-1]
        return x

    def logits(x: Floats) -> Floats:
        # Loops over a short last axis are slow, so the examples go last.
        return np.asarray(np.einsum("kj,ji->ki", slopes, x.T.copy()) - levels).T

    return Synthetic(
        centre=np.zeros(centres.shape[1]),
        spread=np.full(centres.shape[1], np.sqrt(centres.var() + width**2)),
        features=features,
        signal=logits,
        classes=settings.classes,
        hidden=1,
    )
