"""Numbers and lists as a reader would like them."""

import math
from collections.abc import Sequence


def number(value: float | None, digits: int = 3) -> str:
    """To significant digits, with a true minus sign and no exponent at everyday sizes."""
    if value is None or math.isnan(value):
        return ""
    if math.isinf(value):
        text = "-∞" if value < 0 else "∞"
    elif value == 0:
        text = "0"
    elif 1e-5 <= abs(value) < 1e12:
        magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
        text = f"{value:,.{max(digits - 1 - magnitude, 0)}f}"
    else:
        text = f"{value:.{digits - 1}e}"
    return text.replace("-", "−")


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}".replace(".0%", "%")


def count(how_many: int, noun: str, plural: str | None = None) -> str:
    return f"{how_many:,} {noun if how_many == 1 else plural or noun + 's'}"


def names(agents: Sequence[str], most: int = 3) -> str:
    """Quoted, since a name may hold commas, and cut short after `most`."""
    words = [f"“{agent}”" for agent in agents]
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def measure_name(measure: str) -> str:
    return measure.replace("_", " ")
