"""Drift injected into recorded examples, whose true distribution is unknown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from driftsim.simulator.arrays import Bools, Floats, Ints
from driftsim.simulator.drift.laws import RealLaw
from driftsim.simulator.drift.schedule import Scheduled
from driftsim.simulator.errors import InputError
from driftsim.simulator.table import Table

LEAST_BATCH = 4


def redraws(item: Scheduled) -> bool:
    """Whether a drift is injected by drawing each batch's rows again, with replacement."""
    return item.drift.kind in ("covariate", "label")


def inject(table: Table, batch: Ints, scored: Bools, drifts: Sequence[Scheduled]) -> Table:
    """The table under the drifts, given each row's batch and role. Rows before a drift's start are untouched."""
    original, peers = table, 2 * batch + scored
    for item in drifts:
        kind, strength = item.drift.kind, item.strength(batch)
        if kind == "noise" and item.drift.magnitude < 0:
            raise InputError("stream.drift: noise can be added to recorded examples, but not taken away.")
        if redraws(item) and scored.sum() < LEAST_BATCH * len(np.unique(batch[scored])):
            raise InputError(f"stream.drift: {kind} drift in recorded examples needs batches of {LEAST_BATCH} or more.")
        if not strength.any():
            continue
        if kind == "covariate":
            direction = _direction(original.x, item.rng)
            score = _standardised(table.x @ direction, original.x @ direction)
            table = table.take(_favour(score, strength, peers, item.rng))
        elif kind == "label":
            table = table.take(_favour(_standardised(table.y, original.y), strength, peers, item.rng))
        else:
            table = replace(table, y=(_concept if kind == "concept" else _noise)(table, original, strength, item))
        table = replace(table, truth=None)
    return table


def _standardised(values: Floats, usual: Floats) -> Floats:
    """Scales come from the table without drift, so that a later drift changes nothing earlier."""
    return np.asarray((values - usual.mean()) / (usual.std() or 1.0))


def _direction(x: Floats, rng: np.random.Generator) -> Floats:
    deviation = x.std(axis=0)
    return np.asarray(rng.standard_normal(len(deviation)) / np.where(deviation > 0, deviation, np.inf))


def _favour(score: Floats, strength: Floats, peers: Ints, rng: np.random.Generator) -> Ints:
    """For each row that drifts, one of its peers, drawn with weight exp(strength·score).

    Peers are the rows that are decided on together. A row from elsewhere could come again after its label is known.
    """
    _, starts, group, sizes = np.unique(peers, return_index=True, return_inverse=True, return_counts=True)
    pull = score * np.maximum.reduceat(np.abs(strength), starts)[group] * np.sign(strength.sum())
    weight = np.exp(pull - np.maximum.reduceat(pull, starts)[group])
    # Each group's weights fill one unit of the running sum.
    running = np.cumsum(weight / np.add.reduceat(weight, starts)[group])
    drawn = running.searchsorted(group + rng.random(len(score))).clip(starts[group], (starts + sizes - 1)[group])
    return np.where(strength != 0, drawn, np.arange(len(score)))


def _concept(table: Table, original: Table, strength: Floats, item: Scheduled) -> Floats:
    direction = _direction(original.x, item.rng)
    score, usual = table.x @ direction, original.x @ direction
    if table.classes is None:
        return np.asarray(table.y + strength * original.y.std() * _standardised(score, usual))
    # Magnitude 1 relabels the half of the feature space that scores lowest, and 2 all of it.
    relabelled = np.sort(usual).searchsorted(score) / (len(score) + 1) < np.abs(strength) / 2
    return np.asarray((table.y + relabelled) % len(table.classes))


def _noise(table: Table, original: Table, strength: Floats, item: Scheduled) -> Floats:
    rng, count = item.rng, len(strength)
    if table.classes is not None:
        redrawn = rng.random(count) < strength / (1 + strength)
        return np.where(redrawn, rng.integers(len(table.classes), size=count), table.y)
    # The noise that is there already is taken to be what a linear fit leaves. Only the growth is drawn.
    x, y = original.x - original.x.mean(axis=0), original.y - original.y.mean()
    present = np.full((1, count), np.var(y - x @ np.linalg.lstsq(x, y)[0]))
    law = RealLaw(np.zeros((1, count)), table.y[None], present).widen(strength, item.drift.tails)
    law = replace(law, variance=law.variance - present)
    return law.realise(rng.random(count), rng.standard_normal(count))[0]
