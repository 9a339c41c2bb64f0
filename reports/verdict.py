"""Which agent to use in each cell, by how much it wins, and how sure that is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from driftsim.reports.cells import CellLog, cell_logs
from driftsim.reports.evidence import Sample, by_measure, samples
from driftsim.reports.intervals import ALPHA, Estimate, critical
from driftsim.reports.wording import count, measure_name, names, number
from driftsim.simulator.log.reader import Log

_ROUNDING = 1e-9
_POWER_80 = 0.8416  # the normal quantile
_FEWEST_ADVISED, _HOPELESS = 10, 100_000  # replications


@dataclass(frozen=True)
class Gap:
    """How much more an agent loses per decision than the leader. All of a cell's margins hold together."""

    estimate: Estimate
    margin: float
    standing: Literal["behind", "too close", "tied"]
    growth: float
    """The multiple of the present data that would show a gap of this size four times in five."""


@dataclass(frozen=True)
class Verdict:
    """The outcome of one cell."""

    cell: int
    headline: str
    detail: str
    measure: str
    """The column ranked on."""
    ranking: list[str]
    """All agents, best first, failed ones last."""
    leader: str | None
    """The agent that lost least, oracles aside."""
    gaps: dict[str, Gap]
    """Of each rival from the leader, smallest first."""
    outdone: bool = False
    """Whether a constant action lost less than the leader."""

    @property
    def sentence(self) -> str:
        return f"{self.headline} {self.detail}".strip()

    @property
    def settled(self) -> bool:
        """Whether the leader beats every rival by more than chance, and no constant action did better."""
        ahead = all(gap.standing == "behind" for gap in self.gaps.values())
        return self.leader is not None and ahead and not self.outdone


def verdicts(log: Log) -> list[Verdict]:
    """One for each cell that has a finished replication."""
    return [judge(cell, samples(cell)) for cell in cell_logs(log)]


def compare(contenders: Mapping[str, Sample]) -> tuple[str, dict[str, Gap]]:
    """The contender with the least mean, and each other's gap from it.

    The data pick the leader, so any pair could have been the one tested: Bonferroni's correction counts them all.
    """
    leader, *rivals = _by_mean(contenders)
    alpha = ALPHA / max(math.comb(len(contenders), 2), 1)
    return leader, {name: _gap(contenders[name], contenders[leader], alpha) for name in rivals}


def _by_mean(contenders: Mapping[str, Sample]) -> list[str]:
    return sorted(contenders, key=lambda name: math.fsum(contenders[name].sums))


def _gap(rival: Sample, leader: Sample, alpha: float) -> Gap:
    difference = rival - leader
    estimate, rounding = difference.estimate(), _ROUNDING * abs(rival.estimate().mean)
    if estimate.mean <= rounding and abs(difference.sums).max() <= rounding * difference.counts.max():
        return Gap(Estimate(0.0, 0.0), 0.0, "tied", math.inf)
    parts = len(difference.sums if difference.slice_sums is None else difference.slice_sums)
    if estimate.error <= rounding and 2.0 ** (1 - parts) > alpha:
        # A few whole-number regrets can agree by chance. Without a spread, only the sign test is left.
        return Gap(estimate, math.inf, "too close", (1 - math.log2(alpha)) / parts)
    margin, growth = estimate.margin(alpha), math.inf
    if estimate.mean > rounding and math.isfinite(margin):
        noise = estimate.error / estimate.mean
        growth = max((noise * (critical(math.inf, alpha) + _POWER_80)) ** 2, 1.0)
        while noise * (critical(estimate.freedom * growth, alpha) + _POWER_80) > math.sqrt(growth):
            growth *= 1.05
    return Gap(estimate, margin, "behind" if estimate.mean > margin else "too close", growth)


def best_constant(cell: CellLog) -> tuple[str, dict[str, Sample]] | None:
    """The action that would have lost least if always taken, with its measures."""
    rows = cell.totals.filter(role="constant").partition_by("agent", as_dict=True)
    actions = {str(name): measures for (name,), own in rows.items() if (measures := by_measure(own))}
    if not actions:
        return None
    best = _by_mean({name: measures[cell.measure] for name, measures in actions.items()})[0]
    return best, actions[best]


def judge(cell: CellLog, found: Mapping[str, Mapping[str, Sample]]) -> Verdict:
    """The verdict on a cell, given its `samples`."""
    scored = {name: measures[cell.measure] for name, measures in found.items()}
    ranking = [*_by_mean(scored), *(name for name in cell.finishers if name not in scored), *cell.failures]
    contenders = {name: sample for name, sample in scored.items() if cell.agents[name]["kind"] != "oracle"}
    failed = [f"{names(list(cell.failures))} failed and cannot be ranked."] if cell.failures else []
    if not contenders:
        reason = failed or ["Only an oracle ran." if scored else "The stream held no decisions."]
        return Verdict(cell.number, "There is no agent to recommend.", reason[0], cell.measure, ranking, None, {})
    leader, gaps = compare(contenders)
    loss = contenders[leader].estimate().mean
    headline, *details = _outcome(cell, leader, loss, gaps)
    outdone = False
    if constant := best_constant(cell):
        action, yardstick = names([constant[0]]), constant[1][cell.measure]
        least = yardstick.estimate().mean
        if outdone := loss > 0 and least < loss * (1 - _ROUNDING):
            clear = _clearly_outdone(cell, contenders[leader], yardstick)
            headline = (
                f"Always choosing {action} did better than every agent."
                if clear
                else f"No agent did better than always choosing {action}."
            )
            details = [
                f"Its {measure_name(cell.measure)} is {number(max(least, 0))} per decision, "
                f"against {number(loss)} for the leading agent, {names([leader])}.",
                *([] if clear else ["That gap could be chance."]),
            ]
    detail = " ".join(details + failed)
    return Verdict(cell.number, headline, detail, cell.measure, ranking, leader, gaps, outdone)


def _clearly_outdone(cell: CellLog, leader: Sample, constant: Sample) -> bool:
    """The data pick the action, so each counts as a comparison."""
    alpha = ALPHA / len(cell.cell["actions"])
    if cell.paired:
        return _gap(leader, constant, alpha).standing == "behind"
    # A constant action logs no decisions to pair with along one stream, so the leader's own interval must do.
    return leader.estimate().mean - leader.estimate().margin(alpha) > constant.estimate().mean


def _outcome(cell: CellLog, leader: str, loss: float, gaps: Mapping[str, Gap]) -> list[str]:
    """A headline, and the sentences that back it."""
    measure, first = measure_name(cell.measure), names([leader])
    if not gaps:
        return [f"{first} has no rival here.", f"Its {measure} is {number(loss)} per decision."]
    behind, close, tied = (
        [name for name, gap in gaps.items() if gap.standing == standing] for standing in ("behind", "too close", "tied")
    )
    if close:
        gap = gaps[close[0]]
        lead = f"Its lead over {names(close[:1])} is {number(gap.estimate.mean)} in {measure} per decision"
        return [
            f"Too close to call: {first} leads, but {names([*tied, *close], 2)} may be as good.",
            f"{lead}{_interval(gap)}.",
            _remedy(cell, max(gaps[name].growth for name in close)),
            *([f"{names(behind)} {'is' if len(behind) == 1 else 'are'} clearly behind."] if behind else []),
        ]
    if not behind:
        return [f"{names([leader, *tied])} tie.", f"Each has {number(loss)} {measure} per decision."]
    gap = gaps[behind[0]]
    saving = gap.estimate.mean / (loss + gap.estimate.mean)
    share = f"{saving:.0%}" if 0.01 <= saving <= 0.99 or not loss else f"{number(100 * saving)}%"
    choice = f"any of {names([leader, *tied])}, which tie: each" if tied else f"{first}: it"
    return [
        f"Use {choice} has {share} less {measure} than the next best, {names(behind[:1])}.",
        f"That saves {number(gap.estimate.mean)} per decision{_interval(gap)}, which is more than chance.",
    ]


def _interval(gap: Gap) -> str:
    low, high = gap.estimate.mean - gap.margin, gap.estimate.mean + gap.margin
    return f" (95% interval {number(low)} to {number(high)})" if math.isfinite(gap.margin) else ""


def _remedy(cell: CellLog, growth: float) -> str:
    """What would settle the gap, if it is as large as it seems."""
    if cell.cell["independent"] and not cell.paired:
        return "One replication says little: run 20 or more."
    if not cell.paired:
        if growth > 100:
            return "This stream is far too short to settle it."
        return f"A stream about {max(math.ceil(growth), 2)} times as long should settle it."
    # A handful of replications can understate the spread many times over.
    if (more := max(cell.replications * growth, _FEWEST_ADVISED) - cell.replications) > _HOPELESS:
        return "No practical number of replications would settle so small a gap."
    return f"About {count(int(float(f'{max(math.ceil(more), 1):.2g}')), 'more replication')} should settle it."
