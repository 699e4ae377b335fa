"""Run compiled expressions on NumPy arrays. A program is plain data, and running one imports no SymPy.

An array's trailing axes are its expression's free indices, and its leading axes are a batch.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Instruction = tuple[str, Sequence[int], Sequence[Any]]
"""The name of an operation, the registers that it reads, and its constant parameters."""

# NumPy reduces a last axis up to this length several times more slowly than it combines whole columns.
SHORT_AXIS_LENGTH = 12


@dataclass
class Frame:
    """The state of one call: its inputs, the lengths of their axes, and the running totals so far."""

    values: dict[str, Any]
    totals: dict[int, Array]
    lengths: dict[str, int] = field(default_factory=dict)


def _get_size(name: str, frame: Frame) -> Array:
    if name not in frame.values and name not in frame.lengths:
        raise TypeError(f"Missing input: {name}. No array shows it, so give it by name.")
    return np.asarray(frame.values.get(name, frame.lengths.get(name)), dtype=np.float64)


def _get_length(name: str, frame: Frame) -> int:
    return frame.lengths[name] if name in frame.lengths else int(_get_size(name, frame))


def _load_input(name: str, axes: Sequence[str], frame: Frame) -> Any:
    array = frame.values[name]
    if axes and not array.ndim:
        return np.broadcast_to(array, [_get_length(axis, frame) for axis in axes])
    return array


def _load_slice(name: str, subscripts: Sequence[tuple[str, str, int]], frame: Frame) -> Any:
    """Each subscript is (axis, kind, offset): a `free` index, or a position from the `start` or `end`."""
    array = frame.values[name]
    selection: list[int | slice] = []
    shape = []
    for axis, kind, offset in subscripts:
        length = 0 if kind == "start" else _get_length(axis, frame)
        start = offset if kind == "free" else length + offset - 1
        stop = start + (length if kind == "free" else 1)
        if start < 0 or (array.ndim and stop > array.shape[len(selection) - len(subscripts)]):
            raise ValueError(f"{name} has shape {array.shape}, but {axis} needs {start + 1} to {stop}.")
        selection.append(slice(start, stop) if kind == "free" else start)
        shape += [length] if kind == "free" else []
    return array[(..., *selection)] if array.ndim else np.broadcast_to(array, shape)


def _align_axes(source: Sequence[int], is_present: Sequence[bool], array: Array) -> Any:
    """Move the trailing axes into the order `source`, and insert a unit axis for each that is absent."""
    if list(source) != (target := sorted(source)):
        array = np.moveaxis(array, source, target)
    return np.asarray(array)[(..., *[slice(None) if present else None for present in is_present])]


def _maximize_last_axis(array: Array) -> Array:
    if array.shape[-1] > SHORT_AXIS_LENGTH or array.size < 1000:
        return np.asarray(array.max(axis=-1))
    return np.asarray(reduce(np.maximum, np.moveaxis(array, -1, 0)))


def _accumulate_rounds(function: np.ufunc, axis: int, key: int, array: Array, frame: Frame) -> Array:
    """A running sum or maximum along `axis`, continued from `frame.totals[key]`."""
    totals: Array = function.accumulate(array, axis=axis)
    if key in frame.totals:
        function(totals, frame.totals[key], out=totals)
    if totals.size:
        frame.totals[key] = np.take(totals, [-1], axis=axis)
    return totals


# Each takes its constant parameters, then its operands. Register 0 holds the frame.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "constant": np.float64,
    "size": _get_size,
    "ones": lambda name, frame: np.ones(_get_length(name, frame)),
    "range": lambda name, frame: np.arange(1.0, _get_length(name, frame) + 1),
    "load": _load_input,
    "slice": _load_slice,
    "align": _align_axes,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "power": lambda exponent, base: base**exponent,
    "pow": np.power,
    "exp": np.exp,
    "log": np.log,
    "abs": np.abs,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "equal": lambda first, second: (first == second) * 1.0,
    "einsum": np.einsum,
    "max": _maximize_last_axis,
    "running_sum": partial(_accumulate_rounds, np.add),
    "running_max": partial(_accumulate_rounds, np.maximum),
}


@dataclass(frozen=True)
class Program:
    """Straight-line NumPy. Instruction n writes register n + 1, and every field is JSON data."""

    instructions: Sequence[Instruction]
    outputs: Mapping[str, int]
    """The register of each named result."""
    inputs: Mapping[str, Sequence[str]]
    """The arrays that are read, each with the names of its trailing axes."""
    extended_inputs: Sequence[str]
    """The inputs that are read at an offset, as in `y[t + 1]`, and so may have one entry more."""
    unread_inputs: Mapping[str, Sequence[str]]
    """The other arrays that are given. They may still show a size."""

    @cached_property
    def steps(self) -> list[tuple[Callable[..., Any], Sequence[int], list[int]]]:
        """For each instruction: its function, its operands, and the registers that it is the last to read."""
        last_read = {
            register: line for line, (_, operands, _) in enumerate(self.instructions) for register in operands
        }
        for register in self.outputs.values():
            last_read[register] = -1
        return [
            (partial(OPERATIONS[name], *parameters), operands, [r for r in operands if last_read[r] == line])
            for line, (name, operands, parameters) in enumerate(self.instructions)
        ]

    def __call__(self, values: Mapping[str, Any], totals: dict[int, Array] | None = None) -> list[Array]:
        """The outputs at `values`. `totals` holds a running program's state, and is updated in place."""
        frame = Frame(dict(values), {} if totals is None else totals)
        self._measure_axes(frame)
        registers: list[Any] = [frame]
        for function, operands, released in self.steps:
            registers.append(function(*[registers[operand] for operand in operands]))
            for register in released:
                registers[register] = None
        return [registers[register] for register in self.outputs.values()]

    def _measure_axes(self, frame: Frame) -> None:
        for name in sorted(self.inputs, key=self.extended_inputs.__contains__):
            axes = self.inputs[name]
            array = frame.values[name] = np.asarray(frame.values[name], dtype=np.float64)
            if 0 < array.ndim < len(axes):
                raise ValueError(
                    f"{name} has shape {array.shape}, but its last axes must be ({', '.join(axes)})."
                )
            for axis, length in zip(axes[::-1], array.shape[::-1], strict=False):
                is_extended = name in self.extended_inputs
                stated = frame.values.get(axis, -1)
                is_one_longer = is_extended and np.ndim(stated) == 0 and stated == length - 1
                known = frame.lengths.setdefault(axis, length - is_one_longer)
                if length != known and not (is_extended and length == known + 1):
                    raise ValueError(f"{name} has {length} entries along {axis}, others have {known}.")
        for name, length in frame.lengths.items():
            if name in frame.values and np.ndim(stated := frame.values[name]) == 0 and stated != length:
                raise ValueError(f"{name} is given as {stated}, but the arrays have {length}.")
        for name, axes in self.unread_inputs.items():
            for axis, length in zip(axes[::-1], np.shape(frame.values[name])[::-1], strict=False):
                if axis not in frame.values:
                    frame.lengths.setdefault(axis, length)
