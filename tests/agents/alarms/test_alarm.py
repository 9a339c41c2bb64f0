import numpy as np
import pytest
from river.drift import ADWIN, KSWIN
from river.drift.binary import DDM

from driftsim import InputError
from driftsim.agents.alarms import Alarm
from driftsim.agents.alarms.statistics import STATISTICS


def sizes(seed, shift=0.0, count=2000):
    """The sizes of normal residuals, whose mean moves half way."""
    return np.abs(np.random.default_rng([1, seed]).standard_normal(count) + shift * (np.arange(count) >= count // 2))


def false_alarm_rate(streams, *arguments):
    return np.mean([bool(Alarm(*arguments, seed=seed).update(scores)) for seed, scores in enumerate(streams)])


def test_the_default_alarm_is_seldom_false_and_a_low_threshold_often_is():
    assert false_alarm_rate(map(sizes, range(200))) <= 0.02
    assert false_alarm_rate(map(sizes, range(20)), "shiryaev-roberts", 1000) > 0.3


@pytest.mark.parametrize("name", ["mixture", "jumper"])
def test_a_martingale_keeps_its_bound_on_constant_scores_but_not_on_rising_ones(name):
    assert false_alarm_rate([np.ones(256)] * 200, name, 10) <= 0.1
    assert false_alarm_rate([np.arange(256.0)] * 5, name, 10) == 1


def test_the_default_alarm_takes_about_half_as_long_as_adwin():
    def delay(*detector):
        return np.median([Alarm(*detector, seed=seed).update(sizes(seed, 1))[0].at - 999 for seed in range(100)])

    assert 0 < delay() <= 0.55 * delay(ADWIN())


@pytest.mark.parametrize("detector", [*STATISTICS, ADWIN(), DDM(warm_start=500)], ids=str)
def test_the_change_point_is_found(detector):
    (first, *_) = Alarm(detector).update(sizes(0, 4))
    assert 1000 < first.at < 1300
    assert abs(first.change - 1000) <= 3


def test_falling_scores_do_not_pull_the_change_point_early():
    scores = sizes(0) * np.linspace(4, 1, 2000)
    scores[1900:] += 10
    assert abs(Alarm().update(scores)[0].change - 1900) <= 3


@pytest.mark.parametrize("detector", ["jumper", ADWIN()], ids=str)
def test_a_fall_rings_only_if_asked(detector):
    rising = sizes(0, 4)
    assert Alarm(detector).update(rising[::-1])
    assert not Alarm(detector, rises_only=True).update(rising[::-1])
    assert Alarm(detector, rises_only=True).update(rising)


def test_one_score_at_a_time_gives_the_same_first_alarm():
    scores, alarm = sizes(3, 2, 600), Alarm(seed=5)
    assert next(found for score in scores if (found := alarm.update(score))) == Alarm(seed=5).update(scores)[:1]


def test_it_starts_afresh_after_each_alarm():
    found = Alarm().update(sizes(0, count=1500) + np.repeat([0, 10, 20], 500))
    assert [round(each.change, -1) for each in found] == [500, 1000]


def test_scores_out_of_order_give_the_change_in_stream_order():
    order = (np.arange(2000) + np.random.default_rng(0).exponential(60, 2000)).argsort()
    assert abs(Alarm().watch(sizes(0, 6)[order], order).change - 1000) <= 5


def test_a_random_river_detector_is_seeded():
    scores = sizes(0, 0.5, 300)
    found = Alarm(KSWIN(alpha=0.05), seed=1).update(scores)
    assert found
    assert found == Alarm(KSWIN(alpha=0.05), seed=1).update(scores)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Alarm("cusun"), "Did you mean 'cusum'"),
        (lambda: Alarm(threshold=1), "above 1"),
        (lambda: Alarm(ADWIN(), 5), "no threshold"),
        (lambda: Alarm(object()), "not a river drift detector"),
        (lambda: Alarm().update([1, np.nan]), "score 1 is NaN"),
        (lambda: Alarm().update([[1, 2]]), "shape"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
