"""A user's own source: a function `(rng, n, **params)` that returns `x, y` or `x, y, truth`."""

import numpy as np

from driftsim.simulator.distributions import Categorical
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.settings import LARGEST
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.table import Table


def own(settings: StreamSettings, rng: np.random.Generator, rows: int | None, plugins: Plugins) -> Table:
    """Labels are classes if they are text or Boolean, or if the truth is Categorical."""
    function = plugins.load(settings.source)
    place = f"the source {settings.source!r}"
    try:
        x, y, *rest = function(rng=rng, n=rows, **settings.params)
        x, y, truth = np.array(x, dtype=float), np.array(y), next(iter(rest), None)
        classes = None
        if isinstance(truth, Categorical):
            classes = tuple(map(str, range(truth.probability.shape[1])))
        elif y.dtype.kind in "USb":
            names, y = np.unique(y, return_inverse=True)
            classes = tuple(map(str, names))
        y = y.astype(float)
        described = rows if truth is None else len(truth.mean())
    except Exception as error:
        raise InputError(f"{place} gave no `x, y` or `x, y, truth`: {error!r}") from error
    if x.ndim != 2 or not x.size or len(x) != rows or y.shape != (rows,) or described != rows:
        raise InputError(f"{place} must give x of shape ({rows}, d) and y of ({rows},), not {x.shape} and {y.shape}.")
    for name, usable in ("x", (abs(x) <= LARGEST).all(axis=1)), ("y", abs(y) <= LARGEST):
        if not usable.all():
            raise InputError(f"{place} gave NaN or a number beyond {LARGEST:g} in {name}, at row {usable.argmin()}.")
    return Table(x, y, tuple(f"x{column}" for column in range(x.shape[1])), classes, truth=truth)
