"""A cache on disk that gives a built-in statement's NumPy functions without importing SymPy.

    from lemmacheck.theory.compiled import load_compiled

    left, right = load_compiled("regret-sharp").sides(payoffs=v, strategies=x, step=0.1)

`statement.py` describes the keywords. The cache holds JSON, in `$XDG_CACHE_HOME/lemmacheck` or
`~/.cache/lemmacheck`, under a hash of theory's sources. An entry that is missing or unreadable is compiled
again.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from lemmacheck.theory.interface import CompiledPart, Output
from lemmacheck.theory.runtime import Program
lazy from lemmacheck.theory.catalogue import statement

__all__ = ["CachedPart", "CompiledPart", "load_compiled"]


@cache
def _list_sources() -> list[Path]:
    return sorted(Path(__file__).parent.rglob("*.py"))


@cache
def _hash_sources() -> str:
    return sha256(b"\0".join(path.name.encode() + path.read_bytes() for path in _list_sources())).hexdigest()


def _load_cached[Result](key: Any, compute: Callable[[], Any], parse: Callable[[Any], Result]) -> Result:
    """Parse the JSON stored under `key`. If that fails, compute it, and store it where that is possible."""
    root = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if not root.is_absolute():
        return parse(compute())
    path = root / "lemmacheck" / _hash_sources()[:24] / f"{sha256(repr(key).encode()).hexdigest()[:24]}.json"
    with suppress(OSError, ValueError, TypeError, LookupError):
        checksum, _, text = path.read_bytes().partition(b"\n")
        if checksum == sha256(text).hexdigest().encode():
            return parse(json.loads(text))
    text = json.dumps(compute()).encode()
    # A reader that meets a partial write finds the wrong checksum, so no temporary file is needed.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(sha256(text).hexdigest().encode() + b"\n" + text)
    return parse(json.loads(text))


class CachedPart(CompiledPart):
    """One part of a built-in statement. The statement is imported only when the cache lacks a result."""

    def __init__(self, id: str, part: str) -> None:
        super().__init__()
        self.id, self.part = id, part

    def _load_attribute[Result](self, name: str, parse: Callable[[Any], Result]) -> Result:
        key = (self.id, self.part, name)
        return _load_cached(key, lambda: getattr(statement(self.id)[self.part], name), parse)

    def compile_output(self, output: Output, name: str, given: frozenset[str]) -> Program:
        return _load_cached(
            (self.id, self.part, output, name, sorted(given)),
            lambda: asdict(statement(self.id)[self.part].compile_output(output, name, given)),
            lambda fields: Program(**fields),
        )

    @cached_property
    def tuned_ceilings(self) -> Mapping[str, float]:
        return self._load_attribute("tuned_ceilings", dict)

    @cached_property
    def title(self) -> str:
        return _load_cached((self.id, "title"), lambda: statement(self.id).title, str)

    @cached_property
    def latex(self) -> str:
        return self._load_attribute("latex", str)

    @cached_property
    def is_equality(self) -> bool:
        return self._load_attribute("is_equality", bool)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        return self._load_attribute("inputs", tuple)

    @cached_property
    def keywords(self) -> dict[str, tuple[str, ...]]:
        return self._load_attribute("keywords", lambda stored: {k: tuple(v) for k, v in stored.items()})


@cache
def load_compiled(id: str, part: str = "") -> CachedPart:
    """The numeric interface of `statement(id)[part]`, for a statement in `theory/lemmas/`.

    Raises `KeyError` for any other id: the cache cannot tell when a user's file changes.
    """
    pattern = re.compile(rf"(s\d+_\d+_)?{re.escape(id.replace('-', '_'))}")
    if not any(path.parent.name == "lemmas" and pattern.fullmatch(path.stem) for path in _list_sources()):
        raise KeyError(f"There is no built-in statement {id!r}.")
    return CachedPart(id, part)
