"""Conformal e-values, and the sets that one batch of calibration scores gives.

Scores are finite and nonnegative, and larger means less plausible. With n calibration scores of sum Σ, and
N = n + 1, a candidate of score s has the e-value E(s) = N·s / (Σ + s), with 0/0 = 1. The true label's has mean 1.

A *bound* q stands for the set {s ≤ q}: +∞ is every label, and −∞ is none.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Bools, Floats
from driftsim.simulator.errors import InputError

SLACK = 1e-12
"""A relative allowance, so that rounding decides no tie."""
_LARGEST_SCORE = 1e150


def checked(scores: ArrayLike, name: str = "calibration", dimensions: int | None = 1) -> Floats:
    """The scores as an array. Raise InputError at the first that is negative or not finite."""
    array = np.asarray(scores, dtype=float)
    if dimensions is not None and array.ndim != dimensions:
        raise InputError(f"{name} must be a {dimensions}-dimensional array of scores, not one of shape {array.shape}.")
    # The position of a NaN is both the argmin and the argmax, and these are much quicker than min and max.
    if array.size and not 0 <= array.item(array.argmin()) <= array.item(array.argmax()) <= _LARGEST_SCORE:
        place = np.argwhere(~np.atleast_1d((array >= 0) & (array <= _LARGEST_SCORE)))[0].tolist()
        bad = np.atleast_1d(array)[*place]
        raise InputError(f"{name}{place} is {bad}, but a score must be a number from 0 to {_LARGEST_SCORE:g}.")
    return array


def share(value: float, name: str = "level") -> float:
    """Raise InputError unless it lies strictly between 0 and 1."""
    if not 0 < value < 1:
        raise InputError(f"{name} must be between 0 and 1, not {value}.")
    return value


def normalised(scores: Floats, total: Floats | float, count: Floats | int) -> Floats:
    """E(s) against `count` calibration scores that sum to `total`."""
    pooled = scores + total
    if isinstance(total, float) and total > 0:
        return (count + 1) * scores / pooled
    e: Floats = np.divide((count + 1) * scores, pooled, out=np.ones(np.shape(pooled)), where=pooled > 0)
    return e


def e_values(calibration: ArrayLike, scores: ArrayLike) -> Floats:
    """The e-value of each candidate's score, in the shape of `scores`. `calibration` is (n,)."""
    known = checked(calibration)
    return normalised(checked(scores, "scores", None), float(known.sum()), len(known))


def bound_below(limit: float, total: float, count: int) -> float:
    """The bound of {E < limit}, against `count` calibration scores that sum to `total`."""
    room = count + 1 - limit
    if room <= SLACK * (count + 1) * (1 if total else -1):
        return math.inf
    if limit <= (0 if total else 1):
        return -math.inf
    return math.nextafter(limit * total / room, 0) if total else 0.0


def split_bound(calibration: ArrayLike, level: float = 0.1) -> float:
    """The bound of {E < 1/α}, which a new score passes with probability at most α."""
    known = checked(calibration)
    return bound_below(1 / share(level), float(known.sum()), len(known))


def size_capped(calibration: ArrayLike, scores: ArrayLike, size: int) -> tuple[Bools, Floats]:
    """From each label's score, (b, labels): sets of at most `size` labels, and the α that each then has, (b,).

    The promise is that 1{miss}/α has mean at most 1. An α of 1 or more says nothing.
    """
    if size < 1:
        raise InputError(f"size must be at least 1, not {size}.")
    return smallest_labels(e_values(calibration, checked(scores, "scores", 2)), size)


def smallest_labels(e: Floats, size: int) -> tuple[Bools, Floats]:
    """The same from each label's e-value. Labels that tie with the first one left out are left out too."""
    first_out = np.sort(e, axis=1)[:, size] if size < e.shape[1] else np.full(len(e), np.inf)
    return e < first_out[:, None], np.divide(1, first_out, out=np.full(len(e), np.inf), where=first_out > 0)


def width_capped(calibration: ArrayLike, width: float) -> tuple[float, float]:
    """For absolute residuals: the bound of an interval of this width, and its α, with the promise of size_capped."""
    if not 0 < width < math.inf:
        raise InputError(f"width must be a positive number, not {width}.")
    known = checked(calibration)
    return fixed_width(width, float(known.sum()), len(known))


def fixed_width(width: float, total: float, count: int) -> tuple[float, float]:
    """The same against `count` calibration scores that sum to `total`."""
    return math.nextafter(width / 2, 0), (total + width / 2) / ((count + 1) * width / 2)
