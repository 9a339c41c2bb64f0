import numpy as np
import polars as pl
import pytest

import driftsim
from driftsim.simulator.errors import InputError
from driftsim.simulator.files.encoding import MOST_CATEGORIES


def test_gaps_take_the_mean_of_earlier_rows(load):
    table = load("a,y\n,1\n2,5\nNaN,2\n6,1\n-200.0,3\nn/a,9\nlost,4\n100,1\n", missing=[-200, "Lost"], warmup=2)
    assert table.x[:, 0].tolist() == [2, 2, 2, 6, 4, 4, 4, 100]
    assert "Imputed 5 missing or NaN values in 'a'" in table.notes[-1]


def test_a_column_that_starts_after_the_warm_up_counts_from_its_first_value(load):
    table = load("a,y\n,1\n,5\n2001,2\n2005,1\n,3\n", warmup=2)
    assert table.x[:, 0].tolist() == [0, 0, 0, 4, 2]
    assert "The warm-up has no value of 'a'" in table.notes[-1]


@pytest.mark.parametrize("warmup", [0, 50])
def test_the_blank_at_the_top_of_a_lag_costs_next_to_nothing(warmup):
    price = pl.Series(2000 + np.random.default_rng(0).normal(size=400).cumsum())
    frame = pl.DataFrame({"lag": price.shift(1), "price": price})

    def regret(source):
        stream = {"source": source, "target": "price", "features": ["lag"], "warmup": warmup, "batch_size": 5}
        utility = {"kind": "newsvendor", "actions": list(range(1960, 2020))}
        decisions = driftsim.run({"stream": stream, "utility": utility, "agents": [{"kind": "ppdm"}]}).decisions
        return decisions["regret"].tail(300).mean()

    assert regret(frame) == pytest.approx(regret(frame[1:]), rel=0.05)


def test_imputing_keeps_a_constant_constant(load):
    assert set(load(pl.DataFrame({"a": [0.1, 0.1, None] * 20, "y": range(60)})).x[:, 0]) == {0.1}


@pytest.mark.parametrize("rows", [60, 150, 299])
def test_later_rows_change_no_earlier_features(load, rows):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "shop": [f"s{rng.integers(1 + row // 4)}" for row in range(300)],
            "a": np.where(rng.random(300) < 0.3, np.nan, rng.normal(size=300)),
            "kind": [[None, "z", "b", "a"][rng.integers(2 + row // 100)] for row in range(300)],
            "y": rng.normal(size=300),
        }
    )
    early, whole = load(frame.head(rows)).x, load(frame).x
    np.testing.assert_array_equal(whole[:rows, : early.shape[1]], early)
    assert not whole[:rows, early.shape[1] :].any()


def test_many_categories_have_a_bounded_width(load):
    table = load(pl.DataFrame({"shop": [f"s{row % 200}" for row in range(1000)], "y": range(1000)}))
    assert table.x.shape == (1000, MOST_CATEGORIES + 1)
    assert (table.x.sum(axis=1) == 1).all()


def test_dates_row_numbers_and_ids_are_features_only_on_request(load):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "n": range(1, 21),
            "order_id": rng.choice(10**6, 20, replace=False),
            "code": [f"K-{row}" for row in range(20)],
            "day": [f"1970-01-{row + 1:02}" for row in range(20)],
            "paid": rng.choice(10**6, 20, replace=False),
            "y": rng.normal(size=20),
        }
    )
    table = load(frame)
    assert table.features == ("paid",)
    assert all(repr(name) in " ".join(table.notes) for name in ("n", "order_id", "code", "day"))
    assert load(frame, features=["N", "day"]).x[:2].tolist() == [[1, 0], [2, 1]]


def test_the_index_of_a_filtered_pandas_frame_is_no_feature(load):
    rows = "".join(f"{index},{index % 5},{index % 3}\n" for index in (7, 40, 12, 95, 31, 66))
    assert load(",a,y\n" + rows).features == ("a",)
    assert load(rows, target="3").features == ("column_1", "column_2")


def test_a_column_cannot_be_both_chosen_and_dropped(load):
    with pytest.raises(InputError, match="`features` and `drop` both name 'a'"):
        load("a,b,y\n1,2,3\n", features=["a", "b"], drop=["A"])
