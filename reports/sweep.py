"""An overview of a sweep: curves along a swept key, and who wins where."""

from collections.abc import Sequence

import polars as pl

from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Figure, Table
from driftsim.reports.cells import value_text
from driftsim.reports.drawings import SweepCurves, WinnerMap
from driftsim.reports.summary import figures, with_swept_values
from driftsim.reports.verdict import compare
from driftsim.reports.wording import count, measure_name, names, number


def axes(cells: Sequence[Analysis]) -> dict[str, tuple[str, ...]]:
    """The swept keys that take more than one value, with those values: numbers ascending, others as written."""
    found = {}
    for key in cells[0].cell.cell["values"]:
        values = [each.cell.cell["values"][key] for each in cells]
        texts = tuple(dict.fromkeys(map(value_text, sorted(values) if _numeric(cells, key) else values)))
        if len(texts) > 1:
            found[key] = texts
    return found


def _numeric(cells: Sequence[Analysis], key: str) -> bool:
    return all(type(each.cell.cell["values"][key]) in (int, float) for each in cells)


def _value(analysis: Analysis, key: str) -> str:
    return value_text(analysis.cell.cell["values"][key])


def _unequal(cells: Sequence[Analysis]) -> str:
    """A warning, if some cells have much more data than others."""
    sizes = [each.cell.decided / each.cell.replications for each in cells]
    if max(sizes) <= 1.25 * min(sizes):
        return ""
    return f" Cells also differ in length, from {min(sizes):,.0f} to {max(sizes):,.0f} decisions."


def _line_ups(cells: Sequence[Analysis]) -> dict[tuple[str, ...], list[Analysis]]:
    """The cells that have each set of agents. A win says nothing of an agent that was not there."""
    groups: dict[tuple[str, ...], list[Analysis]] = {}
    for each in cells:
        groups.setdefault(tuple(each.cell.agents), []).append(each)
    return groups


def _shared_measure(cells: Sequence[Analysis]) -> str:
    return "expected_regret" if all(each.cell.measure == "expected_regret" for each in cells) else "regret"


def winners(cells: Sequence[Analysis]) -> pl.DataFrame:
    """A row per cell: its swept values, its leader, whether the lead is settled, and the verdict."""
    rows = [(v.cell, v.leader, v.settled, v.sentence) for v in (each.verdict for each in cells)]
    schema = {"cell": pl.Int32(), "agent": pl.String(), "settled": pl.Boolean(), "verdict": pl.String()}
    table = pl.DataFrame(rows, schema, orient="row")
    return with_swept_values(table, [each.cell for each in cells])


def curves(cells: Sequence[Analysis]) -> Figure | None:
    swept, measure = axes(cells), _shared_measure(cells)
    if len(swept) not in (1, 2):
        return None
    key, *other = sorted(swept, key=lambda key: (not _numeric(cells, key), -len(swept[key])))
    ordered = sorted(cells, key=lambda each: [swept[k].index(_value(each, k)) for k in (*other, key)])
    points = []
    for each in ordered:
        panel = "".join(f"{second.rpartition('.')[2]} = {_value(each, second)}" for second in other)
        for agent, measures in each.samples.items():
            row = figures(measures)
            points.append((agent, _value(each, key), panel, *(row[measure + end] for end in ("", "_low", "_high"))))
    if not points:
        return None
    schema = dict.fromkeys(("agent", "value", "panel"), pl.String) | dict.fromkeys(("y", "low", "high"), pl.Float64)
    rows, name = pl.DataFrame(points, schema, orient="row"), measure_name(measure).capitalize()
    drawing = SweepCurves(key, swept[key], f"{name} per decision", _numeric(cells, key), bool(other))
    worth = _unequal(cells) or " The drop between two values is what that change is worth."
    guide = f"Lower is better, and bars are 95% intervals.{worth}"
    palette = cells[0].palette.only(rows["agent"])
    return Figure(f"{name} against {key}", guide, drawing, palette, {"rows": rows}, wide=True)


def winner_map(cells: Sequence[Analysis]) -> Figure | None:
    swept, measure = axes(cells), _shared_measure(cells)
    if len(swept) != 2:
        return None
    across, down = sorted(swept, key=lambda key: len(swept[key]))
    tiles = [
        {
            "cell": each.cell.number,
            "across": _value(each, across),
            "down": _value(each, down),
            "agent": leader,
            "figure": number(each.samples[leader][measure].estimate().mean) + " ≈" * (not each.verdict.settled),
            "settled": each.verdict.settled,
            "verdict": each.verdict.headline,
        }
        for each in cells
        if (leader := each.verdict.leader) is not None
    ]
    if not tiles:
        return None
    rows = pl.DataFrame(tiles)
    guide = f"The leading agent and its {measure_name(measure)} per decision. A pale tile with ≈ has no clear winner."
    drawing, palette = WinnerMap(across, swept[across], down, swept[down]), cells[0].palette.only(rows["agent"])
    return Figure("Who wins where", guide, drawing, palette, {"rows": rows}, legend=False, wide=True)


def _tally(cells: Sequence[Analysis]) -> dict[str, list[int]]:
    """For each agent, best first: the cells where it wins, is level with the best, is behind, and fails."""
    tally: dict[str, list[int]] = {}
    for each in cells:
        verdict = each.verdict
        places = {} if verdict.leader is None else {verdict.leader: 0 if verdict.settled and verdict.gaps else 1}
        places |= {name: 2 if gap.standing == "behind" else 1 for name, gap in verdict.gaps.items()}
        for name, place in (places | dict.fromkeys(each.cell.failures, 3)).items():
            tally.setdefault(name, [0] * 4)[place] += 1
    return dict(sorted(tally.items(), key=lambda item: (-item[1][0], -item[1][1])))


def tally_table(cells: Sequence[Analysis]) -> Table:
    shown, line_ups = 4 if any(each.cell.failures for each in cells) else 3, _line_ups(cells).values()
    headings = ["Agent", "Line-up", "Cells", "Wins", "Among the best", "Behind", "Failed"][: shown + 3]
    rows = [
        [name, *map(str, [place, sum(counts), *counts[:shown]])]
        for place, group in enumerate(line_ups, start=1)
        for name, counts in _tally(group).items()
    ]
    if len(line_ups) == 1:
        headings, *rows = ([row[0], *row[2:]] for row in (headings, *rows))
    guide = "Counts of cells. Each cell is judged on its own, with a 5% risk of a false win."
    return Table("Wins by agent", guide, headings, rows, numeric=range(1, 7))


def headline(cells: Sequence[Analysis]) -> str:
    """The sweep in a sentence, and in others if constant actions beat the agents or an agent failed."""
    outdone = sum(each.verdict.outdone for each in cells)
    caveat = f" In {count(outdone, 'cell')}, no agent did better than a constant action." * bool(outdone)
    if failed := [each.cell.failures for each in cells if each.cell.failures]:
        agents = list(dict.fromkeys(name for failures in failed for name in failures))
        caveat += f" {names(agents)} failed in {count(len(failed), 'cell')}."
    if not any(each.verdict.gaps for each in cells):
        return _best_cell(cells) + _unequal(cells) + caveat
    if len(line_ups := _line_ups(cells)) > 1:
        return f"The {len(cells):,} cells have {len(line_ups):,} line-ups of agents, each with its own result.{caveat}"
    return _wins(cells) + caveat


def _best_cell(cells: Sequence[Analysis]) -> str:
    """Where agents have no rivals, the cells are what is compared."""
    measure = _shared_measure(cells)
    losses = {
        each.cell.label: each.samples[leader][measure].per_decision()
        for each in cells
        if (leader := each.verdict.leader) is not None
    }
    if not losses:
        return "There is no agent to recommend."
    best = min(losses, key=lambda label: losses[label].estimate().mean)
    loss, name = f"{number(losses[best].estimate().mean)} per decision", measure_name(measure)
    least = f"The least {name}, {loss}, came with {best}"
    if len({sample.shape for sample in losses.values()}) > 1:
        return f"{least}. The cells cannot be paired, so that could be chance."
    # Cells share their random numbers, so they pair as agents do.
    gaps = compare(losses)[1]
    if gaps and all(gap.standing == "tied" for gap in gaps.values()):
        return f"The cells tie: each has {loss} in {name}."
    level = [label for label, gap in gaps.items() if gap.standing != "behind"]
    others = level[0] if len(level) == 1 else count(len(level), "other cell")
    return f"{least}, but {others} may be as good." if level else f"{least}."


def _wins(cells: Sequence[Analysis]) -> str:
    wins = {name: counts[0] for name, counts in _tally(cells).items() if counts[0]}
    if not wins:
        return f"No agent is a clear winner in any of the {len(cells):,} cells."
    (best, most), *others = wins.items()
    if most == len(cells):
        return f"Use {names([best])}: it wins in all {most:,} cells."
    parts = [f"{names([best])} wins {most:,} of the {len(cells):,} cells"]
    parts += [f"{names([name])} wins {won:,}" for name, won in others[:2]]
    if rest := sum(won for _, won in others[2:]):
        parts.append(f"other agents win {rest:,}")
    left = len(cells) - sum(wins.values())
    return ", ".join(parts) + (f"; {count(left, 'has', 'have')} no clear winner." if left else ".")
