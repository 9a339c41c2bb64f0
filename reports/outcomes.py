"""Sort labels and actions into few enough named groups for a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from driftsim.reports.cells import CellLog
from driftsim.reports.wording import number

_MOST_GROUPS = 10
_SAMPLED_LABELS = 10_000


@dataclass(frozen=True)
class Groups:
    """Ranges of a column: a value at or above `edges[i]` is past group i."""

    edges: tuple[float, ...]
    names: tuple[str, ...]

    def index(self, column: str) -> pl.Expr:
        edges = pl.lit(pl.Series(self.edges, dtype=pl.Float64))
        return edges.search_sorted(pl.col(column).cast(pl.Float64), side="right")


def of_names(names: Sequence[str]) -> Groups:
    """Indices into `names`, with neighbours joined if there are many."""
    step = -(-len(names) // _MOST_GROUPS)
    runs = [names[start : start + step] for start in range(0, len(names), step)]
    labels = (run[0] if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs)
    return Groups(tuple(range(step, len(names), step)), tuple(labels))


def of_labels(cell: CellLog) -> Groups:
    """Classes, or the ranges that the utility tells apart, or else ranges that are about equally common."""
    if classes := cell.cell["classes"]:
        return of_names(classes)
    utility = cell.cell["scenario"]["utility"]
    edges = [utility["threshold"]] if utility["kind"] == "threshold" else utility.get("edges", [])
    if not 0 < len(edges) < _MOST_GROUPS:
        stride = max(cell.decided * len(cell.finishers) // _SAMPLED_LABELS, 1)
        sample = pl.concat(piece.select("label").gather_every(stride).collect() for piece in cell.decisions())["label"]
        cuts = np.quantile(sample.to_numpy(), np.arange(1, 6) / 6) if len(sample) else np.zeros(1)
        # Round to the spread's second digit, not the label's, or labels far from 0 would share one range.
        digits = 1 - int(np.floor(np.log10(np.ptp(cuts) or 1)))
        edges = np.unique(cuts.round(digits) + 0.0).tolist()
    words = [f"{edge:.12g}".replace("-", "−") if abs(edge) < 1e12 else number(edge) for edge in edges]
    inner = (f"{low} to {high}" for low, high in pairwise(words))
    return Groups(tuple(edges), (f"< {words[0]}", *inner, f"≥ {words[-1]}"))
