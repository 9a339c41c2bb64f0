from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import stats

import driftsim
from driftsim.simulator.drift.schedule import schedule
from driftsim.simulator.drift.settings import KINDS, Drift
from driftsim.simulator.seeds import Seeds

SOURCES = ["linear", "friedman1", "friedman2", "friedman3", "blobs"]
SHAPES = {
    "abrupt": {},
    "gradual": {"end": 4},
    "incremental": {"end": 4},
    "recurring": {"period": 4},
    "seasonal": {"period": 6},
}


def drift(kind, shape="abrupt", **keys):
    return {"kind": kind, "shape": shape, "start": 2, **SHAPES[shape], **keys}


def batch(source, drifts, number=3, size=20_000, **keys):
    """One large batch, with the drifts moved so that it is the first."""
    view = driftsim.stream(source, warmup=0, batches=number + 1, batch_size=size, drift=drifts, **keys)
    return list(view)[number]


def now(kind, **keys):
    return [{"kind": kind, "start": 0, **keys}]


@pytest.mark.parametrize(("source", "kind", "shape"), list(product([*SOURCES, "digits"], KINDS, SHAPES)))
def test_a_drift_changes_nothing_before_its_start_or_at_magnitude_zero(source, kind, shape):
    other = {"kind": "label" if shape in ("abrupt", "gradual") else "concept", "start": 0, "end": 2}
    plain, zero, drifted = (
        driftsim.stream(source, batches=5, batch_size=60, drift=[*more, other]).frame()
        for more in ([], [drift(kind, shape, magnitude=0)], [drift(kind, shape, magnitude=2)])
    )
    assert_frame_equal(plain, zero, check_exact=True)
    assert_frame_equal(*(frame.filter(pl.col("batch") < 2) for frame in (plain, drifted)), check_exact=True)
    assert not plain.equals(drifted)
    assert plain.drop("label").equals(drifted.drop("label")) == (kind in ("concept", "noise"))


def monte_carlo_score(sample, truth):
    """The largest z-score of realised against expected utility, overall and where each action is favoured."""
    knots = np.quantile(sample.y, [0.05, 0.5, 0.9]).tolist()
    scores = []
    for utility in driftsim.utility("newsvendor", actions=knots), driftsim.utility(threshold=knots[1] + 1e-9):
        expected = utility.expected(truth)
        errors = utility(sample.y) - expected
        for weight in (1, expected > np.median(expected, axis=0)):
            scores += list(
                (errors * weight).mean(axis=0) / ((errors * weight).std(axis=0) + 1e-12) * len(errors) ** 0.5
            )
    return np.abs(scores).max()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_truth_matches_monte_carlo_under_every_drift_at_once(source, shape):
    tails = (
        [] if source == "blobs" else [drift("noise", shape, tails="heavy" if shape < "h" else "skewed", magnitude=0.5)]
    )
    keys = {} if source == "blobs" else {"heteroscedastic": 0.5}
    sample = batch(source, [*(drift(kind, shape, magnitude=0.7) for kind in KINDS), *tails], size=2500, **keys)
    assert monte_carlo_score(sample, sample.truth) < 4


@pytest.mark.parametrize("kind", ["concept", "noise"])
def test_monte_carlo_would_catch_a_truth_that_ignores_the_drift(kind):
    sample = batch("friedman1", [drift(kind, "gradual")], size=2500, noise=3)
    assert (
        monte_carlo_score(sample, sample.truth)
        < 4
        < monte_carlo_score(sample, batch("friedman1", [], size=2500, noise=3).truth)
    )


@pytest.mark.parametrize("source", SOURCES[:4])
def test_magnitudes_are_in_standard_deviations(source):
    plain = batch(source, [], 0)
    signal = plain.truth.mean()
    moved = batch(source, now("concept", magnitude=0.6), 0).truth.mean() - signal
    assert np.sqrt(np.mean(moved**2)) / signal.std() == pytest.approx(0.6, rel=0.07)

    shifted = batch(source, now("covariate", magnitude=0.6), 0)
    standard = stats.norm if source == "linear" else stats.logistic(scale=3**0.5 / np.pi)
    scores = standard.ppf([np.mean(new < np.median(old)) for new, old in zip(shifted.x.T, plain.x.T, strict=True)])
    assert_allclose(np.abs(scores), 0.6, atol=0.04)

    for tails, skew, kurtosis in ("normal", 0, 0), ("heavy", 0, 32), ("skewed", 1.73, 2.9):
        noisy = batch(source, now("noise", tails=tails), 0)
        errors = (noisy.y - signal) / (plain.y - signal).std()
        assert (errors.mean(), errors.std()) == pytest.approx((0, 2), abs=0.12)
        assert stats.kurtosis(errors) == pytest.approx(kurtosis, abs=0.2, rel=0.3)
        assert stats.skew(errors) == pytest.approx(skew, abs=0.9 if tails == "heavy" else 0.1)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("shape", ["abrupt", "gradual"])
def test_label_drift_is_an_exponential_tilt_of_the_joint_distribution(source, shape):
    """So x given y stays as it was. The reference is a plain sample under importance weights."""
    plain = batch(source, [], 0, 200_000)
    weights = np.exp(0.8 * (plain.y - plain.y.mean()) / plain.y.std())
    weights = weights / weights.mean() + (shape == "gradual")
    tilted = batch(source, [drift("label", shape, magnitude=0.8)], size=6000)
    columns = [np.column_stack([each.x, each.y]) for each in (plain, tilted)]
    old, new = ((each - columns[0].mean(axis=0)) / columns[0].std(axis=0) for each in columns)
    assert new[:, -1].mean() > 0.2
    assert_allclose(new.mean(axis=0), np.average(old, axis=0, weights=weights), atol=0.06)
    assert_allclose(np.cov(new.T), np.cov(old.T, aweights=weights), atol=0.09)


def weights(batches, **keys):
    return schedule([Drift(**keys)], 10**7, Seeds(0))[0].weight(np.array(batches)).tolist()


def test_shapes_have_exact_weights():
    assert weights([-1, 99, 100, 150, 200, 10**6], shape="gradual", start=100, end=200) == [0, 0, 0, 0.5, 1, 1]
    assert weights([0, 999_999, 10**6, 10**9], start=10**6) == [0, 0, 1, 1]
    assert weights(range(9), start=2, end=4) == [0, 0, 1, 1, 0, 0, 0, 0, 0]
    assert weights(range(9), shape="recurring", start=1, period=4) == [0, 1, 1, 0, 0, 1, 1, 0, 0]
    assert weights(range(6), shape="seasonal", start=1, period=4) == pytest.approx([0, 0, 0.5, 1, 0.5, 0])


def test_the_schedule_is_logged():
    drifts = [drift("noise", "recurring", magnitude=3), drift("concept", "incremental")]
    events = driftsim.run({"stream": {"batches": 7, "drift": drifts}, "agents": [{"kind": "constant"}]}).events
    marks = events.filter(kind="drift").select("batch", "name", "value").sort("name", "batch").rows()
    assert marks == [*((number, "1: recurring noise", 3) for number in (2, 4, 6)), (2, "2: incremental concept", 1)]
    assert events.filter(kind="drift_weight", name="2: incremental concept").select("batch", "value").rows() == [
        (3, 0.5),
        (4, 1),
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_drift_injected_into_a_file_moves_what_it_should(kind):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"a": rng.normal(size=8000)}).with_columns(y=2 * pl.col("a") + rng.normal(size=8000))
    drifted = driftsim.stream(frame, target="y", warmup=0, batch_size=100, drift=now(kind, magnitude=0.5)).frame()
    x, y = drifted["a"].to_numpy(), drifted["label"].to_numpy()
    slope, errors = np.polyfit(x, y, 1)[0], y - np.polyval(np.polyfit(x, y, 1), x)
    measured = {
        "concept": abs(slope - 2) / 5**0.5,
        "covariate": abs(x.mean()),
        "noise": errors.std() - 1,
        "label": y.mean() / 5**0.5,
    }
    assert measured[kind] == pytest.approx(0.5, abs=0.06)
    assert all(abs(measured[other]) < 0.06 for other in {"concept", "noise"} - {kind})
