"""Draft a scenario for a user's file, and say what was assumed."""

import math
import sys
from pathlib import Path
from typing import Any

import numpy as np

from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.arrivals import whole_periods
from driftsim.simulator.clock import microseconds
from driftsim.simulator.errors import InputError
from driftsim.simulator.files.load import load_with_leaks
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.files.sheet import counted, listed
from driftsim.simulator.settings import parse

FEWEST_ROWS = 10
FEWEST_BATCHES = 10
MOST_ACTIONS = 40
# Up to this many rows, agents can afford to hold every example.
SHORT_FILE = 3_000
# Beyond this many, online conformal distributions, adaptive memory and searches for neighbours take too long.
LONG_FILE = 25_000
WINDOW = 1_000
DURATIONS = ("1s", "1m", "10m", "1h", "6h", "1d", "1w", "30d", "365d")


def draft(
    file: Path, target: str, drop: list[str], time: str | None, stream_overrides: dict[str, Any], classed: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """A scenario as plain data, and one sentence for each thing that it assumes.

    `stream_overrides` holds the user's keys of `[stream]`. Those on how to read the file apply here.
    `classed` says that the user's utility takes even numbers for classes.
    """
    given = {"path": str(file.absolute()), "target": target, "drop": drop, "time": time}
    given |= {key: value for key, value in stream_overrides.items() if key in FileSettings.model_fields}
    settings = parse(FileSettings, given, "stream")
    # The run says how gaps at the top of a column were filled, since that depends on its warm-up.
    table, leaks = load_with_leaks(Path(settings.path or file), settings, classes=classed, warmup=sys.maxsize)
    rows = len(table.y)
    if rows < FEWEST_ROWS:
        raise InputError(f"{file.name} has {counted(rows, 'labelled row')}. A replay needs {FEWEST_ROWS}.")

    classes = table.classes
    if classes is None and len(values := np.unique(table.y)) == 2 and values[1] == 1 and values[0] in (0, -1):
        classes = (f"{values[0] + 0:g}", "1")
    if classes is not None and len(classes) == 1:
        raise InputError(f"The target {target!r} is always {classes[0]!r}, so there is nothing to decide.")
    utility, on_utility = _newsvendor(table.y) if classes is None else _class_table(classes)

    warmup = min(max(rows // 10, min(rows // 3, 50)), WINDOW)
    period = np.arange(rows) if table.period is None else table.period
    if (whole := whole_periods(warmup, period)) <= rows // 2:
        warmup = whole
    paced = "interval" in stream_overrides
    batch_size, on_batches = _batches(period[warmup:], None if table.time is None or paced else table.time[warmup:])
    agents, on_agents = _agents(rows, len(classes or ()))

    stream = {"source": "file", **settings.model_dump(exclude_defaults=True)}
    if leaks:
        stream["drop"] = [*settings.drop, *leaks]
    stream |= {"warmup": warmup, "batch_size": batch_size}
    on_stream = {
        "time": "" if settings.time else "Rows keep the file's order. Use --time to order them by a column.",
        "warmup": f"Agents learn from the first {warmup:,} of {rows:,} rows before they decide.",
        "batch_size": on_batches,
        "label_delay": "A batch's labels arrive before the next batch. Set `label_delay` if yours come later.",
    }
    assumed = [sentence for key, sentence in on_stream.items() if sentence and key not in stream_overrides]
    scenario = {"seed": 0, "replications": 1, "stream": stream, "utility": utility, "agents": agents}
    return scenario, [*table.notes, on_utility, *assumed, on_agents]


def _newsvendor(y: Floats) -> tuple[dict[str, Any], str]:
    """Round quantities that span all but the most extreme labels."""
    low, high = np.quantile(y, [0.002, 0.998])
    if low == high:
        low, high = y.min(), y.max()
    finest = max((high - low) / MOST_ACTIONS, abs(high) * 1e-12, 1.0 if (y == y.round()).all() else 1e-50)
    power = math.floor(math.log10(finest))
    step = next(step for digit in (1, 2, 5, 10) if (step := digit * 10**power) >= finest)
    multiples = range(math.floor(low / step), max(math.ceil(high / step), math.floor(low / step) + 1) + 1)
    actions = [round(multiple * step, -power) for multiple in multiples]
    return {"kind": "newsvendor", "actions": actions, "underage": 1, "overage": 1}, (
        f"The decision is a quantity from {actions[0]:g} to {actions[-1]:g} in steps of {step:g}. A unit "
        "too few costs as much as a unit too many: put your own costs in `underage` and `overage`."
    )


def _class_table(classes: tuple[str, ...]) -> tuple[dict[str, Any], str]:
    values = np.eye(len(classes), dtype=int).tolist()
    return {"kind": "table", "actions": list(classes), "classes": list(classes), "values": values}, (
        f"The decision is to name the class ({listed(list(classes))}), which earns 1 if right and 0 if wrong. "
        "Put your own payoffs in `values`."
    )


def _batches(period: Ints, time: Ints | None) -> tuple[int | str | dict[str, int], str]:
    """The shortest round duration that suits the rows' pace, or else a number of distinct times or of rows."""
    rows, periods = len(period), int(period[-1] - period[0]) + 1
    if time is not None and (gaps := np.diff(np.unique(time))).size:
        span = gaps.sum()
        for name in DURATIONS:
            length = microseconds(name)
            if length >= np.median(gaps) and FEWEST_BATCHES <= span / length <= min(1_000, 2 * rows):
                return name, f"Each batch holds the rows of one period of {name}."
    # Rows of one time share their luck, so the labels of some must not come before the decisions on others.
    if FEWEST_BATCHES <= periods < rows:
        size = math.ceil(periods / 200)
        return {"periods": size}, f"Each batch holds the rows of {counted(size, 'distinct time')}."
    size = math.ceil(rows / 200)
    split = f" With only {counted(periods, 'distinct time')}, rows of one time fall in several batches."
    return size, f"Each batch holds {counted(size, 'row')}." + split * (periods < rows)


def _agents(rows: int, classes: int) -> tuple[list[dict[str, Any]], str]:
    """Three decision rules on one model, then another memory and another model under the conformal rule."""
    real, long = not classes, rows > LONG_FILE
    held = "all" if rows <= SHORT_FILE else {"window": WINDOW}
    name, other = ("longer", {"window": 10 * WINDOW}) if long else ("adaptive", "adaptive")
    conformal = {"kind": "cpdm-v2" if real else "cpdm-v1", "setting": "inductive" if long else "online"}
    agents: list[dict[str, Any]] = [
        {"name": "point", "kind": "ppdm", "model": "ridge", "memory": held},
        {"name": "bayes", "kind": "bdt", "model": "bayesian-ridge" if real else "ridge", "memory": held},
        {"name": "conformal", **conformal, "model": "ridge", "memory": held},
        {"name": f"conformal-{name}", **conformal, "model": "ridge", "memory": other},
    ]
    # cpdm-v1 has a forecast for each action, and so for each class.
    if rows * max(classes // 2, 1) <= LONG_FILE:
        agents.append({"name": "conformal-knn", **conformal, "model": "knn", "memory": held})
    memory = "every example" if held == "all" else f"the last {WINDOW:,} examples"
    return agents, f"{len(agents)} agents are compared. All but conformal-{name} hold {memory}."
