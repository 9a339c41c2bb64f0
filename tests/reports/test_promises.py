import numpy as np
import pytest
from scipy import stats

from driftsim.reports.views import Views
from driftsim.simulator.protocol import Promise


@pytest.fixture
def check(make_log):
    def run(promise, covered, columns=None, **options):
        log = make_log({"a": {"covered": covered, **(columns or {})}}, totals={"a": {"promise": promise}}, **options)
        return Views(log).promises().to_dicts()

    return run


@pytest.mark.parametrize("independent", [True, False])
@pytest.mark.parametrize(("rate", "outcome"), [(0.05, "kept"), (0.3, "broken")])
def test_a_miss_rate_is_measured(check, rate, outcome, independent):
    covered = np.random.default_rng(0).random((5, 200)) > rate
    (row,) = check(Promise("marginal", "", level=0.1), covered, independent=independent)
    assert (row["measured"], row["outcome"]) == (pytest.approx(1 - covered.mean()), outcome)


def test_a_rate_over_the_bound_by_chance_is_not_broken(check):
    covered = np.arange(100) >= np.array([[8], [11], [14]])
    assert check(Promise("marginal", "", level=0.1), covered)[0]["outcome"] == "over, but not clearly"


def test_joint_and_fractional_promises_count_replications(check):
    covered = np.ones((5, 20), dtype=bool)
    covered[0, :3] = covered[1, [0, 1, 10, 11]] = False
    (joint,) = check(Promise("joint", "", level=0.1), covered, size=10)
    (fraction,) = check(Promise("fraction", "", level=0.1, fraction=0.2), covered, size=10)
    assert (joint["measured"], fraction["measured"]) == (0.4, 0.2)
    assert (joint["low"], joint["high"]) == pytest.approx(tuple(stats.binomtest(2, 5).proportion_ci()))


def test_a_post_hoc_promise_divides_each_miss_by_its_level(check):
    (row,) = check(Promise("post-hoc", ""), [False, True, True, False], {"level": [0.5, 0.1, 0.0, 0.25]})
    assert (row["promised"], row["measured"]) == (1, 1.5)


def test_certificates_are_checked_without_refit_costs(check):
    columns = {"regret": [0.0, 3.0, 1.0, 1.0], "cost": [0.0, 1.0, 0.0, 0.0]}
    _, risk = check(
        Promise("marginal", "", level=0.1, certificate="risk"), True, columns | {"certificate": [0, 4, 2, 1]}
    )
    floors = {"certificate": [0, -2, -0.5, -np.inf]}
    _, floor = check(Promise("marginal", "", level=0.1, certificate="floor"), True, columns | floors)
    assert (risk["measured"], floor["measured"]) == (0.5, 0.25)


@pytest.mark.parametrize(
    ("assumes", "drift", "stream", "expected"),
    [
        ("stream", None, {}, "met"),
        ("stream", "covariate", {}, "not met"),
        ("stream", None, {"revealed_by": [1]}, "not met"),
        ("stream", None, {"source": "file"}, "unknown"),
        ("covariate", "covariate", {}, "met"),
        ("covariate", "noise", {}, "not met"),
        ("batch", "concept", {"calibration": 5}, "met"),
        ("batch", None, {}, "not met"),
        ("model", None, {}, "unknown"),
        ("model", "concept", {}, "not met"),
        ("nothing", "concept", {"source": "file"}, "met"),
    ],
)
def test_assumptions_are_judged_against_the_scenario(check, assumes, drift, stream, expected):
    events = [{"kind": "drift_weight", "batch": 1, "value": 1.0, "name": f"1: abrupt {drift}"}] * bool(drift)
    (row,) = check(Promise("marginal", "", assumes, 0.1), [True] * 3, events=events, stream=stream)
    assert row["assumptions"] == expected
