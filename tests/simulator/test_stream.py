from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.stats import ks_2samp
from sklearn import datasets

import driftsim
from driftsim import Categorical, Gaussian, InputError

SYNTHETIC = ["linear", "friedman1", "friedman2", "friedman3", "blobs"]


def whole(source, count=20_000, **keys):
    return next(iter(driftsim.stream(source, warmup=0, batches=1, batch_size=count, **keys)))


@pytest.mark.parametrize("source", [*SYNTHETIC, "digits"])
def test_batch_sizes_change_no_example(source):
    sizes = [(1, 700), (7, 100), (100, 7), ({"poisson": 3}, 400)]
    frames = [driftsim.stream(source, batch_size=size, batches=count).frame().head(800) for size, count in sizes]
    for frame in frames[1:]:
        assert_frame_equal(*(f.drop("batch", "time", "label_time") for f in (frames[0], frame)), check_exact=True)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_friedman_sources_are_scikit_learns(number):
    theirs = getattr(datasets, f"make_friedman{number}")(20_000, noise=0.3, random_state=0)
    ours = whole(f"friedman{number}", noise=0.3)
    assert ks_2samp(ours.y, theirs[1]).pvalue > 0.001
    assert_allclose(
        [ours.x.min(0), ours.x.max(0)], [f(theirs[0][:, :5], axis=0) for f in (np.min, np.max)], rtol=0.01, atol=0.02
    )
    assert np.std(ours.y - ours.truth.mean()) == pytest.approx(0.3, rel=0.03)


def test_heteroscedastic_noise_grows_with_the_first_feature():
    batch = whole("linear", heteroscedastic=1.5, noise=2)
    assert np.std((batch.y - batch.truth.mean()) / 2 ** (1.5 * np.tanh(batch.x[:, 0]))) == pytest.approx(2, rel=0.03)


def test_blobs_are_round_and_equally_likely():
    batch = whole("blobs", classes=4, noise=1.5)
    assert_allclose(np.bincount(batch.y.astype(int)) / 20_000, 0.25, atol=0.015)
    assert_allclose(np.cov(batch.x[batch.y == 2].T), 2.25 * np.eye(5), atol=0.2)


@pytest.mark.parametrize("source", ["blobs", "digits"])
def test_experts_are_drawn_as_the_label_is(source):
    _, chunk, *_ = driftsim.stream(source, experts=2, batch_size=1500, batches=1, warmup=0)._stream.chunks()
    agreement = (chunk.experts[:, 0] == chunk.experts[:, 1]).mean()
    assert 0.5 < agreement < 0.99
    assert (chunk.experts[:, 0] == chunk.table.y).mean() == pytest.approx(agreement, abs=0.03)


def test_random_arrivals_have_the_stated_means_and_labels_overtake():
    keys = {"batch_size": {"poisson": 1.5}, "interval": {"exponential": 2}, "label_delay": {"uniform": [1, 5]}}
    batches = list(driftsim.stream(batches=6000, label_loss=0.25, **keys))
    assert [batch.number for batch in batches] == list(range(6000))
    assert np.mean([len(batch.y) == 0 for batch in batches]) == pytest.approx(np.exp(-1.5), abs=0.02)
    assert (batches[0].time, batches[-1].time / 6000) == (0, pytest.approx(2, rel=0.05))
    delays = np.concatenate([batch.label_time - batch.time for batch in batches])
    assert np.isinf(delays).mean() == pytest.approx(0.25, abs=0.02)
    assert_allclose(np.quantile(delays[np.isfinite(delays)], [0, 0.5, 1]), [1, 3, 5], atol=0.08)


def test_a_pool_is_shared_by_replications_and_scaled():
    first, second = (whole("friedman2", 5000, pool=50, replication=r) for r in (0, 1))
    assert set(first.y) == set(second.y)
    assert (len(set(first.y)), first.y.min(), first.y.max()) == (50, 0, 1)
    assert (first.y != second.y).any()


def test_a_users_source_may_state_its_truth():
    def coin(rng, n, bias):
        return rng.random((n, 1)), rng.random(n) < bias, Categorical(np.tile([1 - bias, bias], (n, 1)))

    def line(rng, n):
        x = rng.normal(size=(n, 1))
        return x, x[:, 0] + rng.normal(size=n), Gaussian(x[:, 0], 1)

    agents = [{"kind": "constant"}, {"kind": "oracle"}]
    scenario = {"stream": {"source": coin, "params": {"bias": 0.8}}, "utility": {"kind": "classify"}, "agents": agents}
    assert_allclose(driftsim.run(scenario).summary["expected_regret"], [0.6, 0])
    assert driftsim.stream(line, batch_size={"poisson": 2}).frame()["example"].is_sorted()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda rng, n: (np.ones((n, 1)), np.where(np.arange(n) == 4, np.nan, 0)), "NaN.* in y, at row 4"),
        (lambda rng, n: (np.ones(n), np.ones(n)), "shape"),
        (lambda rng, n: (np.ones((n, 1)), np.full(n, 2), Categorical([0.5, 0.5])), "indices"),
        (lambda rng, n: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_source_is_bad_input(source, message):
    with pytest.raises(InputError, match=message):
        driftsim.stream(source)


@pytest.fixture
def hourly():
    """Ten days of rows, without the fourth day, in reverse order."""
    hours = np.array([hour for hour in range(240) if hour // 24 != 3])[::-1]
    times = [datetime(2024, 1, 1) + timedelta(hours=int(hour)) for hour in hours]
    return pl.DataFrame({"when": times, "a": np.sin(hours), "y": hours * 1.0})


def test_a_last_short_batch_is_scored(hourly):
    batches = driftsim.stream(hourly.head(25), target="y", warmup=0, batch_size=10)
    assert [len(batch.y) for batch in batches] == [10, 10, 5]
    with pytest.raises(InputError, match="holds only 3 batches"):
        driftsim.stream(hourly.head(25), target="y", warmup=0, batch_size=10, batches=4)


@pytest.mark.parametrize("key", ["batch_size", "interval"])
def test_batches_and_delays_can_be_durations(hourly, key):
    batches = list(driftsim.stream(hourly, target="y", time="when", warmup="2d", label_delay="6h", **{key: "1d"}))
    assert [len(batch.y) for batch in batches] == [24, 0, *[24] * 6]
    assert (batches[2].y == np.arange(96, 120)).all()
    assert (batches[2].time, batches[2].label_time[0]) == (2, 2.25)


def test_counted_batches_keep_the_files_clock_for_a_delay_that_is_a_duration(hourly):
    batches = list(driftsim.stream(hourly, target="y", time="when", warmup=0, batch_size=36, label_delay="1d"))
    assert [(batch.time, batch.label_time[0]) for batch in batches[:3]] == [(0, 1), (1.5, 2.5), (4, 5)]


def test_a_files_calibration_examples_are_a_random_subset_of_their_batch(hourly):
    frame = driftsim.stream(hourly, target="y", time="when", warmup=0, batch_size=6, calibration=6).frame()
    assert frame.sort("example")["label"].is_sorted()
    assert (frame["batch"] == frame["example"] // 12).all()
    assert (frame.filter(~pl.col("scored"))["example"] % 12).mean() == pytest.approx(5.5, abs=0.8)


def test_block_resampling_keeps_blocks_and_time_order(hourly):
    keys = {"target": "y", "time": "when", "warmup": 0, "resample": {"block": 8}}
    first, second = (driftsim.stream(hourly, replication=r, **keys).frame()["label"].to_numpy() for r in (0, 1))
    assert len(first) == len(second) == 160
    assert (first != second).any()
    assert set(np.diff(first.reshape(-1, 8)).ravel()) == {1}
    assert (np.diff(first) > 0).all()


@pytest.mark.parametrize("kind", ["covariate", "label"])
def test_no_row_comes_again_after_its_label(hourly, kind):
    keys = {"target": "y", "warmup": 10, "batch_size": 8, "calibration": 4, "drift": [{"kind": kind, "start": 0}]}
    frame = driftsim.stream(hourly, **keys).frame()
    assert frame["label"].n_unique() == frame.n_unique(["label", "batch", "scored"]) < frame.height


def test_a_plain_time_never_silently_becomes_days(hourly):
    with pytest.raises(InputError, match='needs a unit, as in "2d"'):
        driftsim.stream(hourly, target="y", time="when", label_delay=2, deadline="1h")


def test_a_users_classes_may_be_numbers_or_rare_words():
    def numbers(rng, n):
        return rng.random((n, 1)), 3 + 4 * rng.integers(2, size=n)

    def words(rng, n):
        return rng.random((n, 1)), np.where(rng.random(n) < 0.05, "ill", "well").astype(object)

    def score(y, action):
        return y == action

    def run(source, **utility):
        stream = {"source": source, "warmup": 0, "batches": 1}
        return driftsim.run({"replications": 8, "stream": stream, "utility": utility, "agents": [{"kind": "constant"}]})

    assert run(numbers, kind="classify").log.manifest["cells"][0]["classes"] == ["3", "7"]
    log = run(words, kind="table", actions=["a"], classes=["well", "ill"], values=[[1, 0]]).decisions
    assert set(log.group_by("replication").agg(pl.min("label"))["label"]) == {0, 1}
    assert log["utility"].equals(log["label"])
    stream = {"source": words, "batches": 5}
    log = driftsim.run(
        {"stream": stream, "utility": {"kind": score, "actions": ["well"]}, "agents": [{"kind": "constant"}]}
    ).decisions
    assert log["utility"].equals(log["label"])
