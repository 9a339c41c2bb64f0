import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

import driftsim
from driftsim import Gaussian, InputError

numbers = st.floats(-100, 100)


@given(st.lists(numbers, min_size=1, max_size=6), st.floats(0, 9), st.floats(0, 9), st.lists(numbers, min_size=1))
def test_the_newsvendor_is_its_definition(actions, underage, overage, labels):
    utility = driftsim.utility("newsvendor", actions=actions, underage=underage, overage=overage)
    labels = [*labels, *actions]
    expected = [[-underage * max(y - q, 0) - overage * max(q - y, 0) for q in actions] for y in labels]
    assert_allclose(utility(labels), expected, atol=1e-10)
    point_masses = Gaussian(np.array(labels), np.zeros(len(labels)))
    assert_allclose(utility.expected(point_masses), expected, atol=1e-9)


def test_a_label_at_the_threshold_is_positive():
    utility = driftsim.utility(threshold=2, tp=0.3, tn=0.1, fp=-2, fn=-10)
    assert utility([1.99, 2]).tolist() == [[0.1, -2], [-10, 0.3]]
    assert_allclose(utility.expected(Gaussian(np.array([2.0]), np.zeros(1))), [[-10, 0.3]])


def bonus(y, action, rate=1.0):
    return rate * np.minimum(y, action) - 0.3 * action


@pytest.mark.parametrize(
    ("keys", "tolerance"),
    [
        (
            {
                "kind": "table",
                "actions": ["a", "b", "abstain"],
                "edges": [-1, 0.5],
                "values": [[3, 0, -4], [-5, 1, 2], [0, 0, 0]],
            },
            1e-9,
        ),
        ({"kind": "newsvendor", "actions": [0.5, -1], "underage": 4}, 1e-9),
        ({"kind": bonus, "actions": [-1, 0.5], "params": {"rate": 2}}, 1e-5),
    ],
)
def test_expected_utility_matches_numerical_integration(keys, tolerance):
    utility = driftsim.utility(**keys)
    expected, _ = integrate.quad_vec(lambda y: utility([y])[0] * stats.norm.pdf(y, 0.2, 1.3), -14, 14, points=[-1, 0.5])
    assert_allclose(utility.expected(Gaussian(np.array([0.2]), np.array([1.3])))[0], expected, atol=tolerance)


def test_a_tie_goes_to_the_lowest_index_whatever_the_rounding():
    assert driftsim.utility().choose(np.array([[0.3, 0.1 + 0.2], [0.3, 0.3001]])).tolist() == [0, 1]


def test_a_tables_columns_follow_its_own_order_of_classes():
    table = {"kind": "table", "actions": ["a"], "classes": [2, 0, 1], "values": [[20, 0, 10]]}
    scenario = {"stream": {"source": "blobs", "batches": 2}, "utility": table, "agents": [{"kind": "constant"}]}
    decisions = driftsim.run(scenario).decisions
    assert (decisions["utility"] == 10 * decisions["label"]).all()


def test_a_users_utility_that_gives_nan_is_bad_input():
    def broken(y, action):
        return np.where(y > 0, np.nan, 0)

    with pytest.raises(InputError, match="'broken', for action 1, gave nan"):
        driftsim.run({"utility": {"kind": broken, "actions": [1]}, "agents": [{"kind": "constant"}]})
