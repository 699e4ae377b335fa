"""Splits delimited or column-aligned text into a header and frames of cells. No line is lost."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.online.audit.layout import EXPECTED_COLUMNS, STRATEGY_PATTERN, Layout, find_layout

_SEPARATORS = ",;\t| "
_UNIT_SEPARATOR = "\x1f"
_NUMBER_START = re.compile(r"(\w+\()?[\[( ]*(np\.|[-+]?[.,]?\d|nan)", re.IGNORECASE)


def read_delimited(
    path: Path, blocks: Iterator[str], losses: bool
) -> tuple[Layout, int, Iterator[pl.DataFrame]]:
    """Parse the text of `path`, given in `blocks` of whole lines. The header must be in the first block.

    Returns the layout, the header's line number from 1, and a frame for each block. A frame has a column for
    each name of the layout, and may have one more, which holds any surplus cell.
    """
    text = next(blocks, "")
    layout, separator, line_number, offset = _find_header(path, text, losses)
    frames = (_parse_block(block, layout, separator) for block in chain([text[offset:]], blocks) if block)
    return layout, line_number, frames


def _find_header(path: Path, text: str, losses: bool) -> tuple[Layout, str, int, int]:
    """Return the layout, separator, line number and end offset of the last header above the first round."""
    header, error, previous_line = None, None, ""
    for line_number, match in enumerate(re.finditer(r".*\n", text), 1):
        line = match[0]
        if header and _is_round(cells := _split_line(line, header[1]), header[0]):
            if len(cells) == len(header[0].names) + 1 and header[1] == " " and cells[0] in ("0", "1"):
                # pandas and R print a row index that has no name.
                indexed = find_layout(["", *header[0].names], str(path), losses=losses)
                return indexed or header[0], *header[1:]
            break
        for separator in _SEPARATORS if STRATEGY_PATTERN.search(line) else "":
            # numpy.savetxt writes "# " before a header.
            names, source = (
                _split_line(line.lstrip("#"), separator),
                f"The header of {path} (line {line_number})",
            )
            try:
                layout = find_layout(names, source, losses=losses) if len(names) > 1 else None
            except SetupError as raised:
                if error is None or len(names) > error[0]:
                    error = len(names), raised
                continue
            if layout:
                above = _split_line(previous_line, separator)
                if len(above) == len(names) and _is_round(above, replace(layout, strategies=layout.payoffs)):
                    raise SetupError(f"{source} is below a row of numbers. Move it above the first round.")
                header = layout, separator, line_number, match.end()
                break
        previous_line = line
    if header:
        return header
    if "\0" in text:
        raise SetupError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8, .jsonl, .parquet or .npz.")
    raise error[1] if error else SetupError(f"{path} has no header. {EXPECTED_COLUMNS}")


def _split_line(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:
        return []


def _is_round(cells: list[str], layout: Layout) -> bool:
    return all(index < len(cells) and _NUMBER_START.match(cells[index]) for index in layout.strategies)


def _parse_block(text: str, layout: Layout, separator: str) -> pl.DataFrame:
    """Return numbers if every line is one row of them, which is several times faster, or else strings."""
    column_count, data = len(layout.names), text.encode()
    strings = {str(index): pl.String for index in range(column_count)}
    numbers = {str(index): pl.Float64 for index in (*layout.strategies, *layout.payoffs) if layout.labels}
    for schema in (strings | numbers, strings):
        with suppress(pl.exceptions.PolarsError):
            frame = pl.read_csv(data, has_header=False, separator=separator, schema=schema)
            # Repeated spaces give empty cells, and two stray quotes hide the lines between them.
            is_aligned = separator == " " and any(frame.null_count().row(0))
            if not is_aligned and (b'"' not in data or len(frame) == data.count(b"\n")):
                return frame
    # The first line fixes the number of columns, whatever the length of the first row.
    data = (_UNIT_SEPARATOR * column_count + "\n" + _mark_separators(text, separator, column_count)).encode()
    return pl.read_csv(
        data,
        has_header=False,
        separator=_UNIT_SEPARATOR,
        quote_char=None,
        schema=strings | {"surplus": pl.String},
        truncate_ragged_lines=True,
    )[1:]


def _mark_separators(text: str, separator: str, column_count: int) -> str:
    """Replace the separators between cells by `_UNIT_SEPARATOR`, and remove the quotes around cells.

    A quote delimits a cell only at both of its ends. A cell may span lines only if it has too few separators
    to hold a row, so that two stray quotes never hide a round. Brackets delimit a list.
    """
    other, end = rf'(?:[^"{separator}]|"")*+', rf"(?= *[{separator}\n])"
    quoted = rf'"(?:(?:[^"\n]|"")*+"{end}|{other}(?:[{separator}]{other}){{0,{column_count - 2}}}"{end})'
    if separator == " ":
        quoted = rf'"[^"\n]*"{end}'
    start = rf"(?<![^{separator}\n]) *"
    pattern = rf'{start}({quoted}|(?:tensor\(|array\()?\[[^\]"\n]*\]\)?{end})'
    parts = re.split(pattern, text) if '"' in text or "[" in text else [text]
    parts[1::2] = [cell.strip('"').replace("\n", " ").replace(separator, "\0") for cell in parts[1::2]]
    text = "".join(parts)
    if separator == " ":
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    return text.replace(separator, _UNIT_SEPARATOR).replace("\0", separator)
