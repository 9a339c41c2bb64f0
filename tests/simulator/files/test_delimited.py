"""A file as people save it gives the same table as a clean one."""

import re
import unicodedata

import numpy as np
import pytest

from driftsim.simulator.errors import InputError

CLEAN = """\
Day,Temp °C,Town,y
2024-01-13,-1.5,Zürich,1200.5
2024-01-14,2.25,New York,80
2024-01-15,0.5,Zürich,95.25
2024-01-16,7,Málaga,3
"""
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "quoted decimal commas": QUOTED.replace(".", ","),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"'),
    "thousands points": GERMAN.replace("1200,5", "1.200,5"),
    "thousands spaces": GERMAN.replace("1200,5", "1\xa0200,5"),
    "currency": CLEAN.replace(",80", ",$80"),
    "minus sign": CLEAN.replace("-1.5", "−1.5"),
    "brackets": CLEAN.replace("-1.5", "(1.5)"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be")},
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "titles": "Sales, by day\nExported 2024-02-01\n\n" + CLEAN,
    "padded title that is the target's name": "Y,,,\n,,,\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "empty rows": "\n\n" + CLEAN.replace("80\n", "80\n\n  \n,,,\n") + ",,,\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": QUOTED,
    "spaces round quotes": QUOTED.replace(",", " , "),
    "totals": CLEAN + "Total,8.25,,1378.75\n",
    "joined files": CLEAN.replace("80\n", f"80\n{HEADER}\n"),
    "rows in reverse": "\n".join([HEADER, *reversed(BODY.splitlines())]),
    "everything": ("Umsatz, täglich\n\n" + GERMAN.replace(";", " ; ")).replace("\n", "\r\n").encode("cp1252"),
}


@pytest.mark.parametrize("name", SAVED)
def test_saved_forms_agree(load, name):
    table = load(SAVED[name], target="Y", time="day")
    assert table.features == ("Temp °C", "Town=Zürich", "Town=New York", "Town=Málaga")
    assert table.x.tolist() == [[-1.5, 1, 0, 0], [2.25, 0, 1, 0], [0.5, 1, 0, 0], [7, 0, 0, 1]]
    assert table.y.tolist() == [1200.5, 80, 95.25, 3]
    assert table.time.tolist() == np.arange("2024-01-13", "2024-01-17", 86_400_000_000, "M8[us]").view("i8").tolist()


def test_utf8_among_many_numbers_is_not_taken_for_windows_1252(load):
    assert load("a,y\n" + "−3.43,1\n−0.25,2\n" * 20).x[:2, 0].tolist() == [-3.43, -0.25]


def test_columns_aligned_with_spaces(load):
    assert load("  a    y\n 1.5   2\n10.5  30\n").y.tolist() == [2, 30]


@pytest.mark.parametrize("top", ["y\n", "Sales, by day\n\ny\n", '"y"\n'])
@pytest.mark.parametrize("cells", [["20,63", "7", "-1,5"], ["7", "20,63", "-1,5"]])
def test_one_column_of_decimal_commas_under_a_header(load, top, cells):
    assert load(top + "\n".join(cells)).y.tolist() == [float(cell.replace(",", ".")) for cell in cells]


def test_one_column_of_decimal_commas_without_a_header_takes_the_option(load):
    content = "20,63\n7,25\n-1,5\n"
    assert load(content, target="1", decimal=",").y.tolist() == [20.63, 7.25, -1.5]
    split = load(content, target="1")
    assert split.y.tolist() == [20, 7, -1]
    assert 'decimal = ","' in split.notes[1]
    assert load("# counts\n" + content, target="2").y.tolist() == [63, 25, 5]


def test_quotes_hide_separators_and_line_breaks(load):
    table = load('a,y\n"x, ""big""\nline",1\n5" disk,2\n')
    assert table.features == ('a=x, "big"\nline', 'a=5" disk')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Title\n\nnote,y\n"two\nlines",1\n\nb,2\nc,3\nd,oops\n', "line 9, column 'y': 'oops'"),
        ("a,y\n1,2\n1,200,3\n4,5\n", "line 3: 3 cells, but the table has 2"),
        ('a,y\n1,2\n"open,3\n4,5\n', "line 3: a quote is not closed"),
        ("a,y\n" + "1,2\n" * 1000 + "," * 4000 + "1\n", "line 1002: 4,001 cells"),
        ("", "empty"),
        ("a,y\n", "no rows"),
        (b"PK\x03\x04", "Excel"),
        (b"PAR1 nonsense PAR1", "damaged Parquet"),
    ],
)
def test_errors_name_the_cause_and_the_line(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)
