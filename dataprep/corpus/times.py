"""Times as people write them."""

import re
import unicodedata

_UNIT_NAMES = {
    1e-9: "ns nanoseconds",
    1e-6: "us microseconds",
    1e-3: "ms msec millis milliseconds",
    1.0: "s sec secs seconds",
    60.0: "min mins minutes",
}
UNITS = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}
_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,4}):)?(\d{1,12}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?|\.\d+) ?(ms|s|sec)?")


def parse_seconds(cell: str, unit: float = 1.0) -> float | None:
    """From `1.5`, `1,5`, `1,234.5`, `1500 ms` or `00:00:01,500`; None if it is no time.

    `unit` is the length in seconds of a number that states no unit of its own.
    """
    found = _TIME.fullmatch(cell.replace(",", ".") if ":" in cell else cell)
    found = found or _TIME.fullmatch(_with_decimal_point(cell, unit))
    if not found:
        return None
    hours, minutes, seconds, own_unit = found.groups()
    if minutes:
        return round(int(hours or 0) * 3600 + int(minutes) * 60 + float(seconds), 9)
    return round(float(seconds) * (UNITS[own_unit] if own_unit else unit), 9)


def _with_decimal_point(cell: str, unit: float) -> str:
    """The number without the marks that group its digits, and with a point before its fraction."""
    cell = unicodedata.normalize("NFKC", cell).strip().removeprefix("+")
    cell = re.sub(r"(?<=\d)[ '](?=\d{3})", "", cell)
    if "," in cell and "." in cell:
        grouping = "," if cell.index(",") < cell.index(".") else "."
        cell = cell.replace(grouping, "")
    elif unit <= 1e-3 and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", cell):  # nobody gives milliseconds to three places
        cell = cell.replace(",", "")
    return cell.replace(",", ".")


def is_elan_header(line: str) -> bool:
    """ELAN's header gives the form of its times, and names tiers where others name what a column holds."""
    return bool(re.search(r"(?i)begin[ _]?time\W{1,3}(ss|hh|msec)", line))


def is_number(cell: str) -> bool:
    return parse_seconds(cell.strip().lstrip("-")) is not None
