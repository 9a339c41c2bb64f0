"""Find the columns that reproduce the target, and so could not be known before it."""

import numpy as np
import polars as pl

from driftsim.simulator.arrays import Floats

# A match counts only if it holds on this many rows more than a fit could explain by chance.
SPARE_ROWS = 8
SAMPLE = 10_000
# A residual this small, in standard deviations of the target, is rounding.
TOLERANCE = 1e-5


def find_leaks(columns: dict[str, pl.Series], y: Floats, *, classes: bool) -> list[str]:
    """The columns that give `y` (n,) alone, or in a linear combination. What remains does neither."""
    rows = _sample(y)
    target = pl.Series(y[rows])
    sample = {name: values.gather(rows) for name, values in columns.items()}
    leaks = {name for name, values in sample.items() if _restates(values, target, classes)}
    numeric = {name: values.to_numpy() for name, values in sample.items() if values.dtype == pl.Float64}
    while terms := _terms({name: x for name, x in numeric.items() if name not in leaks}, y[rows]):
        leaks.update(terms)
    return [name for name in columns if name in leaks]


def _sample(y: Floats) -> pl.Series:
    """Rows from all over the file, among them those on which a nearly constant target varies."""
    usual = y == np.median(y)
    groups = (np.flatnonzero(usual), np.flatnonzero(~usual))
    rng = np.random.default_rng(0)
    chosen = [rng.choice(group, min(len(group), SAMPLE), replace=False) for group in groups]
    return pl.Series(np.sort(np.concatenate(chosen)))


def _varies(y: Floats) -> bool:
    return len(y) >= SPARE_ROWS and int(np.sum(y != np.sort(y)[len(y) // 2])) >= 3


def _restates(values: pl.Series, target: pl.Series, classes: bool) -> bool:
    """Whether one column is a copy, a relabelling, or a monotone function such as a logarithm."""
    pairs = pl.DataFrame({"x": values, "y": target}).drop_nulls()
    x, y = pairs.get_columns()
    if not _varies(y.to_numpy()):
        return False
    labels = y.n_unique()
    if (classes or labels <= 10) and len(y) >= 3 * labels and x.n_unique() == labels == pairs.n_unique():
        return True
    if x.dtype == pl.String:
        return False
    if x.equals(y):
        return True
    # Any two trends are monotone in each other, and a coarse column can only bracket the target.
    if labels < 20 or x.n_unique() < 0.9 * labels or y.is_sorted() or y.is_sorted(descending=True):
        return False
    return any(pairs.sort("x", "y", descending=[down, False])["y"].is_sorted() for down in (False, True))


def _terms(columns: dict[str, Floats], y: Floats) -> list[str]:
    """The columns with weight in an exact linear fit of `y`, on the rows where none is missing."""
    names: list[str] = []
    complete = np.ones(len(y), dtype=bool)
    for name in sorted(columns, key=lambda name: np.isnan(columns[name]).sum()):
        remaining = complete & ~np.isnan(columns[name])
        if remaining.sum() > len(names) + 1 + SPARE_ROWS:
            names.append(name)
            complete = remaining
    if not names or not _varies(y[complete]):
        return []
    data = np.column_stack([*(columns[name][complete] for name in names), y[complete]])
    data -= data[0]
    data -= data.mean(axis=0)
    norms = np.linalg.norm(data, axis=0)
    data /= np.where(norms > 0, norms, 1)
    x, y = data[:, :-1], data[:, -1]
    # The slight ridge gives no weight to columns that are collinear only with each other.
    weights = np.linalg.solve(x.T @ x + 1e-10 * np.eye(len(names)), x.T @ y)
    if np.linalg.norm(y - x @ weights) > TOLERANCE:
        return []
    terms = [name for name, weight in zip(names, weights, strict=True) if abs(weight) > 10 * TOLERANCE]
    # Repeated rows are no further evidence, so the distinct ones must outnumber the weights.
    return terms if len(np.unique(x, axis=0)) > len(terms) + 1 else []
