"""Measure the e-predictors, and print Markdown tables. docs/e-prediction.md gives the figures and the method.

OPENBLAS_NUM_THREADS=1 python benchmarks/e_prediction.py [ledger] [stress] [rivals] [fraction] [cost] [--streams N]
"""

import argparse
import time
from collections import deque
from functools import partial
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.special import ndtri

import driftsim
from driftsim.agents.eprediction import BatchFraction, Betting, Ledger
from driftsim.agents.eprediction.anytime import steady_bet
from driftsim.agents.forecasts.ranks import upper_bound

LEVEL = 0.1
RADIUS = ndtri(1 - LEVEL / 2)
"""Of the true 90% interval under unit Gaussian noise. Widths are multiples of that interval's."""
SETTINGS = [(50, 50), (500, 50), (50, 500), (500, 500)]
"""Calibration scores a batch, and batches."""


def gaussian(rng, shape):
    return np.abs(rng.standard_normal(shape))


def student(rng, shape):
    return np.abs(rng.standard_t(3, shape))


def switching(rng, shape):
    return np.where(np.arange(shape[0])[:, None] < shape[0] // 2, gaussian(rng, shape), student(rng, shape))


def tied(rng, shape):
    return gaussian(rng, shape).round()


def outlying(rng, shape):
    scores, rows = gaussian(rng, shape), np.flatnonzero(rng.random(shape[0]) < 0.5)
    scores[rows, rng.integers(shape[1], size=len(rows))] = 1e6
    return scores


class Standard:
    """Split conformal prediction, with no thought for the other batches."""

    def issue(self, calibration):
        return upper_bound(calibration, LEVEL)

    def settle(self, score, batch):
        pass


def follow(make, streams, n, batches, noise=gaussian, delay=0):
    """Joint coverage, the bounded share and the median width, with a new scale in every batch."""
    rng, widths, covered = np.random.default_rng([n, batches]), np.empty((streams, batches)), 0
    for width in widths:
        scale = np.exp(rng.standard_normal(batches))
        scores, predictor, waiting = noise(rng, (batches, n + 1)) * scale[:, None], make(), deque()
        for batch, row in enumerate(scores):
            width[batch] = predictor.issue(row[1:])
            waiting.append((row[0], batch))
            if len(waiting) > delay:
                predictor.settle(*waiting.popleft())
        covered += (scores[:, 0] <= width).all()
        width /= scale * RADIUS
    return covered / streams, np.mean(widths < np.inf), np.quantile(widths, 0.5, method="lower")


def cells(coverage, bounded, width):
    return [f"{coverage:.3f}", f"{bounded:.1%}", f"{width:.3g}"]


def ledger(streams):
    yield "n", "Batches", "Joint coverage", "Bounded", "Width", "Over the known law's"
    for n, batches in SETTINGS:
        figures = follow(partial(Ledger, LEVEL, batches), streams, n, batches)
        known = ndtri((1 + (1 - LEVEL) ** (1 / batches)) / 2) / RADIUS
        yield n, batches, *cells(*figures), f"{figures[2] / known:.2f}"


def stress(streams):
    yield "Noise", "Batches", "Joint coverage", "Bounded", "Width"
    for name, noise, batches, horizon, delay in [
        ("Student t₃", student, 500, 500, 0),
        ("Gaussian, then t₃", switching, 500, 500, 0),
        ("Gaussian, rounded to whole numbers", tied, 50, 50, 0),
        ("Gaussian, labels 3 batches late", gaussian, 50, 50, 3),
        ("Gaussian, no horizon given", gaussian, 50, None, 0),
        ("A huge outlier in half the batches", outlying, 50, 50, 0),
    ]:
        yield name, batches, *cells(*follow(partial(Ledger, LEVEL, horizon), streams, 50, batches, noise, delay))


def rivals(streams):
    yield "Method", "n", "Batches", "Joint coverage", "Bounded", "Width"
    for n, batches in SETTINGS[:2] + SETTINGS[3:]:
        betting = partial(Betting, LEVEL, steady_bet(LEVEL, n, batches))
        for name, make in {"standard": Standard, "product": Betting, "betting": betting}.items():
            yield f"`{name}`", n, batches, *cells(*follow(make, streams * 50 // batches, n, batches))


def fraction(streams):
    yield "Calibration and decisions", "Batches", "`fraction`", "Promise kept", "Bounded", "Width"
    for n, batches, share in [(50, 50, 0.2), (200, 50, 0.2), (200, 500, 0.2), (200, 500, 0.1)]:
        rng, bounds, kept = np.random.default_rng([n, batches]), np.empty((streams, batches)), 0
        for bound in bounds:
            scores, predictor = gaussian(rng, (batches, 2, n)), BatchFraction(LEVEL, batches, share)
            bound[:] = [predictor.issue(calibration, n) for calibration in scores[:, 0]]
            kept += ((scores[:, 1] > bound[:, None]).sum(axis=1) <= round(share * n)).all()
        yield n, batches, share, *cells(kept / streams, np.mean(bounds < np.inf), np.median(bounds) / RADIUS)


def timed(stream, keys, baseline):
    """CPU microseconds a batch inside the e-predictor, and its ratio to CPDM. Each is the best of 9 replications."""
    classes = stream.get("source") == "blobs"
    cpdm = {"name": "cpdm", "kind": "cpdm-v1" if classes else "cpdm-v2", "setting": "inductive", **baseline}
    scenario = {
        "replications": 9,
        "stream": {"warmup": 500, "batches": 100, **stream},
        "utility": {"kind": "classify"} if classes else {"fp": -2, "fn": -10},
        "agents": [{"name": "e", "kind": "e-predictor", **keys}, cpdm],
    }
    # The log holds wall-clock seconds, which a busy machine inflates.
    with patch("driftsim.simulator.desk.perf_counter", time.thread_time):
        result = driftsim.run(scenario, jobs=1)
    totals = result.log.scan("totals").filter(role="agent").group_by("agent").agg(pl.col("seconds").min())
    seconds = dict(totals.collect().rows())
    return f"{seconds['e'] * 1e4:.0f} µs, {seconds['e'] / seconds['cpdm']:.1f}×"


def cost(streams):
    yield "Method", "Examples held out", "Calibration 200, refits as CPDM's", "Calibration 200, a fit every batch"
    for name, keys, stream in [
        ("`standard`", {"method": "standard"}, {}),
        ("`split`", {"method": "split"}, {}),
        ("`split`, e-weighted", {"method": "split", "rule": "e-weighted"}, {}),
        ("`cross`", {"method": "cross"}, {}),
        ("`capped`", {"method": "capped", "max_width": 2.0}, {}),
        ("`experts`, 20 of them", {"method": "experts"}, {"source": "blobs", "experts": 20}),
        ("`batch-fraction`", {"method": "batch-fraction"}, {}),
        *((f"`{method}`", {"method": method}, {"batch_size": 1}) for method in ("product", "betting", "ledger")),
        ("`full`", {"method": "full"}, {}),
    ]:
        baseline, calibrated = {"distribution": "cross"} if name == "`cross`" else {}, {**stream, "calibration": 200}
        holds_out = keys["method"] not in ("batch-fraction", "product", "betting", "ledger")
        yield (
            name,
            timed(stream, keys, baseline) if holds_out else "",
            timed(calibrated, {**keys, "setting": "inductive"}, baseline) if name != "`full`" else "",
            timed(calibrated, {**keys, "memory": {"window": 500}}, {**baseline, "refit": 1, "memory": {"window": 500}}),
        )


def main():
    tables = {table.__name__: table for table in (ledger, stress, rivals, fraction, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    parser.add_argument("--streams", type=int, default=2000)
    options = parser.parse_args()
    for name in options.tables or tables:
        print(f"\n## {name}\n")
        for number, row in enumerate(tables[name](options.streams)):
            print(f"| {' | '.join(map(str, row))} |", flush=True)
            if not number:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
