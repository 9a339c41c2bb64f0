"""Sources, drift, the engine and the file reader, beside river and pandas."""

import tempfile
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from against_peers import Case
from river import datasets, dummy, evaluate, metrics, stats
from river.stream import iter_csv
from timing import Row, cost, logged

import driftsim
from driftsim.simulator.drift.settings import KINDS
from driftsim.simulator.drift.shapes import SHAPES

SOURCES = ("linear", "friedman1", "friedman2", "friedman3", "blobs", "digits")


def floor(y: np.ndarray, action: float) -> np.ndarray:
    """A user's own utility."""
    return np.minimum(y, action) - 0.3 * action


@cache
def river_generator(drifts: bool) -> float:
    make = partial(datasets.synth.FriedmanDrift, position=(5000, 10_000, 15_000)) if drifts else datasets.synth.Friedman
    return cost(lambda: deque(make(seed=1).take(20_000), maxlen=0), 20_000)


def generation(keys: dict[str, Any], count: int, work: str, budget: float) -> Row:
    """`Alone` iterates batches; `Python` builds a Polars frame."""
    size = keys.get("batch_size", 1000)
    view = partial(driftsim.stream, **keys | {"batch_size": size, "batches": count // size, "warmup": 0})
    ours = cost(lambda: deque(view(), maxlen=0), count), cost(lambda: view().frame(), count)
    if keys.get("dimensions", 5) > 10:
        return Row(work, *ours)
    peer = "river FriedmanDrift" if "drift" in keys else "river Friedman"
    return Row(work, *ours, peer_name=peer, peer=river_generator("drift" in keys))


@cache
def river_loop() -> float:
    """It keeps no log, and is spared the making of its examples."""
    examples = list(datasets.synth.Friedman(seed=1).take(20_000))
    model = dummy.StatisticRegressor(stats.Mean())
    return cost(lambda: evaluate.progressive_val_score(examples, model, metrics.MAE(), delay=3), 20_000)


def engine(stream: dict[str, Any], utility: dict[str, Any], agents: int, work: str, budget: float) -> Row:
    constants = [{"name": str(number), "kind": "constant"} for number in range(agents)]
    scenario = {"stream": {"source": "friedman1", "label_delay": 3, **stream}, "utility": utility, "agents": constants}
    return Row(work, **logged(scenario, budget), peer_name="river progressive_val_score", peer=river_loop())


def reading(rows: int, form: str, work: str, budget: float) -> Row:
    """From a file to features and labels. The peers only parse."""
    frame = driftsim.stream("friedman1", warmup=0, batches=1, batch_size=rows).frame()[:, :6]
    frame = frame.with_columns(pl.all().round(4))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"data.{form.split()[0]}")
        if form == "parquet":
            frame.write_parquet(path)
        elif form == "csv":
            frame.write_csv(path)
        else:
            path.write_text(frame.write_csv(separator=";", decimal_comma=True), encoding="utf-16")
        ours = cost(lambda: driftsim.stream("file", path=path, target="label", warmup=0), rows)
        if form == "parquet":
            return Row(work, api=ours)
        if form == "csv":
            converters = dict.fromkeys(frame.columns, float)
            peer = cost(lambda: deque(iter_csv(path, target="label", converters=converters), maxlen=0), rows)
            return Row(work, api=ours, peer_name="river iter_csv", peer=peer)
        peer = cost(lambda: pd.read_csv(path, sep=";", decimal=",", encoding="utf-16"), rows)
        return Row(work, api=ours, peer_name="pandas, told the format", peer=peer)


def cases() -> Iterator[Case]:
    for source in SOURCES:
        yield f"Source {source}", partial(generation, {"source": source}, 500_000)
    for keys in {"dimensions": 10}, {"dimensions": 200}, {"batch_size": 1}:
        work = "Source friedman1, " + ", ".join(f"{key} {value}" for key, value in keys.items())
        yield (
            work,
            partial(generation, {"source": "friedman1", **keys}, 500_000 if keys == {"dimensions": 10} else 50_000),
        )
    for kind, shape in product(KINDS, SHAPES):
        if kind == "concept" or shape == "abrupt":
            count = 20_000 if kind == "label" else 500_000
            drift = {
                "kind": kind,
                "shape": shape,
                "start": count // 4000,
                "period": 50 if SHAPES[shape].periodic else None,
            }
            yield f"Drift {shape} {kind}", partial(generation, {"source": "friedman1", "drift": [drift]}, count)

    single, bulk, actions = (
        {"batch_size": 1, "batches": 40_000},
        {"batch_size": 10_000, "batches": 20},
        list(range(200)),
    )
    late = {"label_delay": {"exponential": 3}}
    for work, stream, utility, agents in [
        ("batches of 1", single, {}, 1),
        ("batches of 1, 20 agents", single | {"batches": 4000}, {}, 20),
        ("batches of 1, random delays", single | late, {}, 1),
        ("batches of 10,000", bulk, {}, 1),
        ("batches of 10,000, 20 agents", bulk | {"batches": 4}, {}, 20),
        ("batches of 10,000, random delays", bulk | late, {}, 1),
        ("batches of 10,000, 200 features", bulk | {"dimensions": 200}, {}, 1),
        ("newsvendor, 2 actions", bulk, {"kind": "newsvendor", "actions": [10, 20]}, 1),
        (
            "newsvendor, 200 actions",
            bulk | {"batches": 4},
            {"kind": "newsvendor", "actions": [a / 7 for a in actions]},
            1,
        ),
        (
            "table, 200 actions",
            bulk,
            {"kind": "table", "actions": actions, "edges": [14], "values": [[a, -a] for a in actions]},
            1,
        ),
        ("own utility, 2 actions", bulk | {"batches": 4}, {"kind": "world:floor", "actions": [10, 20]}, 1),
    ]:
        yield f"Engine, {work}", partial(engine, stream, utility, agents)

    for rows, form in product((1000, 500_000), ("csv", "csv in UTF-16 with decimal commas", "parquet")):
        yield f"Reading {rows:,} rows of {form}", partial(reading, rows, form)
