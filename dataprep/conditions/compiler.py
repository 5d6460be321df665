"""Turn a condition's tree into functions. Only the kinds of node that are named here mean anything."""

import ast
import math
import operator
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

from dataprep.conditions import values
from dataprep.conditions.source import EXAMPLE, TOO_DEEP, ConditionSource, FieldName
from dataprep.dataset.manifest import FIELDS

Get = Callable[[str], Any]
Test = Callable[[Get], bool]

_DEEPEST = 60
_RELATIONS = {ast.Eq: operator.eq, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}
_OPPOSITES = {ast.NotEq: ast.Eq, ast.NotIn: ast.In, ast.IsNot: ast.Is}
_OPERATIONS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
}


class _Term(NamedTuple):
    """One side of a comparison."""

    read: Callable[[Get], Any]
    kind: type  # FieldName, str, float or bool
    name: str = ""
    written: Any = None  # the value, where the condition has it in writing


class Clause:
    """A part of a condition that must hold by itself, and what is needed to say why it did not."""

    def __init__(self, source: ConditionSource, node: ast.expr) -> None:
        self._source = source
        self.text = " ".join(source.of(node).splitlines())
        self.needs_brackets = isinstance(node, ast.BoolOp)  # where `and` joins it to others
        self.names: list[str] = []
        self.numbers: set[str] = set()  # the names that are read as numbers
        self.maybe_text: set[str] = set()  # those that stand where a quoted text could
        self.sought: list[tuple[str, Any]] = []  # each name, and a number that it is to equal or a value to be in it
        self.holds = self._test(node, depth=0)

    def _refuse(self, node: ast.expr, problem: str) -> Exception:
        return self._source.error(node.col_offset, problem)

    def _test(self, node: ast.expr, depth: int) -> Test:
        if depth > _DEEPEST:
            raise self._refuse(node, TOO_DEEP)
        match node:
            case ast.BoolOp(op, parts):
                return _joined(all if isinstance(op, ast.And) else any, [self._test(part, depth + 1) for part in parts])
            case ast.UnaryOp(ast.Not(), part):
                return _negated(self._test(part, depth + 1))
            case ast.Compare(first, signs, others):
                pairs = zip(signs, pairwise([first, *others]), strict=True)
                return _joined(all, [self._comparison(type(sign), *sides, depth) for sign, sides in pairs])
        term = self._term(node, depth)
        if term.kind not in (FieldName, bool):
            raise self._refuse(node, f"this is neither true nor false. Compare it with something. {EXAMPLE}")
        return lambda get: values.is_set(term.read(get))

    def _comparison(self, sign: Any, left: ast.expr, right: ast.expr, depth: int) -> Test:
        if sign in _OPPOSITES:
            return _negated(self._comparison(_OPPOSITES[sign], left, right, depth))
        first = self._term(left, depth)
        if sign is ast.Is:
            if not self._source.means_missing(right):
                raise self._refuse(right, "only missing can follow is. To compare, write == or !=.")
            return lambda get: values.is_missing(first.read(get))
        if sign is ast.In:
            return self._membership(first, right, depth)
        second = self._term(right, depth)
        if "warnings" in (first.name, second.name):
            raise self._refuse(
                left, 'warnings is a list. Write: "CODE" in warnings. Or, for none at all: not warnings.'
            )
        if {first.kind, second.kind} == {str, float}:
            raise self._refuse(left, "this compares a number with text. Take the quotes off, or name a field.")
        self.maybe_text.add(second.name)
        if sign is ast.Eq:
            self.sought += [(a.name, b.written) for a, b in ((first, second), (second, first)) if b.kind is float]
        relation = _RELATIONS[sign]
        compare = _rule_for(relation, first, second)
        if float in (first.kind, second.kind) or (compare is values.compare_cells and sign is not ast.Eq):
            self.numbers.update((first.name, second.name))
        read_first, read_second = first.read, second.read
        return lambda get: compare(relation, read_first(get), read_second(get))

    def _membership(self, part: _Term, node: ast.expr, depth: int) -> Test:
        if isinstance(node, ast.List | ast.Tuple):
            items = [self._item(item) for item in node.elts]
            self.sought += [(part.name, item) for item in items if not isinstance(item, str)]
            has = values.one_of(items)
            return lambda get: has(part.read(get))
        whole = self._term(node, depth)
        if whole.kind is not FieldName:
            raise self._refuse(node, f"only a list or a field can follow in. Write [{self._source.of(node)}].")
        self.maybe_text.add(part.name)
        self.sought.append((whole.name, part.written))
        return lambda get: values.contains(whole.read(get), part.read(get))

    def _item(self, node: ast.expr) -> Any:
        match node:
            case ast.Name() | ast.Constant() if not isinstance(value := self._source.leaf(node), FieldName):
                return value
            case ast.UnaryOp(ast.USub(), ast.Name() as digits) if not isinstance(self._source.leaf(digits), FieldName):
                return -self._source.leaf(digits)
        raise self._refuse(node, f'a list holds numbers and texts. If this is text, write "{self._source.of(node)}".')

    def _term(self, node: ast.expr, depth: int) -> _Term:
        if depth > _DEEPEST:
            raise self._refuse(node, TOO_DEEP)
        match node:
            case ast.Name() | ast.Constant():
                value = self._source.leaf(node)
                if isinstance(value, FieldName):
                    self.names.append(value.name)
                    return _Term(_reader(value.name), FieldName, value.name)
                return _Term(lambda get: value, float if type(value) is int else type(value), written=value)
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, part):
                read = self._number(part, depth)
                factor = -1 if isinstance(sign, ast.USub) else 1
                return _Term(lambda get: values.calculate(operator.mul, factor, read(get)), float)
            case ast.BinOp(left, op, right):
                operation = _OPERATIONS.get(type(op))
                if operation:
                    first, second = self._number(left, depth), self._number(right, depth)
                    return _Term(lambda get: values.calculate(operation, first(get), second(get)), float)
            case ast.Call():
                raise self._refuse(node, 'a condition can call nothing. It has: NAME is missing, and "word" in NAME.')
            case ast.List() | ast.Tuple():
                raise self._refuse(node, "a list can only follow in. Write decimals with a point, and join with and.")
        raise self._refuse(node, f"a name, a number or a text must stand here. {EXAMPLE}")

    def _number(self, node: ast.expr, depth: int) -> Callable[[Get], Any]:
        term = self._term(node, depth + 1)
        if term.kind is str:
            raise self._refuse(node, "arithmetic needs numbers, and this is text. Put a name in `backticks` instead.")
        self.numbers.add(term.name)
        return term.read


def _rule_for(relation: values.Relation, first: _Term, second: _Term) -> Callable[[values.Relation, Any, Any], bool]:
    """The manifest's own fields have their types, while a corpus's columns are all text."""
    kinds = {first.kind, second.kind}
    if first.name in FIELDS or second.name in FIELDS:
        return values.compare
    if kinds == {FieldName}:
        return values.compare_cells
    return values.order_with_quoted if kinds == {FieldName, str} and relation is not operator.eq else values.compare


def _reader(name: str) -> Callable[[Get], Any]:
    def read(get: Get) -> Any:
        value = get(name)
        return unicodedata.normalize("NFC", value) if isinstance(value, str) else value

    return read


def _joined(quantifier: Callable[[Any], bool], tests: list[Test]) -> Test:
    return tests[0] if len(tests) == 1 else lambda get: quantifier(test(get) for test in tests)


def _negated(test: Test) -> Test:
    return lambda get: not test(get)
