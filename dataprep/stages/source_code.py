"""What the source of a pass tells: whether it was edited, and which libraries it uses."""

import ast
import inspect
import sys
from pathlib import Path
from typing import NamedTuple

from dataprep.errors import UsageError
from dataprep.execution.tasks import make_key
from dataprep.stages.interface import AnyPass


class SourceCode(NamedTuple):
    checksum: str
    imports: set[str]


def read_source(kind: type[AnyPass]) -> SourceCode:
    """The modules of the class and of its bases, less the other passes in them, so that each can be edited alone."""
    lines: list[str] = []
    imports: set[str] = set()
    own = [base for base in kind.__mro__ if not base.__module__.startswith(("dataprep.stages", "builtins", "abc"))]
    for name in dict.fromkeys(base.__module__ for base in own):
        module = sys.modules[name]
        path = getattr(module, "__file__", None) or ""
        if not path.endswith(".py"):
            continue
        text = Path(path).read_bytes()
        passes = {name for name, value in vars(module).items() if inspect.isclass(value) and issubclass(value, AnyPass)}
        statements = _statements_used(ast.parse(text), unless_used=passes - {base.__name__ for base in own})
        lines += (_lines_of(statement, text.splitlines()) for statement in statements)
        imports.update(*map(_imports_of, statements))
    if kind.__module__ == "__main__" or (not lines and kind.cache_version is None):
        raise UsageError(f"workers cannot import the pass {kind.__name__}. Put it in a .py file of its own.")
    return SourceCode(make_key(lines), imports)


def _statements_used(tree: ast.Module, *, unless_used: set[str]) -> list[ast.stmt]:
    while True:
        kept = [node for node in tree.body if not (isinstance(node, ast.ClassDef) and node.name in unless_used)]
        used = {node.id for statement in kept for node in ast.walk(statement) if isinstance(node, ast.Name)}
        if used.isdisjoint(unless_used):
            return kept
        unless_used = unless_used - used


def _lines_of(statement: ast.stmt, lines: list[bytes]) -> str:
    """As text, since a syntax tree differs between versions of Python."""
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return b"\n".join(lines[first - 1 : statement.end_lineno]).hex()


def _imports_of(statement: ast.stmt) -> set[str]:
    names = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names}
