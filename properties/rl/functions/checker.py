"""The base of every checker of RL code: it runs a subject on a batch, and compares with the reference."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from copy import replace
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.crashes import CRASHES
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import FLAG_PARAMETERS, Options
from lemmacheck.properties.engine.parameters import Parameter
from lemmacheck.properties.engine.seeding import seed_globals
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.batches import Array, Batch, Precision
from lemmacheck.properties.rl.functions.mistakes import generate_mistakes
from lemmacheck.properties.rl.horizons import get_horizon_range
from lemmacheck.properties.rl.outputs import OutputError, build_crash_error
from lemmacheck.properties.rl.recipes import Recipe, Shape, round_numbers
from lemmacheck.properties.rl.targets import Formula, Mistake, Scalar, Target
from lemmacheck.properties.rl.tolerances import (
    ROUNDINGS_PER_STEP,
    UNIT_ROUNDOFF,
    compute_return_tolerance,
    compute_step_sizes,
)

OUTPUT, DTYPES = "td-output", "td-dtypes"


@dataclass(frozen=True)
class Outcome:
    """What the subject gave for one check, beside the reference, in the canonical layout."""

    batch: Batch
    """The input of the reference."""
    actual: Array
    expected: Array
    tolerance: Array | float
    """Infinite where an entry is unchecked."""
    describe_entry: Callable[[tuple[int, ...], str, str], str]
    """From an index, the actual number and the expected one."""
    offset: Array | float = 0.0
    """What the subject subtracts from the target: the value, if it returns the advantage."""

    @cached_property
    def excesses(self) -> Array:
        """Each entry's error, in tolerances."""
        errors = np.abs(self.actual - self.expected)
        excesses = np.where((errors == 0) | np.isinf(self.tolerance), 0, errors / self.tolerance)
        return np.where(np.isnan(excesses), np.inf, excesses)

    @property
    def is_wrong(self) -> bool:
        return bool(self.excesses.max() > 1)

    @property
    def worst_index(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.excesses.argmax(), self.excesses.shape)))

    def is_close_to(self, prediction: Array) -> bool:
        """The tolerance is that of `expected`. A wrong result may be larger, and round by more."""
        allowed = self.tolerance + 16 * UNIT_ROUNDOFF * np.abs(prediction - self.expected)
        is_exempt = np.isinf(self.tolerance) | (np.isnan(self.actual) & np.isnan(prediction))
        return bool(((np.abs(self.actual - prediction) <= allowed) | is_exempt).all())

    def matches_formula(self, formula: Formula) -> bool:
        return self.is_close_to(formula(self.batch) - self.offset)

    def find_failure(self) -> Failure | None:
        if not self.is_wrong:
            return None
        index = self.worst_index
        actual, expected = float(self.actual[index]), float(self.expected[index])
        detail = self.describe_entry(index, f"{actual + 0:.7g}", f"{expected + 0:.7g}")
        return Failure(detail, left=actual, right=expected, excess=float(self.excesses[index]))


Outcomes = dict[str, Outcome | Failure | None]
"""By check. None is a pass."""


class Checker(ABC):
    """A prepared subject. `checks` are the ids of the checks that compare numbers."""

    precision: Precision = "float32"
    is_flat = False
    """Whether every batch has one row."""
    is_masked = False
    compiles_each_shape = False
    tries_other_types = False
    shrink_budget = 2000
    """In calls of the subject."""
    inconclusive_reason = ""
    is_searchable = True
    """False if the subject evidently has another convention, so that a search would show nothing."""

    def __init__(self, subject: Subject, options: Options, target: Target, checks: tuple[str, ...]) -> None:
        self.subject, self.options, self.target, self.checks = subject, options, target, checks
        self.scalars = {scalar.name: self._apply_pin(scalar) for scalar in target.all_scalars}
        self.length_range = get_horizon_range(options, 1) if options.horizon else None
        self.notes: list[str] = []
        self.refuted_checks: set[str] = set()
        """The checks for which the search already has a case."""
        self.latest: tuple[Batch, Outcomes] | None = None
        """What `find_failures` last saw, so that describing a case does not call the subject again."""

    @abstractmethod
    def compute_outcomes(self, batch: Batch, seed: int = 0) -> Outcomes:
        """Call the subject, with the global generators at `seed`. Raises `OutputError`."""

    @abstractmethod
    def restrict_batch(self, batch: Batch) -> Batch:
        """The nearest batch that the subject's arguments can express."""

    @abstractmethod
    def describe_batch(self, batch: Batch) -> str:
        """The call, in the subject's own names. It does not call the subject."""

    def list_type_variants(self, batch: Batch, index: int) -> list[Batch]:
        """The `index`-th batch of the search, in the other types that it is also tried in."""
        return []

    def get_argument_name(self, field: str) -> str:
        """The subject's name for a field of a batch."""
        return next((name for name, role in self.subject.bound_roles.items() if role == field), field)

    def format_index(self, index: tuple[int, ...]) -> str:
        return str(list(index))

    def generate_mistakes(self, check: str) -> Iterator[Mistake]:
        return generate_mistakes(self.target)

    def is_secondary_failure(self, check: str, batch: Batch) -> bool:
        """Whether a failure only repeats the fault that another check finds."""
        return False

    def _apply_pin(self, scalar: Scalar) -> Scalar:
        pin = self.options.get_range(build_parameter(scalar))
        low, high = pin.evaluate() if pin else (scalar.low, scalar.high)
        return replace(scalar, low=low, high=high)

    def get_constants(self) -> dict[str, float]:
        """The values that `--set` gives to arguments that are no scalar of the target."""
        names = self.options.parameters.keys() - self.scalars.keys()
        limits = {name: self.options.get_limits(name, 0, 0) for name in sorted(names)}
        for name, (low, high) in limits.items():
            if low < high:
                raise SetupError(
                    f"--set {name} must be one value: this claim varies {', '.join(self.scalars)}."
                )
        return {name: int(low) if low.is_integer() else low for name, (low, _) in limits.items()}

    def fix_scalar(self, name: str, default: float | None) -> None:
        """Hold a scalar that the subject does not take to its pin, or else to `default`."""
        scalar = self.scalars[name]
        if scalar.low == scalar.high:
            return
        if default is None or self.options.get_range(name):
            flag = f"--{name}" if name in FLAG_PARAMETERS else f"--set {name}=VALUE"
            raise SetupError(
                f"{self.subject.name} has no argument {name!r}, so the check cannot set it. Add --bind "
                f"ARGUMENT={name}, or pin {flag} to the value that the function uses."
                + (
                    f" Arguments without a role: {', '.join(unset)}."
                    if (unset := self.subject.unset_arguments)
                    else ""
                )
            )
        self.scalars[name] = replace(scalar, low=default, high=default)

    def get_typical_scalars(self) -> dict[str, float]:
        return {name: scalar.select_value(scalar.typical) for name, scalar in self.scalars.items()}

    def normalize_batch(self, batch: Batch) -> Batch:
        """The nearest valid batch that this subject may be given."""
        batch = replace(
            batch, **{each.name: each.normalize_array(vars(batch)[each.name]) for each in self.target.inputs}
        )
        batch = self.restrict_batch(batch)
        for each in self.target.inputs:
            if each.is_vector and self.target.width:
                setattr(batch, self.target.width.name, getattr(batch, each.name).shape[2])
        if self.target.normalize:
            pinned = {name: vars(batch)[name] for name, each in self.scalars.items() if each.low == each.high}
            batch = replace(self.target.normalize(batch), **pinned)
        return round_numbers(batch)

    def build_batch(self, recipe: Recipe, rng: np.random.Generator) -> Batch:
        width = int(recipe.scalars[self.target.width.name]) if self.target.width else 1
        batch = recipe.build_batch(rng, self.target.inputs, width, self.is_masked)
        batch.precision = self.precision
        return self.normalize_batch(batch)

    def build_typical_batch(self, shape: Shape, seed: int, scalars: Mapping[str, float] = {}) -> Batch:
        """A batch with no special structure."""
        recipe = Recipe(shape, {**self.get_typical_scalars(), **scalars})
        return self.build_batch(recipe, np.random.default_rng(seed))

    def redraw_numbers(self, batch: Batch, seed: int) -> Batch:
        """A batch of the same shape, flags, scalars and types, with other numbers of about the same size."""
        width = max(np.atleast_3d(each).shape[2] for each in batch.arrays.values())
        recipe = Recipe((batch.shape[0], batch.shape[1]), {}, scale=4 * max(1.0, batch.magnitude))
        drawn = replace(recipe, scale=min(recipe.scale, 1e4)).build_batch(
            np.random.default_rng(seed), self.target.inputs, width
        )
        numbers = {name: array for name, array in drawn.arrays.items() if array.dtype != bool}
        return self.normalize_batch(replace(batch, **numbers))

    def compute_tolerance(self, batch: Batch) -> Array | float:
        """The target's own tolerance, or the default for its kind. It broadcasts against the reference."""
        if self.target.tolerance:
            return self.target.tolerance(batch)
        width = getattr(batch, self.target.width.name) if self.target.width else 0
        if self.target.is_sequential:
            return (1 + width / ROUNDINGS_PER_STEP) * compute_return_tolerance(batch, batch.discount)
        return (2 * ROUNDINGS_PER_STEP + width) * UNIT_ROUNDOFF * compute_step_sizes(batch)

    def call_subject[Output](self, call: Callable[[], Output], seed: int) -> Output:
        """Run `call` with the global generators at `seed`. A crash raises `OutputError`."""
        seed_globals(seed)
        try:
            return call()
        except CRASHES as error:
            raise build_crash_error(self.subject, error) from None

    def with_usual_types(self, batch: Batch) -> Batch:
        """The same numbers, in the types that the subject must accept."""
        return replace(batch, precision=self.precision, integer_rewards=False)

    def has_usual_types(self, batch: Batch) -> bool:
        return batch.precision == self.precision and not batch.integer_rewards

    def _collect_failures(self, batch: Batch) -> tuple[dict[str, Failure | None], bool]:
        """The failure or None of each check that ran, and whether the subject raised."""
        self.latest = None
        try:
            outcomes = self.compute_outcomes(batch)
        except OutputError as error:
            # Code that whitens over the unmasked steps needs two of them.
            is_excused = self.is_masked and (~batch.masked).sum(axis=1).min() < 2
            is_excused |= error.raised and self.target.may_raise(batch)
            return {} if is_excused else {OUTPUT: error.failure}, error.raised
        self.latest = batch, outcomes
        failures = {
            name: each.find_failure() if isinstance(each, Outcome) else each
            for name, each in outcomes.items()
        }
        return {OUTPUT: None, **failures}, any(isinstance(each, Failure) for each in outcomes.values())

    def find_failures(self, batch: Batch) -> dict[str, Failure | None]:
        """The checks that `batch` tests, where None is a pass.

        A batch of unusual types tests `DTYPES`, and only if its numbers pass in the usual ones.
        """
        if self.has_usual_types(batch):
            failures, _ = self._collect_failures(batch)
        elif any(self._collect_failures(self.with_usual_types(batch))[0].values()):
            return {}
        else:
            failures, has_raised = self._collect_failures(batch)
            failures = {DTYPES: None if has_raised else next(filter(None, failures.values()), None)}
        return {
            check: failure
            for check, failure in failures.items()
            if not (failure and (check in self.refuted_checks or self.is_secondary_failure(check, batch)))
        }

    def get_latest_outcome(self, batch: Batch) -> Outcome | None:
        """The first wrong outcome of `batch`, if it was the last one to be evaluated."""
        outcomes: Any = self.latest[1].values() if self.latest and self.latest[0] is batch else ()
        return next((each for each in outcomes if isinstance(each, Outcome) and each.is_wrong), None)


def build_parameter(scalar: Scalar) -> Parameter:
    """The engine's parameter for a scalar, which validates its pin."""
    minimum, maximum = scalar.domain or (scalar.low, scalar.high)
    return Parameter(
        scalar.name, scalar.low, scalar.high, integer=scalar.is_integer, minimum=minimum, maximum=maximum
    )
