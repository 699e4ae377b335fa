"""Imports the object that `FILE.py:NAME` or `package.module:NAME` names."""

import importlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from lemmacheck.properties.engine.crashes import CRASHES, describe_crash, is_library_file
from lemmacheck.properties.engine.errors import SetupError, build_name_error

_loaded_files: dict[Path, tuple[bytes, ModuleType]] = {}
_added_directories: list[str] = []


def get_file(address: object) -> Path | None:
    """Return the file in `FILE.py:NAME`, or None for anything else."""
    location = address.rpartition(":")[0] if isinstance(address, str) else ""
    return Path(location) if location.endswith(".py") or "/" in location or os.sep in location else None


def resolve_address[T](address: T) -> T | str:
    """Return an address that is valid from any working directory. Any other value is returned as it is."""
    file = get_file(address)
    return address if file is None else f"{file.absolute()}:{str(address).rpartition(':')[2]}"


def load_object(address: str, kind: str) -> Any:
    """Import and return the object at `address`. `kind`, such as "subject", is for the `SetupError`."""
    location, _, name = address.rpartition(":")
    if not location or not name:
        raise SetupError(f"{address!r} does not name a {kind}. Write FILE.py:NAME or package.module:NAME.")
    found: Any = load_module(get_file(address) or location)
    for part in name.split("."):
        if not hasattr(found, part):
            raise build_name_error(
                f"name in {location} called", part, [key for key in dir(found) if key[0] != "_"]
            )
        found = getattr(found, part)
    return found


def load_module(location: Path | str) -> ModuleType:
    """Import a file, or a module by name. A file runs once until it changes. Raises `SetupError`."""
    if isinstance(location, Path) and not location.is_file():
        raise SetupError(
            f"There is no file {os.path.relpath(location)}. Give its path from the working directory."
        )
    try:
        _add_to_import_path(Path.cwd())
        if isinstance(location, Path):
            return _import_file(location.resolve())
        return importlib.import_module(location)
    except CRASHES as error:
        raise SetupError(f"Could not import {location}. {describe_crash(error)}") from None


def expire_loaded_files() -> None:
    """Make the next load of each file run it again, so that a search starts from fresh module state."""
    _loaded_files.update({path: (b"", module) for path, (_, module) in _loaded_files.items()})


def format_address(target: Callable[..., Any]) -> str:
    """Return the address that the command line would take for a class or function, or else its name."""
    if isinstance(target, partial):
        return f"partial({format_address(target.func)})"
    name = getattr(target, "__qualname__", type(target).__qualname__)
    module = sys.modules.get(getattr(target, "__module__", ""))
    if module is None or not getattr(module, "__file__", None):
        return name
    path = Path(str(module.__file__))
    if path.is_relative_to(Path.cwd()) and not is_library_file(str(path)):
        return f"{path.relative_to(Path.cwd()).as_posix()}:{name}"
    return f"{path if module.__name__ == '__main__' else module.__name__}:{name}"


def _add_to_import_path(directory: Path) -> None:
    """Put `directory` after the libraries, and before the directories of earlier subjects."""
    entry = str(directory)
    if entry in _added_directories or entry not in sys.path:
        _added_directories[:] = [entry, *(each for each in _added_directories if each != entry)]
        sys.path[:] = [*(each for each in sys.path if each not in _added_directories), *_added_directories]


def _import_file(path: Path) -> ModuleType:
    if path.suffix != ".py":
        raise ImportError("it is not a .py file")
    source = path.read_bytes()
    if path in _loaded_files and _loaded_files[path][0] == source:
        return _loaded_files[path][1]
    root, package = path.parent, list[str]()
    while (root / "__init__.py").is_file() and root != root.parent:
        root, package = root.parent, [root.name, *package]
    for directory in (path.parent, root):
        _add_to_import_path(directory)
    # Under its own name, the children of a process pool can import it.
    stem = path.stem.replace(".", "_")
    name = ".".join([*package, stem])
    existing = sys.modules.get(name)
    if existing is not None and all(existing is not module for _, module in _loaded_files.values()):
        if getattr(existing, "__file__", None) and Path(str(existing.__file__)).resolve() == path:
            return existing
        name = ".".join([*package, f"_lemmacheck_{stem}"])
    elif not package and existing is None and _is_library(stem):
        name = f"_lemmacheck_{stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    _loaded_files[path] = (b"", module)
    with _prefer_neighbours(path):
        # From source: the bytecode cache misses an edit that keeps the size within one second.
        exec(compile(source, path, "exec"), vars(module))
    _loaded_files[path] = (source, module)
    return module


def _is_library(name: str) -> bool:
    spec = importlib.util.find_spec(name)
    return name in sys.stdlib_module_names or (spec is not None and is_library_file(spec.origin or ""))


@contextmanager
def _prefer_neighbours(path: Path) -> Iterator[None]:
    """As under `python FILE.py`, the file's neighbours shadow libraries. lemmacheck keeps the libraries."""
    importlib.invalidate_caches()
    directory = str(path.parent)
    if is_library_file(directory):
        yield
        return
    shadowing = {
        name
        for _, name, _ in pkgutil.iter_modules([directory])
        if name not in (path.stem, "__main__")
        and (
            not str(getattr(sys.modules[name], "__file__", "")).startswith(directory + os.sep)
            if name in sys.modules
            else _is_library(name)
        )
    }

    def remove_modules() -> dict[str, ModuleType]:
        return {
            name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in shadowing
        }

    libraries = remove_modules()
    if shadowing:
        sys.path.insert(0, directory)
    try:
        yield
    finally:
        if shadowing:
            sys.path.remove(directory)
        remove_modules()
        sys.modules.update(libraries)
