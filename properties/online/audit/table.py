"""Reads a log from delimited text, JSON Lines or Parquet, with Polars, one block of rows at a time."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import MAX_HORIZON
from lemmacheck.properties.online.audit.cells import BlockConverter
from lemmacheck.properties.online.audit.delimited import read_delimited
from lemmacheck.properties.online.audit.layout import EXPECTED_COLUMNS, Layout, find_layout
from lemmacheck.properties.online.audit.log import Field, Log, require_byte_count, require_shape

BLOCK_SIZE = 2**23
"""In characters. Also the limit on the length of a line, and on the text above the header."""
_MAX_CELL_LINES = 3000
"""NumPy prints the largest strategy on fewer lines."""
_OPENERS: dict[str, Callable[..., IO[str]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NON_FINITE = re.compile(r"(?<=[\[,: ])(NaN|-?Infinity)(?=[\],}])")


def read_table(path: Path, *, losses: bool) -> Log:
    """Return the log in the table at `path`. `losses` declares that its payoffs are losses."""
    require_byte_count(path, byte_count := path.stat().st_size)
    try:
        layout, row_offset, frames = _open_table(path, losses)
        converter = BlockConverter(path, layout, row_offset)
        buffers: dict[str, np.ndarray] = {}
        round_count = 0
        for block in filter(None, map(converter.convert_frame, frames)):
            start, round_count = round_count, round_count + len(block["rows"])
            require_shape(path, round_count, block["strategies"].shape[1])
            # Touching new memory is a large part of the time, so the first block estimates the capacity.
            capacity = (
                2 * round_count if start else min(MAX_HORIZON, round_count * (byte_count // BLOCK_SIZE + 2))
            )
            for field, array in block.items():
                if round_count > len(filled := buffers.get(field, array[:0])):
                    buffers[field] = np.empty((capacity, *array.shape[1:]), array.dtype, order="F")
                    buffers[field][:start] = filled[:start]
                buffers[field][start:round_count] = array
    except (pl.exceptions.PolarsError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise SetupError(
            f"{path} is not a well-formed {path.suffix} file: {str(error).splitlines()[0]}"
        ) from None
    if not round_count:
        raise SetupError(f"{path} holds no rounds.")
    arrays = {field: buffer[:round_count] for field, buffer in buffers.items()}
    rows = arrays.pop("rows")
    if arrays["payoffs"].shape[1] == 1 and layout.action is None:
        raise SetupError(f"{path} has one payoff in each row, but no column action. {EXPECTED_COLUMNS}")

    def locate_cell(field: Field, row: int, column: int) -> str:
        return converter.locate_cell(field, int(rows[row]), column)

    skipped_count = rows[-1] - rows[0] + 1 - len(rows)
    notes = (f"Blank or comment rows skipped between rounds: {skipped_count:,}.",) if skipped_count else ()
    return Log(layout, locate_cell, notes=notes, **arrays)


def _open_table(path: Path, losses: bool) -> tuple[Layout, int, Iterator[pl.DataFrame]]:
    """Return the layout, the number of rows above the first frame, and the frames."""
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if path.suffix.lower() in (".parquet", ".pq"):
        table = pl.scan_parquet(path.absolute(), glob=False)
        row_count = table.select(pl.len()).collect().item()
        require_shape(path, row_count, 2)
        frames = (table.slice(start, 2**17).collect() for start in range(0, row_count, 2**17))
    elif suffixes & {".jsonl", ".ndjson", ".json"}:
        frames = (_parse_json_lines(path, block) for block in _read_blocks(path) if not block.isspace())
    else:
        return read_delimited(path, _read_blocks(path), losses)
    flat = (_flatten_structs(frame) for frame in frames)
    first = next(flat, pl.DataFrame())
    if (layout := find_layout(first.columns, str(path), losses=losses)) is None:
        raise SetupError(f"{path} has no column of probabilities. {EXPECTED_COLUMNS}")
    # A key may be absent from a whole block of JSON Lines.
    rest = (pl.concat([first.clear(), frame], how="diagonal_relaxed").select(first.columns) for frame in flat)
    return layout, 0, chain([first], rest)


def _read_blocks(path: Path) -> Iterator[str]:
    """Yield the text of `path` in blocks of whole lines, each of which ends in a line feed."""
    size = 0
    with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        while block := file.read(BLOCK_SIZE):
            lines, quote_count = list[str](), block.count('"') if '"' in block else 0
            # End the block at the end of a line and, unless a quote is stray, outside a quoted cell.
            while not lines or (quote_count % 2 and len(lines) < _MAX_CELL_LINES):
                lines.append(file.readline(BLOCK_SIZE))
                if len(lines[-1]) == BLOCK_SIZE:
                    raise SetupError(f"{path} has a line longer than the limit of {BLOCK_SIZE:,} characters.")
                quote_count += lines[-1].count('"')
            block += "".join(lines)
            require_byte_count(path, size := size + len(block))
            yield block if block.endswith("\n") else block + "\n"


def _parse_json_lines(path: Path, text: str) -> pl.DataFrame:
    if not text.lstrip().startswith("{"):
        raise SetupError(f"{path} is not JSON Lines. Write one object on each line, for each round.")
    if "NaN" in text or "Infinity" in text:
        # Python's json module writes these, and JSON has no such numbers.
        text = _NON_FINITE.sub(r'"\1"', text)
    return pl.read_ndjson(text.encode(), infer_schema_length=None)


def _flatten_structs(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn an object such as `prob: {"rock": …}` into the columns `prob rock`, …."""
    return frame.unnest([name for name, dtype in frame.schema.items() if dtype == pl.Struct], separator=" ")
