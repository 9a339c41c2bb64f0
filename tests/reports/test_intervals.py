import numpy as np
import pytest
from scipy import stats

from driftsim.reports import intervals
from driftsim.reports.analysis import pooled
from driftsim.reports.intervals import Estimate, across_replications, along_stream


def test_equal_replications_give_students_interval():
    sums = np.random.default_rng(0).normal(30, 5, 12)
    estimate = across_replications(sums, np.full(12, 10.0))
    low, high = stats.ttest_1samp(sums / 10, 0).confidence_interval()
    assert (estimate.mean - estimate.margin(), estimate.mean + estimate.margin()) == pytest.approx((low, high))


def test_the_mean_is_pooled_over_decisions():
    assert across_replications(np.array([1.0, 0.0]), np.array([1.0, 9.0])).mean == 0.1


def test_the_charts_bands_agree_with_the_summarys_intervals():
    rng = np.random.default_rng(1)
    sums, counts = rng.random((1, 7, 1)), rng.integers(1, 9, (1, 7, 1)).astype(float)
    estimate = across_replications(sums.ravel(), counts.ravel())
    assert np.ravel(pooled(sums, counts)) == pytest.approx([estimate.mean, estimate.margin()])


def test_the_closed_form_is_the_circular_block_bootstrap(monkeypatch):
    monkeypatch.setattr(intervals, "_correlation", lambda residuals: 0.0)
    rng = np.random.default_rng(2)
    series, length = rng.normal(size=60), 6
    starts = rng.integers(0, 60, (50_000, 60 // length, 1))
    resampled = series[(starts + np.arange(length)) % 60].mean(axis=(1, 2))
    centring = 1 - length / 60
    assert along_stream(series, np.ones(60)).error == pytest.approx(resampled.std() / centring**0.5, rel=0.01)


def test_too_little_data_gives_no_interval():
    assert along_stream(np.arange(7.0), np.ones(7)).margin() == np.inf
    assert across_replications(np.ones(1), np.ones(1)).margin() == np.inf


def test_two_errors_combine_as_in_welchs_test():
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=5), rng.normal(0, 3, 11)
    both = Estimate(0, stats.sem(a), 4).widened(Estimate(0, stats.sem(b), 10))
    assert both.freedom == pytest.approx(stats.ttest_ind(a, b, equal_var=False).df)
