"""From a user's file or data frame to a table of examples."""

import numpy as np
import polars as pl

from driftsim.simulator.arrays import Floats
from driftsim.simulator.arrivals import warmup_rows
from driftsim.simulator.errors import InputError, suggest
from driftsim.simulator.files.columns import read_column, read_time
from driftsim.simulator.files.dates import holds_dates
from driftsim.simulator.files.encoding import encode
from driftsim.simulator.files.features import choose_features
from driftsim.simulator.files.formats import Source, open_sheet
from driftsim.simulator.files.leaks import find_leaks
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import Sheet, counted, listed
from driftsim.simulator.table import Table

MOST_CLASSES = 100


def load_table(
    source: Source, settings: FileSettings, *, classes: bool = False, stakes: str | None = None, warmup: int | str = 0
) -> Table:
    """Read `source` into examples in stream order, or raise InputError.

    A text target is read as classes, and so is a numeric one if `classes` is set. `stakes` names a column
    of multipliers for the utility. Agents get the rows of the `warmup` all at once.
    """
    return load_with_leaks(source, settings, classes=classes, stakes=stakes, warmup=warmup)[0]


def load_with_leaks(
    source: Source, settings: FileSettings, *, classes: bool = False, stakes: str | None = None, warmup: int | str = 0
) -> tuple[Table, list[str]]:
    """As `load_table`, and the columns that were left out because they reproduce the target."""
    sheet = open_sheet(source, settings)
    if settings.target is None:
        raise InputError(f"Name the column of labels in `target`. {suggest('', sheet.cells)}")
    target = sheet.find(settings.target, "target")
    time = None if settings.time is None else sheet.find(settings.time, "time")
    stakes = None if stakes is None else sheet.find(stakes, "stakes")
    if time == target:
        raise InputError(f"The target {target!r} cannot also be the `time` column.")
    notes = list(sheet.notes)

    labels = _labels(sheet, target, settings)
    if labels.has_nulls():
        first = sheet.places.filter(labels.is_null())[0]
        notes.append(
            f"Skipped {counted(labels.null_count(), 'row')} without a value of {target!r}, "
            f"first at {sheet.unit} {first}."
        )
        sheet, labels = sheet.take(labels.is_not_null()), labels.drop_nulls()

    moments = None if time is None else read_time(sheet, time, settings)
    if moments is not None and not moments.is_sorted():
        order = pl.Series(np.argsort(moments.to_numpy(), kind="stable"))
        sheet, labels, moments = sheet.take(order), labels.gather(order), moments.gather(order)
        notes.append(f"Sorted the rows by {time!r}.")
    dated = moments is not None and moments.dtype.is_integer()
    if time is not None and not dated:
        notes.append(f"{time!r} holds plain numbers, so it gives the rows an order but no dates.")

    real = labels.dtype == pl.Float64 and not classes
    y, names = (labels.to_numpy(writable=True), None) if real else _classes(labels, target)

    stake = None if stakes is None else _stakes(sheet, stakes, settings)
    if stake is not None and (stakes == target or find_leaks({"": stake}, y, classes=names is not None)[0]):
        raise InputError(
            f"`stakes` cannot be {stakes!r}: agents see stakes before they decide, "
            f"and these give away the target {target!r}."
        )

    columns, left_out = choose_features(sheet, settings, target=target, time=time, stakes=stakes)
    leaks, suspects = find_leaks(columns, y, classes=names is not None)
    notes += left_out
    if leaks:
        others = any(values.n_unique() > 1 for name, values in columns.items() if name not in leaks)
        if settings.features is None and others:
            notes.append(f"Left out {listed(leaks)}, which can reproduce the target {target!r}.")
        else:
            why = "`features` asks for that" if settings.features else "there is no other feature"
            notes.append(f"Using {listed(leaks)}, which can reproduce the target {target!r}, since {why}.")
            leaks = []
    if suspects:
        notes.append(
            f"Using {listed(suspects)}, from which the target {target!r} follows on nearly every row. "
            "`drop` any column that would be unknown at the moment of deciding."
        )
    dates = moments.to_numpy(writable=True) if moments is not None and dated else None
    used = {name: columns[name] for name in columns if name not in leaks}
    x, features, encoded = encode(used, len(y), warmup_rows(warmup, dates))

    table = Table(
        x=x,
        y=y,
        features=features,
        classes=names,
        time=dates,
        period=None if moments is None else moments.rle_id().cast(pl.Int64).to_numpy(),
        stake=None if stake is None else stake.to_numpy(writable=True),
        notes=(*notes, *encoded),
    )
    return table, leaks


def _labels(sheet: Sheet, target: str, settings: FileSettings) -> pl.Series:
    """The target as floats or text, with null where it is missing."""
    cells = sheet.cells[target]
    if holds_dates(cells):
        raise InputError(f"{sheet.source}: the target {target!r} holds dates, not numbers or classes.")
    labels = read_column(sheet, target, settings)
    sheet.refuse(
        target,
        labels.str.to_lowercase() == "nan" if labels.dtype == pl.String else labels.is_nan(),
        'is NaN, which cannot be a label. To skip such rows, set `missing = ["NaN"]`.',
    )
    if not labels.count():
        raise InputError(f"{sheet.source}: no row has a value of the target {target!r}.")
    return labels


def _classes(labels: pl.Series, target: str) -> tuple[Floats, tuple[str, ...]]:
    """Each label's index among the sorted classes, and their names. Letter case makes no new class."""
    if labels.dtype == pl.String:
        spelling = pl.first("label").over(pl.col("label").str.to_lowercase())
        labels = labels.to_frame("label").select(spelling).to_series()
    classes = labels.unique().sort()
    names = [name if isinstance(name, str) else str(name + 0).removesuffix(".0") for name in classes]
    if len(classes) > MOST_CLASSES or (labels.dtype == pl.String and len(classes) > max(10, len(labels) / 2)):
        raise InputError(
            f"The target {target!r} has {len(classes):,} different values, too many to be classes: "
            f"{listed(names)}. Quantities must be plain numbers, with a utility that lists no classes."
        )
    return (labels.rank("dense") - 1).cast(pl.Float64).to_numpy(writable=True), tuple(names)


def _stakes(sheet: Sheet, column: str, settings: FileSettings) -> pl.Series:
    stakes = read_column(sheet, column, settings, numeric=True).fill_nan(None)
    sheet.refuse(column, stakes.is_null() | (stakes < 0), "cannot be a stake, which is a number from 0 up.")
    return stakes
