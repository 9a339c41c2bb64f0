"""A mixture of forecasts, as equally likely atoms. One sort then gives its CDF, quantiles and intervals."""

from collections.abc import Sequence

import numpy as np

from driftsim.agents.forecasts.atoms import Atoms
from driftsim.agents.forecasts.shifted import Shifted
from driftsim.agents.forecasts.steps import Steps
from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.distributions import Forecast, Gaussian

ATOMS = 999


class _Coarse(Atoms):
    """A few neighbours leave much probability beyond their labels. Its interval is unbounded where `leader`'s is."""

    def __init__(self, atoms: Floats, leader: Steps) -> None:
        super().__init__(atoms)
        self._leader = leader

    def interval(self, level: float) -> tuple[Floats, Floats]:
        own = np.array(self._leader.interval(level))
        lower, upper = np.where(np.isinf(own), own, super().interval(level))
        return lower, upper


def _ranks(levels: Floats, count: int) -> Ints:
    """The nearest of `count` sorted atoms to each level, where a new label falls in each gap equally often."""
    return np.asarray((levels * (count + 1) - 0.5).clip(0, count - 1), dtype=int)


def quantiles(forecast: Forecast, count: int) -> Floats:
    """A forecast at the middles of `count` slices of equal probability, (b, count)."""
    levels = (np.arange(count) + 0.5) / count
    if isinstance(forecast, Shifted):
        residuals = forecast.residuals.sorted[_ranks(levels, forecast.residuals.count), None]
        return np.asarray((forecast.centre + forecast.scale * residuals).T)
    points, weights = forecast.nodes()
    if weights.ndim == 1:
        return points.take(_ranks(levels, len(weights)), axis=1)
    return np.array([row[mass[:-1].cumsum().searchsorted(levels)] for row, mass in zip(points, weights, strict=True)])


def mixture(forecasts: Sequence[Forecast], weights: Floats, scales: Sequence[float], shift: Floats) -> Forecast:
    """Each forecast is widened about its mean by its scale, and all are moved by `shift`, (b,)."""
    only = forecasts[0] if len(forecasts) == 1 else None
    if isinstance(only, Gaussian):
        return Gaussian(only.centre + shift, scales[0] * only.deviation)
    if isinstance(only, Shifted):
        centre = only.centre + shift + (1 - scales[0]) * (only.mean() - only.centre)
        return Shifted(centre, only.residuals, scales[0] * only.scale)
    edges = [0, *np.rint(weights.cumsum() * (ATOMS / weights.sum())).astype(int).tolist()]
    atoms = np.empty((len(shift), ATOMS))
    for forecast, scale, start, stop in zip(forecasts, scales, edges, edges[1:], strict=False):
        offset = shift if scale == 1 else shift + (1 - scale) * forecast.mean()
        atoms[:, start:stop] = scale * quantiles(forecast, stop - start) + offset[:, None]
    leader = forecasts[int(weights.argmax())]
    return _Coarse(atoms, leader) if isinstance(leader, Steps) else Atoms(atoms)
