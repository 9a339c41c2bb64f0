"""Find the columns that reproduce the target, and so could not be known before it, and those that nearly do."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driftsim.simulator.arrays import Floats

# A match counts only if it holds on this many rows more than a fit could explain by chance.
SPARE_ROWS = 8
SAMPLE = 10_000
# A residual this small, in standard deviations of the target, is floating-point error.
TOLERANCE = 1e-5
# A relation is nearly exact if it leaves this share of the error that guessing makes.
NEAR = 0.03
# A column that orders the target exactly, in this many steps, was made from it.
LEVELS = 20


def find_leaks(columns: dict[str, pl.Series], y: Floats, *, classes: bool) -> tuple[list[str], list[str]]:
    """The columns that give `y` (n,) alone or in a linear combination, and those of the rest that all but do."""
    rows = _sample(y)
    y = y[rows]
    texts = {name for name, values in columns.items() if values.dtype == pl.String}
    sample = {
        name: (values[rows].rank("dense").cast(pl.Float64).to_numpy() if name in texts else values.to_numpy()[rows])
        for name, values in columns.items()
    }
    leaks = {name for name, x in sample.items() if _restates(x, y, text=name in texts, classes=classes)}
    # Text of two values, such as True and False, is as good as 0 and 1. It comes last, lest it crowd numbers out.
    numeric = {name: x for name, x in sample.items() if name not in texts}
    numeric |= {name: x for name, x in sample.items() if name in texts and not (x > 2).any()}
    while True:
        rest = {name: x for name, x in numeric.items() if name not in leaks}
        terms, exact = _terms(rest, y)
        if not exact and any(np.isnan(x).any() for x in rest.values()):
            # A blank may stand for 0. Read so, an unrelated sparse column also costs the fit no rows.
            zeroed, exact = _terms({name: np.nan_to_num(x) for name, x in rest.items()}, y)
            terms = zeroed if exact else terms or zeroed
        if not exact:
            break
        # The classes' indicators give the target without one of them, which still gives away its own class.
        leaks.update(terms, (name for name, x in rest.items() if _marks_a_label(x, y)))
    suspects = {*terms, *_determining(sample, y)} - leaks
    return [name for name in columns if name in leaks], [name for name in columns if name in suspects]


def _sample(y: Floats) -> NDArray[np.intp]:
    """Rows from all over the file, among them those on which a nearly constant target varies."""
    if len(y) <= SAMPLE:
        return np.arange(len(y))
    usual = y == np.median(y)
    groups = (np.flatnonzero(usual), np.flatnonzero(~usual))
    rng = np.random.default_rng(0)
    return np.sort(np.concatenate([rng.choice(group, min(len(group), SAMPLE), replace=False) for group in groups]))


def _varies(y: Floats) -> bool:
    return len(y) >= SPARE_ROWS and int(np.count_nonzero(y != np.sort(y)[len(y) // 2])) >= 3


def _marks_a_label(x: Floats, y: Floats) -> bool:
    """Whether a column has one value at a certain label, and another at all the rest."""
    sides = (x == x[0], x != x[0]) if len(np.unique(x)) == 2 else ()
    return any(side.sum() >= 3 and np.array_equal(side, y == y[side][0]) for side in sides)


def _restates(x: Floats, y: Floats, *, text: bool, classes: bool) -> bool:
    """Whether one column is a copy, a relabelling, or a monotone function such as a logarithm."""
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    if not _varies(y):
        return False
    order = np.argsort(y)
    starts = np.flatnonzero(np.diff(y[order], prepend=-np.inf))
    # The range of the column for each label, in the labels' order.
    low, high = np.minimum.reduceat(x[order], starts), np.maximum.reduceat(x[order], starts)
    labels = len(starts)
    if (classes or labels <= 10) and len(y) >= 3 * labels and (low == high).all() and len(np.unique(low)) == labels:
        return True
    if text or (x == y).all():
        return not text
    if labels < LEVELS or not ((high[:-1] <= low[1:]).all() or (low[:-1] >= high[1:]).all()):
        return False
    # Any two trends are monotone in each other.
    if not np.diff(x).min() < 0 < np.diff(x).max():
        return False
    steps = len(np.unique(x))
    return steps >= 0.9 * labels or (steps >= LEVELS and ((x == np.floor(y)).all() or _cuts(low, y[order][starts])))


def _cuts(x: Floats, labels: Floats) -> bool:
    """Whether a coarse column cuts the sorted labels at arbitrary places, as rounding does.

    A feature that causes the label has its steps where the labels leave wide gaps.
    """
    gaps, step = np.diff(labels), np.diff(x) != 0
    ratios = (gaps[1:] / gaps[:-1])[step[1:] & ~step[:-1]]
    return len(ratios) > 0 and bool(np.median(ratios) < 10)


def _determining(columns: dict[str, Floats], y: Floats) -> list[str]:
    """The columns whose few values, or whose thresholds, nearly always settle a target of few values."""
    counts = np.unique(y, return_counts=True)[1]
    # How often the label would change from row to row in a random order.
    chance = len(y) - counts @ counts / len(y)
    if chance < 20 or 10 * len(counts) > len(y):
        return []
    shuffled = np.random.default_rng(0).permutation(len(y))

    def determines(x: Floats) -> bool:
        x = np.nan_to_num(x, nan=np.inf)
        order = shuffled[np.argsort(x[shuffled])]
        steps, changes = x[order[1:]] != x[order[:-1]], np.diff(y[order]) != 0
        needed = np.sum(changes & steps) if steps.sum() < chance / 5 else len(counts) - 1
        return bool(changes.sum() - needed <= NEAR * chance)

    return [name for name, x in columns.items() if determines(x)]


@dataclass(frozen=True)
class Fit:
    """Least squares of the last column of some data on the others, all centred and scaled to length 1."""

    x: Floats
    lengths: Floats
    """Of each centred column before scaling, the target's last."""
    weights: Floats
    residuals: Floats

    @classmethod
    def of(cls, data: Floats) -> Self:
        data = data - data[0]
        data -= data.mean(axis=0)
        lengths = np.linalg.norm(data, axis=0)
        lengths[lengths == 0] = 1
        data /= lengths
        x, y = data[:, :-1], data[:, -1]
        # The slight ridge gives no weight to columns that are collinear only with each other.
        weights = np.linalg.solve(x.T @ x + 1e-10 * np.eye(x.shape[1]), x.T @ y)
        return cls(x, lengths, weights, y - x @ weights)

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.residuals))

    def terms(self) -> list[int]:
        """The columns that carry weight, if the fit is nearly exact and too good for chance."""
        if self.error > NEAR:
            return []
        # Repeated rows are no further evidence, so the distinct ones must outnumber the weights.
        distinct = len(np.unique(self.x, axis=0))
        least = np.full(len(self.weights), 10 * TOLERANCE)
        if self.error > TOLERANCE:
            spare = distinct - len(self.weights) - 1
            if spare < SPARE_ROWS or self.error > NEAR * np.sqrt(spare / distinct):
                return []
            inflation = np.linalg.pinv(self.x.T @ self.x, 1e-10, hermitian=True).diagonal()
            least += 5 * self.error * np.sqrt(abs(inflation) / spare)
        terms = np.flatnonzero(abs(self.weights) > least).tolist()
        return terms if distinct > len(terms) + 1 else []


def _terms(columns: dict[str, Floats], y: Floats) -> tuple[list[str], bool]:
    """The columns of a nearly exact linear fit of `y` where none is missing, and whether it is exact as written."""
    names: list[str] = []
    complete = np.ones(len(y), dtype=bool)
    for name in sorted(columns, key=lambda name: np.isnan(columns[name]).sum()):
        remaining = complete & ~np.isnan(columns[name])
        if remaining.sum() > len(names) + 1 + SPARE_ROWS:
            names.append(name)
            complete = remaining
    if not names or not _varies(y[complete]):
        return [], False
    data = np.array([*(columns[name][complete] for name in names), y[complete]]).T
    fit = Fit.of(data)
    if (terms := fit.terms()) and (fit.error <= TOLERANCE or _is_rounding(data[:, [*terms, -1]])):
        return [names[term] for term in terms], True
    # A mistyped row is far from the fit, or so far from other rows that it pulls the fit to itself.
    usual = np.ones(len(data), dtype=bool)
    for distance in abs(fit.residuals), abs(fit.x).max(axis=1):
        usual[np.argsort(-distance)[: 1 + len(data) // 100]] = False
    return [names[term] for term in Fit.of(data[usual]).terms() or terms], False


def _is_rounding(data: Floats) -> bool:
    """Whether rounding to the digits written explains the residuals, both their spread and the largest."""
    fit = Fit.of(data)
    units = np.array([next((10.0**-d for d in range(12) if (x.round(d) == x).all()), 0) for x in data.T])
    # Features that are counts, or a few levels, were not rounded.
    units[:-1] *= [unit < 1 and len(np.unique(x)) >= 20 for unit, x in zip(units[:-1], data.T, strict=False)]
    effects = units / fit.lengths * abs(np.append(fit.weights, 1))
    # The target alone was rounded, or the features too. Residuals far below either are a process's own noise.
    return any(
        0.5 <= fit.error / np.sqrt(len(data) * (part @ part) / 12) <= 1.4
        for part in (effects[-1:], effects)
        if abs(fit.residuals).max() <= 0.75 * part.sum() and part.any()
    )
