"""Reads and writes the stored formats. A write is atomic, and a read never runs code."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

from pydantic import BaseModel, ValidationError

from lemmacheck.properties.engine.errors import SetupError, describe_validation_error

MAX_FILE_BYTES = 200_000_000
STANDARD_OUTPUT = Path("-")
_RESULT_KINDS = ("check", "replay", "audit", "property", "prove", "report", "metacritic")
"""How the `kind` of a stored result begins."""
_reserved_output: ContextVar[TextIO] = ContextVar("reserved_output")


class _Header(BaseModel):
    format: int
    kind: str


def read_kind(path: Path) -> str:
    """Return the `kind` of one of our JSON files, or "" for any other file."""
    with suppress(SetupError):
        return read_json(path, _Header, "file").kind
    return ""


_RECOGNISERS: dict[str, Callable[[Path], bool]] = {
    "result": lambda path: read_kind(path).partition("-")[0] in _RESULT_KINDS,
    "counterexample": lambda path: read_kind(path) == "counterexample",
}


def require_output(
    path: Path,
    kind: str,
    inputs: Iterable[str | os.PathLike[str] | None] = (),
    is_own: Callable[[Path], bool] | None = None,
) -> None:
    """Raise `SetupError`, before any work, if writing `path` would fail or would destroy something.

    Args:
        path: The output. A new file, an empty one, a device or an earlier output of this kind is accepted.
        kind: "result", "counterexample", or the name of another kind that `is_own` recognises.
        inputs: The command's input files and its other outputs.
        is_own: Whether an existing file is an earlier output of this kind.
    """
    if path == STANDARD_OUTPUT:
        if kind != "result":
            raise SetupError(f"Cannot write a {kind} to standard output. Give a file name.")
        return
    try:
        if path.is_dir():
            raise SetupError(f"Cannot write {path}: it is a directory. Give a file name.")
        if _is_stream(path):
            return
        directory = next(parent for parent in path.resolve().parents if parent.exists())
        if not directory.is_dir() or not os.access(directory, os.W_OK):
            raise SetupError(f"Cannot write {path}: {directory} is not a directory that you can write to.")
        for other in (Path(each) for each in inputs if each is not None):
            if other.resolve() == path.resolve() or (
                other.exists() and path.exists() and path.samefile(other)
            ):
                raise SetupError(f"Cannot write {path}: this command also uses that file. Give another path.")
        if path.exists() and path.stat().st_size and not (is_own or _RECOGNISERS[kind])(path):
            raise SetupError(
                f"Cannot write {path}: it exists and is not a lemmacheck {kind}. Use another path."
            )
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


def _is_stream(path: Path) -> bool:
    """/dev/stdout is a stream even when the shell has redirected it to a file."""
    is_descriptor = path.absolute().as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return is_descriptor or (path.exists() and not path.is_file())


@contextmanager
def reserve_standard_output() -> Iterator[None]:
    """Send all printing to standard error, apart from what is written to the path `-`."""
    with _reserved_output.set(sys.stdout), redirect_stdout(sys.stderr):
        yield


def write_text(path: Path, text: str) -> None:
    """Replace a file atomically, or write to a stream. Raises `SetupError`."""
    try:
        if path == STANDARD_OUTPUT:
            print(text, end="", file=_reserved_output.get(sys.stdout), flush=True)
            return
        if _is_stream(path):
            with path.open("a", encoding="utf-8") as stream:
                stream.write(text)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            draft.write_text(text, encoding="utf-8")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None


def write_json(path: Path, model: BaseModel) -> None:
    write_text(path, model.model_dump_json(indent=1, ensure_ascii=path == STANDARD_OUTPUT) + "\n")


def read_json[Model: BaseModel](path: Path, model: type[Model], kind: str) -> Model:
    """Read and validate a file. `kind`, such as "counterexample", is for the `SetupError`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SetupError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        return model.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SetupError(f"{path} is not UTF-8 text, so it is not a lemmacheck {kind}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"][-1:] == ("format",) and isinstance(first["input"], int):
            raise SetupError(
                f"{path} has format {first['input']}, which this lemmacheck cannot read. Upgrade lemmacheck."
            ) from None
        raise SetupError(f"{path} is not a lemmacheck {kind}: {describe_validation_error(error)}.") from None
