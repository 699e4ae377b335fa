"""The subject is Hedge with the last payoffs as its hint, so `regret-optimistic` holds for it."""

import numpy as np

from lemmacheck.properties.online.api import (
    STEP,
    Array,
    ExponentialWeights,
    Run,
    Sides,
    Theorem,
    learner_claim,
    load_compiled,
)


def compute_signals(run: Run) -> Array:
    """The strategy's scores are γ(S + m), so each round adds its payoffs and replaces the hint."""
    return 2 * run.payoffs - run.shift_rows("signal hints", run.payoffs)


def bound_mean_error(deviations: Array, scores: Array, vector: Array) -> Array:
    """The error of ⟨x, vector⟩ from the allowed `deviations` of x, and that of Φ in float64."""
    return np.asarray(
        (deviations * np.abs(vector) + 1e-14 * (1 + np.abs(scores) + np.abs(vector))).sum(axis=1)
    )


def compare_one_step(run: Run, step: float, scores: Array, deviations: Array) -> Sides:
    increment, hint = step * run.payoffs, step * run.shift_rows("step hints", run.payoffs)
    limits = {"low": (increment - hint).min(axis=1), "high": (increment - hint).max(axis=1)}
    lemma = load_compiled("one-step-optimistic")
    left, right = lemma.sides(scores=scores - hint, increment=increment, strategy=run.strategies, **limits)
    return left, right, bound_mean_error(deviations, scores, increment)


def compare_convexity(run: Run, step: float, scores: Array, deviations: Array) -> Sides:
    """The step from the hinted scores back to the plain ones."""
    hint, lemma = step * run.shift_rows("convexity hints", run.payoffs), load_compiled("potential-convex")
    left, right = lemma.sides(scores=scores, increment=-hint, strategy=run.strategies)
    return left, right, bound_mean_error(deviations, scores, hint)


def compute_bound(run: Run, step: float) -> Array:
    sides = run.get_state("bound", load_compiled("regret-optimistic", "range").running)
    hints = run.shift_rows("bound hints", run.payoffs)
    return sides(payoffs=run.payoffs, strategies=run.strategies, hints=hints, step=step)[1]


THEOREM = Theorem(
    parameters=[STEP],
    rule=ExponentialWeights("optimistic Hedge", signals=compute_signals),
    steps={"potential-convex": compare_convexity, "one-step-optimistic": compare_one_step},
    check="regret-optimistic",
    bound=compute_bound,
    streaming=True,
)

CLAIM = learner_claim("optimistic-hedge", THEOREM, summary="I am Hedge, with the last payoffs as my hint.")
