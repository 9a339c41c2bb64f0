import numpy as np
import polars as pl
import pytest

from driftsim.simulator.files.encoding import MOST_CATEGORIES


def test_gaps_take_the_mean_of_earlier_rows(load):
    table = load("a,y\n,1\n2,5\nNaN,2\n6,1\n-200.0,3\nn/a,9\nlost,4\n100,1\n", missing=[-200, "Lost"])
    assert table.x[:, 0].tolist() == [0, 2, 2, 6, 4, 4, 4, 100]
    assert "Imputed 5 missing or NaN values in 'a'" in table.notes[-1]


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
