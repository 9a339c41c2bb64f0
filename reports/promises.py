"""What each agent guarantees, whether the scenario meets the assumptions, and what the log shows."""

import json
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl
from scipy.special import betaincinv

from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Table
from driftsim.reports.cells import CellLog
from driftsim.reports.intervals import ALPHA, across_replications, along_stream
from driftsim.reports.wording import number, percent

PER_SET = ("calibrated", "marginal", "long-run")
"""The kinds of promise that bound the share of sets that miss."""

_TEXTS = dict.fromkeys(("agent", "promise", "assumptions", "reason", "quantity"), pl.String())
_FIGURES = dict.fromkeys(("promised", "measured", "low", "high"), pl.Float64())


class Check(NamedTuple):
    """A quantity that should be at most `promised`, with a 95% interval where the data give one."""

    quantity: str
    promised: float
    measured: float
    low: float | None
    high: float | None

    @property
    def outcome(self) -> str:
        if self.measured <= self.promised + 1e-12:
            return "kept"
        if self.low is None:
            return "over, on too little data"
        return "broken" if self.low > self.promised else "over, but not clearly"


def stated(cell: CellLog) -> dict[str, dict[str, Any]]:
    """The promise of each agent that finished and makes one, as the fields of a Promise."""
    texts = dict(cell.first.log.scan("totals").select("agent", "promise").drop_nulls().collect().rows())
    promises = {name: json.loads(texts[name]) for name in cell.finishers if name in texts}
    return {name: p for name, p in promises.items() if p["kind"] != "none" or p["certificate"]}


def promises(analysis: Analysis) -> pl.DataFrame:
    """A row for each quantity that an agent promises to keep down."""
    rows = []
    for name, promise in stated(analysis.cell).items():
        met, reason = _assumptions(analysis, promise["assumes"])
        long_run = promise["kind"] == "long-run"
        if long_run and not promise["exact"]:
            met, reason = "not met", "some labels never arrive, and the promise is about those that do"
        elif met == "met" and not promise["exact"]:
            met, reason = "nearly met", "tuning, scaling or an estimate makes the promise approximate"
        # No finite run can break a promise about the limit.
        checks: list[tuple[Any, ...]] = [
            (*check, "not reached yet" if long_run and check.outcome == "broken" else check.outcome)
            for check in _checks(analysis, name, promise)
        ]
        rows += [(name, promise["text"], met, reason, *check) for check in checks or [(None,) * 6]]
    return pl.DataFrame(rows, _TEXTS | _FIGURES | {"outcome": pl.String()}, orient="row")


def _assumptions(analysis: Analysis, assumes: str) -> tuple[str, str]:
    """Met, not met or unknown, and why."""
    stream = analysis.stream
    names = analysis.events.filter(kind="drift_weight")["name"].unique()
    kinds = {name.rpartition(" ")[2] for name in names}
    if assumes == "nothing":
        return "met", "it assumes nothing"
    if assumes == "batch":
        if not stream["calibration"]:
            return "not met", "batches bring no calibration examples"
        if kinds & {"covariate", "label"} and analysis.cell.measure != "expected_regret":
            return "not met", "the drift repeats recorded rows"
    elif kinds - ({"covariate"} if assumes == "covariate" else set()):
        return "not met", "more than the features drift" if assumes == "covariate" else "the stream drifts"
    elif stream.get("revealed_by") is not None:
        return "not met", "which labels arrive depends on the actions"
    if not analysis.built_in:
        return "unknown", "your data may drift or be correlated"
    if assumes == "model":
        return "unknown", "nothing drifts, but the model may be wrong"
    reasons = {"batch": "each batch is exchangeable", "covariate": "at most the features drift"}
    return "met", reasons.get(assumes, "examples are exchangeable")


def _checks(analysis: Analysis, agent: str, promise: dict[str, Any]) -> Iterator[Check]:
    kind, level = promise["kind"], promise["level"]
    misses = _mean(analysis, agent, "misses", "sets")
    if misses and kind == "post-hoc" and (ratio := _mean(analysis, agent, "misses_over_level", "sets")):
        yield Check("mean of miss ÷ level", 1.0, *ratio)
    elif misses and level is not None and kind in PER_SET:
        yield Check("sets that miss", level, *misses)
    elif misses and level is not None and kind in ("joint", "fraction"):
        allowed = promise["fraction"] or 0.0
        quantity = f"runs where a batch misses over {percent(allowed)}" if allowed else "runs with any miss"
        worst = analysis.digest.worst_misses.filter(agent=agent)["share"]
        yield Check(quantity, level, *_binomial(int((worst > allowed + 1e-12).sum()), len(worst), analysis.cell))
    if promise["certificate"] == "risk" and (ratio := _mean(analysis, agent, "regret_over_risk", "certificates")):
        yield Check("mean of regret ÷ risk", 1.0, *ratio)
    below = _mean(analysis, agent, "below_floor", "certificates")
    if promise["certificate"] == "floor" and misses and below:
        # A floor gives way only when its set misses, so without a promised rate the measured one bounds it.
        if kind in PER_SET and level is not None:
            yield Check("utilities below the floor", level, *below)
        else:
            yield Check("utilities below the floor, given the misses", misses[0], *below)


def _mean(analysis: Analysis, agent: str, sums: str, counts: str) -> tuple[float, float | None, float | None] | None:
    """The ratio of two of the digest's sums, with its interval. None if there is nothing to count."""
    index, paired = analysis.cell.finishers.index(agent), analysis.cell.paired
    top, bottom = (analysis.digest.sums[name][index].sum(axis=int(paired)) for name in (sums, counts))
    if not bottom.any():
        return None
    if math.isinf(top.sum()):
        return math.inf, math.inf, math.inf
    estimate = across_replications(top, bottom) if paired else along_stream(top[bottom > 0], bottom[bottom > 0])
    if math.isinf(margin := estimate.margin()):
        return estimate.mean, None, None
    most = math.inf if "_over_" in sums else 1.0
    return estimate.mean, max(estimate.mean - margin, 0.0), min(estimate.mean + margin, most)


def _binomial(failures: int, runs: int, cell: CellLog) -> tuple[float, float | None, float | None]:
    """A share of replications, with Clopper and Pearson's interval if they are independent."""
    if not cell.paired:
        return failures / runs, None, None
    low = betaincinv(failures, runs - failures + 1, ALPHA / 2) if failures else 0.0
    high = betaincinv(failures + 1, runs - failures, 1 - ALPHA / 2) if failures < runs else 1.0
    return failures / runs, float(low), float(high)


def promise_table(analysis: Analysis) -> Table | None:
    rows: list[list[str]] = []
    for agent, text, met, reason, quantity, promised, measured, low, high, outcome in promises(analysis).rows():
        said = ["", ""] if rows and rows[-1][0] == agent else [text, f"{met}\n{reason}"]
        show = number if quantity and "÷" in quantity else percent
        interval = "" if low == high else f"\n{show(low)} to {show(high)}"
        bound = f"≤ {show(promised)}\n{quantity}" if quantity else ""
        rows.append([agent, *said, bound, show(measured) + interval, outcome or "not measured"])
    guide = "A promise is broken if its whole 95% interval is over the bound. It binds only where its assumptions hold."
    headings = ["Agent", "Guarantee", "Assumptions", "Promised", "Measured", "Outcome"]
    return Table("Promised against measured", guide, headings, rows, numeric=[4], wide=True) if rows else None
