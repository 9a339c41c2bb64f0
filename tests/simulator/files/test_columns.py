from datetime import UTC, datetime

import pytest

from driftsim.simulator.errors import InputError


def column(*cells, separator=";"):
    return f"a{separator}y\n" + "".join(f"{cell}{separator}{row % 3}\n" for row, cell in enumerate(cells))


def test_a_late_fraction_is_a_number(load):
    assert load(column(*[0] * 150, 0.5)).x[-2:, 0].tolist() == [0, 0.5]


@pytest.mark.parametrize("word", ["oops", "#DIV/0!", "inf", "-1e60", "2,5"])
def test_a_stray_cell_among_numbers_is_an_error(load, word):
    with pytest.raises(InputError, match=f"line 5, column 'a': '{word}'"):
        load(column(1.5, 2.5, 0.5, word, 4.5))


def test_a_dropped_column_is_not_read(load):
    assert load(column(1.5, 2.5, "oops", 4.5), drop=["A"]).features == ("constant",)


def test_a_few_numbers_and_a_common_word_are_categories(load):
    assert load(column(*[2, 4, "more"] * 5, 4, 2)).features == ("a=2", "a=4", "a=more")


def test_percentages_are_fractions(load):
    assert load(column("50%", "12,5 %")).x[:, 0].tolist() == [0.5, 0.125]


@pytest.mark.parametrize(("cell", "thousands", "decimal"), [("1,234", ".", ","), ("1.234", ",", ".")])
def test_an_open_separator_needs_the_option_or_another_column(load, cell, thousands, decimal):
    with pytest.raises(InputError, match=r"line 3.*ambiguous.*`decimal`"):
        load(column(7, cell))
    assert load(column(7, cell), decimal=thousands).x[1, 0] == 1234
    assert load(column(7, cell), decimal=decimal).x[1, 0] == 1.234
    assert load(f"a;y\n7;0{thousands}5\n{cell};1\n").x[1, 0] == 1234


@pytest.mark.parametrize("separator", ["\t", "|", ";"])
def test_a_point_before_three_digits_is_open_unless_commas_separate(load, separator):
    content = "day,y\n31.01.2024,1.659\n01.02.2024,987\n".replace(",", separator)
    with pytest.raises(InputError, match=r"line 2, column 'y': '1\.659' is ambiguous"):
        load(content)
    assert load(content, decimal=",").y.tolist() == [1659, 987]
    assert load(content.replace("987", "1987.125")).y.tolist() == [1.659, 1987.125]


def test_a_late_thousands_point_among_decimal_commas(load):
    assert load(column(*["0,5"] * 30, "1.234")).x[-2:, 0].tolist() == [0.5, 1234]


@pytest.mark.parametrize(("week", "day"), [("2025-W01", 30), ("2025W01", 30), ("2025-W01-2", 31)])
def test_iso_weeks_are_dates(load, week, day):
    assert load(column(week)).features == ("constant",)
    assert load(column(week), time="a").time[0] == datetime(2024, 12, day, tzinfo=UTC).timestamp() * 1e6


def test_three_decimals_need_no_option_between_commas(load):
    assert load(column(7, "1.234", separator=",")).x[1, 0] == 1.234


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 15:04:00",
        "2024-01-31T15:04",
        "2024-01-31T16:04:00.000+01:00",
        "2024-01-31T15:04:00Z",
        "2024/1/31 15:04",
        "31/01/2024 15:04",
        "31.01.24 15:04",
        "1/31/2024 3:04 PM",
        "31 Jan 2024 15:04",
        "Wed, 31 Jan 2024 15:04:00 GMT",
        "January 31, 2024 3:04 pm",
    ],
)
def test_forms_of_a_date(load, cell):
    assert load(column(cell), time="a").time[0] == datetime(2024, 1, 31, 15, 4, tzinfo=UTC).timestamp() * 1e6


def test_a_word_that_starts_like_a_month_is_no_date(load):
    assert load(column("Market 1", "Market 2")).features == ("a=Market 1", "a=Market 2")


def test_a_word_among_dates_is_an_error(load):
    with pytest.raises(InputError, match="line 3, column 'a': 'soon' is not a date"):
        load(column("2024-01-01", "soon"), time="a")


def test_day_and_month_are_never_guessed(load):
    dates = column("01/02/2024", "02/01/2024")
    with pytest.raises(InputError, match=r"line 2, column 'a': '01/02/2024' is ambiguous.*date_format"):
        load(dates, time="a")
    assert load(dates, time="a", date_format="%d/%m/%Y").y.tolist() == [1, 0]
    assert load(dates, time="a", date_format="%m/%d/%Y").y.tolist() == [0, 1]
    assert load(column("01/02/2024", "02/01/2024", "13/02/2024"), time="a").y.tolist() == [1, 0, 2]
    assert load(dates).y.tolist() == [0, 1]


def test_a_short_year_first_is_not_read_as_a_day(load):
    with pytest.raises(InputError, match="ambiguous"):
        load(column("24/01/30", "24/01/31", "24/02/01"), time="a")


def test_plain_numbers_order_rows_stably(load):
    table = load(column(10, 9, 9), time="a")
    assert table.y.tolist() == [1, 2, 0]
    assert table.time is None


def test_a_row_needs_a_time(load):
    with pytest.raises(InputError, match="line 3, column 'a': an empty cell"):
        load(column("2024-01-01", "", "2024-01-03"), time="a")


@pytest.mark.parametrize(
    "cell", ["04/2001", "04.2001", "4-2001", "2001Q2", "2001-q2", "Q2 2001", "2001M04", "01Apr2001", "1APR01"]
)
def test_months_and_quarters_are_dates(load, cell):
    assert load(column(cell, cell)).features == ("constant",)
    assert load(column(cell), time="a").time[0] == datetime(2001, 4, 1, tzinfo=UTC).timestamp() * 1e6
