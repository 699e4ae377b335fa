"""Find statements by id. A built-in one is the `STATEMENT` of one file in `lemmas/`.

`s1_13_regret_sharp.py` holds `regret-sharp`. The number sets the order, and files without one come last.
"""

import importlib
import os
import pkgutil
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from types import ModuleType
from typing import Any

from lemmacheck.theory import lemmas
lazy from lemmacheck.theory.statement import Statement

NUMBER = re.compile(r"^s\d+_\d+_")


class CatalogueError(Exception):
    """A statement that cannot be loaded or registered."""


def _list_modules() -> dict[str, str]:
    """The module of each id."""
    return _index_modules(tuple((path, os.stat(path).st_mtime_ns) for path in lemmas.__path__))


@cache
def _index_modules(directories: tuple[tuple[str, int], ...]) -> dict[str, str]:
    """Each of `directories` comes with its modification time, so that a new file is noticed."""
    names = [module.name for module in pkgutil.iter_modules([path for path, _ in directories])]
    names.sort(key=lambda name: (not NUMBER.match(name), name))
    modules: dict[str, str] = {}
    for name in names:
        id = NUMBER.sub("", name).replace("_", "-")
        if modules.setdefault(id, name) != name:
            raise CatalogueError(f"{modules[id]}.py and {name}.py both have the id {id!r}. Rename one.")
    return modules


def statement_ids() -> list[str]:
    """Every id in textbook order, the false claims included. No statement is imported."""
    return list(_list_modules())


@cache
def statement(id: str) -> Statement:
    """Import one statement, and run no proof."""
    modules = _list_modules()
    if id not in modules:
        raise KeyError(f"There is no statement {id!r}. Choose from: {', '.join(modules)}.")
    try:
        found: Statement = importlib.import_module(f"{lemmas.__name__}.{modules[id]}").STATEMENT
    except Exception as error:
        raise CatalogueError(f"Cannot load {modules[id]}.py: {type(error).__name__}: {error}") from error
    if found.id != id:
        raise CatalogueError(f"{modules[id]}.py states {found.id!r}. Its name says {id!r}: make them agree.")
    return found


def is_shipped(candidate: Statement) -> bool:
    """Whether `candidate` comes from a numbered file of `lemmas/`, whose proofs the test suite validates."""
    return bool(NUMBER.match(_list_modules().get(candidate.id, ""))) and candidate is statement(candidate.id)


def list_statements(namespace: Mapping[str, Any]) -> list[Statement]:
    """The statements among a module's variables, and in its lists and tuples, in order."""
    values = (
        each for value in namespace.values() for each in (value if type(value) in (list, tuple) else [value])
    )
    return list(dict.fromkeys(value for value in values if issubclass(type(value), Statement)))


class Registry:
    """The built-in statements, and those that a user adds."""

    def __init__(self) -> None:
        self.statements: dict[str, Statement] = {}
        """The user's, by id."""
        self.namespaces: dict[str, Mapping[str, Any]] = {}
        """The variables of the file that each came from, if that is known."""

    def register_statement(self, added: Statement, namespace: Mapping[str, Any] | None = None) -> None:
        """Add a statement. An id may be used only once."""
        if not isinstance(added.id, str) or not added.id.strip():
            raise CatalogueError(f"A statement's id must be a nonempty string, not {added.id!r}.")
        if added.id in _list_modules():
            if added is not statement(added.id):
                raise CatalogueError(f"{added.id!r} is the id of a built-in statement. Choose another.")
            return
        if namespace is not None:
            self.namespaces.setdefault(added.id, namespace)
        if added.id in self.statements:
            if added is not self.statements[added.id]:
                raise CatalogueError(f"Two statements have the id {added.id!r}. Rename one.")
            return
        if unknown := added.arguments.keys() - added.parts.keys():
            raise CatalogueError(
                f"{added.id} has a proof of the part {min(unknown)!r}, but its parts are {list(added.parts)}."
            )
        self.statements[added.id] = added

    def find_statement(self, id: str) -> Statement:
        """Raises `KeyError` if there is none."""
        if id in self.statements:
            return self.statements[id]
        if id in _list_modules():
            return statement(id)
        visible = [(found, scope) for scope in self._list_scopes() for found in list_statements(scope)]
        for found, scope in visible:
            if found.id == id:
                self.register_statement(found, scope)
        if id not in self.statements:
            close = get_close_matches(str(id), [*_list_modules(), *(found.id for found, _ in visible)], n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "If it is in another file, import that file."
            raise KeyError(f"There is no statement {id!r}. {hint}")
        return self.statements[id]

    def _list_scopes(self) -> list[Mapping[str, Any]]:
        """The variables of the registered statements' files, and of the modules that those import."""
        arguments = (argument for each in self.statements.values() for argument in each.arguments.values())
        scopes = [
            *self.namespaces.values(),
            *(getattr(argument, "__globals__", {}) for argument in arguments),
        ]
        return [
            *scopes,
            *(vars(value) for scope in scopes for value in scope.values() if type(value) is ModuleType),
        ]
