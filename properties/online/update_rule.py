"""Compares a run with any update rule that predicts each strategy to within a tolerance."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.numbers import format_distinct
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.diagnosis import explain_strategy
from lemmacheck.properties.online.theorem import RunFunction, evaluate_function
from lemmacheck.properties.online.trajectory import Run

MAX_TOLERANCE = 0.1
"""A round counts as checked only if an error of this size in a probability would be noticed."""
NOT_MOVED = (
    "the reference stayed within the rounding tolerance of its first strategy, so update-rule was not "
    "tested. Increase --step or --horizon"
)


@dataclass(frozen=True)
class Prediction:
    """What a rule expects in each round of a run.

    `strategies`: (T, A). `tolerance`: the error that rounding allows in each entry, broadcast to (T, A).
    `sensitivity`: the regret that a unit error in an entry can add. The default is the payoffs' magnitude,
    which is right for a rule that does not read its own strategies.
    `values`: arrays for the theorem's other functions, which also get the allowed (T, A) `deviations`.
    """

    strategies: Array
    tolerance: Array | float
    sensitivity: Array | float | None = None
    values: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class UpdateRule:
    """`predict` takes a `Run` and named parameters, and returns a `Prediction`. `name` is for messages."""

    name: str
    predict: RunFunction
    check_ids = ("update-rule",)

    def process_chunk(self, run: Run, stated: Run, checks: dict[str, CheckState]) -> dict[str, Any]:
        prediction: Prediction = evaluate_function(self.predict, run, run.parameters)
        expected, check = prediction.strategies, checks["update-rule"]
        tolerance = prediction.tolerance + run.precision.bound_entry_error(run.actions)
        tolerance = tolerance + np.abs(expected) * run.actions * run.precision.probability
        differences = np.abs(run.strategies - expected)
        if not check.failure and (wrong := (differences > tolerance).any(axis=1)).any():
            index = int(wrong.argmax())
            action, round = int(np.nanargmax(differences[index] - tolerance[index])), int(run.rounds[index])
            sides = float(run.strategies[index, action]), float(expected[index, action])
            previous = run.strategies[index - 1] if index else None
            cause = explain_strategy(round, run.strategies[index], expected[index], previous, self.name)
            actual_text, expected_text = format_distinct(*sides)
            detail = f"x[{action}] = {actual_text}, {self.name} gives {expected_text}"
            check.failure = Failure(detail, cause, round, *sides)
        check.record_pass(int((tolerance.max(axis=1) < MAX_TOLERANCE).sum()))
        # A subject that never updates must differ from the rule somewhere, or nothing was tested.
        first = run.get_state("first prediction", expected[0].copy)
        deviations = np.fmin(differences, tolerance)
        sensitivity = run.setting.magnitude if prediction.sensitivity is None else prediction.sensitivity
        return {
            **prediction.values,
            "deviations": deviations,
            "has_moved": bool((np.abs(expected - first) > 2 * tolerance).any()),
            "regret_error": run.accumulate_rows("regret error", (deviations * sensitivity).sum(axis=1)),
        }
