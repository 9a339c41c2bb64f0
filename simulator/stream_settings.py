"""The `[stream]` table."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from driftsim.simulator.clock import Duration, Span, microseconds
from driftsim.simulator.drift.settings import MAX_BRANCHING_DRIFTS, MAX_DRIFTS, Drift
from driftsim.simulator.files.settings import FileSettings
from driftsim.simulator.settings import Amount, Number, Positive, Settings, either, one_of
from driftsim.simulator.sources import SOURCE_KEYS, SOURCES, USERS_SOURCE

MAX_BATCH_SIZE = 1_000_000
MAX_BATCHES = 1_000_000_000
MAX_DIMENSIONS = 10_000

Size = Annotated[int, Field(ge=1, le=MAX_BATCH_SIZE)]
Action = Annotated[int, Field(ge=0)]


class Poisson(Settings):
    """Batch sizes drawn from a Poisson distribution. A batch can be empty."""

    poisson: Annotated[float, Field(gt=0, le=MAX_BATCH_SIZE)]
    """The mean."""


class Periods(Settings):
    """Batches that keep the rows of equal `time` together."""

    periods: Size
    """Distinct times per batch."""


class Exponential(Settings):
    """Times drawn from an exponential distribution."""

    exponential: Positive | Duration
    """The mean."""


class Uniform(Settings):
    """Times drawn uniformly."""

    uniform: list[Span] = Field(min_length=2, max_length=2)
    """The least and the greatest."""


class Blocks(Settings):
    """A random choice of a file's blocks."""

    block: Size
    """Rows per block."""


_RANDOM_TIME = 'a duration such as "6h", { exponential = MEAN } or { uniform = [LOW, HIGH] }'


class StreamSettings(FileSettings):
    """Where examples come from, how they drift, and when they and their labels arrive."""

    source: str = "linear"
    """`linear`, `friedman1`, `friedman2`, `friedman3`, `blobs`, `digits`, `file`, or your own `module:function`."""
    noise: Amount | None = None
    """Standard deviation of the noise, or of each blob. Each source has a default."""
    heteroscedastic: Annotated[float, Field(ge=0, le=10)] = 0.0
    """With h, the noise is 2^(h·tanh z) times as wide, where z is the standardised first feature."""
    dimensions: Annotated[int, Field(ge=1, le=MAX_DIMENSIONS)] | None = None
    """Number of features of `linear`, `friedman1` or `blobs`; by default 5."""
    weights: list[Number] | None = Field(default=None, min_length=1, max_length=MAX_DIMENSIONS)
    """Coefficients of `linear`. By default, a random unit vector for each replication."""
    classes: Annotated[int, Field(ge=2, le=1000)] = 3
    """Number of `blobs`."""
    experts: Annotated[int, Field(ge=0, le=1000)] = 0
    """Further simulated labels for each example of a class-labelled source."""
    pool: Annotated[int, Field(ge=2, le=MAX_BATCH_SIZE)] | None = None
    """Draw this many examples once, scale their labels to [0, 1], and give each replication a bootstrap sample."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for your own source."""
    resample: Blocks | None = None
    """`{ block = ROWS }` gives each replication a random three quarters of a file's blocks, in time order."""
    drift: list[Drift] = Field(default_factory=list, max_length=MAX_DRIFTS)
    """Drifts, as `[[stream.drift]]` tables."""

    warmup: Annotated[
        Annotated[int, Field(ge=0, le=MAX_BATCH_SIZE)] | Duration,
        either(f'a whole number from 0 to the limit of {MAX_BATCH_SIZE:,}, or a duration such as "30d"'),
    ] = 100
    """Labelled examples given before batch 0, or the duration that they span."""
    batches: Annotated[int, Field(ge=1, le=MAX_BATCHES)] | None = None
    """Number of batches. By default 100, or as many as a file or `digits` holds."""
    batch_size: Annotated[
        Size | Poisson | Periods | Duration | None,
        either(
            f"a whole number from 1 to the limit of {MAX_BATCH_SIZE:,}, {{ poisson = MEAN }}, {{ periods = N }} "
            'or a duration ("1d")'
        ),
    ] = None
    """Decisions per batch: 20 by default, `{ poisson = MEAN }`, or a duration or `{ periods = N }` of `time`."""
    calibration: Annotated[int, Field(ge=0, le=MAX_BATCH_SIZE)] = 0
    """Further examples per batch, whose labels arrive with it. They are not scored."""
    interval: Annotated[
        Positive | Duration | Exponential | Uniform | None, either(f"a positive number, {_RANDOM_TIME}")
    ] = None
    """Time between batches: a number, a duration, `{ exponential = MEAN }` or `{ uniform = [A, B] }`. Default 1."""
    label_delay: Annotated[Amount | Duration | Exponential | Uniform, either(f"a number from 0 up, {_RANDOM_TIME}")] = (
        0.0
    )
    """Time from a batch's arrival to its labels, in the forms of `interval`. Each example draws its own."""
    label_loss: Annotated[float, Field(ge=0, le=1)] = 0.0
    """The chance that a label never comes."""
    revealed_by: list[Action] | None = None
    """If set, a label comes only after one of these actions."""
    deadline: Span | None = None
    """Time from a batch's arrival within which an agent must finish it."""
    default_action: Action = 0
    """The action taken when an agent misses the deadline."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        one_of(self.source, SOURCES, "source", or_import=True)
        self.refuse(sorted(self.foreign_keys), f"source {self.source!r}")
        for key in ("warmup", "batch_size"):
            if isinstance(getattr(self, key), str) and self.time is None:
                raise ValueError(f"{key} is a duration, so `time` must name a file's column of dates.")
        if isinstance(self.batch_size, Periods) and self.time is None:
            raise ValueError("batch_size counts periods, so `time` must name a file's column.")
        if isinstance(self.batch_size, str) and self.interval != self.batch_size:
            self.refuse(["interval"], "batches that span a duration")
        if (isinstance(pace := self.pace, str) and not microseconds(pace)) or not pace:
            raise ValueError("the time between batches must be above 0.")
        if self.pool is not None:
            self.refuse(["drift"], "a pool")
        if sum(drift.branches for drift in self.drift) > MAX_BRANCHING_DRIFTS:
            raise ValueError(f"the limit is {MAX_BRANCHING_DRIFTS} drifts that are gradual or change the tails.")
        return self

    @property
    def foreign_keys(self) -> set[str]:
        """The keys that belong to other sources."""
        return set(SOURCE_KEYS - SOURCES.get(self.source, USERS_SOURCE).keys)

    @property
    def window(self) -> str | None:
        """The duration that each batch spans, if the time column makes the batches."""
        if isinstance(self.batch_size, str):
            return self.batch_size
        timed = self.batch_size is None and self.time is not None and isinstance(self.interval, str)
        return str(self.interval) if timed else None

    @property
    def pace(self) -> float | str:
        """The typical time between batches."""
        if isinstance(self.interval, Exponential):
            return self.interval.exponential
        if isinstance(self.interval, Uniform):
            return self.interval.uniform[1]
        return self.window or self.interval or 1.0
