"""Checks a function that computes a target from arrays."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import replace
from functools import partial
from typing import Any

import numpy as np

from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.errors import SetupError, build_name_error
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.backends import Backend
from lemmacheck.properties.rl.batches import Array, Batch, Mask, find_next_index, format_array, format_literal
from lemmacheck.properties.rl.functions.checker import Checker, Outcome, Outcomes
from lemmacheck.properties.rl.functions.convention import Convention
from lemmacheck.properties.rl.functions.masks import generate_mask_mistakes, skip_masked_steps
from lemmacheck.properties.rl.functions.roles import list_ambiguous_names, list_roles
from lemmacheck.properties.rl.outputs import OutputError, convert_output, read_output
from lemmacheck.properties.rl.targets import Mistake, Target

OMISSIBLE = ("terminated", "truncated", "next_value", "integer_rewards")
ONE_STEP_SHORT = "returned one step fewer than it was given"
_MAX_LITERAL_SIZE = 64
"""A call with a larger array is summarised."""
_OTHER_PRECISION_CASE_COUNT = 40


class FunctionChecker(Checker):
    """Binds the subject's arguments. `probing.settle_form` then sets `backend`, `convention` and `items`."""

    needs_gradients = False

    def __init__(self, subject: Subject, options: Options, target: Target, checks: tuple[str, ...]) -> None:
        super().__init__(subject, options, target, checks)
        if isinstance(subject.target, type):
            raise SetupError(f"{subject.name} is a class. Build an instance, and name that.")
        for name in {*options.omit} - {*OMISSIBLE}:
            raise build_name_error("input for --omit called", name, OMISSIBLE)
        self.constants = self.get_constants()
        synonyms = {name: role.synonyms for name, role in list_roles(target).items()}
        arguments = subject.bind_roles(
            dict.fromkeys(self.constants, ()) | synonyms, list_ambiguous_names(target)
        )
        # From here on values are passed by argument name, because probing also tries other roles.
        subject.argument_roles = {name: name for name in arguments}
        self.convention = Convention(
            target,
            arguments,
            options.axes or "BT",
            options.output or "return",
            options.output_index,
            options.omit,
        )
        self.backend = Backend(subject)
        self.items: Mapping[Any, str] = {None: self.convention.output}
        """Whether each checked item of the output is a return or an advantage. None is the whole output."""
        self._require_inputs()

    @property
    def is_flat(self) -> bool:  # type: ignore[override]
        return self.convention.is_flat

    @property
    def is_masked(self) -> bool:  # type: ignore[override]
        return "masked" in self.convention.provided

    @property
    def compiles_each_shape(self) -> bool:  # type: ignore[override]
        return self.backend.compiles_each_shape

    def _require_inputs(self) -> None:
        provided, target = self.convention.provided, self.target
        required = ["reward", *(each.name for each in target.inputs if each.default is None)]
        if self.convention.output == "advantage" or (not target.is_sequential and "value" in target.values):
            required.append("value")
        for name in required:
            if name not in provided:
                raise SetupError(
                    f"{self.subject.name} has no argument {name!r}. Add --bind ARGUMENT={name}. "
                    f"The roles are: {', '.join(list_roles(target))}."
                )
        for scalar in target.scalars:
            if scalar.name not in provided:
                # Without values, a λ-return is the discounted return.
                is_monte_carlo = scalar.name == "lam" and not provided & {"value", "next_value"}
                self.fix_scalar(scalar.name, 1.0 if is_monte_carlo else scalar.default)

    def restrict_batch(self, batch: Batch) -> Batch:
        batch = self.convention.restrict_batch(batch)
        for each in self.target.inputs:
            if each.name not in self.convention.provided:
                getattr(batch, each.name)[:] = each.default
        return batch

    @property
    def takes_integer_rewards(self) -> bool:
        """Float flags and start flags come from preallocated float buffers, which hold no integers."""
        convention = self.convention
        is_buffered = convention.flag_type == "float" or convention.takes_role("episode_start")
        return not is_buffered and "integer_rewards" not in convention.omitted

    @property
    def tries_other_types(self) -> bool:  # type: ignore[override]
        return self.is_searchable and (self.takes_integer_rewards or self.backend.has_two_precisions)

    def list_type_variants(self, batch: Batch, index: int) -> list[Batch]:
        if batch.integer_rewards:
            return [batch] if self.takes_integer_rewards else []
        if index < _OTHER_PRECISION_CASE_COUNT and self.backend.has_two_precisions:
            return [replace(batch, precision="float64" if self.precision == "float32" else "float32")]
        return []

    def get_argument_name(self, field: str) -> str:
        roles = self.convention.roles.items()
        matches = [name for name, role in roles if role.name == field]
        fields = {field, "done"} if field in ("terminated", "truncated") else {field}
        fields |= {"last_value"} if field == "next_value" else set()
        return next(iter(matches or [name for name, role in roles if fields & {*role.provides}]), field)

    def format_index(self, index: tuple[int, ...]) -> str:
        return self.convention.format_index(index)

    def generate_mistakes(self, check: str) -> Iterator[Mistake]:
        if self.is_masked:
            yield from generate_mask_mistakes(self.target.reference)
        for cause, formula in super().generate_mistakes(check):
            yield cause, partial(skip_masked_steps, formula)

    def build_arguments(self, batch: Batch) -> dict[str, Any]:
        roles = self.convention.arguments.items()
        constants = {name: self.constants[role] for name, role in roles if role in self.constants}
        return self.convention.build_arguments(batch) | constants

    def call_function(self, batch: Batch, seed: int = 0) -> Any:
        """The subject's raw output. Raises `OutputError`."""
        return self.call_subject(partial(self.backend.call_function, self.build_arguments(batch)), seed)

    def select_items(self, batch: Batch) -> Mapping[Any, str]:
        """Find the target in a tuple or a dict, and the order of an (advantage, return) pair."""
        kind, index = self.convention.output, self.convention.output_index
        output = self.call_function(batch)
        if not isinstance(output, tuple | list | dict) or (isinstance(output, list) and index is None):
            if index is not None:
                raise OutputError(f"returned a {type(output).__name__}, but --output-index needs a tuple")
            return {None: kind}
        keys = list(output) if isinstance(output, dict) else list(range(len(output)))
        if index is not None:
            if not -len(keys) <= index < len(keys):
                raise SetupError(
                    f"--output-index is {index}, but {self.subject.name} returns {len(keys)} items."
                )
            return {keys[index]: kind}
        other_kind = "return" if kind == "advantage" else "advantage"
        errors = {}
        for key in keys:
            with suppress(OutputError):
                errors[key] = [self.measure_error(output[key], batch, each) for each in (kind, other_kind)]
        is_pair = self.target.has_advantage and "value" in self.convention.provided
        if is_pair and len(errors) == len(keys) == 2:
            first, second = min(keys, keys[::-1], key=lambda pair: errors[pair[0]][0] + errors[pair[1]][1])
            return {first: kind, second: other_kind}
        return {min(errors, key=lambda key: errors[key][0], default=None): kind}

    def recognize_variant(self) -> None:
        """Find which of several allowed results the subject computes. Raises `OutputError`."""

    def describe_variant(self) -> list[str]:
        """Notes on what `recognize_variant` found."""
        return []

    def measure_error(self, item: Any, batch: Batch, kind: str) -> float:
        """How far one item of the output is from being of this `kind`. Raises `OutputError`."""
        return float(self._compare_item(item, None, kind, batch).excesses.mean())

    def compute_outcomes(self, batch: Batch, seed: int = 0) -> Outcomes:
        outcomes = self._compare_items(batch, seed)
        outcome = next((each for each in outcomes if each.is_wrong), outcomes[0])
        leak = None if outcome.is_wrong else self._find_leak(batch, outcomes[0], seed)
        return {self.checks[0]: leak or outcome}

    def _compare_items(self, batch: Batch, seed: int) -> list[Outcome]:
        output = self.call_function(batch, seed)
        return [
            self._compare_item(get_item(output, key), key, kind, batch) for key, kind in self.items.items()
        ]

    def _compare_item(self, item: Any, key: Any, kind: str, batch: Batch) -> Outcome:
        offset = batch.value if kind == "advantage" else 0.0
        expected = skip_masked_steps(self.target.reference, batch) - offset
        is_checked = ~self._find_unknown_steps(batch) & ~getattr(batch, "masked", np.False_)
        tolerance = self.compute_tolerance(batch)
        if expected.ndim == 3:
            is_checked, tolerance = is_checked[..., None], np.atleast_3d(tolerance)
        name = "the advantage" if kind == "advantage" else self.target.name
        label = "output" if key is None else f"output[{key!r}]"
        return Outcome(
            batch,
            self._read_item(item, expected, is_checked),
            expected,
            np.where(is_checked, tolerance, np.inf),
            lambda index, actual, right: (
                f"{label}{self.format_index(index)} = {actual}, but {name} is {right}"
            ),
            offset,
        )

    def _read_item(self, item: Any, expected: Array, is_checked: Mask) -> Array:
        """The item in the canonical layout."""
        convention, actual = self.convention, np.empty_like(expected)
        view, array = convention.arrange_output(actual), convert_output(item)
        if array.shape == (*view.shape, 1):
            array = array[..., 0]
        is_short = array.shape == convention.arrange_output(actual[:, 1:]).shape
        if is_short and self.target.is_sequential:
            raise OutputError(ONE_STEP_SHORT)
        view[:] = read_output(array, view.shape, convention.arrange_output(is_checked))
        return actual

    def _find_unknown_steps(self, batch: Batch) -> Mask:
        """The steps of episodes that are truncated inside the rollout, if there is no `next_value`."""
        if not self.target.is_sequential or "next_value" in self.convention.provided:
            return np.zeros(batch.shape, bool)
        ends = find_next_index(batch.last)
        return np.take_along_axis(batch.truncated & ~batch.terminated, ends, 1) & (ends < batch.shape[1] - 1)

    def _find_leak(self, batch: Batch, outcome: Outcome, seed: int) -> Failure | None:
        """Change every second episode, and compare the unknown steps of the others."""
        if not (is_unknown := self._find_unknown_steps(batch)).any():
            return None
        episodes = batch.done.cumsum(axis=1) - batch.done
        is_kept = (episodes - np.take_along_axis(episodes, is_unknown.argmax(axis=1)[:, None], 1)) % 2 == 0
        shift = max(1.0, batch.magnitude // 2)
        changes = {
            name: np.where(is_kept, array, array - shift * np.where(array > 0, 1, -1))
            for name, array in (("reward", batch.reward), ("value", batch.value))
        }
        changed = self.normalize_batch(replace(batch, **changes))

        def describe_changes() -> str:
            before, after = self.build_arguments(batch), self.build_arguments(changed)
            names = [name for name in after if not np.array_equal(before[name], after[name])]
            return ", ".join(format_array(name, after[name]) for name in names)

        tolerance = self.compute_tolerance(batch) + self.compute_tolerance(changed)
        failure = Outcome(
            batch,
            self._compare_items(changed, seed)[0].actual,
            outcome.actual,
            np.where(is_unknown & is_kept, tolerance, np.inf),
            lambda index, after, before: (
                f"output{self.format_index(index)} went from {before} to {after} when only other episodes "
                f"changed, to {describe_changes()}"
            ),
        ).find_failure()
        cause = (
            "Truncation is ignored: the return runs on into the next episode, or bootstraps from that "
            "episode's first value. Stop it at either flag, and pass in the final observation's value."
        )
        return failure and replace(failure, cause=cause)

    def describe_batch(self, batch: Batch) -> str:
        arguments = self.build_arguments(batch)
        if max(map(np.size, arguments.values())) > _MAX_LITERAL_SIZE:
            sizes = f"{'T' if self.target.is_sequential else 'N'} = {batch.shape[1]:,}"
            lines = [format_array(name, np.asarray(each)) for name, each in arguments.items()]
            return "\n".join([sizes if self.is_flat else f"B = {batch.shape[0]:,}, {sizes}", *lines])
        name = self.subject.name.rpartition(":")[2].rpartition(".")[2].strip("<>)")
        lines = [
            f"    {argument}={self.backend.format_argument(each)}," for argument, each in arguments.items()
        ]
        lines = [f"{name if name.isidentifier() and name != 'lambda' else 'subject'}(", *lines, ")"]
        if outcome := self.get_latest_outcome(batch):
            for label, array in (("actual:  ", outcome.actual), ("expected:", outcome.expected)):
                array = np.where(np.isinf(outcome.tolerance), np.nan, array)
                literal = format_literal(self.arrange_result(array)).replace("nan", "...")
                lines.append(f"# {label} {literal}")
        return "\n".join(lines)

    def arrange_result(self, array: Array) -> Array:
        """An outcome's array as the subject's author would see it."""
        return self.convention.arrange_output(array)


def get_item(output: Any, key: Any) -> Any:
    """The item `key` of `output`, or all of it if `key` is None. Raises `OutputError`."""
    try:
        return output if key is None else output[key]
    except LookupError, TypeError:
        raise OutputError(f"returned a {type(output).__name__} without the item {key!r}") from None
