"""The subject is Fixed-Share, so `regret-fixed-share` holds for it against a sequence with few switches."""

import numpy as np

from lemmacheck.properties.online.api import (
    SHARE,
    STEP,
    Array,
    Prediction,
    Run,
    Setting,
    Sides,
    Theorem,
    UpdateRule,
    learner_claim,
    load_compiled,
)

EXACT_ROUND_COUNT = 200
"""The exact state remembers a tiny probability's error, but its tolerance grows with each round."""


def predict_strategies(run: Run, step: float, share: float) -> Prediction:
    """The first strategies from the exact state, and each later one from the subject's previous one."""
    precision, previous = run.precision, run.shift_rows("strategies", run.strategies, 1 / run.actions)
    payoffs = run.shift_rows("payoffs before", run.payoffs - run.payoffs.max(axis=1, keepdims=True))
    factors = np.exp(step * payoffs)
    is_early = run.rounds <= EXACT_ROUND_COUNT
    for index in np.flatnonzero(is_early):
        previous[index] = run.state.get("weights", 1 / run.actions)
        weights = previous[index] * factors[index]
        run.state["weights"] = (1 - share) * weights / weights.sum() + share / run.actions
    normaliser = (previous * factors).sum(axis=1, keepdims=True)
    posterior = previous * factors / normaliser
    expected = (1 - share) * posterior + share / run.actions
    # An error in the previous strategy reaches the posterior through its own weight and the normaliser.
    errors = precision.bound_entry_error(run.actions) * factors
    total_error = errors.sum(axis=1, keepdims=True)
    inherited = (errors + posterior * total_error) / np.maximum(normaliser - total_error, 0)
    increment = step * run.setting.magnitude
    size = (increment * run.rounds + np.log(run.actions / share))[:, None]
    update_error = precision.bound_update_error(size, increment) + step * precision.payoff
    drift = np.where(is_early[:, None], run.accumulate_rows("drift", update_error), update_error)
    log_error = 2 * precision.bound_log_error(size, run.actions) + drift
    tolerance = np.where(is_early[:, None], 0, inherited) + expected * np.expm1(2 * log_error)
    values = {"expected": expected, "posterior": posterior, "previous": previous, "previous_payoffs": payoffs}
    # The proof telescopes log x / γ.
    return Prediction(expected, tolerance, 2 / (step * expected), values)


def compare_one_step(
    run: Run,
    step: float,
    share: float,
    expected: Array,
    posterior: Array,
    previous: Array,
    previous_payoffs: Array,
    deviations: Array,
) -> Sides:
    """The lemma's three parts. A switch costs most from the likeliest action to the least likely."""
    width, update, stay, switch = (
        run.setting.width,
        *(load_compiled("one-step-share", part) for part in ("update", "stay", "switch")),
    )
    sides = [
        update.sides(
            strategy=previous, payoffs=previous_payoffs / width + 1, posterior=posterior, step=step * width
        ),
        stay.sides(posterior=posterior, next_strategy=run.strategies, share=share),
        (
            np.log(posterior.max(axis=1, keepdims=True) / run.strategies),
            np.broadcast_to(switch.right(actions=run.actions, share=share), expected.shape),
        ),
    ]
    left, right = (np.concatenate(each, axis=1) for each in zip(*sides, strict=True))
    log_errors = 1e-12 * (1 + step * width) - np.log1p(-np.minimum(deviations / expected, 1))
    return left, right, np.tile(log_errors, 3)


THEOREM = Theorem(
    setting=Setting(comparator="switching"),
    parameters=[STEP, SHARE],
    rule=UpdateRule("Fixed-Share", predict_strategies),
    steps={"one-step-share": compare_one_step},
    check="regret-fixed-share",
    bound=load_compiled("regret-fixed-share"),
    streaming=True,
)

CLAIM = learner_claim(
    "fixed-share", THEOREM, summary="I am Hedge, and spread `share` evenly after each update."
)
