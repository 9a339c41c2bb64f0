import pytest

from driftsim.reports.wording import names, number


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.08923, "0.0892"), (0.9996, "1.00"), (-12345.6, "−12,346"), (-0.0, "0"), (3e-9, "3.00e−09"), (None, "")],
)
def test_numbers(value, text):
    assert number(value) == text


def test_long_lists_are_cut_short():
    assert names(["a, b", "c"]) == "“a, b” and “c”"
    assert names("abcde") == "“a”, “b”, “c” and 2 others"
