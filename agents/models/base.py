"""What every model can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, ClassVar, Literal, TypeVar

import numpy as np
from pydantic import Field

from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Forecast
from driftsim.simulator.settings import Amount, Positive, Settings, either

FOLDS = 5
"""In cross-validation, the example at position i is in fold i mod FOLDS."""
MAX_CANDIDATES = 100
BLOCK_VALUES = 1 << 19

T = TypeVar("T")
Candidates = Annotated[list[T], Field(min_length=1, max_length=MAX_CANDIDATES)]
Penalties = Annotated[Amount | Candidates[Amount] | None, either("a number from 0 up, or a list of them to tune")]
Lengths = Annotated[Positive | Candidates[Positive] | None, either("a positive number, or a list of them to tune")]


class Model(ABC):
    """Features x are (n, d). Targets y are (n, m): the label, or a column per class or per action."""

    scans = True
    """Whether a forecast takes memory in proportion to the examples held."""

    @abstractmethod
    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        """Add examples, drop the oldest `forget` of those held before, and tune if asked. Return what was tuned.

        The first call tunes, and leaves at least two examples.
        """

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Point predictions, (b, m), in memory that does not grow with b times the examples held."""

    @abstractmethod
    def forecast(self, x: Floats) -> Forecast:
        """The predictive distribution of the first target."""

    def forecast_means(self, x: Floats) -> Floats:
        """The mean of each target's predictive distribution, (b, m)."""
        return self.predict(x)


class Params(Settings):
    """A model's `params`: a value is fixed, a list is tuned, and absence means the default grid."""

    forecasts: ClassVar[Literal["conformal", "posterior"]]
    most_examples: ClassVar[int | None] = None

    def build(self, x: Floats, rng: np.random.Generator) -> Model:
        """A model that has learnt nothing. `x` are the features that it will first learn."""
        raise NotImplementedError


def dimension(x: Floats) -> int:
    """The d that default grids scale with. It counts only features that vary, not categories that are yet to come."""
    return max(int((x != x[0]).any(axis=0).sum()), 1)


def grid(given: T | list[T] | None, default: Sequence[T]) -> list[T]:
    """The candidates for one hyperparameter."""
    return list(default) if given is None else given if isinstance(given, list) else [given]


def in_blocks(predict: Callable[[Floats], Floats], x: Floats, examples: int) -> Floats:
    """Predict a few rows at a time, if each needs a value for every example."""
    if len(x) <= (step := max(BLOCK_VALUES // examples, 1)):
        return predict(x)
    return np.concatenate([predict(x[start : start + step]) for start in range(0, len(x), step)])


def by_fold(rows: Floats) -> Floats:
    """(..., n, m) as (..., FOLDS, ⌈n / FOLDS⌉, m), with rows of zeros to fill the smaller folds."""
    *stack, count, width = rows.shape
    padded = np.zeros((*stack, -(-count // FOLDS) * FOLDS, width))
    padded[..., :count, :] = rows
    return padded.reshape(*stack, -1, FOLDS, width).swapaxes(-2, -3)


def least(errors: Floats) -> int:
    """The first candidate whose error is the least, give or take rounding."""
    return int((errors <= errors.min() * (1 + 1e-9)).argmax())
