"""Measure the memories and the alarms. docs/adaptation.md gives the figures and the method.

OPENBLAS_NUM_THREADS=1 python benchmarks/adaptive.py [streams calibration cpu alarms files] [--data FOLDER]
"""

import argparse
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import polars as pl
from crepes import ConformalPredictiveSystem
from river.drift import ADWIN

import driftsim
from driftsim.agents.alarms import Alarm
from driftsim.agents.alarms.statistics import STATISTICS
from driftsim.agents.predictor import Predictor

WINDOWS = [25, 50, 100, 200, 400, 800, 1600]
FIXED = {"all": "all"} | {f"window {length}": {"window": length} for length in WINDOWS}


def bet(threshold: float) -> dict[str, Any]:
    return {"kind": "threshold", "threshold": threshold, "tp": 1, "tn": 1, "fp": -2, "fn": -10}


def stock(low: float, high: float, steps: int = 41) -> dict[str, Any]:
    return {"kind": "newsvendor", "actions": np.linspace(low, high, steps).tolist(), "underage": 4, "overage": 1}


@dataclass(frozen=True)
class Family:
    """A source, a utility and a model, which meet every drift in turn."""

    stream: dict[str, Any]
    utility: dict[str, Any]
    model: str
    replications: int


@dataclass(frozen=True)
class Split:
    """Streams for tuning, or streams for reporting."""

    seed: int
    families: dict[str, Family]
    drifts: dict[str, list[dict[str, Any]]]

    def scenario(self, family: str, drift: str, memories: dict[str, Any]) -> dict[str, Any]:
        chosen = self.families[family]
        return {
            "seed": self.seed,
            "replications": chosen.replications,
            "stream": {"warmup": 100, "batches": 120, "batch_size": 20, **chosen.stream, "drift": self.drifts[drift]},
            "utility": chosen.utility,
            "agents": [
                {"name": name, "kind": "cpdm-v2", "model": chosen.model, "memory": memory}
                for name, memory in memories.items()
            ],
        }


def drifts(start: int, ramp: tuple[int, int], period: int) -> dict[str, list[dict[str, Any]]]:
    return {
        "abrupt": [{"start": start}],
        "gradual": [{"shape": "gradual", "start": ramp[0], "end": ramp[1]}],
        "incremental": [{"shape": "incremental", "start": ramp[0], "end": ramp[1]}],
        "recurring": [{"shape": "recurring", "start": period // 2, "period": period}],
        "covariate": [{"kind": "covariate", "start": start}],
        "noise": [{"kind": "noise", "start": start}],
        "none": [],
    }


TUNING = Split(
    1,
    {
        "linear 5": Family({"source": "linear"}, stock(-4, 4), "ridge", 6),
        "linear 8": Family({"source": "linear", "dimensions": 8, "label_delay": 1}, bet(0), "ridge", 6),
        "friedman1": Family({"source": "friedman1"}, bet(14), "kernel-ridge", 2),
        "friedman3": Family({"source": "friedman3", "label_delay": 1}, stock(0, 2), "kernel-ridge", 2),
    },
    drifts(start=60, ramp=(30, 90), period=40),
)
HELD_OUT = Split(
    2,
    {
        "linear 5": Family({"source": "linear", "label_delay": 2}, bet(0), "ridge", 20),
        "linear 10": Family({"source": "linear", "dimensions": 10, "noise": 0.5}, stock(-4, 4), "ridge", 20),
        "friedman1": Family({"source": "friedman1"}, stock(0, 30), "kernel-ridge", 4),
        "friedman2": Family({"source": "friedman2", "label_delay": 1}, bet(400), "kernel-ridge", 4),
    },
    drifts(start=50, ramp=(35, 85), period=48),
)
CONCEPT = ("abrupt", "gradual", "incremental", "recurring")
FILES = {
    "hour.csv": {"target": "cnt", "drop": ["instant", "casual", "registered"], "time": "dteday"},
    "SeoulBikeData.csv": {"target": "Rented Bike Count", "time": "Date"},
}
LARGEST_STOCK = {"hour.csv": 1000, "SeoulBikeData.csv": 3600}


def row(*cells: Any) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def regrets(scenario: dict[str, Any]) -> dict[str, float]:
    return dict(driftsim.run(scenario, jobs=1).summary.select("agent", "expected_regret").rows())


def streams(split: Split) -> None:
    """Expected regret, as a ratio to that of the best fixed memory."""
    row("stream", "drift", "best fixed", "its regret", "adaptive", "adaptive / all")
    to_best, to_all = {}, {}
    for family in split.families:
        for drift in split.drifts:
            regret = regrets(split.scenario(family, drift, FIXED | {"adaptive": "adaptive"}))
            best = min(FIXED, key=regret.__getitem__)
            to_best[family, drift] = regret["adaptive"] / regret[best]
            to_all[family, drift] = regret["adaptive"] / regret["all"]
            row(family, drift, best, regret[best], to_best[family, drift], to_all[family, drift])

    def over(ratios: dict[tuple[str, str], float], kinds: tuple[str, ...]) -> list[float]:
        return [ratio for (_, drift), ratio in ratios.items() if drift in kinds]

    drifting = (*CONCEPT, "covariate", "noise")
    row("against best fixed, concept drifts", geometric_mean(over(to_best, CONCEPT)))
    row("against best fixed, every drift", geometric_mean(over(to_best, drifting)))
    row("against best fixed, worst", max(over(to_best, drifting)))
    row("against all, no drift, worst", max(over(to_all, ("none",))))
    row("against all, concept drifts", geometric_mean(over(to_all, CONCEPT)))


def calibration(split: Split) -> None:
    """Coverage of 90% intervals, and the largest gap between the PIT values' distribution and the uniform."""
    memories = {"all": "all", "window 200": {"window": 200}, "restart": "restart", "adaptive": "adaptive"}
    gap = (pl.col("pit").rank() / pl.len() - pl.col("pit")).abs().max()
    row("drift", *memories, "aci")
    for drift in split.drifts:
        scenario = split.scenario(list(split.families)[1], drift, memories) | {"replications": 10}
        scenario["agents"].append({"kind": "aci"})
        measured = driftsim.run(scenario, jobs=1).decisions.group_by("agent").agg(pl.col("covered").mean(), gap)
        cells = {name: f"{covered:.3f}" + (f" ({gap:.3f})" if gap else "") for name, covered, gap in measured.rows()}
        row(drift, *(cells[name] for name in (*memories, "aci")))


def cpu(split: Split) -> None:
    """CPU time of a whole run with `adaptive`, as a ratio to one with `all`."""
    linear, friedman = list(split.families)[1:3]
    row("agent", *CONCEPT, "none")
    for family, agent, replications in [
        (linear, {"kind": "cpdm-v2"}, 6),
        (linear, {"kind": "cpdm-v1"}, 6),
        (linear, {"kind": "bdt"}, 6),
        (linear, {"kind": "ppdm"}, 6),
        (linear, {"kind": "cpdm-v2", "setting": "inductive"}, 6),
        (friedman, {"kind": "cpdm-v2", "model": "kernel-ridge"}, 1),
    ]:
        ratios = []
        for drift in (*CONCEPT, "none"):
            seconds = []
            for memory in ("adaptive", "all"):
                keys = {"agents": [agent | {"memory": memory}], "replications": replications}
                began = time.process_time()
                driftsim.run(split.scenario(family, drift, {}) | keys, jobs=1)
                seconds.append(time.process_time() - began)
            ratios.append(f"{seconds[0] / seconds[1]:.1f}")
        row(", ".join(agent.values()), *ratios)


def alarms(count: int = 1000) -> None:
    """On the sizes of normal residuals: false alarms in 2,000 steps, and the delay once their mean moves by 1."""
    row("alarm", "false alarms", "median delay")
    for name, detector in {**{name: name for name in STATISTICS}, "ADWIN": ADWIN()}.items():
        false, delays = 0, []
        for seed in range(count):
            residuals = np.random.default_rng([0, seed]).standard_normal(2000)
            false += bool(Alarm(detector, seed=seed).update(np.abs(residuals)))
            residuals[1000:] += 1
            first = next((each.at for each in Alarm(detector, seed=seed).update(np.abs(residuals))), np.inf)
            if first >= 1000:
                delays.append(first - 999)
        row(name, false / count, np.median(delays))


class Crepes:
    """Stocks the 80th percentile of a crepes predictive system, around ridge on a sliding window.

    With `split`, the latest fifth of the window calibrates a model fitted on the rest. Otherwise the model learns
    the whole window, and its errors before it learnt each label calibrate it.
    """

    def __init__(self, utility: Any, rng: np.random.Generator, window: int, split: bool) -> None:
        self._stocks, self._window, self._split = np.array(utility.actions), window, split
        self._model, self._held, self._residuals = Predictor(window=window), [], np.empty(0)

    def learn(self, examples: Any) -> None:
        first = not self._held
        self._held = [*self._held, *np.column_stack([examples.x, examples.y])][-self._window :]
        if self._split or first:
            proper, latest = np.split(np.array(self._held), [len(self._held) * 4 // 5])
            self._model = Predictor(window=self._window).learn(proper[:, :-1], proper[:, -1])
            self._residuals = np.empty(0)
        else:
            latest = np.column_stack([examples.x, examples.y])
        x, y = latest[:, :-1], latest[:, -1]
        self._residuals = np.append(self._residuals, y - self._model.predict(x))[-self._window :]
        if not self._split:
            self._model.learn(x, y)

    def act(self, batch: Any) -> Any:
        system = ConformalPredictiveSystem().fit(self._residuals)
        wanted = system.predict(self._model.predict(batch.x), higher_percentiles=80).reshape(-1, 1)
        return np.abs(wanted - self._stocks).argmin(axis=1)


def files(folder: Path) -> None:
    """Realised regret of daily stocking, over each file."""
    agents = [{"name": name, "kind": "cpdm-v2", "memory": memory} for name, memory in FIXED.items()]
    # These two memories draw random numbers, and an agent's name seeds them.
    seeded = {memory: [f"{memory} {seed}" for seed in range(10)] for memory in ("adaptive", "restart")}
    agents += [{"name": name, "kind": "cpdm-v2", "memory": memory} for memory in seeded for name in seeded[memory]]
    peers = {f"crepes {w}{' split' * s}": {"window": w, "split": s} for w in WINDOWS[2:] for s in (False, True)}
    agents += [{"name": name, "kind": Crepes, "params": params} for name, params in peers.items()]
    row("file", "adaptive", "restart", "all", "best fixed", "best crepes")
    for name, keys in FILES.items():
        stream = {"source": "file", "path": str(folder / name), "warmup": "14d", "batch_size": "1d", **keys}
        scenario = {"stream": stream, "utility": stock(0, LARGEST_STOCK[name]), "agents": agents}
        decisions = driftsim.run(scenario, jobs=1).decisions
        regret = dict(decisions.group_by("agent").agg(pl.mean("regret")).rows())
        best = [min(rivals, key=regret.__getitem__) for rivals in (FIXED, peers)]
        ours = [[regret[agent] for agent in names] for names in seeded.values()]
        cells = [f"{np.mean(each):.1f} ({min(each):.1f} to {max(each):.1f})" for each in ours]
        row(name, *cells, *(f"{regret[agent]:.1f} ({agent})" for agent in ("all", *best)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="by default, all that can run")
    parser.add_argument("--data", type=Path, help="a folder with hour.csv and SeoulBikeData.csv")
    parser.add_argument("--tuning", action="store_true", help="use the tuning streams, not the held-out ones")
    arguments = parser.parse_args()
    split = TUNING if arguments.tuning else HELD_OUT
    parts = {part.__name__: partial(part, split) for part in (streams, calibration, cpu)} | {"alarms": alarms}
    if arguments.data:
        parts["files"] = partial(files, arguments.data.resolve())
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"cannot run {', '.join(unknown)}. Choose from {', '.join(parts)}; files needs --data.")
    for name in arguments.parts or parts:
        print(f"\n{name}")
        parts[name]()


if __name__ == "__main__":
    main()
