"""A `[[stream.drift]]` table."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from driftsim.simulator.drift.shapes import SHAPES
from driftsim.simulator.settings import Settings, one_of

MAX_DRIFTS = 100
# Each of these doubles the components of the true distribution.
MAX_BRANCHING_DRIFTS = 8

KINDS = ("covariate", "concept", "noise", "label")
"""In the order that they apply."""

BatchNumber = Annotated[int, Field(ge=0, le=10**15)]


class Drift(Settings):
    """One change to the stream."""

    kind: str = "concept"
    """What changes: `concept` (y given x), `covariate` (x alone), `noise`, or `label` (y's marginal)."""
    shape: str = "abrupt"
    """How: `abrupt`, `gradual`, `incremental`, `recurring` or `seasonal`."""
    start: BatchNumber
    """The batch at which it begins."""
    end: BatchNumber | None = None
    """Where a gradual or incremental drift is complete (by default, the last batch), or where another stops."""
    period: Annotated[int, Field(ge=2, le=10**15)] | None = None
    """Batches in one whole cycle of a recurring or seasonal drift."""
    magnitude: Annotated[float, Field(ge=-100, le=100)] = 1.0
    """How far the stream moves, in standard deviations. 0 means no drift."""
    tails: Literal["normal", "heavy", "skewed"] = "normal"
    """The form of the noise that a `noise` drift adds."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        one_of(self.kind, KINDS, "kind")
        if not SHAPES[one_of(self.shape, SHAPES, "shape")].periodic:
            self.refuse(["period"], f"shape {self.shape!r}")
        elif self.period is None:
            raise ValueError(f"shape {self.shape!r} needs a period.")
        if self.end is not None and self.end <= self.start:
            raise ValueError(f"end ({self.end}) must come after start ({self.start}).")
        if self.kind != "noise":
            self.refuse(["tails"], f"kind {self.kind!r}")
        elif self.magnitude <= -1 or (self.magnitude < 0 and self.tails != "normal"):
            raise ValueError("the noise grows by 1 + magnitude, which must be above 0, and at least 1 for new tails.")
        return self

    @property
    def branches(self) -> int:
        return (SHAPES[self.shape].by_chance and self.kind != "covariate") + (self.tails != "normal")
