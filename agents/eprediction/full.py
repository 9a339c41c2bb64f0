"""Full conformal e-prediction for penalised least squares, without refitting.

Adding an object with the label y gives it the residual z = (y − ŷ)/s, and moves each example's from eᵢ to
eᵢ − vᵢz, in the terms of `Smoothing`. The label is kept while N|z| < (|z| + Σ|eᵢ − vᵢz|)/α.
"""

import numpy as np
from numpy.typing import ArrayLike

from driftsim.agents.eprediction.evalues import SLACK, share
from driftsim.agents.eprediction.sets import Intervals
from driftsim.agents.models.ridge import Ridge
from driftsim.agents.models.studentised import Smoothing
from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError


def full_ridge(
    x: ArrayLike, y: ArrayLike, objects: ArrayLike, level: float = 0.1, *, penalty: float = 1.0, intercept: bool = True
) -> Intervals:
    """Sets that miss with probability at most α, for objects (b, d), from examples x (n, d) and y (n,)."""
    known, labels, new = (np.asarray(values, dtype=float) for values in (x, y, objects))
    if known.ndim != 2 or not len(known) or labels.shape != known.shape[:1] or new.shape[1:] != known.shape[1:]:
        shapes = f"{known.shape}, {labels.shape} and {new.shape}"
        raise InputError(f"x, y and objects must have shapes (n, d), (n,) and (b, d), with n ≥ 1, not {shapes}.")
    for name, values in (("x", known), ("y", labels), ("objects", new)):
        if not (finite := np.isfinite(values)).all():
            raise InputError(f"{name} holds {values[~finite][0]} in row {np.argwhere(~finite)[0, 0]}.")
    if not 0 <= penalty < np.inf:
        raise InputError(f"penalty must be a number from 0 up, not {penalty}.")
    model = Ridge(known.shape[1], [penalty], intercept)
    model.learn(known, labels[:, None])
    return smoother_intervals(model.smooth(new), len(labels), share(level))


def smoother_intervals(terms: Smoothing, count: int, level: float) -> Intervals:
    """The sets, when each object is exchangeable with the latest `count` examples.

    Σ|eᵢ − vᵢz| − (αN − 1)|z| is convex on each side of 0, so a set is one interval and at most two rays.
    """
    centre, cost = terms.prediction[:, :1], level * (count + 1) - 1
    if cost <= SLACK:
        return Intervals(centre - np.inf, centre + np.inf, centre[:, 0])
    v = terms.weights[:, -count:]
    e = np.broadcast_to(terms.residuals[-count:, 0], v.shape)
    left, right = (terms.inflation * _first_zero(e, sign * v, 0, cost)[:, None] for sign in (-1, 1))
    lower, upper = centre - left, centre + right
    if not (rays := np.abs(v).sum(axis=1) > cost * (1 + SLACK)).any():
        return Intervals(lower, upper, centre[:, 0])
    # In 1/|z|, the start of a ray is a first zero too.
    nearness = np.zeros((2, *centre.shape))
    nearness[:, rays, 0] = [_first_zero(sign * v[rays], e[rays], cost, 0) for sign in (-1, 1)]
    with np.errstate(divide="ignore"):
        before, after = np.maximum(terms.inflation / nearness, [left, right])
    outer = np.where(before < np.inf, -np.inf, np.inf), np.where(after < np.inf, np.inf, -np.inf)
    return Intervals(
        np.hstack([outer[0], lower, centre + after]), np.hstack([centre - before, upper, outer[1]]), centre[:, 0]
    )


def _first_zero(p: Floats, q: Floats, fixed: float, rate: float) -> Floats:
    """For each row, the least t ≥ 0 at which Σ|p − q·t| − fixed − rate·t falls to 0, or +∞.

    The function is convex and piecewise linear, so Newton's method lands on it exactly.
    """
    zero, going = np.zeros(len(p)), np.arange(len(p))
    while len(going):
        now = zero[going]
        signs = np.sign(p - q * now[:, None])
        height, fall = np.vecdot(signs, p) - fixed, np.vecdot(signs, q) + rate
        crossing = np.divide(height, fall, out=np.full(len(going), np.inf), where=fall > 0)
        zero[going] = np.maximum(crossing, now)
        moved = (crossing > now * (1 + SLACK)) & (crossing < np.inf)
        going, p, q = going[moved], p[moved], q[moved]
    return zero
