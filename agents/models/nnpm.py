"""The nearest neighbours prediction machine (thesis Algorithm 3), for a batch at once.

An example's conformity score α counts its k neighbours with a smaller label. As a test object's label rises past
a neighbour's, its own α rises by one. As it rises past the label of an example that has the test object as a
neighbour, that example's α falls by one. Q(y) is the rank of the object's α among all n + 1.
"""

from dataclasses import dataclass

import numpy as np

from driftsim.agents.forecasts.steps import Steps
from driftsim.simulator.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Conformity:
    """What one target says of n examples, before any test object."""

    labels: Floats
    tags: Floats
    rank: Ints
    """The labels' order, with ties broken by the tags."""
    raised: Ints
    """α with a test object of label −∞ in place of the farthest neighbour."""
    score: Ints
    below: Ints
    """How many α are below each of 0 to k + 1."""

    @classmethod
    def of(cls, labels: Floats, tags: Floats, neighbours: Ints) -> "Conformity":
        rank = np.empty(len(labels), dtype=np.int64)
        rank[np.lexsort((tags, labels))] = np.arange(len(labels))
        smaller = rank[neighbours] < rank[:, None]
        score = smaller.sum(axis=1)
        below = np.bincount(score + 1, minlength=neighbours.shape[1] + 2).cumsum()
        return cls(labels, tags, rank, score + ~smaller[:, -1], score, below)


@dataclass(frozen=True)
class Neighbourhoods:
    """For each of b objects, the examples whose labels are its atoms. Arrays are (b, K), padded with neither kind."""

    example: Ints
    is_neighbour: Bools
    """The example is among the object's k nearest."""
    is_reverse: Bools
    """The object is among the example's k nearest."""

    @classmethod
    def of(cls, nearest: Ints, reverse: Bools) -> "Neighbourhoods":
        """From each object's k nearest examples, (b, k), and whether it is among each example's, (b, n)."""
        rows = np.arange(len(nearest))[:, None]
        kind = reverse.view(np.uint8) << 1
        kind[rows, nearest] |= 1
        row, column = np.divmod((kind > 0).ravel().nonzero()[0], kind.shape[1])
        place = np.arange(len(row)) - row.searchsorted(row)
        example = np.zeros((len(nearest), place.max(initial=0) + 1), dtype=np.int64)
        kinds = np.zeros(example.shape, dtype=np.uint8)
        example[row, place], kinds[row, place] = column, kind[row, column]
        return cls(example, (kinds & 1) > 0, kinds > 1)

    def distribution(self, conformity: Conformity) -> Steps:
        count, real = len(conformity.rank), self.is_neighbour | self.is_reverse
        rows = np.arange(len(real))[:, None]
        order = rows, np.where(real, conformity.rank[self.example], count).argsort(axis=1)
        example, reverse, real = self.example[order], self.is_reverse[order], real[order]

        # The object's α in each of the K + 1 gaps.
        own = np.zeros((len(real), real.shape[1] + 1), dtype=np.int64)
        self.is_neighbour[order].cumsum(axis=1, out=own[:, 1:])

        # below[row, gap, a] counts the examples whose α is below a. An α that moves between a − 1 and a alters it at a.
        raised = conformity.raised[example]
        below = np.zeros((*own.shape, len(conformity.below)), dtype=np.int32)
        below[rows, np.arange(1, own.shape[1]), raised] = reverse
        lifted = (rows * below.shape[2] + raised)[reverse & (raised > conformity.score[example])]
        below[:, 0] = conformity.below - np.bincount(lifted, minlength=below[:, 0].size).reshape(below[:, 0].shape)
        below.cumsum(axis=1, out=below)

        at = own + np.arange(0, below.size, below.shape[2]).reshape(own.shape)
        atoms = np.maximum.accumulate(np.where(real, conformity.labels[example], -np.inf), axis=1)
        tags = np.where(real, conformity.tags[example], 1)
        return Steps(atoms, tags, below.take(at) / (count + 1), (below.take(at + 1) + 1) / (count + 1))
