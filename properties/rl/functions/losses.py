"""Checks a loss of `q` against a target: its value, and where its gradient flows."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import replace
from functools import cache, partial
from typing import Any

import numpy as np

from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.crashes import CRASHES, describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.numbers import round_to_two_digits
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.rl.batches import Array, Batch
from lemmacheck.properties.rl.functions.checker import Outcome, Outcomes
from lemmacheck.properties.rl.functions.function import FunctionChecker, get_item
from lemmacheck.properties.rl.functions.loss_mistakes import (
    compute_gradients,
    generate_gradient_mistakes,
    generate_loss_mistakes,
)
from lemmacheck.properties.rl.outputs import OutputError, read_output
from lemmacheck.properties.rl.targets import Mistake, Target
from lemmacheck.properties.rl.tolerances import THRESHOLD_ERROR, LossForm, compute_step_sizes

VALUE, GRADIENT = "td-value", "td-gradient"
THRESHOLD_RANGE = (0.02, 200.0)
"""The range in which a Huber threshold is recognised."""
_SMALL_ERROR, _LARGE_ERROR = 2.0**-7, 2.0**9
"""On either side of that range. Powers of two are exact in float32."""
_PROBE_LENGTH = 5


class LossChecker(FunctionChecker):
    """The target's reference is what `q`, the batch's `value`, is regressed onto."""

    def __init__(self, subject: Subject, options: Options, target: Target, checks: tuple[str, ...]) -> None:
        super().__init__(subject, options, target, checks)
        self.gradient = options.gradient or "semi"
        self.needs_gradients = self.gradient != "none"
        self.form = LossForm()

    @property
    def has_gradients(self) -> bool:
        return self.needs_gradients and self.backend.has_gradients

    def measure_error(self, item: Any, batch: Batch, kind: str) -> float:
        read_output(item, ())
        return 0.0

    def recognize_variant(self) -> None:
        """Probe with equal errors, which tell the forms apart and give few faults anything to act on."""
        self.form = LossForm(1.0, threshold=1.0) if self.options.loss == "huber" else LossForm()
        measure = cache(self._measure_loss)
        # A subject that fails here is held to the default form, and the search finds the failure again.
        with suppress(OutputError):
            threshold = (
                math.inf if self.options.loss == "square" else _find_threshold(measure, self.options.loss)
            )
            if self.options.loss == "huber" and math.isinf(threshold):
                return
            loss = measure(_SMALL_ERROR)
            form = LossForm(threshold=threshold)
            if self._measure_loss(_SMALL_ERROR, length=1) < loss / 2:
                form = replace(form, reduction="sum")
            elif "weight" in self.convention.provided and self._measure_loss(_SMALL_ERROR, 2.0) < 1.5 * loss:
                # A loss that ignores its weights fits this form here, and fails it on unequal weights.
                form = replace(form, reduction="weighted mean")
            # torch's `smooth_l1_loss` is Huber's divided by the threshold.
            factors = (2.0, 1.0) if math.isinf(threshold) else (1.0, 0.5, 2.0, 1 / threshold)
            errors = np.full(_PROBE_LENGTH, _SMALL_ERROR)
            forms = [replace(form, factor=factor) for factor in factors]
            self.form = min(forms, key=lambda each: abs(loss / each.compute_loss(errors) - 1))

    def _measure_loss(self, error: float, weight: float = 1.0, length: int = _PROBE_LENGTH) -> float:
        batch = self.build_typical_batch((1, length), seed=0).map_arrays(np.zeros_like)
        batch.value[:], batch.weight = error, np.full(batch.shape, weight)
        return float(self._compute_loss(self.normalize_batch(batch), seed=0)[0])

    def describe_variant(self) -> list[str]:
        if self.options.gradient not in (None, "none") and not self.has_gradients:
            raise SetupError(
                f"--gradient {self.gradient} needs torch or JAX, but it takes {self.backend.name}."
            )
        notes = [] if self.has_gradients else ["Its gradient was not checked."]
        if self.gradient == "caller":
            notes.append("`next_q` came without a gradient: stopping it is left to the caller.")
        return [*notes, f"It was held to {self.form}."]

    def _compute_loss(self, batch: Batch, seed: int) -> tuple[Array, Array | Failure | None]:
        """The loss, and its gradients by q and by next_q as two rows."""
        key = next(iter(self.items))
        if not self.has_gradients:
            return read_output(get_item(self.call_function(batch, seed), key), ()), None
        fields = ["value"] if self.gradient == "caller" else ["value", "next_value"]
        names = [self.get_argument_name(field) for field in fields if field in self.convention.provided]
        call = partial(self.backend.differentiate_function, self.build_arguments(batch), names, key)
        output, get_gradients = self.call_subject(call, seed)
        loss, gradients = read_output(output, ()), np.zeros((2, batch.shape[1]))
        try:
            gradients[: len(names)] = [gradient.ravel() for gradient in get_gradients()]
        except CRASHES as error:
            return loss, Failure(f"backward() raised {describe_crash(error)}")
        return loss, gradients

    def compute_outcomes(self, batch: Batch, seed: int = 0) -> Outcomes:
        loss, gradients = self._compute_loss(batch, seed)
        errors, form = batch.value - self.target.reference(batch), self.form
        sizes = compute_step_sizes(replace(batch, weight=np.zeros(batch.shape)))
        loss_tolerance, slope_tolerance = form.compute_tolerances(errors, sizes, batch.weight)
        value = Outcome(
            batch,
            loss,
            np.array(form.compute_loss(errors, batch.weight)),
            loss_tolerance,
            lambda _, actual, expected: f"loss = {actual}, but {form} is {expected}",
        )
        if not isinstance(gradients, np.ndarray):
            return {VALUE: value, GRADIENT: gradients} if gradients else {VALUE: value}
        expected = compute_gradients(form, self.target.reference, batch, 1, self.gradient == "residual")
        if value.is_wrong:
            # A wrong loss has a wrong gradient. It is a second fault only if it flows where none may.
            if self.gradient != "semi" or not gradients[1].any():
                return {VALUE: value}
            gradients[0] = expected[0]
        return {
            VALUE: value,
            GRADIENT: Outcome(batch, gradients, expected, slope_tolerance, self._describe_slope),
        }

    def _describe_slope(self, index: tuple[int, ...], actual: str, expected: str) -> str:
        name = self.get_argument_name(("value", "next_value")[index[0]])
        return f"∂loss/∂{name}[{index[1]}] = {actual}, but should be {expected}"

    def is_secondary_failure(self, check: str, batch: Batch) -> bool:
        """A wrong formula has its own gradient, even where rounding or a coincidence makes its loss pass."""
        if check != GRADIENT:
            return False
        others = [self.redraw_numbers(batch, seed) for seed in range(3)]
        with suppress(OutputError):
            if isinstance(slopes := self.compute_outcomes(batch).get(GRADIENT), Outcome):
                # A long sum or a large term widens the loss's tolerance, which may hide a slight fault.
                single = batch.map_arrays(lambda array: array[:, [slopes.worst_index[1]]])
                zero = np.zeros(single.shape)
                bare = replace(
                    single, value=single.value - self.target.reference(single), reward=zero, next_value=zero
                )
                others += [*map(self.normalize_batch, (single, bare)), self.redraw_numbers(single, 0)]
        for other in others:
            with suppress(OutputError):
                outcomes = self.compute_outcomes(other)
                wrong = {
                    name
                    for name, each in outcomes.items()
                    if (each.is_wrong if isinstance(each, Outcome) else each)
                }
                if wrong == {VALUE}:
                    return True
        return False

    def generate_mistakes(self, check: str) -> Iterator[Mistake]:
        if check == VALUE:
            return generate_loss_mistakes(self.form, self.target)
        return generate_gradient_mistakes(self.form, self.target.reference, self.gradient == "residual")

    def arrange_result(self, array: Array) -> Array:
        return array


def _find_threshold(measure_loss: Callable[[float], float], declared: str | None) -> float:
    """Huber's threshold, or infinity if none in the range fits."""

    def solve_threshold(below: float, beyond: float) -> float:
        """The loss is ½δ² below a threshold k and k(δ − k/2) beyond it, times a factor that cancels."""
        ratio = measure_loss(beyond) / measure_loss(below) if measure_loss(below) > 0 else math.nan
        return beyond - math.sqrt(max(beyond**2 - ratio * below**2, 0.0))

    estimate = solve_threshold(_SMALL_ERROR, _LARGE_ERROR)
    if not 0.99 * THRESHOLD_RANGE[0] <= estimate <= 1.01 * THRESHOLD_RANGE[1]:
        return math.inf
    # Errors near the threshold measure it best.
    below = 2.0 ** math.floor(math.log2(estimate / 2))
    threshold = solve_threshold(below, 8 * below)
    if not math.isclose(threshold, estimate, rel_tol=0.01):
        return round_to_two_digits(estimate) if declared else math.inf
    short = float(f"{threshold:.4g}")
    return short if math.isclose(short, threshold, rel_tol=THRESHOLD_ERROR / 2) else threshold
