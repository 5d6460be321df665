"""How values compare. A missing value equals nothing, and is neither over nor under anything."""

import math
import operator
from collections.abc import Callable
from typing import Any

Relation = Callable[[Any, Any], bool]

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y"), True) | dict.fromkeys(("false", "f", "no", "n"), False)
_EXACT_IN_A_FLOAT = 2**53
_LONGEST_ID = 100


def as_number(value: object) -> float | None:
    """A number, or text that is one, such as "10", "007", "-2.5" or "1e3". Not "3,5", "1_000", "nan" or "inf"."""
    if isinstance(value, int | float):
        return None if value != value else value
    if not isinstance(value, str) or "_" in value:
        return None
    try:
        number = float(value.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    if abs(number) >= _EXACT_IN_A_FLOAT and len(value) <= _LONGEST_ID and value.isdecimal():
        return int(value)  # as floats, two long ids would be equal
    return number if math.isfinite(number) else None


def as_truth(value: object) -> bool | None:
    if isinstance(value, str) and (word := value.strip().lower()) in _TRUTHS:
        return _TRUTHS[word]
    number = as_number(value)
    return bool(number) if number in (0, 1) else None


def is_missing(value: object) -> bool:
    return value is None or value == "" or value != value


def is_set(value: object) -> bool:
    """What a name means when it stands alone."""
    return bool(value) and not is_missing(value) and as_truth(value) is not False


def compare(relation: Relation, left: Any, right: Any) -> bool:
    """Two texts compare as text, and text beside a number or a truth is read as one."""
    if isinstance(left, str) and isinstance(right, str):
        return relation(left, right)
    if isinstance(left, list) and isinstance(right, list):
        return relation is operator.eq and left == right
    if isinstance(left, bool) or isinstance(right, bool):
        left, right = _truth_of_text(left), _truth_of_text(right)
    left, right = as_number(left), as_number(right)
    return left is not None and right is not None and relation(left, right)


def _truth_of_text(value: object) -> object:
    return as_truth(value) if isinstance(value, str) else value


def compare_cells(relation: Relation, left: Any, right: Any) -> bool:
    """For two of a corpus's columns, which hold their numbers as text."""
    if is_missing(left) or is_missing(right):
        return False
    number = as_number(left) if isinstance(left, str) else None
    if number is not None:
        return compare(relation, number, right)
    if isinstance(left, str) and isinstance(right, str) and as_number(right) is not None:
        return False
    return compare(relation, left, right)


def order_with_quoted(relation: Relation, left: Any, right: Any) -> bool:
    """A corpus's "10" is over "2" even in quotes, while its "2021-05-01" is over "2021" as text."""
    if is_missing(left) or is_missing(right):
        return False
    numbers = as_number(left), as_number(right)
    return compare(relation, left, right) if None in numbers else relation(*numbers)


def contains(whole: object, part: object) -> bool:
    if isinstance(whole, list):
        return any(compare(operator.eq, part, item) for item in whole)
    return isinstance(whole, str) and isinstance(part, str) and part in whole


def one_of(items: list[Any]) -> Callable[[Any], bool]:
    """`==` with each item, at a cost that does not grow with the list."""
    texts = {item for item in items if isinstance(item, str)}
    truths = {item for item in items if isinstance(item, bool)}
    numbers = {item for item in items if not isinstance(item, str | bool)}
    as_numbers = {as_number(item) for item in items} - {None}
    as_truths = {_truth_of_text(item) for item in items}

    def has(value: Any) -> bool:
        if isinstance(value, str):
            is_listed_number = bool(numbers) and as_number(value) in numbers
            return value in texts or is_listed_number or (bool(truths) and as_truth(value) in truths)
        return value in as_truths if isinstance(value, bool) else as_number(value) in as_numbers

    return has


def calculate(operation: Callable[[float, float], float], left: object, right: object) -> float | None:
    """In floats, so that no result is costly. 3 / 0 is infinite, and what has no result is missing."""
    first, second = as_number(left), as_number(right)
    if first is None or second is None:
        return None
    try:
        return operation(float(first), float(second))
    except ZeroDivisionError:
        return None if operation is operator.mod else first * math.inf
    except (OverflowError, ValueError):
        return None
