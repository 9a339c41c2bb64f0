import pytest

Y = [120, 80, 95, 143, 61, 107, 99, 130, 72, 88, 115, 91]
TABLE = "shop,a,y\n" + "".join(f"{'uvw'[row % 3]},{row * 7 % 5}.5,{y}\n" for row, y in enumerate(Y))


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "ending",
    [
        "Total,,1201",
        "Total,,20000\nSource: shop",
        "Total,,1201\nAverage,2.3,100.1\nMax,4.5,143",
        "Average,2.33,100\nTotal,28,1201",
        "Total 2024,,1201",
        ",,1201",
        ",28,1201\n,2.3,100.08",
        "Totaal,28,1201",
    ],
)
def test_summaries_are_skipped_and_noted(load, ending, separator):
    content = TABLE + ending
    table = load(content if separator == "," else content.replace(",", ";").replace(".", ","))
    assert table.y.tolist() == Y
    assert any(f"Skipped {len(ending.splitlines())} row" in note and "(line 14" in note for note in table.notes)


def test_a_label_or_footnote_in_a_column_of_numbers_is_skipped(load):
    assert load("y,a\n5,1\n2,8\n9,3\nTotal 2024,12\nSource: shop\n").y.tolist() == [5, 2, 9]


@pytest.mark.parametrize(
    "ending", ["Total Recall,,77", "Total,1.5,77\nu,2.5,60", "Average,1.5,77", ",,77", ",,100", "u,1.5,1201"]
)
def test_rows_that_only_resemble_summaries_are_kept(load, ending):
    assert len(load(TABLE + ending).y) == len(Y) + len(ending.splitlines())


@pytest.mark.parametrize("content", ["k,y\nu,1\nv,2\nw,3\n", "k,y\nu,1\nv,1\nw,1\nu,3\n", "k,y\nu,0\nv,1\nw,0\n,1\n"])
def test_a_sum_by_coincidence_is_kept(load, content):
    assert len(load(content).y) == content.count("\n") - 1
