"""Lays out the proofs' dependency graph, with each lemma to the left of its dependents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

lazy from scipy.optimize import isotonic_regression

NODE_WIDTH, NODE_HEIGHT = 128, 24
COLUMN_PITCH, ROW_PITCH, EDGE_PITCH = 156, 32, 8
"""In pixels. `EDGE_PITCH` is the height reserved for an edge that crosses a column."""
ISOLATED_COLUMNS, SWEEP_COUNT = 7, 12
type Slot = tuple[str, int]
"""A statement's id and a column: the node in its own column, or its edges in a column that they cross."""


@dataclass(frozen=True)
class Graph:
    width: float
    height: float
    nodes: dict[str, tuple[float, float]]
    """The top left corner of each statement."""
    edges: list[tuple[str, str, str]]
    """The lemma, its dependent and the SVG path between them."""


def compute_layout(dependencies: Mapping[str, Sequence[str]]) -> Graph:
    """Return the layout of the statements `dependencies`, which maps each id to those of its lemmas."""
    lemmas = {id: [each for each in used if each in dependencies] for id, used in dependencies.items()}
    try:
        order = list(TopologicalSorter(lemmas).static_order())
    except CycleError:
        lemmas, order = {id: [] for id in lemmas}, list(lemmas)
    columns = _assign_columns(lemmas, order)
    routes = {
        (lemma, id): [*((lemma, column) for column in range(columns[lemma], columns[id])), (id, columns[id])]
        for id in lemmas
        for lemma in lemmas[id]
    }
    connected = {id for pair in routes for id in pair}
    tops = _assign_tops([id for id in lemmas if id in connected], columns, list(routes.values()))
    nodes = {id: (columns[id] * COLUMN_PITCH + 1.0, tops[id, columns[id]]) for id in connected}
    first_free_top = max(tops.values(), default=1 - 1.5 * ROW_PITCH) + 1.5 * ROW_PITCH
    for index, id in enumerate(id for id in lemmas if id not in connected):
        row, column = divmod(index, ISOLATED_COLUMNS)
        nodes[id] = (column * COLUMN_PITCH + 1.0, first_free_top + row * ROW_PITCH)
    return Graph(
        max((x for x, _ in nodes.values()), default=0) + NODE_WIDTH + 1,
        max([*tops.values(), *(y for _, y in nodes.values())], default=0) + NODE_HEIGHT + 1,
        nodes,
        [(*pair, _build_path(slots, tops)) for pair, slots in routes.items()],
    )


def _assign_columns(lemmas: dict[str, list[str]], order: list[str]) -> dict[str, int]:
    """Each node starts as far left as its lemmas allow, and then moves right to its first dependent."""
    columns: dict[str, int] = {}
    for id in order:
        columns[id] = 1 + max((columns[lemma] for lemma in lemmas[id]), default=-1)
    for id in reversed(order):
        columns[id] = min((columns[each] - 1 for each in lemmas if id in lemmas[each]), default=columns[id])
    return columns


def _assign_tops(ids: list[str], columns: dict[str, int], routes: list[list[Slot]]) -> dict[Slot, float]:
    """Sweep over the columns, moving each slot towards the mean of its neighbours without overlap."""
    neighbours: dict[Slot, set[Slot]] = {(id, columns[id]): set() for id in ids}
    for first, second in (pair for route in routes for pair in pairwise(route)):
        neighbours.setdefault(first, set()).add(second)
        neighbours.setdefault(second, set()).add(first)
    initial_tops = {id: index * ROW_PITCH / 3 for index, id in enumerate(ids)}
    tops = {slot: initial_tops[slot[0]] for slot in neighbours}
    used_columns = sorted({column for _, column in tops})
    for column in (used_columns + used_columns[::-1]) * SWEEP_COUNT:
        targets = {
            slot: sum(tops[each] for each in sorted(adjacent)) / len(adjacent)
            for slot, adjacent in neighbours.items()
            if slot[1] == column
        }
        slots, offsets = sorted(targets, key=targets.__getitem__), [0.0]
        for above, below in pairwise(ROW_PITCH if columns[id] == column else EDGE_PITCH for id, _ in slots):
            offsets.append(offsets[-1] + (above + below) / 2)
        fitted = isotonic_regression(
            [targets[s] - offset for s, offset in zip(slots, offsets, strict=True)]
        ).x
        tops |= {slot: float(top + offset) for slot, top, offset in zip(slots, fitted, offsets, strict=True)}
    min_top = min(tops.values(), default=0)
    return {slot: round(top - min_top + 1) for slot, top in tops.items()}


def _build_path(slots: list[Slot], tops: dict[Slot, float]) -> str:
    points = [(column * COLUMN_PITCH + 1, tops[id, column] + NODE_HEIGHT / 2) for id, column in slots]
    path, bend = f"M{points[0][0] + NODE_WIDTH} {points[0][1]}", (COLUMN_PITCH - NODE_WIDTH) / 2
    for (left, start), (right, end) in pairwise(points):
        path += f"H{left + NODE_WIDTH}C{right - bend} {start} {right - bend} {end} {right} {end}"
    return path
