from contextlib import suppress
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftsim.simulator.errors import InputError

FRAME = pl.DataFrame(
    {
        "day": [date(2024, 1, 3), date(2024, 1, 1), date(2024, 1, 2)],
        "a": [0.1, 7.0, None],
        "open": [True, False, True],
        "town": pl.Series(["x", "z", "x"], dtype=pl.Categorical),
        "y": [3, 1, 8],
    }
)


@pytest.mark.parametrize("form", ["polars", "lazy", "parquet", "csv", "pandas"])
def test_frames_and_files_agree(load, tmp_path, form):
    FRAME.write_parquet(tmp_path / "data.bin")
    source = {"polars": FRAME, "lazy": FRAME.lazy(), "parquet": tmp_path / "data.bin", "csv": FRAME.write_csv()}.get(
        form
    )
    if form == "pandas":
        source = pytest.importorskip("pandas").DataFrame(FRAME.to_dict(as_series=False))
    table = load(source, time="day")
    assert table.features == ("a", "open=false", "town=z", "open=true", "town=x")
    assert table.x.tolist() == [[7, 1, 1, 0, 0], [7, 0, 0, 1, 1], [0.1, 0, 0, 1, 1]]
    assert table.y.tolist() == [1, 8, 3]
    assert table.time[0] == 1_704_067_200_000_000


@pytest.mark.parametrize("name", ["*", "^a$", "a.b", "x[0]"])
def test_a_name_is_no_pattern(load, name):
    assert load(pl.DataFrame({name: [4, None, 2], "y": [1, 2, 3]})).features == (name,)


def test_a_lazy_frame_that_fails_is_an_input_error(load):
    with pytest.raises(InputError, match="lazy frame cannot be collected"):
        load(FRAME.lazy().select("absent"))


def test_a_missing_file_gets_a_suggestion(load, tmp_path):
    (tmp_path / "sales.csv").touch()
    with pytest.raises(InputError, match=r"sale\.csv does not exist. Did you mean 'sales\.csv'"):
        load(tmp_path / "sale.csv")


def test_rows_without_a_target_are_skipped_and_counted(load):
    table = load("a,y\n5,1\n2,\n9,-200\n4,NA\n1,7\n", missing=[-200])
    assert (table.x[:, 0].tolist(), table.y.tolist()) == ([5, 1], [1, 7])
    assert table.notes == ("Skipped 3 rows without a value of 'y', first at line 3.",)


@pytest.mark.parametrize("cell", ["NaN", "inf"])
def test_a_label_that_is_no_number_must_be_declared(load, cell):
    content = f"a,y\n5,1\n2,{cell}\n1,7\n"
    with pytest.raises(InputError, match=r"line 3, column 'y'.*NaN.*missing"):
        load(content)
    assert load(content, missing=[cell]).y.tolist() == [1, 7]


def test_classes_are_sorted(load):
    numeric = load("a,y\n5,10\n2,2.0\n1,-1\n", classes=True)
    assert (numeric.classes, numeric.y.tolist()) == (("-1", "2", "10"), [2, 1, 0])
    text = load("a,y\n5,yes\n2,no\n1,YES\n")
    assert (text.classes, text.y.tolist()) == (("no", "yes"), [1, 0, 1])


def test_quantities_with_units_are_not_classes(load):
    with pytest.raises(InputError, match="too many to be classes"):
        load("a,y\n" + "".join(f"1,{row} kg\n" for row in range(30)))


def test_stakes_follow_their_rows_and_stay_a_feature(load):
    table = load("t,size,y\n2,5,1\n1,0,2\n", time="t", stakes="Size")
    assert table.stake.tolist() == table.x[:, 0].tolist() == [0, 5]
    with pytest.raises(InputError, match="line 2, column 'size': '-5' cannot be a stake"):
        load("t,size,y\n2,-5,1\n1,0,2\n", time="t", stakes="size")


def test_bike_sharing(load, shared_data):
    table = load(shared_data / "hour.csv", target="cnt")
    assert table.x.shape == (17_379, 12)
    assert not {"instant", "casual", "registered"} & set(table.features)


def test_seoul(load, shared_data):
    table = load(shared_data / "SeoulBikeData.csv", target="rented bike count", time="Date")
    assert "Temperature(°C)" in table.features
    assert table.y[:2].tolist() == [254, 204]
    assert set(np.diff(table.time)) == {0, 86_400_000_000}


def test_mushroom(load, shared_data):
    table = load(shared_data / "agaricus-lepiota.data", target="column_1")
    assert (table.x.shape, table.classes, table.y[0]) == ((8_124, 116), ("e", "p"), 1)


CELLS = st.sampled_from(
    [
        *("", " ", "y", "a", "0", "1", "2", "-3.5", "1,234", "1.234", "1e999", "1e-320", "NaN", "?", "-200"),
        *(
            '"',
            '"a,b"',
            "2024-01-02",
            "01/02/24",
            "9:30",
            "99:99",
            "Total",
            "#",
            "^.*$",
            "*",
            "é",
            "\0",
            "\x1f",
        ),
    ]
)
GRIDS = st.builds(
    lambda separator, header, rows, copies: "\n".join(map(separator.join, [header, *rows * copies])),
    st.sampled_from(",;\t| "),
    st.just(["a", "b", "y"]) | st.lists(CELLS, max_size=4),
    st.lists(
        st.lists(CELLS, min_size=3, max_size=3) | st.lists(CELLS | st.text(max_size=4), max_size=4),
        max_size=6,
    ),
    st.sampled_from([1, 6]),
)
OPTIONS = st.fixed_dictionaries(
    {"target": st.sampled_from(["y", "y", "1"])},
    optional={
        "time": st.sampled_from(["a", "2"]),
        "header": st.booleans(),
        "classes": st.booleans(),
        "missing": st.just([-200, "NaN", "inf"]),
        "stakes": st.just("b"),
        "features": st.just(["a"]),
        "decimal": st.sampled_from(".,"),
        "date_format": st.sampled_from(["%d/%m/%y", "%s", "%", "%H", ""]),
    },
)


@settings(max_examples=500)
@given(content=GRIDS | st.binary(), options=OPTIONS)
def test_any_bytes_give_a_table_or_an_input_error(load, content, options):
    with suppress(InputError):
        table = load(content, **options)
        assert table.x.shape == (len(table.y), len(table.features))
        assert table.x.size
        assert np.isfinite(table.x).all()
        assert np.isfinite(table.y).all()


def test_a_pandas_frame_keeps_its_index_of_dates_and_its_durations(load):
    pd = pytest.importorskip("pandas")
    days = pd.date_range("1970-01-02", periods=3, name="Day")
    frame = pd.DataFrame({"wait": pd.to_timedelta([90, 30, 45], "min"), "y": [1, 5, 2]}, days)
    table = load(frame, time="day")
    assert table.x.tolist() == [[5400], [1800], [2700]]
    assert table.time[0] == 86_400e6
