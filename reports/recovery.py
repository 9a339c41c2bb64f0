"""How long each agent takes to get over a drift."""

from itertools import pairwise

import numpy as np
import polars as pl

from driftsim.reports.analysis import Analysis
from driftsim.reports.blocks import Table
from driftsim.reports.intervals import Floats
from driftsim.reports.wording import count, measure_name

_LEFT = 0.2
_MOST_DRIFTS, _MOST_SHOWN = 30, 4
_SCHEMA = {"agent": pl.String(), "drift": pl.Int64(), "before": pl.Float64(), "peak": pl.Float64()}
_SCHEMA |= {"hurt": pl.Boolean(), "recovery": pl.Int64(), "watched": pl.Int64()}


def recovery(analysis: Analysis) -> pl.DataFrame:
    """A row per agent and drift: regret per decision `before` it and at its `peak`, and batches to `recovery`.

    Recovery is null if the agent was not `hurt`, or had not recovered in the batches `watched` until the next
    drift or the end. A drift that soon follows another counts as part of it.
    """
    axis, sums, rows = analysis.axis, analysis.digest.sums, []
    changes = analysis.changes["batch"]
    changes = changes.filter((changes.diff() >= 4 * axis.width).fill_null(True))
    starts = [0, *changes.head(_MOST_DRIFTS + 1), axis.length]
    for (previous, start), (_, stop) in list(pairwise(pairwise(starts)))[:_MOST_DRIFTS]:
        # The later half of the stretch before, when the agent has had time to settle.
        before = slice((previous + start) // 2 // axis.width, start // axis.width)
        after = slice(-(-start // axis.width), axis.bins if stop == axis.length else stop // axis.width)
        for name, loss, decisions in zip(
            analysis.cell.finishers, sums[analysis.cell.measure].sum(1), sums["decisions"].sum(1), strict=True
        ):
            old, new = (np.flatnonzero(decisions[part]) + part.start for part in (before, after))
            if len(old) >= 2 and len(new) >= 2:
                level, peak, hurt, back = _course(loss[old] / decisions[old], loss[new] / decisions[new])
                taken = None if back is None else int(axis.edges[new[back]]) - start
                rows.append((name, start, level, peak, hurt, taken, stop - start))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _course(before: Floats, after: Floats) -> tuple[float, float, bool, int | None]:
    """The level before, the peak after, whether the rise is more than noise, and the bin where it is over."""
    level = float(before.mean())
    # A running median ignores one unlucky bin, except the first, which can hold the whole of a short setback.
    padded = np.concatenate([after[:1], after, after[-2:-1]])
    smooth = np.median(np.lib.stride_tricks.sliding_window_view(padded, 3), axis=1)
    top = int(smooth.argmax())
    # Differences between neighbours measure the noise, whatever the trend.
    steps = np.abs(np.concatenate([np.diff(before), np.diff(after)]))
    noise = max(float(before.std(ddof=1)), float(np.median(steps)))
    if (rise := smooth[top] - level) <= 3 * noise + 1e-9 * level:
        return level, float(smooth[top]), False, None
    over = np.flatnonzero(smooth[top:] <= level + _LEFT * rise)
    return level, float(smooth[top]), True, top + int(over[0]) if len(over) else None


def recovery_table(analysis: Analysis) -> Table | None:
    found = recovery(analysis)
    drifts = found["drift"].unique().sort().head(_MOST_SHOWN).to_list()
    if not drifts:
        return None
    words = {}
    for agent, drift, _, _, hurt, taken, watched in found.rows():
        late = f"not within {count(watched, 'batch', 'batches')}" if hurt else "no clear harm"
        words[agent, drift] = late if taken is None else count(taken, "batch", "batches")
    rows = [[name, *(words.get((name, drift), "") for drift in drifts)] for name in analysis.cell.finishers]
    guide = f"How long until {1 - _LEFT:.0%} of the rise in {measure_name(analysis.cell.measure)} was gone."
    return Table("Recovery from drift", guide, ["Agent", *(f"Drift at batch {d:,}" for d in drifts)], rows)
