"""What the engine and an agent say to each other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Bools, Floats, Ints
from driftsim.simulator.distributions import Forecast


# Batch, Examples and Decisions are made for every batch, and a frozen dataclass is thrice as slow to make.
@dataclass(slots=True)
class Batch:
    """Objects to decide on. The arrays are the agent's own copies."""

    x: Floats
    """Features, (b, d). There may be no rows."""
    example: Ints
    """Each object's number in the stream, (b,). Its label comes back under the same number."""
    number: int = 0
    time: float = 0.0
    stake: Floats | None = None
    """Multipliers of the utility, (b,), if the scenario has stakes."""

    def __len__(self) -> int:
        return len(self.x)


@dataclass(slots=True)
class Examples:
    """Labelled examples, in the order that their labels arrived."""

    x: Floats
    """Features, (n, d)."""
    y: Floats
    """Labels, (n,). A class label is the class's index."""
    example: Ints
    """Each example's number in the stream, (n,)."""
    experts: Ints | None = None
    """Further class labels for each example, (n, m), if the stream emits them."""

    def __len__(self) -> int:
        return len(self.y)


class Event(NamedTuple):
    """Something that an agent wants logged. A `refit` is also charged, if the scenario prices it."""

    kind: str
    value: float | None = None
    name: str | None = None


@dataclass(slots=True)
class Decisions:
    """Actions for a batch, with whatever else the agent can say. Arrays are (b,); utilities are per unit stake."""

    action: ArrayLike
    expected_utility: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    forecast: Forecast | None = None
    """The predictive distribution as issued; the engine logs its PIT values."""
    covers: Callable[[Floats], Bools] | None = None
    """Whether each issued set holds a label. Without it, the set is the interval [lower, upper]."""
    set_size: Floats | None = None
    """The number of labels in each set, or its total width. Without it, upper − lower."""
    level: Floats | None = None
    """The error rate α of each set, where the agent chooses it."""
    certificate: Floats | None = None
    events: Sequence[Event] = ()


@dataclass(frozen=True)
class Promise:
    """What an agent guarantees, in a form that a report can check against the log.

    kind:
        calibrated  PIT values are uniform, so each interval misses with probability at most `level`.
        marginal    Each set misses with probability at most `level`.
        long-run    The share of misses tends to `level`.
        joint       With probability at least 1 − level, no set of a replication ever misses.
        fraction    With probability at least 1 − level, no batch misses more than `fraction` of its labels.
        post-hoc    The mean of 1{miss} / (the logged level) is at most 1.
        none        Nothing.
    assumes:
        stream      All examples are exchangeable: no drift, and labels that do not depend on actions.
        batch       Each batch's calibration and scored examples are exchangeable.
        covariate   Only the features drift.
        model       The model is true, and nothing drifts.
        nothing     Nothing.
    """

    kind: Literal["calibrated", "marginal", "long-run", "joint", "fraction", "post-hoc", "none"]
    text: str
    assumes: Literal["stream", "batch", "covariate", "model", "nothing"] = "nothing"
    level: float | None = None
    fraction: float | None = None
    exact: bool = True
    """False where tuning, scaling or an estimate makes the promise approximate."""
    certificate: Literal["floor", "risk"] | None = None
    """A floor bounds the utility unless the set misses. A risk R gives mean(regret / R) ≤ 1."""


class Agent(Protocol):
    """A way of deciding. The engine also uses these optional members:

    `calibrate(examples)` receives a batch's calibration examples just before `act`, in place of `learn`.
    `promise` is a Promise, stored in the log.
    `max_rows` is the most objects that `act` should get at once; a larger batch comes in several calls.
    """

    def act(self, batch: Batch) -> Decisions | ArrayLike:
        """Choose an action index for each object."""

    def learn(self, examples: Examples) -> None:
        """Take in the labels that have arrived since the last call."""


@dataclass(frozen=True)
class Outline:
    """What a built-in agent may know of a stream beforehand: its shape, never its content or its drift."""

    classes: int | None = None
    """The number of classes, or None for real labels."""
    warmup: int = 0
    batches: int | None = None
    batch_size: float = 1
    """Mean decisions per batch."""
    largest_batch: int | None = 1
    """The most decisions in a batch, or None where sizes are random."""
    calibration: int = 0
    experts: int = 0
    complete_labels: bool = True
    """Whether every label arrives in the end."""
    known_truth: bool = False
    exchangeable_batches: bool = True
    """False where a batch's rows are redrawn, so that some repeat."""

    @property
    def examples(self) -> int:
        """About how many examples the stream holds."""
        return self.warmup + round((self.batches or 0) * (self.batch_size + self.calibration))
