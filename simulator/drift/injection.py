"""Drift injected into recorded examples, whose true distribution is unknown."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from driftsim.simulator.arrays import Floats, Ints
from driftsim.simulator.drift.laws import RealLaw
from driftsim.simulator.drift.schedule import Scheduled
from driftsim.simulator.table import Table

CANDIDATES = 64
"""A covariate or label drift replaces a row by one of this many, from it onwards."""


def inject(table: Table, batch: Ints, drifts: Sequence[Scheduled]) -> Table:
    """The table under the drifts, given each row's batch. Rows before a drift's start are untouched."""
    original = table
    for item in drifts:
        strength = item.strength(batch)
        if not strength.any():
            continue
        if item.drift.kind == "covariate":
            direction = _direction(original.x, item.rng)
            table = table.take(_favour(_standardised(table.x @ direction, original.x @ direction), strength, item.rng))
        elif item.drift.kind == "label":
            table = table.take(_favour(_standardised(table.y, original.y), strength, item.rng))
        else:
            change = _concept if item.drift.kind == "concept" else _noise
            table = replace(table, y=change(table, original, strength, item))
        table = replace(table, truth=None)
    return table


def _standardised(values: Floats, usual: Floats) -> Floats:
    """Scales come from the table without drift, so that a later drift changes nothing earlier."""
    return np.asarray((values - usual.mean()) / (usual.std() or 1.0))


def _direction(x: Floats, rng: np.random.Generator) -> Floats:
    deviation = x.std(axis=0)
    return np.asarray(rng.standard_normal(len(deviation)) / np.where(deviation > 0, deviation, np.inf))


def _favour(score: Floats, strength: Floats, rng: np.random.Generator) -> Ints:
    """For each row, a nearby row drawn with weight exp(strength·score): the Gumbel-max trick."""
    rows = np.arange(len(score))
    moved = np.flatnonzero(strength)
    best = np.full(len(moved), -np.inf)
    for step in range(CANDIDATES):
        candidate = np.minimum(moved, max(len(score) - CANDIDATES, 0)) + min(step, len(score) - 1)
        key = strength[moved] * score[candidate] + rng.gumbel(size=len(moved))
        better = key > best
        rows[moved[better]], best[better] = candidate[better], key[better]
    return rows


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
