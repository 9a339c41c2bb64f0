"""Read a column of dates and times, without guessing between day and month."""

import re

import polars as pl

from driftsim.simulator.errors import InputError
from driftsim.simulator.files.sheet import Sheet, without

MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
# How a date or a time of day starts, in any letter case.
DATE = WEEKDAY + (
    r"(?:\d{1,4}[-/]\d{1,2}[-/]\d{1,4}|\d{1,4}\.\d{1,2}\.\d{2,4}|\d{4}[-/][01]\d$|\d{1,2}:\d\d"
    r"|\d{4}-?W[0-5]\d(?:-[1-7])?$|[01]?\d[-/](?:19|20)\d\d$|\d{4}[- ]?(?:Q[1-4]|M[01]?\d)$|Q[1-4][-/ ]\d{4}$"
    rf"|(?:\d{{1,2}}[-. ]+)?{MONTH}[-., ]+\d|\d\d?{MONTH}\d\d)"
)
# Other ways to write a day, once its parts are joined by hyphens. A week, month or quarter stands for its first day.
REWRITES = {
    r"^(\d{4})-?W(\d\d)$": "${1}-W${2}-1",
    r"^(\d{4})-?M(\d\d?)$": "${1}-${2}",
    r"^(\d\d?)-(\d{4})$": "${2}-${1}",
    r"^(\d\d?)([a-z]+)(\d+)$": "${1}-${2}-${3}",
    r"^(Q\d)-(\d{4})$": "${2}-${1}",
    **{rf"^(\d{{4}})-?Q{quarter + 1}$": f"${{1}}-{3 * quarter + 1}" for quarter in range(4)},
    r"^\d{4}-\d\d?$": "${0}-01",
}
# The ways to read a day whose parts are joined by hyphens. Within one, the first format that fits wins.
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "%d/%m/%Y", "%m/%d/%Y", "%y/%m/%d"
PLAIN = ["%Y-%m-%d", "%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y", "%B-%Y", "%G-W%V-%u"]
READINGS = {
    DAY_FIRST: ["%d-%m-%y", "%d-%m-%Y", *PLAIN],
    MONTH_FIRST: ["%m-%d-%y", "%m-%d-%Y", *PLAIN],
    YEAR_FIRST: ["%y-%m-%d", *PLAIN],
}
# The commonest forms, which Polars reads fastest.
ISO = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"]
CLOCKS = ["%H:%M:%S%.f", "%H:%M", "%H:%M:%S%.f%#z", "%H:%M%#z", "%I:%M:%S%.f%p", "%I:%M%p"]


def holds_dates(cells: pl.Series) -> bool:
    """Whether most of the first cells look like dates or times."""
    if cells.dtype != pl.String:
        return cells.dtype == pl.Datetime
    sample = (cells.drop_nulls() if cells.has_nulls() else cells).head(200)
    # Numbers with one mark at most are no dates, unless all are months such as 02.2019. This test is far cheaper.
    if re.fullmatch(r"(?:-?\d++[.,]?\d*+\n)*", lines := "\n".join([*sample.to_list(), ""])):
        return bool(re.fullmatch(r"(?:(?:0?[1-9]|1[0-2])\.(?:19|20)\d\d\n)+", lines))
    return 2 * sample.str.contains(f"(?i)^{DATE}").sum() > len(sample)


def read_dates(sheet: Sheet, column: str, cells: pl.Series, date_format: str | None) -> pl.Series:
    """Microseconds since 1970, in UTC where a cell has an offset. Null cells stay null."""
    if cells.dtype == pl.Datetime:
        return cells.dt.epoch("us")
    if date_format is None:
        stamps = _inferred(sheet, column, cells)
        problem = 'is not a date. Correct it, or give the column\'s `date_format`, such as "%d/%m/%Y %H:%M".'
    else:
        try:
            stamps = _parse(cells.cast(pl.String).str.strip_suffix(".0"), date_format)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"`date_format` {date_format!r} cannot be used: {error}") from None
        problem = f"does not match `date_format` {date_format!r}."
    sheet.refuse(column, cells.is_not_null() & stamps.is_null(), problem)
    return stamps


def _inferred(sheet: Sheet, column: str, cells: pl.Series) -> pl.Series:
    for form in ISO:
        if _parse(cells.head(1), form).count() and (stamps := _parse(cells, form)).count() == cells.count():
            return stamps
    parts = cells.str.replace(r"(?:^|T|,? +)(\d{1,2}:\d\d)", "\n${1}").str.splitn("\n", 2).struct.unnest()
    day, clock = parts.get_columns()
    clock = "1970-01-01 " + clock.fill_null("0:00").str.replace(r" ?(UTC|GMT)$", "Z").str.replace_all(" ", "")
    within_day = _first_fit(clock, [f"%Y-%m-%d {form}" for form in CLOCKS])
    if (day == "").all():
        return without(within_day, cells.is_null())

    hyphenated = day.str.replace(f"(?i)^{WEEKDAY}", "").str.replace_all("[-/., ]+", "-")
    for pattern, rewritten in REWRITES.items():
        hyphenated = hyphenated.str.replace(f"(?i){pattern}", rewritten)
    readings = {name: _first_fit(hyphenated, formats) for name, formats in READINGS.items()}
    # Nearly every 31/01/24 could be in 2031. That reading competes only if it packs the dates closer.
    spans = {name: stamps.to_frame("t").select(pl.max("t") - pl.min("t")).item() for name, stamps in readings.items()}
    fewest = min(stamps.null_count() for stamps in readings.values())
    best, *rivals = (name for name, stamps in readings.items() if stamps.null_count() == fewest)
    stamps = readings[best] + within_day
    if stamps.null_count() == cells.null_count():
        for rival in rivals:
            if rival != YEAR_FIRST or (spans[rival] or 0) < (spans[best] or 0):
                sheet.refuse(
                    column,
                    readings[best] != readings[rival],
                    "is ambiguous: no row settles which number is the day and which the month. "
                    f'Set `date_format` to the way it is written, such as "{best}" or "{rival}".',
                )
    return stamps


def _first_fit(text: pl.Series, formats: list[str]) -> pl.Series:
    """Parse each distinct cell by the first of `formats` that fits it."""
    distinct = text.drop_nulls().unique()
    stamps = _parse(distinct, formats[0])
    for form in formats[1:]:
        if stamps.has_nulls():
            stamps = stamps.fill_null(_parse(distinct, form))
    return text.replace_strict(distinct, stamps, default=None, return_dtype=pl.Int64)


def _parse(text: pl.Series, form: str) -> pl.Series:
    moments = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    # %Y would take the 24 of 31/01/24 for the year 24.
    plausible = moments.dt.year().is_between(1000, 9999) | ("%Y" not in form)
    return without(moments.dt.epoch("us"), ~plausible)
