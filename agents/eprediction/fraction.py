"""Anytime-valid sets for many new scores a batch. They rest on ranks, not e-values, and need no further labels."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from driftsim.agents.eprediction.anytime import horizon
from driftsim.agents.eprediction.evalues import checked, share
from driftsim.agents.eprediction.ledger import OPEN_HORIZON
from driftsim.agents.forecasts.ranks import outliers
from driftsim.simulator.errors import InputError


class BatchFraction:
    """With probability at least 1 − level, no batch ever has more than `fraction` of its new scores above its bound.

    Each of `batches` gets an equal share of the level, and any further batch gets every label. With no horizon the
    shares shrink for ever.
    """

    def __init__(self, level: float = 0.1, batches: int | None = None, fraction: float = 0.2) -> None:
        if not 0 <= fraction < 1:
            raise InputError(f"fraction must be at least 0 and below 1, not {fraction}.")
        self._level, self._batches, self._fraction = share(level), horizon(batches), fraction
        self._issued = 0

    def issue(self, calibration: ArrayLike, size: int) -> float:
        """The bound for a batch of `size` new scores, from that batch's own calibration scores, (n,)."""
        if size < 1:
            raise InputError(f"size must be at least 1, not {size}.")
        scores, later = checked(calibration), self._issued + OPEN_HORIZON
        if self._batches is None:
            portion = OPEN_HORIZON / (later * (later + 1))
        else:
            portion = (self._issued < self._batches) / self._batches
        self._issued += 1
        rank = safe_rank(len(scores), size, self._fraction, self._level * portion)
        return np.sort(scores).item(-rank) if rank else math.inf


@lru_cache(maxsize=1024)
def safe_rank(n: int, m: int, fraction: float, level: float) -> int:
    """The largest r for which too many of m new scores pass the r-th largest of n with probability at most `level`.

    If k misses are allowed, that happens when fewer than r calibration scores lie above the (k + 1)-th largest new
    one. Their number is BetaBinomial(n, k + 1, m − k).
    """
    k, above = min(outliers(m - 1, fraction), m - 1), np.arange(n)
    log_choose = -math.log(n + 1) - betaln(above + 1, n - above + 1)
    chance = np.exp(log_choose + betaln(above + k + 1, n - above + m - k) - betaln(k + 1, m - k))
    return int(chance.cumsum().searchsorted(level * (1 + 1e-9)))
