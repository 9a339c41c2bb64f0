"""Examples from a synthetic source under any drifts, with their exact conditional distributions."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from driftsim.simulator.arrays import Bools, Floats, Ints
from driftsim.simulator.drift.laws import ClassLaw, Law, RealLaw
from driftsim.simulator.drift.schedule import Scheduled
from driftsim.simulator.seeds import Seeds
from driftsim.simulator.sources.synthetic import Synthetic
from driftsim.simulator.table import Table

PILOT_EXAMPLES = 4096
TWINS_TRIED = 6
METROPOLIS_STEPS = 48
LOGIT_DEVIATION = np.pi / np.sqrt(3)

Change = Callable[[Law, Floats, Floats], Law]
"""From a law, its features and each example's magnitude, to the drifted law."""


class Generator:
    """Each part has its own random stream, read in example order, so batch sizes change no example."""

    def __init__(self, source: Synthetic, heteroscedastic: float, drifts: Sequence[Scheduled], seeds: Seeds):
        self._source, self._heteroscedastic, self._seeds = source, heteroscedastic, seeds
        self._latent, self._noise, self._pick, self._chains = map(
            seeds.rng, ("features", "noise", "component", "chains")
        )
        self._names = tuple(f"x{column}" for column in range(len(source.centre)))
        self._classes = None if source.classes is None else tuple(map(str, range(source.classes)))
        self._shifts = [(item, self._direction(item)) for item in drifts if item.drift.kind == "covariate"]
        makers = {"concept": self._concept, "noise": self._noisier, "label": self._label}
        self._changes = [(item, makers[item.drift.kind](item)) for item in drifts if item.drift.kind in makers]

    def draw(self, batch: Ints) -> Table:
        """The next examples, one for each of these ascending batch numbers."""
        count = len(batch)
        latent = self._source.latent(self._latent, count)
        offset = np.zeros(latent.shape if self._shifts else (count, 0))
        for item, direction in self._shifts:
            offset += item.strength(batch)[:, None] * direction
        weights = [item.weight(batch) for item, _ in self._changes]
        x = self._features(latent, offset)
        tilts = [w > 0 for (item, _), w in zip(self._changes, weights, strict=True) if item.drift.kind == "label"]
        if tilts and (rows := np.logical_or.reduce(tilts)).any():
            x[rows] = self._favoured(latent, offset, weights, rows)
        y, truth = self._law(x, weights).realise(self._pick.random(count), self._noise.standard_normal(count))
        return Table(x, y, self._names, self._classes, truth=truth)

    def _features(self, latent: Floats, offset: Floats) -> Floats:
        if offset.size and self._source.uniform:
            # A uniform draw moves on the logit scale, and so stays in its box. No offset leaves it exactly as it is.
            latent = latent / (1 + (1 - latent) * np.expm1(-LOGIT_DEVIATION * offset.clip(-15, 15)))
        elif offset.size:
            latent = latent + offset
        return self._source.features(latent)

    def _base_law(self, x: Floats) -> Law:
        source = self._source
        variance = np.full((1, len(x)), source.noise**2)
        if self._heteroscedastic:
            variance *= 4 ** (self._heteroscedastic * np.tanh((x[:, 0] - source.centre[0]) / source.spread[0]))
        return (ClassLaw if source.classes else RealLaw)(np.zeros_like(variance), source.signal(x)[None], variance)

    def _law(self, x: Floats, weights: Sequence[Floats]) -> Law:
        law = self._base_law(x)
        for (item, change), weight in zip(self._changes, weights, strict=True):
            if not weight.any():
                continue
            if item.by_chance and weight.min() < 1:
                # Nobody sees the coin, the oracle included, so the truth is the mixture.
                law = law.blend(change(law, x, np.full(len(x), item.drift.magnitude)), weight)
            else:
                law = change(law, x, item.drift.magnitude * weight)
        return law

    def _favoured(self, latent: Floats, offset: Floats, weights: Sequence[Floats], rows: Bools) -> Floats:
        """Features from the marginal that a label drift leaves: the usual one times the law's mass.

        Each example runs its own Metropolis chain, with proposals that keep the normal scores standard normal.
        Every row gets draws, though only `rows` use them, so that no drift disturbs an earlier one.
        """
        shape, latent, offset, weights = latent.shape, latent[rows], offset[rows], [each[rows] for each in weights]

        def place(scores: Floats) -> Floats:
            return self._features(ndtr(scores) if self._source.uniform else scores, offset)

        scores = ndtri(latent) if self._source.uniform else latent
        log_mass = self._law(place(scores), weights).log_mass()
        for step in range(METROPOLIS_STEPS):
            stride = (1.0, 0.7, 0.4)[step % 3]
            proposal = np.sqrt(1 - stride**2) * scores + stride * self._chains.standard_normal(shape)[rows]
            proposed = self._law(place(proposal), weights).log_mass()
            accept = proposed + self._chains.standard_exponential(len(rows))[rows] > log_mass
            scores[accept], log_mass[accept] = proposal[accept], proposed[accept]
        return place(scores)

    @cached_property
    def _pilot(self) -> Floats:
        """Features without drift, from which the scales that make `magnitude` unit-free are measured."""
        return self._source.features(self._source.latent(self._seeds.rng("pilot"), PILOT_EXAMPLES))

    def _direction(self, item: Scheduled) -> Floats:
        return np.pad(item.rng.choice([-1.0, 1.0], len(self._names)), (0, self._source.hidden))

    def _concept(self, item: Scheduled) -> Change:
        """Move the signal towards a twin: the same function of shuffled and mirrored features."""
        source = self._source

        def twin(order: Ints, sign: Floats) -> Callable[[Floats], Floats]:
            slope = sign * source.spread / source.spread[order]
            base = source.centre - slope * source.centre[order]
            return lambda x: source.signal((x.T[order] * slope[:, None] + base[:, None]).T)

        signal = source.signal(self._pilot)
        deviation = np.sqrt(signal.var(axis=0).mean())
        width = len(self._names)
        twins = [twin(item.rng.permutation(width), item.rng.choice([-1.0, 1.0], width)) for _ in range(TWINS_TRIED)]
        twins.append(twin(np.arange(width), -np.ones(width)))
        gaps = np.array([np.sqrt(np.mean((other(self._pilot) - signal) ** 2)) for other in twins])
        # An uncorrelated twin lies √2 deviations away; the bias prefers a mirror image to a copy.
        best = int(np.abs(gaps - 1.45 * deviation).argmin())
        scale = deviation / gaps[best] if gaps[best] else 0.0

        def change(law: Law, x: Floats, strength: Floats) -> Law:
            original = law.signal[0] if item is self._changes[0][0] else source.signal(x)
            return law.shift(((twins[best](x) - original).T * (scale * strength)).T)

        return change

    def _noisier(self, item: Scheduled) -> Change:
        return lambda law, x, strength: law.widen(strength, item.drift.tails)

    def _label(self, item: Scheduled) -> Change:
        base = self._base_law(self._pilot)
        y, _ = base.realise(item.rng.random(PILOT_EXAMPLES), item.rng.standard_normal(PILOT_EXAMPLES))
        centre, deviation = float(y.mean()), float(y.std()) or 1.0
        # A gradual drift's two regimes need equal masses for its weight to be a chance.
        full = base.tilt(np.full(PILOT_EXAMPLES, item.drift.magnitude / deviation), centre, 0)
        log_scale = float(np.logaddexp.reduce(full.log_mass()) - np.log(PILOT_EXAMPLES)) if item.by_chance else 0
        return lambda law, x, strength: law.tilt(strength / deviation, centre, log_scale)
