"""Choose the columns that agents may predict from."""

import re
from collections import defaultdict

import numpy as np
import polars as pl

from driftsim.simulator.errors import InputError
from driftsim.simulator.files.columns import read_feature
from driftsim.simulator.files.dates import holds_dates
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import Sheet, listed

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|idx|key|uuid)$|^unnamed: \d+$|^__index_level)|[a-z](Id|ID)$")


def choose_features(
    sheet: Sheet, settings: FileSettings, *, target: str, time: str | None, stakes: str | None
) -> tuple[dict[str, pl.Series], list[str]]:
    """The typed feature columns, and notes on those left out. Columns named in `features` all stay."""
    dropped = {sheet.find(name, "drop") for name in settings.drop}
    if settings.features is None:
        names = [name for name in sheet.cells if name not in (target, time)]
    else:
        names = [sheet.find(name, "features") for name in settings.features]
        if target in names:
            raise InputError(f"The target {target!r} cannot be one of the `features`.")
        if both := [name for name in names if name in dropped]:
            raise InputError(f"`features` and `drop` both name {listed(both)}. Remove each from one of them.")

    columns, left_out = {}, defaultdict(list)
    for name in names:
        if name in dropped:
            continue
        optional = settings.features is None and name != stakes
        if optional and holds_dates(sheet.cells[name]):
            left_out["dates or times"].append(name)
        elif not (values := read_feature(sheet, name, settings)).count():
            left_out["empty"].append(name)
        elif optional and _identifies_rows(sheet, name, values):
            left_out["row numbers or ids"].append(name)
        else:
            columns[name] = values
    return columns, [f"Not used as features ({why}): {listed(names)}." for why, names in left_out.items()]


def _identifies_rows(sheet: Sheet, name: str, values: pl.Series) -> bool:
    """Whether nearly every row has a value of its own, which is text, a count of rows, or called an id."""
    if values.dtype == pl.String:
        return values.count() >= 10 and values.n_unique() > 0.9 * values.count()
    head = values.head(1000).to_numpy()
    head = head[~np.isnan(head)]
    if len(head) < 3 or (head != head.round()).any() or len(np.unique(head)) <= 0.9 * len(head):
        return False
    # pandas writes its index first, under an empty heading.
    if ID_NAME.search(name) or (name == "column_1" == next(iter(sheet.cells)) and "column_2" not in sheet.cells):
        return True
    # A count goes up in ones, in the file's order or once sorted, but for gaps where rows were removed.
    in_file_order = values.gather(sheet.places.arg_sort()).drop_nulls().to_numpy()
    steps = np.diff(in_file_order)
    counts = (steps > 0).all() and np.median(steps) == 1
    return bool(counts or (len(steps) >= 10 and (np.diff(np.sort(in_file_order)) == 1).all()))
