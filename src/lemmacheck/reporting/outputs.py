"""The files of a report, and how an earlier report's files are told from a user's own."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from lemmacheck.properties.engine.storage import read_kind, require_output

DEFAULT_DIRECTORY = "lemmacheck-report"
PAGE_FILE, RESULTS_FILE, SUMMARY_FILE = "index.html", "results.json", "summary.md"
_VERDICT = rb"(holds|refuted|inconclusive)"


def _match_header(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as file:
        return re.match(pattern, file.read(1024)) is not None


_RECOGNISERS: dict[str, Callable[[Path], bool]] = {
    PAGE_FILE: partial(_match_header, rb"(\s*<[^<>]*>)*\s*<title>lemmacheck report: %b</title>" % _VERDICT),
    RESULTS_FILE: lambda path: read_kind(path) == "report",
    SUMMARY_FILE: partial(_match_header, rb"## lemmacheck: %b\s+[^\n]+\s+- \*\*What is proved" % _VERDICT),
}


def require_output_directory(output_directory: Path, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Raise `SetupError` unless a report may be written into `output_directory`.

    Each of its files must be absent, empty or an earlier report's, and none of the paths `inputs`.
    """
    input_paths = list(inputs)
    for name, recogniser in _RECOGNISERS.items():
        require_output(output_directory / name, "report", input_paths, recogniser)
