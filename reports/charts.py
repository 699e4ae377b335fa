"""The geometry of charts. `templates/plot.html` draws it as SVG, and the style sheet colours it.

Marks are paths in a square of side `SCALE` that is stretched to the available width. Tick labels are
positioned in percent, so their size does not depend on that width.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lemmacheck.properties.engine.results import Chart
from lemmacheck.reports.prose import format_number

type Array = NDArray[np.float64]
SCALE = 1000
MAX_POINTS, MAX_SERIES, MAX_MARKERS = 400, 32, 12
COLOUR_COUNT = 9
HEATMAP_COLUMNS, HEATMAP_LEVELS = 200, 20


@dataclass(frozen=True)
class Series:
    name: str
    x: Array
    y: Array
    style: Literal["line", "faint", "limit", "points", "area"] = "line"
    colour: int | None = None
    """An index into the palette. None is the colour of the text."""
    interval: tuple[Array, Array] | None = None
    """The lower and upper edge of an area, or the confidence interval of a line."""
    value: str = ""
    """Shown in the legend."""


@dataclass(frozen=True)
class Layer:
    """One series as drawn, and its legend item."""

    name: str
    css_class: str
    paths: dict[str, str]
    """SVG path data by CSS class: "stroke", "fill", "band", "whiskers", "dots" or "cells"."""
    value: str = ""
    opacity: float = 1.0


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str = ""
    y_label: str = ""
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    """Positions in percent, from the left and from the top, with their labels."""
    layers: list[Layer] = field(default_factory=list)
    """Empty if the data cannot be drawn."""
    marker: tuple[float, str] | None = None
    """A vertical line: its position in percent, and its label."""
    heatmap_rows: int = 0


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    is_log: bool = False

    @classmethod
    def fit_values(cls, values: Array, margin: float, is_log: bool = False) -> Self:
        """Return the axis over the finite `values`, widened at each end by the share `margin`."""
        values = np.log10(values[values > 0]) if is_log else values
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        padding = margin * (high - low) if high - low > 1e-9 * abs(high) + 1e-300 else abs(high) / 2 or 1.0
        return cls(low - padding, high + padding, is_log)

    def normalize_values(self, values: ArrayLike) -> Array:
        """Map `low` to 0 and `high` to 1. Values far outside are clipped."""
        array = np.asarray(values, dtype=np.float64)
        array = np.log10(array.clip(min=1e-300)) if self.is_log else array
        return np.asarray(((array - self.low) / (self.high - self.low)).clip(-9, 10))

    def compute_ticks(self, integer: bool = False) -> list[tuple[float, str]]:
        """Return at most 7 round values, each as its position in percent and its label."""
        if self.is_log:
            exponents = range(
                math.floor(self.low), math.ceil(self.high) + 1, int(self.high - self.low) // 7 + 1
            )
            mantissas = (1, 2, 5) if self.high - self.low < 2.2 else (1,)
            values = [mantissa * 10.0**exponent for exponent in exponents for mantissa in mantissas]
        else:
            least_step = max((self.high - self.low) / 6, float(integer))
            unit = 10.0 ** math.floor(math.log10(least_step))
            step = next(factor * unit for factor in (1, 2, 5, 10, 20) if factor * unit >= least_step)
            values = [index * step for index in range(math.ceil(self.low / step), int(self.high // step) + 1)]
        positions = (100 * self.normalize_values(values)).round(2).tolist()
        return [
            (at, _format_tick(value)) for at, value in zip(positions, values, strict=True) if 0 <= at <= 100
        ]


def mask_nonfinite(values: ArrayLike) -> Array:
    """Return `values` as an array, with NaN, which leaves a gap, for any that is too large to scale."""
    array = np.asarray(values, dtype=np.float64)
    return np.where(np.abs(array) < 1e150, array, np.nan)


def build_plot(
    title: str,
    x_label: str,
    y_label: str,
    series: Sequence[Series],
    *,
    log_y: bool = False,
    y_extent: Array | None = None,
    marker: tuple[float, str] | None = None,
) -> Plot:
    """Return the plot of `series`.

    The y axis covers the values `y_extent`, or else all series. With `log_y` it is logarithmic if those
    values are positive and span a factor of 10. `marker` is the x value and the label of a vertical line,
    which is drawn if it lies inside the range of x.
    """
    series = [each for each in series if len(each.x) == len(each.y) and np.isfinite(each.x + each.y).any()]
    if not series:
        return Plot(title)
    x = np.concatenate([each.x for each in series])
    y = np.concatenate([each.y for each in series])
    is_log = log_y and bool(0 < 10 * np.nanmin(y) < np.nanmax(y))
    if y_extent is None or not np.isfinite(y_extent).any():
        # On a logarithmic axis an interval that reaches zero is cut off.
        edges = [edge for each in series for edge in (each.interval or ())[is_log:]]
        y_extent = np.concatenate([y, *edges])
    has_markers = all(len(each.x) <= MAX_MARKERS for each in series)
    x_axis = Axis.fit_values(x, 0.07 if has_markers else 0.01)
    y_axis = Axis.fit_values(y_extent, 0.05, is_log)
    layers = []
    for index, each in enumerate(series):
        # Markers with intervals are shifted sideways, so that equal means stay distinguishable.
        offset = 0.009 * (index - (len(series) - 1) / 2) if has_markers and each.interval else 0
        is_overlaid = any(_overlaps(each, earlier, y_axis) for earlier in series[:index])
        layers.append(_build_layer(each, x_axis.normalize_values(each.x) + offset, y_axis, is_overlaid))
    y_ticks = [(round(100 - position, 2), label) for position, label in y_axis.compute_ticks()]
    plot = Plot(title, x_label, y_label, x_axis.compute_ticks(bool((x % 1 == 0).all())), y_ticks, layers)
    if marker is None or not np.nanmin(x) < marker[0] < np.nanmax(x):
        return plot
    return replace(plot, marker=(round(100 * float(x_axis.normalize_values(marker[0])), 2), marker[1]))


def plot_chart(chart: Chart, marked_round: float | None = None) -> Plot:
    """Return the plot of a result's `chart`, with a vertical line at `marked_round` if that is inside it."""
    if not chart.x or not chart.series or any(len(each) != len(chart.x) for each in chart.series.values()):
        return Plot(chart.title)
    indices = np.linspace(0, len(chart.x) - 1, min(len(chart.x), MAX_POINTS)).round().astype(int)
    x = mask_nonfinite(chart.x)[indices]
    rows = {name: mask_nonfinite(each)[indices] for name, each in list(chart.series.items())[:MAX_SERIES]}
    if chart.style == "heatmap":
        return _plot_heatmap(chart, x, rows)
    series = _stack_areas(x, rows) if chart.style == "stacked" else _list_lines(x, rows)
    marker = None
    if marked_round is not None and chart.x_label == "round":
        marker = marked_round, f"worst at round {format_number(marked_round)}"
    return build_plot(chart.title, chart.x_label, chart.y_label, series, marker=marker)


def _list_lines(x: Array, rows: Mapping[str, Array]) -> list[Series]:
    return [
        Series(
            name,
            x,
            y,
            "limit" if re.search("bound|floor|ceiling", name) else "line",
            None if name.startswith("bound") else index,
            value=_format_last(y),
        )
        for index, (name, y) in enumerate(rows.items())
    ]


def _stack_areas(x: Array, rows: Mapping[str, Array]) -> list[Series]:
    """A negative value, such as the slack of a step that failed, is stacked below the axis."""
    series, above, below = [], np.zeros_like(x), np.zeros_like(x)
    for index, (name, y) in enumerate(rows.items()):
        start = np.where(y < -1e-6, below, above)
        series.append(Series(name, x, start + y, "area", index, (start, start + y), _format_last(y)))
        above, below = above + np.fmax(y, 0), below + np.fmin(y, 0)
    return series


def _overlaps(series: Series, other: Series, y_axis: Axis) -> bool:
    """Whether the line `series` would cover the line `other` along a third of its length."""
    if {series.style, other.style} - {"line", "faint"} or len(series.y) != len(other.y):
        return False
    distances = np.abs(y_axis.normalize_values(series.y) - y_axis.normalize_values(other.y))
    return bool((distances < 0.012).mean() > 1 / 3)


def _build_layer(series: Series, x: Array, y_axis: Axis, is_overlaid: bool) -> Layer:
    def convert_points(y: Array) -> list[str]:
        points = np.column_stack([x, 1 - y_axis.normalize_values(y)]) * SCALE
        return [f"{a:.0f} {b:.0f}" if math.isfinite(a + b) else "" for a, b in points.tolist()]

    points, paths = convert_points(series.y), {}
    has_markers = series.style == "points" or (series.style != "area" and len(x) <= MAX_MARKERS)
    if series.interval is not None:
        lower, upper = map(convert_points, series.interval)
        if has_markers:
            paths["whiskers"] = "".join(f"M{a} {b}" for a, b in zip(lower, upper, strict=True) if a and b)
        else:
            paths["fill" if series.style == "area" else "band"] = _join_points(
                filter(None, lower + upper[::-1])
            )
    if series.style not in ("points", "area"):
        paths["stroke"] = _join_points(points)
    if has_markers:
        paths["dots"] = "".join(f"M{point}h.01" for point in points if point)
    colour = "ink" if series.colour is None else f"colour-{series.colour % COLOUR_COUNT}"
    return Layer(series.name, f"{colour} {'overlay' if is_overlaid else series.style}", paths, series.value)


def _join_points(points: Iterable[str]) -> str:
    """An empty point starts a new subpath."""
    return "".join("M" + " ".join(run) for is_finite, run in groupby(points, bool) if is_finite)


def _plot_heatmap(chart: Chart, x: Array, rows: Mapping[str, Array]) -> Plot:
    """Each layer holds the cells of one level, as horizontal strokes one row thick."""
    table = np.array(list(rows.values()))
    if not np.isfinite(x).all() or not np.isfinite(table).any():
        return Plot(chart.title)
    value_axis = Axis(min(0.0, float(np.nanmin(table))), max(1.0, float(np.nanmax(table))))
    x_axis = Axis.fit_values(np.append(x, 2 * x[0] - x[1] if len(x) > 1 else x[0] - 1), 0)
    centres = np.linspace(x_axis.low, x_axis.high, 2 * HEATMAP_COLUMNS + 1)[1::2]
    cells = value_axis.normalize_values(table[:, np.searchsorted(x, centres).clip(max=len(x) - 1)])
    levels = np.nan_to_num(cells * HEATMAP_LEVELS).round().astype(int)
    paths, column_width = [""] * (HEATMAP_LEVELS + 1), SCALE // HEATMAP_COLUMNS
    for row_index, row in enumerate(levels.tolist()):
        left = 0
        for level, run in groupby(row):
            width = column_width * len(list(run))
            paths[level] += f"M{left} {row_index}.5h{width}"
            left += width
    layers = []
    for level, path in enumerate(paths):
        share = level / HEATMAP_LEVELS
        name = (
            format_number(value_axis.low + share * (value_axis.high - value_axis.low))
            if share % 0.5 == 0
            else ""
        )
        layers.append(Layer(name, "colour-0 area", {"cells": path} if level and path else {}, opacity=share))
    y_ticks = [(round(100 * (index + 0.5) / len(rows), 2), name[:7]) for index, name in enumerate(rows)]
    x_ticks, y_ticks = x_axis.compute_ticks(integer=True), y_ticks[:: len(rows) // 9 + 1]
    return Plot(chart.title, chart.x_label, chart.y_label, x_ticks, y_ticks, layers, heatmap_rows=len(rows))


def _format_tick(value: float) -> str:
    return (f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.5g}").replace("-", "−", value < 0)


def _format_last(values: Array) -> str:
    return format_number(values[-1]) if np.isfinite(values[-1]) else ""
