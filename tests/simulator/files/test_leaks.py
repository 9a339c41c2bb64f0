import numpy as np
import polars as pl
import pytest

rng = np.random.default_rng(0)
A, B, C = rng.integers(0, 500, (3, 200)).astype(float)
Y = A + B
LEAKS = {
    "copy": {"p": Y},
    "other units": {"p": (Y * 1.8 + 32).round(1)},
    "logarithm": {"p": np.log(Y).round(4)},
    "sum": {"p": A, "q": B},
    "sum with gaps": {"p": np.where(C < 50, np.nan, A), "q": B},
    "sum and copy": {"p": A, "q": B, "r": Y},
    "sum far from zero": {"p": A + 1e9, "q": B * 1e-9},
}


@pytest.mark.parametrize("name", LEAKS)
def test_leaks_are_left_out_and_named(load, name):
    table = load(pl.DataFrame({"c": C, "twice": 2 * C, **LEAKS[name], "y": Y}))
    assert table.features == ("c", "twice")
    assert f"Left out {', '.join(map(repr, LEAKS[name]))}," in table.notes[0]


def test_a_relabelled_class_is_a_leak(load):
    y = rng.integers(0, 3, 200)
    frame = {"c": C, "word": np.array(["u", "v", "w"])[y], "code": np.array([5, 1, 2])[y]}
    assert load(pl.DataFrame({**frame, "y": np.array(["a", "b", "c"])[y]})).features == ("c",)


def test_a_copy_of_a_rare_event_is_found_in_a_long_file(load):
    y = np.isin(np.arange(200_000), [5, 70_001, 123_457, 199_000]).astype(float)
    assert load(pl.DataFrame({"c": np.resize(C, len(y)), "p": y, "y": y})).features == ("c",)


@pytest.mark.parametrize(("frame", "features"), [({"c": C}, ["p", "q"]), ({}, None)])
def test_leaks_that_are_asked_for_or_alone_are_used_openly(load, frame, features):
    table = load(pl.DataFrame({**frame, "p": A, "q": B, "y": Y}), features=features)
    assert table.features == ("p", "q")
    assert "Using 'p', 'q', which can reproduce the target" in table.notes[0]


def test_a_strong_predictor_is_no_leak(load):
    assert load(pl.DataFrame({"a": A, "b": B, "c": C, "y": Y + rng.normal(0, 0.1, 200)})).notes == ()


@pytest.mark.parametrize("rows", [3, 6, 12, 25])
@pytest.mark.parametrize("copies", [1, 5])
def test_a_chance_fit_of_few_rows_is_no_leak(load, rows, copies):
    data = np.tile(np.random.default_rng(rows).normal(size=(rows, 31)), (copies, 1))
    table = load(pl.DataFrame(data), target="column_30")
    assert table.x.shape[1] == 30
