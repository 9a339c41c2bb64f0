"""What a section of the report is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import wrap

import altair as alt
import polars as pl

from driftsim.reports.drawings import CONFIG, Chart, Drawing, Pen
from driftsim.reports.palette import Palette


@dataclass(frozen=True)
class Figure:
    """A chart with its reading guide. `data` holds the drawing's tables, of which "rows" is the main one."""

    title: str
    guide: str
    drawing: Drawing
    palette: Palette
    data: Mapping[str, pl.DataFrame]
    legend: bool = True
    """Whether it shows agents that need a key."""
    wide: bool = False

    def chart(self) -> Chart:
        """On its own, for a notebook or a file."""
        chart: Chart = self.drawing.draw(Pen(self.palette, on_page=False)).properties(
            title=alt.Title(self.title, subtitle=wrap(self.guide, 100)),
            datasets={name: table.to_dicts() for name, table in self.data.items()},
            config=CONFIG,
        )
        return chart


@dataclass(frozen=True)
class Table:
    """Text in rows. Each row starts with an agent's name; `numeric` lists the columns to set flush right."""

    title: str
    guide: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    wide: bool = False
    """Whether it holds prose, and so needs the whole page's width."""


@dataclass(frozen=True)
class Facts:
    """Short statements, each under a heading."""

    items: Mapping[str, str]


Block = Figure | Table | Facts
