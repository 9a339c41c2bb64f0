"""Nearest neighbours regression."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from driftsim.agents.fifo import Fifo
from driftsim.agents.forecasts.steps import Steps
from driftsim.agents.models.base import BLOCK_VALUES, FOLDS, Candidates, Model, Params, grid, in_blocks, least
from driftsim.agents.models.distances import Metric
from driftsim.agents.models.neighbour_graph import (
    FAR,
    TAG_BITS,
    NeighbourGraph,
    separations,
    smallest,
)
from driftsim.agents.models.nnpm import Conformity, Neighbourhoods
from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.settings import either

MAX_NEIGHBOURS = 500
TUNING_EXAMPLES = 1000
"""Tuning predicts only this many of the latest examples, from all that are held."""

Count = Annotated[int, Field(ge=1, le=MAX_NEIGHBOURS)]


class NeighboursParams(Params):
    """Nearest neighbours."""

    forecasts: ClassVar = "conformal"
    k: Annotated[
        Count | Candidates[Count] | None,
        either(f"a whole number from 1 to {MAX_NEIGHBOURS}, or a list of them to tune"),
    ] = None
    """The number of neighbours, or as many as there are. By default 1 to 40."""
    distance: Metric = "euclidean"
    """`euclidean`, or `hamming`: the number of differing features."""

    def build(self, x: Floats, rng: np.random.Generator) -> Model:
        return Neighbours(grid(self.k, (1, 3, 5, 7, 10, 15, 20, 40)), self.distance, rng)


class Neighbours(Model):
    """An object costs O(n·d), and memory is O(n)."""

    def __init__(self, candidates: list[int], metric: Metric, rng: np.random.Generator) -> None:
        self._candidates, self._metric = np.unique(candidates), metric
        self.k = int(self._candidates[0])
        # Test objects draw from their own stream, so that a prediction leaves the model as it was.
        self._example_rng, self._object_rng = rng.spawn(2)
        self._x, self._y, self._distance_tags, self._label_tags = Fifo(), Fifo(), Fifo(), Fifo()
        self._graph = NeighbourGraph(int(self._candidates[-1] * 1.5) + 4, metric)
        self._forgotten = 0
        self._conformity: list[Conformity] = []

    def learn(self, x: Floats, y: Floats, forget: int = 0, tune: bool = False) -> dict[str, float]:
        tags = self._example_rng.random((len(x), 2))
        self._x.push(x, forget)
        self._y.push(y, forget)
        self._distance_tags.push((tags[:, 0] * 2**TAG_BITS).astype(np.int64), forget)
        self._label_tags.push(tags[:, 1], forget)
        self._forgotten += forget
        self._conformity = []
        if not tune or len(self._candidates) == 1:
            return {}
        if len(errors := self.validation_errors()):
            self.k = int(self._candidates[least(errors)])
        return {"k": self.k}

    def _keys(self, x: Floats) -> Ints:
        keys = separations(x, self._x.rows, self._metric)
        keys |= self._distance_tags.rows
        return keys

    def validation_errors(self) -> Floats:
        """The sum of squared errors in cross-validation of each k that the folds can support."""
        count, y = len(self._x), self._y.rows
        supported = self._candidates[self._candidates <= count - -(-count // FOLDS)]
        fold, errors, step = np.arange(count) % FOLDS, np.zeros(len(supported)), max(BLOCK_VALUES // count, 1)
        for start in range(max(count - TUNING_EXAMPLES, 0), count if len(supported) else 0, step):
            rows = slice(start, start + step)
            keys = self._keys(self._x.rows[rows])
            np.putmask(keys, fold[rows, None] == fold, FAR)
            sums = (y[smallest(keys, supported[-1])] - y[rows, None]).cumsum(axis=1)[:, supported - 1]
            errors += np.einsum("ikm,ikm->k", sums, sums)
        return np.asarray(errors / supported**2)

    def predict(self, x: Floats) -> Floats:
        k = min(self.k, len(self._x))
        return in_blocks(lambda block: self._y.rows[smallest(self._keys(block), k)].sum(axis=1) / k, x, len(self._x))

    def _distributions(self, x: Floats) -> list[Steps]:
        k = min(self.k, len(self._x) - 1)
        if not self._conformity:
            self._graph.update(self._x.rows, self._distance_tags.rows, self._forgotten, k)
            self._forgotten, neighbours = 0, self._graph.members[:, :k]
            self._conformity = [Conformity.of(y, self._label_tags.rows, neighbours) for y in self._y.rows.T]
        gaps = separations(x, self._x.rows, self._metric)
        own_tags = (self._object_rng.random((len(x), 1)) * 2**TAG_BITS).astype(np.int64)
        reverse = gaps | own_tags < self._graph.keys[:, k - 1].copy()
        near = Neighbourhoods.of(smallest(gaps | self._distance_tags.rows, k), reverse)
        return [near.distribution(conformity) for conformity in self._conformity]

    def forecast(self, x: Floats) -> Steps:
        return self._distributions(x)[0]

    def forecast_means(self, x: Floats) -> Floats:
        return np.array([distribution.mean() for distribution in self._distributions(x)]).T
