"""Describes an exception from users' code."""

import sysconfig
import traceback
from pathlib import Path

CRASHES = (Exception, SystemExit)
"""What a subject may raise. Ctrl-C and the time limit pass through."""
_LIBRARY_PREFIXES = (
    "<",
    str(Path(__file__).parents[2]),
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
)


def is_library_file(filename: str) -> bool:
    """Return whether a file belongs to Python, to an installed package or to lemmacheck."""
    return filename.startswith(_LIBRARY_PREFIXES)


def describe_crash(error: BaseException) -> str:
    """Return one line: the exception, the line that raised it and, if that is in a library, the user's."""
    message = " ".join(str(error).split())[:300]
    text = f"{type(error).__name__}: {message}" if message else type(error).__name__
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)][1:]
    if not frames or frames[-1][0].startswith("<"):
        return text
    user_frames = [frame for frame in frames if not is_library_file(frame[0])]
    shown = dict.fromkeys([frames[-1], *user_frames[-1:]])
    return f"{text} ({', from '.join(f'{Path(filename).name}, line {line}' for filename, line in shown)})"
