"""Acting on a prediction set: the action whose worst utility over the set is highest (Kiyani et al.)."""

from functools import lru_cache

import numpy as np

from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.utilities import PiecewiseLinear, Utility

GRID_POINTS = 129
_ROWS_AT_ONCE = 256


def maxmin(utility: Utility, lower: Floats, upper: Floats, centre: Floats | None = None) -> tuple[Ints, Floats]:
    """For b closed intervals, the max-min action and its certificate: the least that it earns in the interval.

    `centre` is the likeliest label, (b,). It stands in for an empty interval (lower > upper), and it settles
    ties, as when an unbounded interval makes every action's worst case −∞. By default it is the middle of the
    interval, with an infinite end moved to the utility's outermost knot.
    """
    if centre is None:
        first, last = utility.knots[[0, -1]] if isinstance(utility, PiecewiseLinear) else (0.0, 0.0)
        left = np.where(np.isfinite(lower), lower, np.where(lower < upper, np.minimum(first, upper), first))
        centre = (left + np.where(np.isfinite(upper), upper, np.maximum(last, left))) / 2
    return safest(utility, worst_cases(utility, lower, upper), utility(centre))


def safest(utility: Utility, worst: Floats, likely: Floats) -> tuple[Ints, Floats]:
    """The action with the best `worst`, and that value. `likely` settles ties and replaces an empty set's +∞.

    Both are (b, actions).
    """
    worst = np.where(worst == np.inf, likely, worst)
    rows = np.arange(len(worst))
    # On short rows, argmax is several times quicker than max.
    tied = worst >= worst[rows, worst.argmax(axis=1), None] - utility.tolerance
    action = np.where(tied, likely, -np.inf).argmax(axis=1)
    return action, worst[rows, action]


def worst_cases(utility: Utility, lower: Floats, upper: Floats) -> Floats:
    """Each action's infimum over each closed interval, (b, actions); +∞ over an empty one.

    It is exact for a piecewise linear utility. Any other is tried at GRID_POINTS evenly spaced labels, which is
    exact if it is monotone or concave in the label, and is taken to be −∞ over an unbounded interval.
    """
    if isinstance(utility, PiecewiseLinear):
        worst = _piecewise_worst(utility, lower, upper)
    else:
        worst = _searched_worst(utility, lower, upper)
    worst[lower > upper] = np.inf
    return worst


def _searched_worst(utility: Utility, lower: Floats, upper: Floats) -> Floats:
    worst = np.full((len(lower), len(utility.actions)), -np.inf)
    bounded = np.flatnonzero(np.isfinite(lower) & np.isfinite(upper) & (lower <= upper))
    for start in range(0, len(bounded), _ROWS_AT_ONCE):
        rows = bounded[start : start + _ROWS_AT_ONCE]
        worst[rows] = utility(np.linspace(lower[rows], upper[rows], GRID_POINTS)).min(axis=0)
    return worst


def _piecewise_worst(utility: PiecewiseLinear, lower: Floats, upper: Floats) -> Floats:
    sloped, dips = _shape(utility)
    if not sloped or np.isfinite([lower, upper]).all():
        worst = np.minimum(utility(lower), utility(upper))
    else:
        # An infinite end adds nothing to what the outermost knot shows, unless the utility falls towards it.
        below, above, knots = np.isfinite(lower), np.isfinite(upper), utility.knots
        left = np.where(below, lower, np.minimum(knots[0], np.where(above, upper, knots[0])))
        worst = np.minimum(utility(left), utility(np.where(above, upper, np.maximum(knots[-1], left))))
        worst[~below[:, None] & (utility.slope[0] > 0) | ~above[:, None] & (utility.slope[-1] < 0)] = -np.inf
    for knot, least in dips:
        np.minimum(worst, least, out=worst, where=((lower < knot) & (knot <= upper))[:, None])
    return np.asarray(worst)


@lru_cache(maxsize=8)
def _shape(utility: PiecewiseLinear) -> tuple[bool, list[tuple[float, Floats]]]:
    """Whether it slopes, and each knot at which an action can do worse than at an interval's ends, with how badly."""
    before = utility.value[:-1] + utility.slope[:-1] * (utility.knots - utility.anchor[:-1])[:, None]
    after, sloped = utility.value[1:], bool(utility.slope.any())
    dips = ((np.abs(after - before) > utility.tolerance) | (utility.slope[1:] > utility.slope[:-1])).any(axis=1)
    # The ends see both sides of a single step.
    dips &= sloped or len(dips) > 1
    return sloped, list(zip(utility.knots[dips].tolist(), np.minimum(before, after)[dips], strict=True))
