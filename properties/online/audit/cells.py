"""Converts frames of cells to arrays. Each row is a round, is blank or a comment, or is an error."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.online.audit.layout import Layout, normalize_label
from lemmacheck.properties.online.audit.log import ONE_WHOLE_RUN, Field

_REPR_SYNTAX = r"np\.\w+\(|(?:tensor|[aA]rray)\(|, *(?:dtype|device|grad_fn)=[^)]*"
"""What the `repr` of a NumPy, JAX or torch value adds to its numbers."""


class BlockConverter:
    """Converts consecutive frames of one table. `row_offset` rows of the file precede the first frame."""

    def __init__(self, path: Path, layout: Layout, row_offset: int) -> None:
        self.path, self.layout, self.next_row = path, layout, row_offset + 1
        self.indices: dict[Field, list[int]] = {"strategies": layout.strategies, "payoffs": layout.payoffs}
        optional: dict[Field, int | None] = {
            "action": layout.action,
            "counter": layout.counter,
            "run": layout.run,
        }
        self.indices |= {field: [index] for field, index in optional.items() if index is not None}
        self.header_text = "".join(layout.names[: max(2, len(layout.names) - 1)])
        """What the joined cells of a repeated header contain, also if it is marked as a comment."""
        self.widths: dict[Field, int] = {}
        """The length of the lists in a field that is one column."""

    def locate_cell(self, field: Field, row: int, column: int) -> str:
        """Name the cell in the file's `row` that holds entry `column` of `field`."""
        indices = self.indices[field]
        name = self.layout.names[indices[min(column, len(indices) - 1)]]
        return f"{self.path}, row {row}, column {name or indices[0] + 1}"

    def convert_frame(self, frame: pl.DataFrame) -> dict[str, np.ndarray]:
        """Return the arrays of `Log` for the rounds in `frame`, and their row numbers under "rows"."""
        columns, rows = frame.get_columns(), np.arange(self.next_row, self.next_row + len(frame))
        self.next_row += len(frame)
        cells = {field: [columns[index] for index in indices] for field, indices in self.indices.items()}
        parsed = {field: self._parse_field(field, series) for field, series in cells.items()}
        required = [(field, table) for field, table in parsed.items() if field not in ("counter", "run")]
        is_invalid = np.zeros(len(frame), dtype=bool)
        for series in (series for _, table in required for series in table if series.has_nulls()):
            is_invalid |= series.is_null().to_numpy()
        for surplus in columns[len(self.layout.names) :]:
            is_invalid |= (surplus.str.strip_chars() != "").fill_null(False).to_numpy()
        if is_invalid.any():
            text = pl.concat_str(pl.exclude(pl.List, pl.Array).cast(pl.String), pl.lit(""), ignore_nulls=True)
            has_no_number = pl.all_horizontal(parsed["strategies"].select(pl.all().is_null()).get_columns())
            is_skipped = (
                frame.select(text.str.contains(r"^\s*#|^\W*$") & has_no_number).to_series().to_numpy()
            )
            is_skipped = (
                is_skipped
                & ~frame.select(text.str.contains(self.header_text, literal=True)).to_series().to_numpy()
            )
            # Only delimited text, whose columns are named by their indices, has blank rows.
            is_skipped = is_skipped & is_invalid & (frame.columns[0] == "0")
            for index in np.flatnonzero(is_invalid & ~is_skipped)[:1].tolist():
                raise SetupError(self._describe_row(frame.row(index), int(rows[index]), required, index))
            parsed, rows = (
                {field: table.filter(~is_skipped) for field, table in parsed.items()},
                rows[~is_skipped],
            )
        if not len(rows):
            return {}
        arrays = {field: table.to_numpy() for field, table in parsed.items()}
        vectors = {field: arrays[field][:, 0] for field in arrays.keys() - {"strategies", "payoffs"}}
        return {"rows": rows, **arrays, **vectors}  # type: ignore[dict-item]

    def _parse_field(self, field: Field, columns: list[pl.Series]) -> pl.DataFrame:
        """Return a Float64 column for each entry of `field`, with null for a cell that is not a number."""
        table, labels = pl.DataFrame(columns), self.layout.labels
        if field == "run":
            return table.select((pl.first().hash() // 2**11).cast(pl.Float64))
        if field in ("action", "counter"):
            return self._parse_integers(field, columns[0]).to_frame()
        if len(columns) == 1:
            return self._parse_lists(field, columns[0])
        if all(dtype == pl.Float64 for dtype in table.dtypes):
            return table
        if all(dtype == pl.String for dtype in table.dtypes):
            # One long column costs less than thousands of short ones.
            values = _parse_numbers(pl.concat(columns, rechunk=True))
            return pl.DataFrame(
                {label: values.slice(i * len(table), len(table)) for i, label in enumerate(labels)}
            )
        return pl.DataFrame([_parse_numbers(column) for column in columns])

    def _parse_integers(self, field: Field, column: pl.Series) -> pl.Series:
        if column.dtype == pl.String and not (integers := column.cast(pl.Int64, strict=False)).has_nulls():
            return integers.cast(pl.Float64)
        numbers, labels = _parse_numbers(column), self.layout.labels
        if column.dtype.is_numeric():
            return numbers
        column = column.cast(pl.String, strict=False)
        if field == "counter" or len(labels) >= 1000:
            # 1.000 and 1,000 may each mean one or a thousand.
            numbers = numbers.set(column.str.contains(r"^[1-9]\d{0,2}[.,]\d{3}$").fill_null(False), None)
        if field == "action" and labels and numbers.has_nulls():
            values = {label: float(index + (labels[0] == "1")) for index, label in enumerate(labels)}
            names = {name: values.get(normalize_label(name)) for name in column.drop_nulls().unique()}
            numbers = numbers.fill_null(column.replace_strict(names, default=None, return_dtype=pl.Float64))
        return numbers

    def _parse_lists(self, field: Field, column: pl.Series) -> pl.DataFrame:
        if not column.dtype.is_nested():
            numbers = _parse_numbers(column)
            if field == "payoffs" and self.layout.action is not None and numbers.null_count() < len(column):
                return numbers.to_frame()
            text = column.cast(pl.String).str.replace_all(_REPR_SYNTAX, "")
            column = text.str.extract_all(r'[^\s,;|\[\](){}"]+')
        elif isinstance(column.dtype, pl.Array):
            column = column.arr.to_list()
        lengths = column.list.len()
        if not (counts := lengths.filter(lengths > 0)).is_empty():
            self.widths.setdefault(field, counts.mode().sort()[-1])
        width = self.widths.get(field, 1)
        if field == "payoffs" and field in self.widths:
            action_count = len(self.layout.labels) or self.widths.get("strategies", width)
            width = width if width == 1 else action_count
        is_complete = (lengths == width).fill_null(False)
        values = _parse_numbers(column.filter(is_complete).explode())
        starts = (is_complete.cum_sum().cast(pl.Int64) - 1).set(~is_complete, None) * width
        return pl.DataFrame({str(index): values.gather(starts + index) for index in range(width)})

    def _describe_row(
        self, cells: tuple[object, ...], row: int, required: Sequence[tuple[Field, pl.DataFrame]], index: int
    ) -> str:
        names = self.layout.names
        if self.header_text in "".join(str(cell or "").strip() for cell in cells):
            return f"{self.path}, row {row} repeats the header, as if for a second run. {ONE_WHOLE_RUN}"
        if any(str(cell or "").strip() for cell in cells[len(names) :]):
            return (
                f"{self.path}, row {row} has more cells than the header's {len(names)}. Quote text that "
                "holds the separator and, with decimal commas, separate the columns by semicolons."
            )
        field, table = next((field, table) for field, table in required if None in table.row(index))
        column = table.row(index).index(None) if len(self.indices[field]) > 1 else 0
        location, position = self.locate_cell(field, row, column), self.indices[field][column]
        text = "" if cells[position] is None else str(cells[position]).strip()
        expected = "an action of the header" if field == "action" else "a number"
        if table.width > len(self.indices[field]):
            expected = f"a list of {table.width:,} numbers"
        found = f"{re.sub(r'(?s)(.{60}).+', r'\1…', text)!r}, not {expected}" if text else "empty"
        return f"{location} is {found}. Every row below the header must be a whole round, or blank."


def _parse_numbers(column: pl.Series) -> pl.Series:
    """Return `column` as Float64. Also reads decimal commas, percent signs, true and false."""
    if column.dtype.is_nested():
        return pl.Series(column.name, [None] * len(column), dtype=pl.Float64)
    column = column if column.dtype.is_numeric() or column.dtype == pl.Boolean else column.cast(pl.String)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    text = column.str.strip_chars().str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == column.null_count():
        return numbers
    text = (
        text.str.replace_all(_REPR_SYNTAX + r"|\)$", "")
        .str.replace('^"(.*)"$', "$1")
        .str.replace(r"\s*%$", "e-2")
        .str.to_lowercase()
    )
    return numbers.fill_null(text.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False))
