"""The one error for a mistake in the set-up, as opposed to a fault in the subject."""

from collections.abc import Iterable
from importlib.util import find_spec
lazy from difflib import get_close_matches

lazy from pydantic import ValidationError


class SetupError(ValueError):
    """Bad usage or input. The message gives the cause and the fix; the command line exits 2."""


def build_name_error(kind: str, name: str, known: Iterable[str]) -> SetupError:
    """Return the error for an unknown `name`, with the closest of `known` or else all of them."""
    names = list(known)
    close = get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names) or '(none)'}."
    return SetupError(f"There is no {kind} {name!r}. {hint}")


def describe_validation_error(error: ValidationError) -> str:
    """Return the location and the message of pydantic's first error."""
    first = error.errors()[0]
    location = ".".join(map(str, first["loc"]))
    return f"{location}: {first['msg']}" if location else first["msg"]


def is_torch_installed() -> bool:
    return find_spec("torch") is not None


def require_torch(purpose: str, *others: str) -> None:
    """Raise `SetupError` about `purpose` unless torch, and the modules `others`, can be imported."""
    for module in ("torch", *others):
        if find_spec(module) is None:
            raise SetupError(
                f"{purpose} needs {module}, which is not installed. Run `pip install {module}`, or "
                '`pip install ".[torch]"` in a clone of lemmacheck for the whole torch extra.'
            )
