"""Excerpts of the package's source, found by name. Files are parsed, not imported, so none needs torch."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from lemmacheck.reports.lessons.notes import load_excerpt_notes
from lemmacheck.theory.catalogue import statement, statement_ids

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


@dataclass(frozen=True)
class Excerpt:
    address: str
    """`package.module:name` under `lemmacheck`."""
    first_line: int = 0
    text: str = ""
    docstring: str = ""
    formulas: dict[int, str] = field(default_factory=dict)
    """LaTeX, by the offset of the line that computes it."""
    error: str = ""
    """What could not be found. It is shown and not raised, since a student may be editing the code."""

    @property
    def path(self) -> str:
        return _get_path(self.address.partition(":")[0])

    @property
    def name(self) -> str:
        return self.address.partition(":")[2]


def _get_path(module: str) -> str:
    return module.replace(".", "/") + ".py"


@cache
def _parse_module(module: str) -> tuple[list[str], ast.Module]:
    text = (_PACKAGE_DIRECTORY / _get_path(module)).read_text(encoding="utf-8")
    return text.split("\n"), ast.parse(text)


def read_excerpt(address: str) -> Excerpt:
    """Return the source of the function or class at `address`, `package.module:name` under `lemmacheck`."""
    module, _, name = address.partition(":")
    try:
        lines, tree = _parse_module(module)
        node: Any = tree
        for part in name.split("."):
            node = {child.name: child for child in node.body if isinstance(child, _DEFINITIONS)}[part]
    except OSError, KeyError, SyntaxError:
        return Excerpt(address, error=f"{_get_path(module)} no longer defines {name}.")
    text = textwrap.dedent("\n".join(lines[node.lineno - 1 : node.end_lineno]))
    return Excerpt(address, node.lineno, text, " ".join((ast.get_docstring(node) or "").split()))


def inspect_callable(code: Callable[..., Any]) -> Excerpt:
    """Return the source of `code`: a class, a function (nested ones too), a partial or an instance."""
    while isinstance(code, partial):
        code = code.func
    code = inspect.unwrap(code if hasattr(code, "__qualname__") else type(code))
    address = f"{code.__module__.removeprefix('lemmacheck.')}:{code.__qualname__}"
    if not (excerpt := read_excerpt(address)).error:
        return excerpt
    try:
        lines, first_line = inspect.getsourcelines(code)
    except OSError, TypeError:
        return excerpt
    text = textwrap.dedent("".join(lines)).rstrip()
    return Excerpt(address, first_line, text, " ".join((code.__doc__ or "").split()))


def inspect_with_helpers(function: Callable[..., Any]) -> list[Excerpt]:
    """Return the source of `function`, then that of each function of its module that it refers to."""
    called = inspect.getclosurevars(function).globals.values() if inspect.isfunction(function) else ()
    helpers = [each for each in called if inspect.isfunction(each) and each.__module__ == function.__module__]
    helpers.sort(key=lambda each: each.__name__)
    return [inspect_callable(function), *map(inspect_callable, helpers)]


def read_annotated_excerpt(name: str) -> Excerpt:
    """Return the excerpt of the table `name` of `excerpts.toml`, with each formula at its line."""
    if (note := load_excerpt_notes().get(name)) is None:
        return Excerpt(f"reports.lessons.excerpts:{name}", error=f"excerpts.toml has no table {name!r}.")
    excerpt = read_excerpt(note.at)
    lines, formulas, error = excerpt.text.split("\n"), {}, excerpt.error
    for substring, reference in note.lines.items():
        offsets = [offset for offset, line in enumerate(lines) if substring in line]
        if len(offsets) != 1:
            error = error or f"{excerpt.name} has {len(offsets)} lines with {substring!r}; expected 1."
        elif (latex := _find_formula(reference)) is None:
            error = error or f"There is no formula {reference!r}."
        else:
            formulas[offsets[0]] = latex
    return replace(excerpt, formulas=formulas, error=error)


def _find_formula(reference: str) -> str | None:
    """`id:name` is a hypothesis, an abbreviation or a part of a statement, and `id:` its conclusion."""
    id, _, name = reference.partition(":")
    return _map_formulas(id).get(name)


@cache
def _map_formulas(id: str) -> dict[str, str]:
    """Where two parts of the statement `id` use one name, the first part's formula is kept."""
    formulas: dict[str, str] = {}
    for name, part in statement(id).parts.items() if id in statement_ids() else ():
        formulas = {**part.definitions_latex, **part.hypotheses_latex, name: part.latex} | formulas
    return formulas
