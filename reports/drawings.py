"""The kinds of chart, apart from their data, so that a page stores one drawing for any number of cells.

Data arrive as named tables with fixed column names. Users' names are only ever values, which Vega never parses.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import altair as alt

from driftsim.reports.palette import Palette

Chart = alt.LayerChart | alt.FacetChart

INK, GREY = "#1f2933", "#66727f"
_ROWS = alt.NamedData("rows")
_TEXT: dict[str, Any] = {"labelFontSize": 11, "titleFontSize": 11.5, "labelColor": GREY, "titleColor": GREY}
CONFIG: dict[str, Any] = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "aria": False,
    "view": {"stroke": None},
    "axis": {**_TEXT, "titleFontWeight": "normal", "gridColor": "#e9edf1", "tickColor": "#b9c2cb"},
    "axisX": {"grid": False, "domainColor": "#b9c2cb", "labelOverlap": True, "labelSeparation": 5, "titlePadding": 6},
    "axisY": {"domain": False, "ticks": False, "labelPadding": 6, "titlePadding": 8},
    "header": {"labelFontSize": 12, "labelColor": INK, "labelFontWeight": "bold", "labelPadding": 4},
    "legend": {**_TEXT, "labelColor": INK, "labelLimit": 260, "symbolOpacity": 1},
    "title": {"anchor": "start", "color": INK, "subtitleColor": GREY, "fontSize": 14, "offset": 12},
}


class Pen:
    """Encodes agents. A chart on its own has a legend that highlights; a page sets the signal `focus`."""

    def __init__(self, palette: Palette, *, on_page: bool) -> None:
        self._palette, self._legend = palette, None if on_page else alt.Legend(title=None)
        if on_page:
            self.focus = alt.param(name="focus", value="")
        else:
            self.focus = alt.selection_point(name="focus", fields=["agent"], bind="legend")

    @property
    def names(self) -> list[str]:
        return list(self._palette.names)

    def ink(self, opacity: float = 1, highlighted: float = 1) -> dict[str, Any]:
        """Colour by agent, and fade all but the highlighted one."""
        scale = alt.Scale(domain=self.names, range=self._palette.colours)
        lit = alt.when(self.focus, empty=False) if self._legend else alt.when("datum.agent === focus")
        rest = self.focus if self._legend else "!focus"
        shades = lit.then(alt.value(highlighted)).when(rest).then(alt.value(opacity)).otherwise(alt.value(opacity / 8))
        return {"color": alt.Color("agent:N", scale=scale, legend=self._legend), "opacity": shades}

    def stroke(self) -> dict[str, Any]:
        scale = alt.Scale(domain=self.names, range=self._palette.dashes)
        return {**self.ink(), "strokeDash": alt.StrokeDash("agent:N", scale=scale, legend=self._legend)}


class Drawing(Protocol):
    """Hashable, and equal to any drawing that gives the same chart."""

    def draw(self, pen: Pen) -> Chart: ...


def _tip(field: str, title: str, form: str = ",.4~r") -> alt.Tooltip:
    return alt.Tooltip(f"{field}:Q", title=title, format=form)


def _band_tips(form: str = ",.4~r") -> list[alt.Tooltip]:
    return [_tip("low", "Band from", form), _tip("high", "Band to", form)]


@dataclass(frozen=True)
class Lines:
    """A line per agent from `rows` (agent, x, y), with any of these `extras`:

    band      low and high in `rows`
    drifts    a table of x, name and text
    signals   a table of agent, x, y, kind ("alarm" or "refit") and rate
    targets   a table of y
    """

    x: str
    y: str
    extras: frozenset[str] = frozenset()
    share: bool = False
    zero: bool = True
    steps: bool = False
    log: bool = False
    faint: bool = False
    """Whether bands overlap too much to be read before an agent is highlighted."""
    height: int = 240

    def draw(self, pen: Pen) -> Chart:
        form = ".3~%" if self.share else ",.4~r"
        x = alt.X("x:Q", title=self.x, scale=alt.Scale(nice=False, zero=True), axis=alt.Axis(tickCount=6))
        scale = alt.Scale(type="log", nice=False) if self.log else alt.Scale(zero=self.zero)
        axis = alt.Axis(tickCount=5, format="~%" if self.share else alt.Undefined)
        if self.log:
            axis = alt.Axis(values=[10.0**power for power in range(-9, 13)], format=".1~p" if self.share else ",~g")
        y = alt.Y("y:Q", title=self.y, scale=scale, axis=axis)
        rows, curve = alt.Chart(_ROWS), "step-after" if self.steps else "linear"
        tips = [alt.Tooltip("agent:N", title="Name"), _tip("x", self.x, ",.7~r"), _tip("y", self.y, form)]
        layers = []
        if "band" in self.extras:
            tips += _band_tips(form)
            layers.append(
                rows.mark_area().encode(
                    x,
                    alt.Y("low:Q", title=self.y),
                    y2="high:Q",
                    **pen.ink(0.06 if self.faint or len(pen.names) > 6 else 0.16, 0.22),
                )
            )
        if "targets" in self.extras:
            targets = alt.Chart(alt.NamedData("targets")).mark_rule(color=INK, strokeDash=[2, 3])
            layers.append(targets.encode(y, tooltip=[_tip("y", "Promised", form)]))
        if "drifts" in self.extras:
            drifts = alt.Chart(alt.NamedData("drifts")).encode(x, tooltip=[alt.Tooltip("name:N", title="Drift")])
            label = drifts.mark_text(align="left", baseline="bottom", dx=-1, dy=-3, color=GREY, fontSize=10.5)
            layers += [drifts.mark_rule(color=GREY, strokeDash=[4, 3]), label.encode(text="text:N", y=alt.value(0))]
        line = rows.mark_line(strokeWidth=1.8, strokeJoin="round", interpolate=curve)  # type: ignore[arg-type]
        layers.append(line.encode(x, y, **pen.stroke()).add_params(pen.focus))
        layers.append(rows.mark_circle(size=140, opacity=0).encode(x, y, tooltip=tips))
        if "signals" in self.extras:
            layers.append(self._signals(pen).encode(x, y))
        return alt.LayerChart(layer=layers, width=520, height=self.height)

    def _signals(self, pen: Pen) -> alt.Chart:
        shapes = alt.Scale(domain=["alarm", "refit"], range=["triangle-up", "circle"])
        points = alt.Chart(alt.NamedData("signals")).mark_point(filled=True, stroke=INK, strokeWidth=0.6)
        chart: alt.Chart = points.encode(
            shape=alt.Shape("kind:N", scale=shapes, legend=None),
            size=alt.Size("rate:Q", scale=alt.Scale(domain=[0, 1], range=[45, 170], clamp=True), legend=None),
            tooltip=["agent:N", "kind:N", _tip("x", self.x), _tip("rate", "Per replication")],
            **pen.ink(),
        )
        return chart


def _panels(layers: list[alt.Chart], field: str, height: int) -> alt.FacetChart:
    """Panels in the order of the rows. A list of names to sort by would be compiled into an expression."""
    order = alt.EncodingSortField("order", op="min")
    panel = alt.Facet(f"{field}:N", title=None, sort=order, header=alt.Header(labelLimit=150))
    panels = alt.LayerChart(layer=layers, data=_ROWS, width=150, height=height).facet(panel, columns=3, spacing=16)
    return panels.transform_window(order="row_number()")


@dataclass(frozen=True)
class Histograms:
    """A panel per agent, from `rows` (agent, x, x2, y), with a rule at the height of a flat histogram."""

    flat: float

    def draw(self, pen: Pen) -> Chart:
        x = alt.X(
            "x:Q", title="PIT value", scale=alt.Scale(domain=[0, 1]), axis=alt.Axis(values=[0, 0.5, 1], format="~f")
        )
        y = alt.Y("y:Q", title="Share of labels", axis=alt.Axis(format="~%", tickCount=3))
        tips: list[Any] = ["agent:N", _tip("x", "From"), _tip("x2", "To"), _tip("y", "Share", ".1%")]
        bars = alt.Chart().mark_rect(stroke="white", strokeWidth=1)
        bars = bars.encode(x, y, x2="x2:Q", y2=alt.datum(0), tooltip=tips, **pen.ink()).add_params(pen.focus)
        rule = alt.Chart().mark_rule(color=INK, strokeDash=[2, 3], strokeWidth=0.5).encode(y=alt.datum(self.flat))
        return _panels([bars, rule], "agent", 100)


@dataclass(frozen=True)
class Heatmaps:
    """A panel per agent, from `rows` (agent, outcome, action, share, count)."""

    outcomes: tuple[str, ...]
    actions: tuple[str, ...]

    def draw(self, pen: Pen) -> Chart:
        angle = 0 if sum(map(len, self.outcomes)) <= 18 else -50
        across = alt.Axis(labelAngle=angle, labelOverlap=False, labelLimit=80, ticks=False, labelPadding=5)
        grid = alt.Chart().encode(
            alt.X("outcome:N", title="Label", scale=alt.Scale(domain=list(self.outcomes)), axis=across),
            alt.Y("action:N", title="Action", scale=alt.Scale(domain=list(self.actions[::-1]))).axis(labelLimit=80),
            tooltip=["agent:N", "outcome:N", "action:N", _tip("share", "Share", ".1%"), _tip("count", "Count", ",")],
        )
        shade = alt.FillOpacity("share:Q", scale=alt.Scale(domain=[0, 1], range=[0.04, 0.8]), legend=None)
        layers = [grid.mark_rect(stroke="white").encode(shade, **pen.ink()).add_params(pen.focus)]
        if len(self.outcomes) <= 4:
            layers.append(grid.mark_text(color=INK, fontSize=11).encode(alt.Text("share:Q", format=".0%")))
        return _panels(layers, "agent", max(76, 16 * len(self.actions)))


@dataclass(frozen=True)
class Distributions:
    """A panel per example, from `rows` (panel, agent, x, y, label)."""

    def draw(self, pen: Pen) -> Chart:
        x = alt.X("x:Q", title="Label", scale=alt.Scale(zero=False, padding=4), axis=alt.Axis(tickCount=4))
        y = alt.Y("y:Q", title="Probability below", axis=alt.Axis(format="~%", values=[0, 0.5, 1]))
        line = alt.Chart().mark_line(strokeWidth=1.5).encode(x, y, order="y:Q", **pen.stroke())
        tips: list[Any] = ["agent:N", _tip("x", "Label"), _tip("y", "Probability below", ".1%")]
        hover = alt.Chart().mark_circle(size=80, opacity=0).encode(x, y, tooltip=tips)
        label = alt.Chart().mark_rule(color=INK).encode(alt.X("mean(label):Q", title="Label"))
        panels = _panels([line.add_params(pen.focus), hover, label], "panel", 120)
        panels.resolve = alt.Resolve(scale=alt.ScaleResolveMap(x="independent"))
        return panels


@dataclass(frozen=True)
class SweepCurves:
    """Means with intervals from `rows` (agent, value, y, low, high), split by `panel`."""

    key: str
    values: tuple[str, ...]
    y: str
    ordered: bool
    split: bool

    def draw(self, pen: Pen) -> Chart:
        angle = 0 if sum(map(len, self.values)) <= 24 else -35
        x = alt.X("value:N", title=self.key, scale=alt.Scale(domain=list(self.values)), axis=alt.Axis(labelAngle=angle))
        tips: list[Any] = ["agent:N", "value:N", _tip("y", self.y), *_band_tips()]
        y, base = alt.Y("y:Q", title=self.y, axis=alt.Axis(tickCount=5)), alt.Chart().encode(x)
        if not self.ordered:
            base = base.encode(xOffset=alt.XOffset("agent:N", scale=alt.Scale(domain=pen.names, paddingOuter=1)))
        layers = [
            base.mark_rule(strokeWidth=1.4).encode(alt.Y("low:Q", title=self.y), y2="high:Q", **pen.ink()),
            base.mark_circle(size=44).encode(y, tooltip=tips, **pen.ink()).add_params(pen.focus),
        ]
        if self.ordered:
            layers.insert(0, base.mark_line(strokeWidth=1.8).encode(y, **pen.stroke()))
        if self.split:
            return _panels(layers, "panel", 180)
        return alt.LayerChart(layer=layers, data=_ROWS, width=520, height=280)


@dataclass(frozen=True)
class WinnerMap:
    """A tile per cell, from `rows` (across, down, agent, figure, settled, verdict)."""

    across: str
    columns: tuple[str, ...]
    down: str
    rows: tuple[str, ...]

    def draw(self, pen: Pen) -> Chart:
        tiles = alt.Chart(_ROWS).encode(
            alt.X("across:N", title=self.across, scale=alt.Scale(domain=list(self.columns))).axis(
                labelAngle=0, ticks=False, domain=False, labelPadding=6
            ),
            alt.Y("down:N", title=self.down, scale=alt.Scale(domain=list(self.rows[::-1]))),
            tooltip=[alt.Tooltip("verdict:N", title="Verdict")],
        )
        shade = alt.FillOpacity("settled:O", scale=alt.Scale(domain=[True, False], range=[0.5, 0.13]), legend=None)
        text: dict[str, Any] = {"color": INK, "limit": alt.ExprRef(f"width / {len(self.columns)} - 6")}
        layers = [
            tiles.mark_rect(stroke="white", strokeWidth=3).encode(shade, **pen.ink()).add_params(pen.focus),
            tiles.mark_text(dy=-7, fontSize=12, fontWeight="bold", **text).encode(text="agent:N"),
            tiles.mark_text(dy=9, fontSize=11.5, **text).encode(text="figure:N"),
        ]
        return alt.LayerChart(layer=layers, width=520, height=52 * len(self.rows))
