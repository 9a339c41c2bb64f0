"""What every utility can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.distributions import Distribution

MAX_ACTIONS = 1000


class Utility(ABC):
    """U(y, a) for a finite list of actions. An action is logged as its index in `actions`."""

    actions: Sequence[str | float]
    tolerance: float = 0.0
    """Values closer than this differ only by rounding, and so tie."""
    max_rows: int = 1 << 17
    """The most objects whose expected utility should be taken at once, for memory's sake."""

    @abstractmethod
    def __call__(self, y: ArrayLike) -> Floats:
        """The utility of every action at each of n labels, (n, actions)."""

    @abstractmethod
    def expected(self, distribution: Distribution) -> Floats:
        """The expected utility of every action for each of b objects, (b, actions)."""

    def choose(self, values: Floats) -> Ints:
        """The best action in each row of `values`, (b,). A tie goes to the lowest index."""
        best: Ints = (values - self._handicap).argmax(axis=1)
        return best

    @cached_property
    def _handicap(self) -> Floats:
        return self.tolerance * np.arange(len(self.actions))[None]
