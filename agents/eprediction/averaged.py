"""Sets from an average of k e-values, which is an e-value however they depend on each other."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from driftsim.agents.eprediction.evalues import SLACK, checked, share
from driftsim.agents.eprediction.sets import Intervals
from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError

# In place of a sum of 0, this keeps each e-value continuous and makes none larger.
_LEAST_TOTAL = 1e-200


def experts_bound(calibration: ArrayLike, level: float = 0.1) -> float:
    """Monte Carlo e-prediction, from the scores of m labels of each of n examples, (n, m).

    The score of a new label, drawn as the experts' are, passes the bound with probability at most α.
    """
    scores, limit = checked(calibration, dimensions=2), 1 / share(level)
    if not scores.shape[1]:
        raise InputError("calibration needs a column for each expert, and has none.")
    size = len(scores) + 1
    if size * (1 - SLACK) <= limit:
        return math.inf
    totals = np.maximum(np.ones(len(scores)) @ scores, _LEAST_TOTAL)[:, None]
    return _outward(totals, totals, np.full(len(totals), size / len(totals)), limit).item()


def cross_intervals(calibration: Sequence[ArrayLike], predictions: ArrayLike, level: float = 0.1) -> Intervals:
    """Cross-conformal e-prediction: the real labels whose e-values average less than 1/α over k folds.

    `calibration[k]` holds the absolute residuals of fold k under the model fitted without it, and
    `predictions[:, k]` that model's predictions for b new objects.
    """
    folds = [checked(scores, f"calibration[{k}]") for k, scores in enumerate(calibration)]
    centres = np.asarray(predictions, dtype=float)
    if not folds or centres.shape[1:] != (len(folds),) or not np.isfinite(centres).all():
        raise InputError(f"predictions must be finite, with a column for each of {len(folds)} folds.")
    totals, sizes = np.array([(scores.sum(), len(scores) + 1) for scores in folds]).T
    return averaged_intervals(totals, sizes, centres, 1 / share(level))


def averaged_intervals(totals: Floats, sizes: Floats, predictions: Floats, limit: float) -> Intervals:
    """The same from each fold's Σ and N, (k,).

    The average is concave between neighbouring predictions and beyond the outermost, so each part of the set
    holds a prediction. It is enough to walk left and right from each, as far as the next.
    """
    count, folds = predictions.shape
    centre, anchors = predictions.sum(axis=1) / folds, np.sort(predictions, axis=1)
    if sizes.sum() * (1 - SLACK) <= folds * limit:
        return Intervals(np.full((count, 1), -np.inf), np.full((count, 1), np.inf), centre)
    totals, weights = np.maximum(totals, _LEAST_TOTAL)[:, None], sizes / folds
    spread = float((anchors[:, -1] - anchors[:, 0]).max(initial=0))
    if weights @ (spread / (totals[:, 0] + spread)) < limit:
        # The usual case: the folds agree so well that every label between their predictions is kept.
        offsets = np.concatenate([predictions.T - anchors[:, 0], anchors[:, -1] - predictions.T], axis=1)
        reach = _outward(offsets + totals, totals, weights, limit)[:, None]
        return Intervals(anchors[:, :1] - reach[:count], anchors[:, -1:] + reach[count:], centre)

    ends = []
    for sign in (-1, 1):
        starts = sign * anchors[:, ::sign]
        following = np.column_stack([starts[:, 1:], np.full(count, np.inf)])
        offsets = (starts - sign * predictions.T[..., None]).reshape(folds, -1)
        end = starts + _walk(offsets, (following - starts).ravel(), totals, weights, limit).reshape(starts.shape)
        # Two walks that cover the same gap meet in its middle.
        ends.append(sign * np.where(end == np.inf, (starts + following) / 2, end)[:, ::sign])
    return Intervals(ends[0], ends[1], centre)


def _outward(pooled: Floats, totals: Floats, weights: Floats, limit: float) -> Floats:
    """How far each of p walks goes away from all k predictions before the average reaches the limit, (p,).

    `pooled` is Σ + s at the start, (k, p). The average falls short of mean N by a sum of terms c/(Σ + s). The
    reciprocal of that is concave and nearly linear, so Newton's method on it needs few steps and never overshoots.
    """
    target, mass, reach = weights.sum() - limit, weights * totals[:, 0], np.zeros(pooled.shape[1])
    while True:
        inverse = 1 / (pooled + reach)
        terms = inverse * mass[:, None]
        shortfall = terms.sum(axis=0)
        excess = shortfall / target - 1
        reach += excess * shortfall / np.vecdot(terms.T, inverse.T)
        if excess.max(initial=0) < 1e-7:
            return reach


def _walk(offsets: Floats, room: Floats, totals: Floats, weights: Floats, limit: float) -> Floats:
    """How far each of p walks goes before the average reaches the limit: +∞ if not within `room`, −∞ if at once.

    `offsets` says how far each start is past each prediction, (k, p). On a concave rise Newton never overshoots.
    """
    signs, reach = np.where(offsets < 0, -1.0, 1.0), np.zeros(len(room))
    reach[weights @ (np.abs(offsets) / (totals + np.abs(offsets))) >= limit] = -np.inf
    going = np.flatnonzero(reach == 0)
    while len(going):
        scores = np.abs(offsets[:, going] + reach[going])
        pooled = totals + scores
        gap, slope = limit - weights @ (scores / pooled), weights @ (signs[:, going] * totals / pooled / pooled)
        with np.errstate(over="ignore"):
            step = np.divide(gap, slope, out=np.full(len(going), np.inf), where=slope > 0)
        reach[going] = np.where(reach[going] + step < room[going], reach[going] + step, np.inf)
        going = going[(gap > SLACK * limit) & (reach[going] < np.inf)]
    return reach
