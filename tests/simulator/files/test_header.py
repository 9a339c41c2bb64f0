import pytest

from driftsim.simulator.errors import InputError


@pytest.mark.parametrize("target", ["column_2", "2"])
@pytest.mark.parametrize(
    "content",
    [
        "5,2\n3,4\n9,7\n",
        ",2\n3,4\n9,7\n",
        "?,2\n3,4\n9,7\n",
        "red,2\nblue,4\nblue,7\n",
        "5,5;2\n3,5;4\n9,5;7\n",
    ],
)
def test_a_first_row_of_data_is_kept(load, content, target):
    assert load(content, target=target).y.tolist() == [2, 4, 7]


def test_a_first_row_of_text_is_kept(load):
    table = load("p,x\ne,b\ne,x\np,b\n", target="column_1")
    assert table.y.tolist() == [1, 0, 0, 1]
    assert "header = true" in table.notes[0]


def test_a_value_is_not_taken_for_the_targets_name(load):
    with pytest.raises(InputError, match=r"no column 'p'.*column_1"):
        load("p,x\ne,b\ne,x\np,s\n", target="p")


def test_a_header_can_be_declared_either_way(load):
    assert load("7,1\n3,4\n9,2\n", target="1", header=True).y.tolist() == [4, 2]
    assert load("a,b\nc,d\ne,d\n", target="2", header=False).y.tolist() == [0, 1, 1]


def test_numbers_can_name_columns(load):
    assert load("2020,2021\n3,4\n9,2\n", target="2021").y.tolist() == [4, 2]
    assert load("0,1,2\n0.5,3,4\n1.5,9,7\n", target="2").y.tolist() == [4, 7]


def test_a_misspelt_column_gets_a_suggestion(load):
    with pytest.raises(InputError, match=r"'salse' for `target`. Did you mean 'Sales'"):
        load("Report\na,Sales\n1,2\n3,4\n", target="salse")


def test_short_rows_are_padded_openly(load):
    assert load("y,a,\n1,2\n3\n5,6\n").notes[0] == "Padded 1 short row with empty cells, first at line 3."


def test_a_repeated_name_loses_no_column(load):
    assert load("a,a,y\n1,5,2\n7,3,4\n").x.tolist() == [[1, 5], [7, 3]]
