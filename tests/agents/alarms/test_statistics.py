import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kstest

from driftsim.agents.alarms.p_values import PValues
from driftsim.agents.alarms.statistics import STATISTICS

POWERS = np.array([0.2, 0.4, 0.6, 0.8, 0.9])


def by_definition(name, p_values):
    capital = np.full(3, 1 / 3) if name == "jumper" else np.full(5, float(name != "shiryaev-roberts"))
    for p in p_values:
        if name == "jumper":
            capital = (0.99 * capital + 0.01 * capital.mean()) * (1 + np.array([-1, 0, 1]) * (p - 0.5))
            yield capital.sum()
        else:
            staked = {"mixture": capital, "cusum": np.maximum(capital, 1), "shiryaev-roberts": capital + 1}[name]
            capital = staked * POWERS * p ** (POWERS - 1)
            yield capital.mean()


def in_parts(update, values, cuts):
    return np.concatenate([update(part) for part in np.split(values, cuts)])


@pytest.mark.parametrize("name", STATISTICS)
def test_a_statistic_follows_its_definition_however_it_is_fed(name):
    p = np.random.default_rng(0).random(300) ** np.repeat([1, 2], 150)
    logs = in_parts(STATISTICS[name]().update, p, [1, 2, 9, 137, 200])
    assert_allclose(np.exp(logs), list(by_definition(name, p)), rtol=1e-9)


def test_the_jumper_by_hand():
    assert np.exp(STATISTICS["jumper"]().update(np.array([0.1, 0.1]))[-1]) == pytest.approx(1.1056)


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("p", [0.0, 0.001, 1.0])
def test_extreme_p_values_do_not_overflow(name, p):
    logs = in_parts(STATISTICS[name]().update, np.full(3000, p), 30)
    assert np.isfinite(logs).all()
    assert p == 1 or logs[-1] > 1000


def test_p_values_follow_their_definition_with_ties():
    scores = np.random.default_rng(0).integers(0, 40, 5000).astype(float)
    tau = np.random.default_rng(1).random(len(scores))
    slow = [((scores[:t] > s).sum() + tau[t - 1] * (scores[:t] == s).sum()) / t for t, s in enumerate(scores, start=1)]
    assert_allclose(in_parts(PValues(np.random.default_rng(1)).update, scores, 50), slow)


def test_p_values_of_a_constant_stream_are_uniform():
    assert kstest(in_parts(PValues(np.random.default_rng(0)).update, np.full(2000, 2.0), 20), "uniform").pvalue > 0.01
