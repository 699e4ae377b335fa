"""Reads a log from an `.npz` archive, without unpickling anything."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.online.audit.layout import Layout, find_layout
from lemmacheck.properties.online.audit.log import Field, Log, require_byte_count, require_shape

_EXPECTED_ARRAYS = (
    "It needs strategies of shape (rounds, actions) and payoffs of the same shape or, with actions of shape "
    "(rounds,), payoffs of that shape."
)


def read_archive(path: Path, *, losses: bool) -> Log:
    """Return the log in the archive at `path`. `losses` declares that its payoffs are losses."""
    layout, arrays, names = _load_arrays(path, losses)
    shapes = ", ".join(f"{names[field]} {array.shape}" for field, array in arrays.items())
    strategies, notes = arrays["strategies"], []
    if strategies.ndim == 2 and strategies.size and _is_transposed(strategies):
        strategies = strategies.T
        if arrays["payoffs"].shape == strategies.T.shape:
            arrays["payoffs"] = arrays["payoffs"].T
        notes.append(f"The columns of {names['strategies']} sum to 1, so it was read as (actions, rounds).")
    vector_shapes = [strategies.shape[:1], (*strategies.shape[:1], 1)]
    vectors = {field: array.ravel() for field, array in arrays.items() if array.shape in vector_shapes}
    has_payoffs = arrays["payoffs"].shape == strategies.shape or {"payoffs", "action"} <= vectors.keys()
    # A scalar named `actions` is their number.
    if (
        strategies.ndim != 2
        or not has_payoffs
        or ("action" not in vectors and np.ndim(arrays.get("action", 0)))
    ):
        raise SetupError(f"{path} has {shapes}. {_EXPECTED_ARRAYS}")
    require_shape(path, *strategies.shape)

    def locate_cell(field: Field, row: int, column: int) -> str:
        return f"{path}, {names[field]}[{row}{'' if field in vectors else f', {column}'}]"

    payoffs = arrays["payoffs"].reshape(len(strategies), -1)
    action, counter, run = (vectors.get(field) for field in ("action", "counter", "run"))
    return Log(layout, locate_cell, strategies, payoffs, action, counter, run, tuple(notes))


def _is_transposed(strategies: np.ndarray) -> bool:
    """Whether the columns sum to 1, or to 100, and much more closely than the rows do."""
    row_error, column_error = (
        min(np.median(abs(rows[:100].sum(axis=1) / total - 1)) for total in (1, 100))
        for rows in (strategies, strategies.T)
    )
    return bool(column_error < min(0.02, row_error / 10) and row_error > 1e-6)


def _load_arrays(path: Path, losses: bool) -> tuple[Layout, dict[Field, np.ndarray], dict[Field, str]]:
    try:
        with zipfile.ZipFile(path) as members:
            require_byte_count(path, sum(member.file_size for member in members.infolist()))
        with np.load(path, allow_pickle=False) as archive:
            try:
                layout = find_layout(archive.files, str(path), losses=losses)
            except SetupError:
                raise SetupError(f"{path} has no array 'payoffs'. {_EXPECTED_ARRAYS}") from None
            if layout is None or layout.labels:
                raise SetupError(f"{path} has no array 'strategies'. {_EXPECTED_ARRAYS}")
            indices: dict[Field, int | None] = {
                "strategies": layout.strategies[0],
                "payoffs": layout.payoffs[0],
            }
            indices |= {"action": layout.action, "counter": layout.counter, "run": layout.run}
            names = {field: archive.files[index] for field, index in indices.items() if index is not None}
            arrays = {field: np.asarray(archive[name]) for field, name in names.items()}
    except SetupError:
        raise
    # zipfile raises RuntimeError for an encrypted member and for an unsupported compression method.
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError, RuntimeError) as error:
        raise SetupError(f"{path} is not an .npz archive of numbers: {str(error).rstrip('.')}.") from None
    numeric = {field: array for field, array in arrays.items() if array.dtype.kind in "fiub"}
    for field in arrays.keys() - numeric.keys() - {"counter", "run"}:
        raise SetupError(f"{path} has {names[field]} of type {arrays[field].dtype}, not numbers.")
    return layout, {field: array.astype(np.float64, copy=False) for field, array in numeric.items()}, names
