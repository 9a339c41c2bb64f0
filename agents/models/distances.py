"""Distances between objects."""

from typing import Literal

import numpy as np

from driftsim.simulator.arrays import Floats

Metric = Literal["euclidean", "hamming"]


def exact_distances(a: Floats, b: Floats, metric: Metric) -> Floats:
    """Squared Euclidean distances, or counts of differing features, (len(a), len(b)). Equal pairs tie exactly."""
    from scipy.spatial.distance import cdist

    if metric == "hamming":
        return np.asarray(np.rint(cdist(a, b, "hamming") * a.shape[1]))
    return cdist(a, b, "sqeuclidean")


def distances(a: Floats, b: Floats, metric: Metric) -> Floats:
    """The same to within rounding; with many features, a matrix product is several times as fast."""
    if metric == "hamming" or a.shape[1] < 16 or len(a) < 4:
        return exact_distances(a, b, metric)
    a, b = a - b[-1], b - b[-1]
    squares: Floats = -2 * a @ b.T
    squares += np.vecdot(a, a)[:, None]
    squares += np.vecdot(b, b)
    return squares.clip(0, out=squares)
