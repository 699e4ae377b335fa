"""The written part of the lessons: what cannot be derived from a statement, a claim or the code."""

import tomllib
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from lemmacheck.properties.engine.errors import SetupError, describe_validation_error


class Note(BaseModel):
    """A table of `statements.toml`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    intuition: str = ""
    code: list[str] = []
    """Table names in `excerpts.toml`."""
    chapter: str = ""
    """The heading of this table and of those that follow it."""


class CheckNote(Note):
    """A table of `checks.toml`."""

    title: str
    matches: str = ""
    """A glob pattern, if the id has a variable part."""
    test: str = ""
    """The function that evaluates the check, as `package.module:name` under `lemmacheck`."""
    faulty: str = ""
    """A subject that fails the check, named in the same way."""
    claim: str = ""
    options: dict[str, Any] = {}
    """The claim and the options under which `faulty` is refuted."""


class ExcerptNote(BaseModel):
    """A table of `excerpts.toml`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    at: str
    """The function or class, as `package.module:name` under `lemmacheck`."""
    lines: dict[str, str]
    """A substring of a line of code, and the formula that the line computes: `statement:name`."""


def _read_tables[Table: BaseModel](name: str, adapter: TypeAdapter[dict[str, Table]]) -> dict[str, Table]:
    path = Path(__file__).with_name(name)
    try:
        return adapter.validate_python(tomllib.loads(path.read_text(encoding="utf-8")))
    except tomllib.TOMLDecodeError as error:
        raise SetupError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        raise SetupError(f"{path} is invalid at {describe_validation_error(error)}.") from None


@cache
def load_statement_notes() -> dict[str, Note]:
    """Return the tables of `statements.toml` by statement id."""
    return _read_tables("statements.toml", TypeAdapter(dict[str, Note]))


@cache
def load_check_notes() -> dict[str, CheckNote]:
    """Return the tables of `checks.toml` by check, experiment or goal id."""
    return _read_tables("checks.toml", TypeAdapter(dict[str, CheckNote]))


@cache
def load_excerpt_notes() -> dict[str, ExcerptNote]:
    """Return the tables of `excerpts.toml` by name."""
    return _read_tables("excerpts.toml", TypeAdapter(dict[str, ExcerptNote]))


def find_check_key(id: str) -> str | None:
    """Return the key of the table in `checks.toml` that is named `id` or whose pattern matches it."""
    notes = load_check_notes()
    if id in notes:
        return id
    return next((key for key, note in notes.items() if note.matches and fnmatchcase(id, note.matches)), None)


@cache
def map_chapters() -> dict[str, str]:
    """Return the chapter of each id that has a note, in the order of the files."""
    chapter, chapters = "", dict[str, str]()
    for id, note in (*load_statement_notes().items(), *load_check_notes().items()):
        chapter = note.chapter or chapter
        chapters.setdefault(id, chapter)
    return chapters
