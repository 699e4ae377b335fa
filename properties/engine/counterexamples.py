"""Where counterexamples are saved, and how they are read back."""

import hashlib
from pathlib import Path

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.results import Counterexample, Result
from lemmacheck.properties.engine.storage import read_json, read_kind, write_json

DEFAULT_DIRECTORY = Path(".lemmacheck")


def get_default_path(claim: str, *identity: str) -> Path:
    """Return a path in `DEFAULT_DIRECTORY` that depends only on the arguments."""
    return DEFAULT_DIRECTORY / f"{claim}-{hashlib.sha256(repr(identity).encode()).hexdigest()[:8]}.json"


def save_counterexample(result: Result, path: Path) -> Result:
    """Write the result's counterexample, if it has one, and return the result with `saved` set."""
    if result.counterexample is None:
        return result
    write_json(path, result.counterexample)
    return result.model_copy(update={"saved": str(path)})


def save_by_default(result: Result, path: Path | None = None) -> Result:
    """Save where the user named no file. A failed write becomes a note, so that the verdict still shows."""
    if result.counterexample is None:
        return result
    try:
        path = path or get_default_path(result.claim, result.counterexample.model_dump_json())
        return save_counterexample(result, path)
    except SetupError as error:
        return result.model_copy(
            update={"notes": [*result.notes, f"The counterexample was not saved. {error}"]}
        )


def load_counterexample(path: Path) -> Counterexample:
    """Read a counterexample file, or the counterexample inside a result file."""
    if not path.is_file() or read_kind(path) in ("", "counterexample"):
        return read_json(path, Counterexample, "counterexample")
    counterexample = read_json(path, Result, "counterexample").counterexample
    if counterexample is None:
        raise SetupError(f"{path} is a result that holds no counterexample.")
    return counterexample
