"""Turn typed columns into a matrix whose every row depends only on itself, earlier rows and the warm-up."""

import numpy as np
import polars as pl

from driftsim.simulator.arrays import Floats
from driftsim.simulator.errors import InputError
from driftsim.simulator.files.sheet import counted, listed

MOST_CATEGORIES = 32
MOST_VALUES = 500_000_000


def encode(columns: dict[str, pl.Series], rows: int, warmup: int) -> tuple[Floats, tuple[str, ...], list[str]]:
    """The features (rows, d), their names, and notes.

    Features stand in order of first appearance, so later rows can only add columns of zeros on the right.
    """
    if not columns:
        return (
            np.zeros((rows, 1)),
            ("constant",),
            ["No column is a feature, so agents learn from labels alone."],
        )
    features: list[tuple[int, str, pl.Series]] = []
    texts, crowded, late, gaps = [], [], [], dict[str, int]()
    for name, values in columns.items():
        if values.dtype == pl.String:
            indicators = _one_hot(name, values)
            features += indicators
            texts.append(name)
            crowded += [name] * (len(indicators) > MOST_CATEGORIES)
        else:
            if values[0] is None and not values.head(warmup).count():
                # Its first value is not yet known, and any other stand-in, such as 0, could be far off.
                values -= values.drop_nulls()[0]
                late.append(name)
            features.append((0, name, _imputed(values)))
            gaps |= {name: values.null_count()} if values.has_nulls() else {}
    if rows * len(features) > MOST_VALUES:
        raise InputError(
            f"{rows:,} rows of {len(features):,} features pass the limit of {MOST_VALUES:,} values. "
            "Choose fewer columns with `features` or `drop`."
        )
    features.sort(key=lambda feature: feature[0])
    x = pl.DataFrame({str(index): feature[2] for index, feature in enumerate(features)}).to_numpy(order="c")

    notes = [f"Encoded as categories: {listed(texts)}."] if texts else []
    if crowded:
        notes.append(f"Categories after the first {MOST_CATEGORIES} share one feature in {listed(crowded)}.")
    if gaps:
        notes.append(
            f"Imputed {counted(sum(gaps.values()), 'missing or NaN value')} in {listed(list(gaps))} "
            "with the mean of earlier rows, or else the first value."
        )
    if late:
        notes.append(f"The warm-up has no value of {listed(late)}, so features count from the first value, as 0.")
    return np.require(x, np.float64, ["C", "W"]), tuple(name for _, name, _ in features), notes


def _one_hot(name: str, values: pl.Series) -> list[tuple[int, str, pl.Series]]:
    """Each category's first row, name and indicator. A missing value belongs to none."""
    own = values.drop_nulls().unique(maintain_order=True).head(MOST_CATEGORIES)
    indicators = {f"{name}={category}": values == category for category in own}
    if (other := ~values.is_in(own.implode())).any():
        indicators[f"{name} (other)"] = other
    return [(hot.arg_max() or 0, label, hot.fill_null(False).cast(pl.UInt8)) for label, hot in indicators.items()]


def _imputed(values: pl.Series) -> pl.Series:
    """Fill each gap with the mean of the values before it, or with the first value if there are none."""
    if not values.has_nulls():
        return values
    # Averaging departures from the first value keeps a constant column exactly constant.
    first = values.drop_nulls()[0]
    means = first + (values - first).cum_sum() / values.is_not_null().cum_sum()
    return values.fill_null(means.fill_null(strategy="forward")).fill_null(first)
