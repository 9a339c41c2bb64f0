import math
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
from scipy.special import ndtri

from driftsim.agents.eprediction import Ledger


class TwiceTheMean(Ledger):
    def _plan(self, size, needed):
        return 1, 2.0


class Hasty(Ledger):
    """Reserves nothing for pending labels."""

    def _open(self, calibration):
        self._reserve = 1.0
        return super()._open(calibration)


@pytest.mark.parametrize(
    ("calibration", "score", "bound", "balance", "martingale"),
    [([1, 2, 3, 4], 5, 5, 1, 1), ([1, 2, 3, 4], 6, 5, 0.8, 4), ([1, 2, 3, 9], 2, 9, 0.8, 0.25)],
)
def test_worked_examples(calibration, score, bound, balance, martingale):
    ledger = TwiceTheMean(0.25)
    assert ledger.issue(calibration) == pytest.approx(bound)
    ledger.settle(score)
    assert (ledger.balance, math.exp(ledger.log_martingale)) == pytest.approx((balance, martingale))
    assert (ledger.issue(calibration) == math.inf) == (balance < 1)


def definition(stream, level, batches):
    """The bounds, step by step as the manual gives them."""
    balance, history, size = 1, [], stream.shape[1]
    for t, scores in enumerate(stream, 1):
        h = max(1 - ((1 - level) / balance) ** (1 / (batches - t + 1 if batches else t + 50)), 1e-12)
        r, c, u = max(math.floor(size * h), 1), 0, sorted(history, reverse=True)
        if size * h < 1:
            c = math.log(4 / h)
            if len(u) > 20 and u[20] > 0 and u[0] < math.inf:
                c = u[20] * (80 / (len(u) * h)) ** np.mean(np.log(np.divide(u[:20], u[20])))
        if balance * (1 - r / size) < 1 - level:
            yield math.inf
            continue
        others = [np.delete(scores, i) for i in range(size)]
        bounds = np.array([max(np.sort(rest)[-r], c * rest.mean()) for rest in others])
        yield bounds[0]
        outliers = (scores > bounds).sum()
        balance *= 1 - outliers / size
        history = ([] if outliers and c else history) + list(scores / np.mean(others, axis=1))


@pytest.mark.parametrize(("level", "batches"), [(0.1, 25), (0.3, None), (0.7, 25), (0.95, 3)])
def test_bounds_match_the_definition(follow, level, batches):
    scores = np.abs(np.random.default_rng(0).standard_t(3, (4, batches or 25, 41)))
    bounds = follow(partial(Ledger, level, batches), scores)[1]
    assert bounds == pytest.approx(np.array([list(definition(stream, level, batches)) for stream in scores]))


def test_each_batch_is_charged_exactly_its_chance_of_a_miss():
    rng, charged = np.random.default_rng(0), 0
    for _ in range(60):
        level, size = rng.uniform(0.2, 0.8), rng.integers(3, 9)
        ledger = Ledger(level, rng.choice([2, 8, 100]))
        for bag in rng.choice([0, 0, 0, 0.1, 0.1, 0.3, 1, 1, 7, 1e18], (8, size)):
            ends = [deepcopy(ledger) for _ in bag]
            misses = sum(bag[i] > end.issue(np.delete(bag, i)) for i, end in enumerate(ends))
            for score, end in zip(bag, ends, strict=True):
                end.settle(score)
            assert [end.balance for end in ends] == pytest.approx([ledger.balance * (1 - misses / size)] * size)
            ledger, charged = ends[0], charged + misses
            assert ledger.balance >= 1 - level - 1e-9
    assert charged > 100


def never_missing(ledger, batches, delay, seen=()):
    """The exact chance, over every order of every batch. Each batch's scores depend on the orders before it."""
    if len(seen) == batches:
        return 1
    bag, chance = [0, 0, 1, 1, 1 + 500 * (sum(seen) != 1)], 0
    for i, score in enumerate(bag):
        branch = deepcopy(ledger)
        if score <= branch.issue(np.delete(bag, i)):
            if len(seen) >= delay:
                branch.settle((*seen, score)[len(seen) - delay], len(seen) - delay)
            chance += never_missing(branch, batches, delay, (*seen, score)) / len(bag)
    return chance


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_the_promise_holds_by_exact_enumeration(delay):
    assert 0.6 <= never_missing(Ledger(0.4, 4), 4, delay) < 0.75


def test_trap_ignoring_pending_labels(follow, one_outlier):
    assert never_missing(Hasty(0.4, 4), 4, delay=3) < 0.6
    scores = one_outlier(2500, 8, 20)
    assert follow(partial(Ledger, 0.1, 8), scores, delay=3)[0] > 0.88
    assert follow(partial(Hasty, 0.1, 8), scores, delay=3)[0] < 0.82


@pytest.mark.parametrize(("n", "batches", "streams"), [(50, 50, 300), (500, 50, 200), (50, 500, 25), (500, 500, 20)])
def test_gaussian_sets_are_bounded_and_near_the_known_laws(follow, n, batches, streams):
    rng = np.random.default_rng(0)
    scale = rng.lognormal(size=(streams, batches))
    scores = np.abs(rng.normal(size=(streams, batches, n + 1))) * scale[..., None]
    coverage, bounds = follow(partial(Ledger, 0.1, batches), scores)
    assert coverage >= 0.9 - 2.5 * math.sqrt(0.09 / streams)
    assert np.isfinite(bounds).mean() >= 0.98
    assert np.median(bounds / scale) <= 1.35 * ndtri((1 + 0.9 ** (1 / batches)) / 2)


@pytest.mark.parametrize(("rounding", "delay"), [(9, 3), (0, 0)])
def test_heavy_tails_with_late_labels_or_ties(follow, rounding, delay):
    scores = np.abs(np.random.default_rng(1).standard_t(3, (400, 25, 101))).round(rounding)
    coverage, bounds = follow(partial(Ledger, 0.1, 25), scores, delay)
    assert coverage >= 0.87
    assert np.isfinite(bounds).mean() >= 0.95


def test_labels_that_never_come_stay_reserved():
    ledger = Ledger(0.1, 100)
    assert np.isfinite([ledger.issue(np.ones(50)) for _ in range(7)]).tolist() == [True] * 5 + [False] * 2
    ledger.settle(1, 2)
    assert ledger.issue(np.ones(50)) < math.inf
