"""A user's own source: a function `(rng, n, **params)` that returns `x, y` or `x, y, truth`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from driftsim.simulator.distributions import Categorical, Gaussian, Truth
from driftsim.simulator.errors import InputError
from driftsim.simulator.plugins import Plugins
from driftsim.simulator.settings import LARGEST
from driftsim.simulator.stream_settings import StreamSettings
from driftsim.simulator.table import Table

MOST_CLASSES = 1000


def own(settings: StreamSettings, rng: np.random.Generator, rows: int | None, plugins: Plugins) -> Table:
    """Labels are classes if they are text or Boolean, or if the truth is Categorical."""
    function, place, count = plugins.load(settings.source), f"the source {settings.source!r}", rows or 0
    try:
        x, labels, *rest = function(rng=rng, n=count, **settings.params)
        x, y, truth = np.array(x, dtype=float), np.array(np.asarray(labels).tolist()), _truth(count, *rest)
        classes = None
        if isinstance(truth, Categorical):
            classes = tuple(map(str, range(truth.probability.shape[1])))
        elif y.dtype.kind in "USb":
            names, y = np.unique(y, return_inverse=True)
            classes = tuple(map(str, names))
        y = y.astype(float)
    except Exception as error:
        raise InputError(f"{place} gave no `x, y` or `x, y, truth`: {error!r}") from error
    if x.ndim != 2 or not x.size or len(x) != count or y.shape != (count,):
        raise InputError(f"{place} must give x of shape ({count}, d) and y of ({count},), not {x.shape} and {y.shape}.")
    for name, usable in ("x", (abs(x) <= LARGEST).all(axis=1)), ("y", abs(y) <= LARGEST):
        if not usable.all():
            raise InputError(f"{place} gave NaN or a number beyond {LARGEST:g} in {name}, at row {usable.argmin()}.")
    if classes and not np.isin(y, range(len(classes))).all():
        raise InputError(f"{place} gave a truth for {len(classes)} classes, so labels must be their indices, from 0.")
    return Table(x, y, tuple(f"x{column}" for column in range(x.shape[1])), classes, truth=truth)


def _truth(count: int, truth: Any = None) -> Truth | None:
    """With a row for each example, though one may have been given for all."""
    if isinstance(truth, Gaussian):
        centre, deviation = (np.broadcast_to(each, count).astype(float) for each in (truth.centre, truth.deviation))
        if (abs(centre) + deviation <= LARGEST).all() and (deviation >= 0).all():
            return Gaussian(centre, deviation)
    elif isinstance(truth, Categorical):
        shares = np.broadcast_to(truth.probability, (count, np.shape(truth.probability)[-1])).astype(float)
        if (shares >= 0).all() and np.allclose(shares.sum(axis=1), 1):
            return Categorical(shares)
    elif truth is None:
        return None
    raise ValueError("the truth must be a finite Gaussian, or a Categorical whose rows sum to 1")


def as_classes(table: Table, listed: Sequence[str]) -> Table:
    """A table whose labels are classes, if they are whole numbers, and that has the `listed` classes too.

    So a rare class keeps its index in a replication that lacks it.
    """
    if table.classes is not None:
        found, y = table.classes, table.y.astype(int)
    else:
        values, y = np.unique(table.y, return_inverse=True)
        if (values % 1).any() or len(values) > MOST_CLASSES:
            return table
        found = tuple(str(int(value)) for value in values)
    if table.truth is not None:
        return table
    known = {name.casefold(): name for name in (*found, *listed)}
    numeric = all(name.removeprefix("-").isdecimal() for name in known)
    classes = sorted(known.values(), key=int if numeric else str)
    index = np.array([classes.index(known[name.casefold()]) for name in found], dtype=float)
    return replace(table, y=index[y], classes=tuple(classes))
