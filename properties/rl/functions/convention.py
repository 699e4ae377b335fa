"""A subject's calling convention: which batches it can be given, and as which arguments."""

from collections.abc import Mapping
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.rl.batches import FLAG_NAMES, Batch, find_next_index, shift_steps
from lemmacheck.properties.rl.functions.roles import list_roles
from lemmacheck.properties.rl.targets import Role, Target

type FlagType = Literal["bool", "float", "int"]
type UnitAxis = Literal["none", "all", "values", "last"]
FLAG_TYPES: tuple[FlagType, ...] = ("bool", "float", "int")


@dataclass(frozen=True)
class Convention:
    """The first group of fields is meaning, which the user declares. The second is form, which is probed."""

    target: Target
    arguments: Mapping[str, str]
    """The role of each argument."""
    axes: str = "BT"
    output: str = "return"
    output_index: int | None = None
    omitted: tuple[str, ...] = ()

    flag_type: FlagType = "bool"
    unit_axis: UnitAxis = "none"
    """The arrays that have a trailing axis of length 1. With `last`, the last value keeps its time axis."""
    has_array_scalars: bool = False
    has_extra_value: bool = False
    """Whether `value` has T+1 entries."""

    @cached_property
    def roles(self) -> dict[str, Role]:
        """The role of each argument."""
        roles = list_roles(self.target)
        return {argument: roles[name] for argument, name in self.arguments.items() if name in roles}

    def takes_role(self, *names: str) -> bool:
        return any(name in names for name in self.arguments.values())

    @cached_property
    def is_done_termination(self) -> bool:
        """Whether `done` and the roles derived from it mean termination, and not either end."""
        return not self.takes_role("terminated", "not_terminated", "masked_next_value", "episode_end")

    @cached_property
    def provided(self) -> set[str]:
        """The fields of a batch that the subject learns from its arguments, and `last_value`."""
        provided = {name for role in self.roles.values() for name in role.provides}
        if "done" in provided:
            is_either_end = "terminated" in provided and not self.is_done_termination
            provided.add("truncated" if is_either_end else "terminated")
        if "next_value" in provided or self.has_extra_value:
            provided.add("last_value")
        return provided - {"last_value" if name == "next_value" else name for name in self.omitted}

    @property
    def is_flat(self) -> bool:
        """Whether the subject takes a single row, without the batch axis."""
        return self.axes == "T" or not self.target.is_sequential

    def restrict_batch(self, batch: Batch) -> Batch:
        """The nearest batch of which the subject's arguments say everything that the target depends on."""
        provided = self.provided
        batch = batch.map_arrays(lambda array: array[: 1 if self.is_flat else None].copy())
        for name in {*FLAG_NAMES} - provided:
            getattr(batch, name)[:] = False
        if self.takes_role("episode_end") and self.takes_role("truncated"):
            batch.truncated &= ~batch.terminated
        if not self.target.is_sequential:
            for name in {"value", "next_value"} - (provided & {*self.target.values}):
                getattr(batch, name)[:] = 0
            return batch
        is_masked = getattr(batch, "masked", np.zeros(batch.shape, bool))
        batch.terminated &= ~is_masked
        batch.truncated &= ~is_masked if "next_value" in provided or "masked" not in provided else False
        if self.takes_role("episode_start") and not self.takes_role("last_done"):
            batch.terminated[:, -1] = batch.truncated[:, -1] = False
        if not provided & {"value", "next_value"}:
            batch.value[:] = 0
        if "last_value" not in provided or ("masked" in provided and "next_value" not in provided):
            has_no_bootstrap = is_masked[:, -1:] | ("last_value" not in provided)
            is_final = find_next_index(shift_steps(~is_masked, 1)) == batch.shape[1]
            batch.next_value[is_final & has_no_bootstrap] = 0
        return batch.chain_values(across_episodes="next_value" not in provided)

    def build_arguments(self, batch: Batch) -> dict[str, Any]:
        """Fresh NumPy arrays and Python numbers by argument name, in the subject's layout and types."""
        has_own_meaning = self.is_done_termination and "truncated" in self.provided
        terminations = replace(batch, truncated=batch.terminated) if has_own_meaning else batch
        arguments = {}
        for argument, role in self.roles.items():
            value = role.derive(batch if role.name == "truncated" else terminations)
            if isinstance(value, np.ndarray):
                if role.name == "value" and self.has_extra_value:
                    value = np.hstack([value, batch.next_value[:, -1:]])
                value = np.array(
                    self._arrange_axes(value, role), self._select_type(value, role, batch), order="C"
                )
            elif self.has_array_scalars and isinstance(value, float):
                value = np.array(value, batch.precision)
            arguments[argument] = value
        return arguments

    def _select_type(self, array: NDArray[Any], role: Role, batch: Batch) -> str:
        if array.dtype == bool:
            return {"bool": "bool", "float": batch.precision, "int": "int64"}[self.flag_type]
        is_count = any(each.name == role.name and each.kind == "count" for each in self.target.inputs)
        return "int64" if is_count or (role.name == "reward" and batch.integer_rewards) else batch.precision

    def _arrange_axes(self, array: NDArray[Any], role: Role) -> NDArray[Any]:
        if array.ndim == 1:
            return array
        is_value = not {*role.provides}.isdisjoint(["value", "next_value", "last_value"])
        if array.ndim == 2 and (self.unit_axis == "all" or (self.unit_axis == "values" and is_value)):
            array = array[..., None]
        if role.name == "last_done" or (role.name == "last_value" and self.unit_axis != "last"):
            return array[0, 0, ...] if self.is_flat else array[:, 0]
        return self.arrange_output(array)

    def arrange_output[Item: np.generic](self, array: NDArray[Item]) -> NDArray[Item]:
        """An array of shape (B,T,...) in the subject's layout."""
        return array[0] if self.is_flat else array.swapaxes(0, 1) if self.axes == "TB" else array

    def format_index(self, index: tuple[int, ...]) -> str:
        """An index (row, step, ...) in the subject's layout."""
        row, step, *rest = index
        return str([*([step] if self.is_flat else [step, row] if self.axes == "TB" else [row, step]), *rest])
