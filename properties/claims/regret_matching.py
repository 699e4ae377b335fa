"""The subject is regret matching, so `regret-matching` and Blackwell's condition hold for it."""

from functools import partial

import numpy as np

from lemmacheck.properties.online.api import (
    UNIT,
    Array,
    Prediction,
    Run,
    Sides,
    Theorem,
    UpdateRule,
    learner_claim,
    load_compiled,
)


def predict_strategies(run: Run, *, is_plus: bool) -> Prediction:
    """From the regrets of the subject's own strategies, each known to within an error."""
    regrets, magnitude = (
        run.accumulate_rows("regrets", run.payoffs - run.earned[:, None]),
        run.setting.magnitude,
    )
    if is_plus:
        # Resetting to 0 in every round subtracts the lowest value so far.
        regrets = regrets - run.accumulate_rows("lowest", np.minimum(regrets, 0), np.minimum)
    # The plain variant may keep each regret as a difference of two totals.
    size = regrets.max(axis=1) if is_plus else 2 * magnitude * run.rounds
    round_errors = UNIT * (size + (run.actions + 8) * magnitude) + run.precision.bound_regret_error(
        2, run.actions, magnitude
    )
    errors = run.shift_rows("errors before", run.accumulate_rows("errors", round_errors))[:, None]
    regrets = run.shift_rows("regrets before", regrets)
    low, positive, high = (np.maximum(regrets + sign * errors, 0) for sign in (-1, 0, 1))
    low_total, total, high_total = (each.sum(axis=1, keepdims=True) for each in (low, positive, high))
    expected = np.where(total > 0, positive / total, 1 / run.actions)
    tolerance = np.maximum(
        expected - low / (low + high_total - high), high / (high + low_total - low) - expected
    )
    # Where no regret is certainly positive, the rule is discontinuous.
    tolerance = np.where(low_total > 0, tolerance + 1e-12, errors > 0)
    # The potential's error is ‖R₊‖₁ ≤ √A ‖R₊‖₂ times that of ⟨v, x⟩, and the bound is above ‖R₊‖₂.
    return Prediction(expected, tolerance, 2 * np.sqrt(run.actions) * magnitude, {"regrets": regrets})


def compare_one_step(run: Run, regrets: Array, deviations: Array) -> Sides:
    inputs = {"regrets": regrets, "payoffs": run.payoffs, "strategy": run.strategies}
    first, second = load_compiled("one-step-matching", "orthogonal").sides(**inputs)
    left, right = load_compiled("one-step-matching", "growth").sides(**inputs)
    scale = run.setting.magnitude * np.maximum(regrets, 0).sum(axis=1)
    tolerance = 2 * scale * deviations.sum(axis=1) + 1e-13 * run.actions * (
        scale + right + run.setting.magnitude**2
    )
    return (
        np.stack([first, second, left], axis=1),
        np.stack([second, first, right], axis=1),
        tolerance[:, None],
    )


def build_theorem(name: str, part: str) -> Theorem:
    """`part` is "plain" or "plus"."""
    return Theorem(
        rule=UpdateRule(name, partial(predict_strategies, is_plus=part == "plus")),
        steps={"one-step-matching": compare_one_step},
        check="regret-matching",
        bound=load_compiled("regret-matching", part),
        streaming=True,
    )


CLAIM = learner_claim(
    "regret-matching",
    build_theorem("regret matching", "plain"),
    summary="I play in proportion to my positive regrets.",
)
