"""The arithmetic of conformal ranks."""

import math

import numpy as np
from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Floats, Ints

# 0.1 · 30 is not 3 in floating point, and rounding must not move a rank.
_SLACK = 1e-9


def outliers(count: int, level: float) -> int:
    """How many of `count` scores and one new score can be called extreme at this error rate."""
    return math.floor(level * (count + 1) + _SLACK)


def quantile_index(count: int, p: float) -> int:
    """The index of the least of `count` sorted, equally likely values at which their share reaches p."""
    return min(max(math.ceil(p * count - _SLACK) - 1, 0), count - 1)


def upper_bound(scores: ArrayLike, level: float) -> float:
    """The bound that a new score exceeds with probability at most `level`; infinite if scores are too few."""
    ordered = np.sort(np.asarray(scores, dtype=float))
    rank = min(outliers(len(ordered), level), len(ordered))
    return float(ordered[-rank]) if rank else math.inf


def smoothed_share(beyond: Ints | int, equal: Ints | int, count: int, tau: Floats | float) -> Floats:
    """The share of `count` scores and a new one that lie beyond it, with ties, itself included, weighted by τ."""
    return np.asarray((beyond + tau * (equal + 1)) / (count + 1))
