"""A user's own utility."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftsim.simulator.arrays import Floats
from driftsim.simulator.distributions import Distribution
from driftsim.simulator.errors import InputError
from driftsim.simulator.utilities.base import Utility


@dataclass
class FunctionUtility(Utility):
    """`function(y, action, **params)` gives the utility of one of `actions` at each of an array of labels."""

    function: Callable[..., ArrayLike]
    actions: Sequence[str | float]
    params: Mapping[str, Any] = field(default_factory=dict)
    classes: Sequence[str] | None = None
    """If set, the function gets these names in place of the classes' indices."""
    max_rows = 128

    def _evaluate(self, y: Floats, action: str | float) -> Floats:
        place = f"the utility {getattr(self.function, '__name__', '')!r}, for action {action!r},"
        labels = y.flatten() if self.classes is None else np.array(self.classes)[y.ravel().astype(int)]
        try:
            values = np.asarray(self.function(labels, action, **self.params), dtype=float)
            values = np.broadcast_to(values, y.size).reshape(y.shape)
        except Exception as error:
            raise InputError(f"{place} gave no number per label: {error!r}") from error
        if not (finite := np.isfinite(values)).all():
            raise InputError(f"{place} gave {values[~finite][0]} at the label {y[~finite][0]}.")
        return values

    def __call__(self, y: ArrayLike) -> Floats:
        y = np.asarray(y, dtype=float)
        return np.stack([self._evaluate(y, action) for action in self.actions], axis=-1)

    def expected(self, distribution: Distribution) -> Floats:
        points, mass = distribution.nodes()
        return np.stack([np.vecdot(self._evaluate(points, action), mass) for action in self.actions], axis=1)
