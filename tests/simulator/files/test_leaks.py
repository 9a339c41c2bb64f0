import numpy as np
import polars as pl
import pytest

from driftsim.simulator.errors import InputError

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
    "sum, then rounded": {"p": A / 10, "q": B + 0.45 * np.sin(np.arange(200))},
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


@pytest.mark.parametrize("seed", range(5))
def test_a_sum_that_is_exact_to_the_cent_is_left_out(load, seed):
    u, v = np.random.default_rng(seed).uniform(1, 9, (2, 200))
    table = load(pl.DataFrame({"c": C, "u": u.round(2), "v": v.round(2), "y": (u + v).round(2)}))
    assert table.features == ("c",)
    assert table.notes[0].startswith("Left out 'u', 'v',")


TYPO = np.arange(200) == 50
NOISE = np.random.default_rng(1).normal(size=200)
SUSPECTS = {
    "low noise": ({"p": A, "q": B}, Y + 0.1 * NOISE),
    "noise above the rounding": ({"p": A / 100, "q": B / 100}, ((Y + 2 * NOISE) / 100).round(2)),
    "noise below the rounding": ({"p": A / 10, "q": B / 10}, (Y / 10 + NOISE / 1000).round(4)),
    "last digit mistyped": ({"p": A, "q": B}, Y + TYPO),
    "target mistyped": ({"p": A, "q": B}, Y + 9000 * TYPO),
    "term mistyped": ({"p": A + 1e6 * TYPO, "q": B}, Y),
    "status": ({"p": np.array(["paid", "lost", "open", "late"])[A.astype(int) % 4]}, A % 2),
    "coded status": ({"p": A % 4}, A % 2),
    "threshold": ({"p": A}, np.where(A > 245, "late", "ok")),
    "filled in for one class": ({"p": np.where(A > 245, B, np.nan)}, np.where(A > 245, "late", "ok")),
}


@pytest.mark.parametrize("name", SUSPECTS)
def test_near_leaks_are_used_and_named(load, name):
    columns, y = SUSPECTS[name]
    table = load(pl.DataFrame({"c": C, **columns, "y": y}))
    assert {feature.split("=")[0] for feature in table.features} == {"c", *columns}
    assert table.notes[0].startswith(f"Using {', '.join(map(repr, columns))}, from which the target 'y' follows")


def test_a_strong_predictor_is_no_leak(load):
    assert load(pl.DataFrame({"a": A, "b": B, "c": C, "y": Y + 20 * NOISE})).notes == ()
    assert load(pl.DataFrame({"a": A, "c": C, "y": 1 * (A + 50 * NOISE > 245)})).notes == ()


@pytest.mark.parametrize("rows", [4, 8, 12, 20, 50])
def test_unrelated_columns_raise_no_alarm(load, rows):
    draw = np.random.default_rng(rows)
    for labels in [2, 3, 1000] * 10:
        frame = {"a": draw.normal(size=rows).round(1), "b": draw.integers(4, size=rows) / 2}
        assert load(pl.DataFrame({**frame, "y": np.sort(draw.integers(labels, size=rows))})).notes == ()


@pytest.mark.parametrize(
    ("file", "target"),
    [("hour.csv", "cnt"), ("SeoulBikeData.csv", "rented bike count"), ("agaricus-lepiota.data", "1")],
)
def test_public_files_raise_no_alarm(load, shared_data, file, target):
    assert "nearly every row" not in " ".join(load(shared_data / file, target=target).notes)


@pytest.mark.parametrize("stakes", ["Y", "doubled"])
def test_stakes_cannot_give_away_the_target(load, stakes):
    with pytest.raises(InputError, match=r"`stakes` cannot be .* give away the target 'y'"):
        load(pl.DataFrame({"c": C, "doubled": 2 * Y, "y": Y}), stakes=stakes, drop=["doubled"])


@pytest.mark.parametrize("rows", [3, 6, 12, 25])
@pytest.mark.parametrize("copies", [1, 5])
def test_a_chance_fit_of_few_rows_is_no_leak(load, rows, copies):
    data = np.tile(np.random.default_rng(rows).normal(size=(rows, 31)), (copies, 1))
    table = load(pl.DataFrame(data), target="column_30")
    assert table.x.shape[1] == 30


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("kind", [bool, int])
def test_every_indicator_of_the_classes_is_left_out(load, classes, kind):
    y = A.astype(int) % classes
    dummies = {f"is {label}": (y == label).astype(kind) for label in range(classes)}
    assert load(pl.DataFrame({"c": C, **dummies, "y": np.array([*"uvwxz"])[y]})).features == ("c",)


@pytest.mark.parametrize("seed", range(8))
def test_rounded_copies_are_left_out(load, seed):
    draw = np.random.default_rng(seed)
    y, whole = draw.lognormal(5, 1, 200), draw.integers(40, size=200)
    for copy, target in (np.log(y).round(1), y), (np.log(y.round()).round(1), y.round()), (whole, whole + 0.95):
        assert load(pl.DataFrame({"c": C, "copy": copy, "y": target})).features == ("c",)
    assert load(pl.DataFrame({"c": C, "p": whole, "y": whole + draw.choice([0.95, 0.99], 200)})).features == ("c",)


def test_a_sum_whose_zeros_are_blank_is_left_out(load):
    parts = np.random.default_rng(2).poisson(0.7, (200, 4)) * np.array([1.0, 3, 7, 9])
    frame = pl.DataFrame(np.where(parts, parts, np.nan)).with_columns(c=C, y=parts.sum(axis=1))
    assert load(frame).features == ("c",)


@pytest.mark.parametrize("seed", range(6))
def test_sparse_columns_hide_no_sum(load, seed):
    draw = np.random.default_rng(seed)
    p, q = draw.integers(1, 50, (2, 3000)) * (draw.random(3000) < 0.05)
    u, v = np.where(draw.random((2, 3000)) < 0.1, draw.normal(size=(2, 3000)), np.nan)
    assert load(pl.DataFrame({"p": p, "q": q, "u": u, "v": v, "y": p + q})).features == ("u", "v")


@pytest.mark.parametrize("noise", [1, 30])
def test_a_coarse_cause_and_a_trend_are_kept(load, noise):
    draw = np.random.default_rng(3)
    size, year = draw.integers(30, size=900), np.arange(900) // 30
    price = (100 * size**1.5 + draw.uniform(-noise, noise, 900)).round(2)
    assert "size" in load(pl.DataFrame({"c": draw.random(900), "size": size, "y": price})).features
    total = np.exp(year / 9 + draw.random(900) / 9)
    assert "year" in load(pl.DataFrame({"c": draw.random(900), "year": year, "y": total})).features


def test_many_yes_or_no_columns_hide_no_sum(load):
    answers = np.random.default_rng(4).choice(["yes", "no"], (40, 60))
    table = load(pl.DataFrame(answers).with_columns(p=A[:40], q=B[:40], y=Y[:40]))
    assert "Left out 'p', 'q'," in " ".join(table.notes)
