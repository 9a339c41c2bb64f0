"""A mixture of forecasts, as equally likely atoms that each part supplies in proportion to its weight."""

from collections.abc import Sequence

import numpy as np

from driftsim.agents.forecasts.atoms import Atoms
from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast

ATOMS = 399


def quantiles(forecast: Forecast, count: int) -> Floats:
    """The quantiles at the middles of `count` slices of equal probability, (b, count)."""
    points, weights = forecast.nodes()
    middles = (np.arange(count) + 0.5) / count
    if weights.ndim == 1:
        return points[:, (middles * len(weights)).astype(int)]
    return np.array([row[mass[:-1].cumsum().searchsorted(middles)] for row, mass in zip(points, weights, strict=True)])


def mixture(forecasts: Sequence[Forecast], weights: Floats, shift: Floats, scale: float = 1.0) -> Atoms:
    """The forecasts in proportion to `weights`, with each object's distribution moved by `shift`, (b,)."""
    counts = np.diff(np.round(ATOMS * weights.cumsum() / weights.sum()), prepend=0).astype(int)
    atoms = np.hstack([quantiles(forecast, count) for forecast, count in zip(forecasts, counts, strict=True) if count])
    if scale != 1:
        c = atoms.mean(axis=1, keepdims=True)
        atoms = c + scale * (atoms - c)
    return Atoms(atoms + shift[:, None])
