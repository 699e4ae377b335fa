"""One call's input to an RL function, in the canonical layout, and its stored form."""

from collections.abc import Callable
from copy import replace
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import InstanceOf, model_serializer, model_validator

from lemmacheck.properties.engine.claim import Case

Array = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Precision = Literal["float32", "float64"]

MAX_MAGNITUDE = 1e4
"""No input is larger than this."""
NUMBER_NAMES = ("reward", "value", "next_value")
FLAG_NAMES = ("terminated", "truncated")


class Batch(SimpleNamespace):
    """Arrays and scalars, as attributes. Derive one batch from another with `copy.replace`.

    Every batch has the float64 arrays `reward`, `value` and `next_value` and the boolean arrays `terminated`
    and `truncated`, all of shape (B,T), and the scalar `discount`. N unrelated transitions are one row. A
    target's own inputs have shape (B,T) or (B,T,K). `masked`, if present, is true where a step is skipped.
    """

    precision: Precision = "float32"
    integer_rewards: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.reward.shape)

    @property
    def done(self) -> Mask:
        """True at the last step of each episode."""
        done: Mask = self.terminated | self.truncated
        return done

    @property
    def last(self) -> Mask:
        """True at the last step of each episode and of the rollout."""
        last = self.done
        last[:, -1] = True
        return last

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: field for name, field in vars(self).items() if isinstance(field, np.ndarray)}

    @property
    def magnitude(self) -> float:
        return max(float(np.abs(getattr(self, name)).max()) for name in NUMBER_NAMES)

    def map_arrays(self, function: Callable[[NDArray[Any]], NDArray[Any]]) -> Batch:
        """A copy with `function` applied to every array."""
        return replace(self, **{name: function(array) for name, array in self.arrays.items()})

    def to_stack(self) -> Array:
        """Every array in one, of shape (planes,B,T). An array of shape (B,T,K) takes K planes."""
        return np.moveaxis(np.dstack(list(self.arrays.values())), 2, 0)

    def with_stack(self, stack: Array) -> Batch:
        """The inverse of `to_stack`. B and T may differ from this batch's."""
        arrays, start = {}, 0
        for name, array in self.arrays.items():
            stop = start + np.atleast_3d(array).shape[2]
            planes = stack[start] if array.ndim == 2 else np.moveaxis(stack[start:stop], 0, 2)
            arrays[name], start = planes.astype(array.dtype), stop
        return replace(self, **arrays)

    def chain_values(self, across_episodes: bool = False) -> Batch:
        """Make `next_value` the `value` of the next unmasked step, if that is in the same episode."""
        step_count = self.shape[1]
        following = find_next_index(shift_steps(~getattr(self, "masked", np.zeros(self.shape, bool)), 1)) + 1
        is_linked = (following < step_count) & (across_episodes | ~self.done)
        values = self.value[np.arange(len(following))[:, None], np.minimum(following, step_count - 1)]
        return replace(self, next_value=np.where(is_linked, values, self.next_value))

    def __str__(self) -> str:
        return "\n".join(
            format_array(name, field) if isinstance(field, np.ndarray) else f"{name} = {field}"
            for name, field in vars(self).items()
        )


def shift_steps(array: NDArray[Any], offset: int, fill: Any = 0) -> NDArray[Any]:
    """Entry t of the result is `array[:, t + offset]`, or `fill` outside the array. `offset` is 1 or −1."""
    shifted = np.empty_like(array)
    if offset == 1:
        shifted[:, :-1], shifted[:, -1] = array[:, 1:], fill
    else:
        shifted[:, 1:], shifted[:, 0] = array[:, :-1], fill
    return shifted


def find_next_index(flags: Mask) -> NDArray[np.intp]:
    """For each step t of a (B,T) array, the first index from t on at which `flags` is true, or T."""
    indices = np.where(flags, np.arange(flags.shape[1]), flags.shape[1])
    return np.minimum.accumulate(indices[:, ::-1], axis=1)[:, ::-1]


class BatchCase(Case):
    """A batch as a case. It is stored as one flat object, with arrays as nested lists."""

    batch: InstanceOf[Batch]
    is_loaded: bool = False
    """Whether it was read from a file."""

    @model_serializer
    def _serialize_batch(self) -> dict[str, Any]:
        fields = vars(self.batch) | {name: array.tolist() for name, array in self.batch.arrays.items()}
        return fields | {"precision": self.batch.precision, "integer_rewards": self.batch.integer_rewards}

    @model_validator(mode="before")
    @classmethod
    def _parse_batch(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or isinstance(stored.get("batch"), Batch):
            return stored
        fields = dict(stored)
        if (precision := fields.pop("precision", None)) not in ("float32", "float64"):
            raise ValueError("precision must be float32 or float64")
        shape = np.shape(fields.get("reward", 0))
        for name in dict.fromkeys([*NUMBER_NAMES, *FLAG_NAMES, *fields]):
            array = np.array(fields.get(name))
            if array.dtype.kind not in "bif" or not (np.abs(array) <= MAX_MAGNITUDE).all():
                raise ValueError(f"{name} must hold numbers of magnitude at most {MAX_MAGNITUDE:g}")
            if array.ndim or name in (*NUMBER_NAMES, *FLAG_NAMES):
                if len(shape) != 2 or array.shape[:2] != shape or not array.size:
                    raise ValueError("its arrays must share one shape (B,T), and not be empty")
                fields[name] = array.astype(bool if name in (*FLAG_NAMES, "masked") else np.float64)
        return {"batch": Batch(**fields, precision=precision), "is_loaded": True}


def format_number(number: Any) -> str:
    """A Python literal, with the fewest digits that identify a float32."""
    if isinstance(number, float | np.floating):
        return np.format_float_positional(np.float32(number + 0), trim="0")
    return str(number)


def format_literal(array: NDArray[Any]) -> str:
    """`array` as nested Python lists."""
    return f"[{', '.join(map(format_literal, array))}]" if np.ndim(array) else format_number(array[()])


def format_array(name: str, array: NDArray[Any]) -> str:
    """One line for `array`: every entry if it is small, and otherwise those that differ from its mode."""
    if array.size <= 12:
        return f"{name} = {format_literal(array)}"
    entries, counts = np.unique(array, return_counts=True)
    mode = entries[counts.argmax()]
    indices = np.argwhere(array != mode)
    if len(indices) > 6:
        if array.dtype == bool:
            return f"{name}: True in {np.count_nonzero(array):,} entries"
        return f"{name}: from {format_number(entries[0])} to {format_number(entries[-1])}"
    listed = ", ".join(f"{index.tolist()} = {format_number(array[tuple(index)])}" for index in indices)
    return f"{name}: all {format_number(mode)}" + (f", except {listed}" if listed else "")
