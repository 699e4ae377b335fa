"""Settles the form in which a function is called, by trying each. It never changes the declared meaning."""

from collections.abc import Iterator
from copy import copy, replace
from dataclasses import dataclass
from enum import IntEnum
from itertools import product
from typing import Any

import numpy as np

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import format_flag
from lemmacheck.properties.rl.backends import Backend, ListBackend, rank_backends
from lemmacheck.properties.rl.batches import Batch, Precision
from lemmacheck.properties.rl.functions.checker import Outcome
from lemmacheck.properties.rl.functions.convention import FLAG_TYPES, Convention, UnitAxis
from lemmacheck.properties.rl.functions.function import ONE_STEP_SHORT, FunctionChecker
from lemmacheck.properties.rl.horizons import get_probe_length
from lemmacheck.properties.rl.outputs import OutputError
from lemmacheck.properties.rl.recipes import Recipe

PROBE_SHAPE = (2, 5)
_PROBE_COUNT = 4
_CONFIRMATION_COUNT = 24
"""Another convention is reported only if the subject is right under it on this many batches."""


class Score(IntEnum):
    RAISES = 0
    UNREADABLE = 1
    WRONG = 2
    RIGHT = 3


@dataclass(frozen=True)
class Trial[C: FunctionChecker]:
    checker: C
    score: Score
    detail: str = ""
    accuracy: float = 0.0
    """The share of the probes' entries that were right."""

    @property
    def rank(self) -> tuple[Score, float]:
        return self.score, self.accuracy


def settle_form[C: FunctionChecker](declared: C) -> C:
    """A copy of `declared` in the form that suits the subject. Raises `SetupError` if it raises in all."""
    subject = declared.subject
    backends: list[Backend] = []
    trials: list[Trial[C]] = []
    for backend_type in rank_backends(subject.target, declared.needs_gradients):
        # Past NumPy and lists come libraries that the subject gives no sign of. They are slow to load.
        if any(isinstance(each, ListBackend) for each in backends) and any(trial.score for trial in trials):
            break
        backends.append(backend_type(subject))
        trials.append(_find_best_form(declared, declared.convention, backends[-1]))
        if trials[-1].score == Score.RIGHT:
            return _note_broadcast(_describe_form(trials[-1].checker))
    best = max(trials, key=lambda trial: trial.rank)
    # A backend that runs at all is the subject's own.
    usable = [best.checker.backend] if best.score == Score.WRONG else backends
    candidates = [
        (flags, _find_best_form(declared, convention, backend))
        for flags, convention in _generate_alternatives(declared, best.checker)
        for backend in usable
    ]
    for flags, trial in candidates:
        if (
            trial.score == Score.RIGHT
            and _score_form(trial.checker, _CONFIRMATION_COUNT).score == Score.RIGHT
        ):
            return _suggest_flags(best.checker, f"it is wrong as declared, but right with {flags}")
    if best.detail == ONE_STEP_SHORT:
        raise SetupError(
            f"{subject.name} {ONE_STEP_SHORT}, in every form. If its inputs have T+1 steps, wrap it in a "
            "function that takes T steps and `last_value`, and returns T targets."
        )
    if best.score == Score.RAISES:
        simple = [_find_best_form(declared, declared.convention, backend, "nowhere") for backend in backends]
        best = max([best, *simple], key=lambda trial: trial.score)
    for flags, trial in candidates:
        if best.score == Score.RAISES and trial.score >= Score.WRONG:
            return _suggest_flags(best.checker, f"it {best.detail} as declared, but runs with {flags}")
    if best.score == Score.RAISES:
        raise SetupError(
            f"{subject.name} failed on every input, so nothing was checked. Given "
            f"{best.checker.backend.name}, it {best.detail}. Check --axes, and the role of each argument: "
            f"{', '.join(f'{name}={role}' for name, role in declared.convention.arguments.items())}."
        )
    checker = _describe_form(best.checker)
    closer = [flags for flags, trial in candidates if trial.accuracy > best.accuracy + 0.25]
    checker.notes += [
        f"It is wrong with {flags} too, but on fewer entries. Check that convention." for flags in closer[:1]
    ]
    return checker


def _note_broadcast[C: FunctionChecker](checker: C) -> C:
    """Say if a function of transitions, right on shape (N,), is wrong on shape (N,1) without raising."""
    if not checker.target.is_sequential and checker.convention.unit_axis == "none":
        columns = copy(checker)
        columns.convention = replace(checker.convention, unit_axis="all")
        if _score_form(columns, probe_count=1).score == Score.WRONG:
            checker.notes.append(
                "It was given shape (N,). On shape (N,1) it gives other numbers without raising: if that is "
                "your shape, add --unit-axis."
            )
    return checker


def _suggest_flags[C: FunctionChecker](checker: C, reason: str) -> C:
    checker.inconclusive_reason, checker.is_searchable = f"{reason}. Add that if it is what you mean", False
    return checker


def _find_best_form[C: FunctionChecker](
    declared: C, convention: Convention, backend: Backend, ends: str = "often"
) -> Trial[C]:
    """The first form in which the subject is right, or else the one in which it gets furthest."""
    # A signature in the roles' own names has the roles' own shapes, if it runs on them.
    has_documented_shapes = all(name == role for name, role in convention.arguments.items())
    first_axis = "all" if declared.options.unit_axis else "none"
    trials: list[Trial[C]] = []
    number_types: list[tuple[Precision, bool]] = [("float32", False), ("float32", True)]
    if backend.has_two_precisions:
        number_types.append(("float64", False))
    for precision, has_array_scalars in number_types:
        for form in _generate_forms(replace(convention, has_array_scalars=has_array_scalars)):
            has_run = any(trial.score >= Score.WRONG for trial in trials)
            if form.unit_axis != first_axis and (
                declared.options.unit_axis or (has_run and has_documented_shapes)
            ):
                continue
            # Each form costs a compilation, and JAX converts flags of any type.
            if has_run and form.flag_type != "bool" and backend.compiles_each_shape:
                continue
            checker = copy(declared)
            checker.backend, checker.precision, checker.convention = backend, precision, form
            trials.append(_score_form(checker, _PROBE_COUNT, ends))
            if trials[-1].score == Score.RIGHT:
                return trials[-1]
        if any(trial.score for trial in trials):
            break
    return max(trials, key=lambda trial: (trial.rank, not trial.checker.convention.has_extra_value))


def _generate_forms(convention: Convention) -> Iterator[Convention]:
    provided = convention.provided
    can_extend = convention.target.is_sequential and "value" in provided and "next_value" not in provided
    # T+1 values come first only where they are the subject's one input for the last bootstrap.
    prefers_extra = not provided & {"last_value", "masked"} and "next_value" not in convention.omitted
    unit_axes: list[UnitAxis] = ["none", "all", "values"]
    if convention.takes_role("last_value"):
        unit_axes.append("last")
    for unit_axis, flag_type, has_extra_value in product(
        unit_axes, FLAG_TYPES, [prefers_extra, not prefers_extra] if can_extend else [False]
    ):
        yield replace(convention, flag_type=flag_type, unit_axis=unit_axis, has_extra_value=has_extra_value)


def _build_probe(checker: FunctionChecker, seed: int, ends: str) -> Batch:
    length = get_probe_length(checker.options, PROBE_SHAPE[1])
    recipe = Recipe((PROBE_SHAPE[0], length), checker.get_typical_scalars(), ends)
    batch = checker.build_batch(recipe, np.random.default_rng(seed))
    if checker.is_masked:
        # Code that whitens needs two unmasked steps.
        batch.masked[:, [0, length // 2]] = False
        batch = checker.normalize_batch(batch)
    return batch


def _score_form[C: FunctionChecker](checker: C, probe_count: int, ends: str = "often") -> Trial[C]:
    try:
        checker.items = checker.select_items(_build_probe(checker, 0, ends))
        checker.recognize_variant()
    except OutputError as error:
        return Trial(checker, Score.RAISES if error.raised else Score.UNREADABLE, error.failure.detail)
    shares = []
    for seed in range(probe_count):
        # A wrong subject is often right without episode ends, which tells its own form from the others.
        batch = _build_probe(checker, seed, "nowhere" if seed == 1 else ends)
        try:
            outcome = checker.compute_outcomes(batch)[checker.checks[0]]
        except OutputError as error:
            if not seed:
                return Trial(checker, Score.UNREADABLE, error.failure.detail)
            outcome = None
        shares.append(np.mean(outcome.excesses <= 1) if isinstance(outcome, Outcome) else 0.0)
    return Trial(checker, Score.RIGHT if min(shares) == 1 else Score.WRONG, accuracy=float(np.mean(shares)))


def _generate_alternatives(
    declared: FunctionChecker, probed: FunctionChecker
) -> Iterator[tuple[str, Convention]]:
    """Each other reading of what the user left to a default, with its flags, the simplest first."""
    convention, options = declared.convention, declared.options
    is_sequential = convention.target.is_sequential
    other_roles = {"next_value": "last_value"} if is_sequential else {}
    if convention.takes_role("last_done"):
        other_roles["done"] = "episode_start"
    elif convention.takes_role("truncated") and convention.is_done_termination:
        other_roles["done"] = "episode_end"
    changes: list[dict[str, Any]] = [{}]
    if is_sequential and options.axes is None:
        changes += [{"axes": "TB"}, {"axes": "T"}]
    if len(probed.items) == 2 and isinstance(index := next(iter(probed.items)), int):
        changes += [change | {"output_index": index} for change in changes]
    elif is_sequential and options.output is None and "value" in convention.provided:
        changes += [change | {"output": "advantage"} for change in changes]
    bindings: list[dict[str, str]] = [{}]
    for name, role in convention.arguments.items():
        other_role = "not_done" if name == "mask" else other_roles.get(role)
        if other_role and name not in options.bindings and not convention.takes_role(other_role):
            bindings += [binding | {name: other_role} for binding in bindings]
    for change, binding in sorted(product(changes, bindings), key=lambda pair: sum(map(len, pair)))[1:]:
        flags = [f"{format_flag(option)} {value}" for option, value in change.items()]
        flags += [f"--bind {name}={role}" for name, role in binding.items()]
        yield " ".join(flags), replace(convention, arguments={**convention.arguments, **binding}, **change)


def _describe_form[C: FunctionChecker](checker: C) -> C:
    """Note the form, and give the reason if the subject lacks an input that the target depends on."""
    convention = checker.convention
    details = [
        (checker.precision == "float64", "float64"),
        (convention.flag_type != "bool", f"{convention.flag_type} flags"),
        (convention.unit_axis == "all", "a trailing axis of length 1"),
        (convention.unit_axis == "values", "a trailing axis of length 1 on the values"),
        (convention.unit_axis == "last", "a time axis of length 1 on the last value"),
        (convention.has_array_scalars, "scalars as arrays"),
        (convention.has_extra_value, "T+1 values"),
    ]
    form = ", ".join([checker.backend.name, *(text for applies, text in details if applies)])
    items = [f"item {key!r} as the {kind}" for key, kind in checker.items.items() if key is not None]
    checker.notes = [f"It was given {form}." + (f" Checked {' and '.join(items)}." if items else "")]
    absent = [name for name in ("terminated", "truncated") if name not in convention.provided]
    if absent:
        checker.notes.append(f"No step was {' or '.join(absent)}: the subject has no input for that.")
    checker.notes += checker.describe_variant()
    missing = {"terminated": "termination"} if "terminated" in absent else {}
    if "last_value" not in convention.provided and "next_value" in convention.target.values:
        missing["next_value"] = "the value after the last step"
    missing = {name: text for name, text in missing.items() if name not in convention.omitted}
    if missing and not checker.is_masked:
        checker.inconclusive_reason = (
            f"it has no input for {' or for '.join(missing.values())}. Add the argument or its --bind, or "
            f"declare {' '.join(f'--omit {name}' for name in missing)} if its task has none"
        )
    return checker
