"""A stream's drifts, placed in time and given their random streams."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from driftsim.simulator.arrays import Bools, Floats, Ints
from driftsim.simulator.drift.settings import KINDS, Drift
from driftsim.simulator.drift.shapes import SHAPES
from driftsim.simulator.seeds import Seeds


@dataclass(frozen=True)
class Scheduled:
    """One drift of one replication."""

    drift: Drift
    name: str
    last_batch: int
    rng: np.random.Generator

    @property
    def by_chance(self) -> bool:
        return SHAPES[self.drift.shape].by_chance

    def weight(self, batch: Ints) -> Floats:
        """The new regime's weight in each of these ascending batches. The warm-up is batch −1."""
        drift, shape = self.drift, SHAPES[self.drift.shape]
        length = drift.period or max((drift.end or self.last_batch) - drift.start, 1)
        first = batch.searchsorted(drift.start)
        stop = len(batch) if shape.settles or drift.end is None else batch.searchsorted(drift.end)
        weight = np.zeros(len(batch))
        weight[first:stop] = shape.weight(batch[first:stop] - drift.start, length)
        return weight

    def strength(self, batch: Ints) -> Floats:
        """The magnitude that acts on each example, with the coins of a gradual drift tossed."""
        weight = self.weight(batch)
        return self.drift.magnitude * (self.rng.random(len(batch)) < weight if self.by_chance else weight)

    def changes(self, batch: Ints) -> tuple[Bools, Bools]:
        """For each batch, whether a change begins there, and whether the weight moves."""
        weight, before = self.weight(batch), self.weight(batch - 1)
        shape = SHAPES[self.drift.shape]
        if shape.settles:
            begins = batch == self.drift.start
        elif self.drift.shape == "seasonal":
            begins = (weight == 0) & (self.weight(batch + 1) > 0)
        else:
            begins = weight != before
        return begins, weight != before


def schedule(drifts: Sequence[Drift], batches: int, seeds: Seeds) -> list[Scheduled]:
    """The drifts that change anything, in the order that they apply.

    A drift's random stream is named by its kind and start, so adding another drift leaves it as it was.
    """
    seen: Counter[str] = Counter()
    placed = []
    for number, drift in enumerate(drifts, start=1):
        if drift.magnitude:
            seen[key := f"{drift.kind} {drift.start}"] += 1
            rng = seeds.rng("drift", key, str(seen[key]))
            placed.append(Scheduled(drift, f"{number}: {drift.shape} {drift.kind}", batches - 1, rng))
    return sorted(placed, key=lambda item: (KINDS.index(item.drift.kind), item.drift.start))
