"""The subject is AdaHedge, so `regret-adahedge` holds for it."""

import math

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


def accumulate_gaps(total: float, deficits: Array, rises: Array, payoffs: Array) -> Array:
    """Δ before each round and after the last. `deficits` is (T, 2, A): S − max S before and after each."""
    totals, log_actions = [total], math.log(payoffs.shape[1])
    for pair, rise, row in zip(deficits, rises.tolist(), np.ascontiguousarray(payoffs), strict=True):
        weights = np.exp(pair * (log_actions / total)) if total > 1e-290 else 1.0 * (pair == 0)
        before, after = np.add.reduce(weights, axis=1).tolist()
        total += max(
            0, rise + total / log_actions * math.log(after / before) - float(weights[0].dot(row)) / before
        )
        totals.append(total)
    return np.array(totals)


def predict_strategies(run: Run) -> Prediction:
    """The errors of Δ are propagated to first order, and doubled. docs/rounding.md gives each term."""
    payoffs = (run.payoffs - run.payoffs.max(axis=1, keepdims=True)) / run.setting.width
    after = run.accumulate_rows("totals", payoffs)
    totals = np.stack([run.shift_rows("totals before", after), after], axis=1)
    leaders = totals.max(axis=2)
    deficits = np.ascontiguousarray(totals - leaders[..., None])
    gap_totals = accumulate_gaps(
        run.state.get("gap total", 0.0), deficits, leaders[:, 1] - leaders[:, 0], payoffs
    )
    run.state["gap total"], gaps, gap_totals = gap_totals[-1], np.diff(gap_totals), gap_totals[:-1]
    is_greedy = gap_totals <= 1e-290
    temperatures = np.maximum(gap_totals, 1e-290) / math.log(run.actions)
    weights = np.exp(deficits / temperatures[:, None, None])
    expected, following = np.moveaxis(weights / weights.sum(axis=2, keepdims=True), 1, 0)

    scale, payoff_error = run.setting.magnitude / run.setting.width, run.precision.payoff / run.setting.width
    total_errors = (run.rounds - 1) * (UNIT * scale * (run.rounds / 2 + 2) + payoff_error)
    # The gap's derivatives in S and, since it is homogeneous of degree 1, in Δ.
    centred = payoffs - (expected * payoffs).sum(axis=1, keepdims=True)
    slopes = np.where(
        is_greedy[:, None], 0, following - expected - expected * centred / temperatures[:, None]
    )
    growth = (gaps - (slopes * deficits[:, 0] + (following - expected) * payoffs).sum(axis=1)) / gap_totals
    local_errors = UNIT * (
        4 * scale * run.rounds + (run.actions + 8) * (scale + 2 * temperatures) + 2 * gap_totals
    )
    local_errors += total_errors * np.abs(slopes).sum(axis=1) + 2 * payoff_error
    margins = np.where(is_greedy, np.inf, temperatures / 4 - 2 * total_errors)
    error, errors = run.state.get("gap error", 0.0), []
    columns = np.where(is_greedy, 1, np.abs(1 + growth)), local_errors, margins, -payoffs.min(axis=1)
    for factor, local, margin, spread in zip(*(column.tolist() for column in columns), strict=True):
        errors.append(error if error < margin else math.inf)
        # Where the linearisation does not hold, all that is known of a gap is that it is within the spread.
        error = factor * error + local if error < margin else error + spread + min(local, 1)
    run.state["gap error"] = error

    logits = -deficits[:, 0] / temperatures[:, None]
    shared = 4 * total_errors / temperatures + run.precision.bound_log_error(
        scale * run.rounds / temperatures, run.actions
    )
    log_errors = 2 * (np.array(errors) / gap_totals)[:, None] * logits + shared[:, None]
    low, high = np.exp(-logits - log_errors), np.exp(log_errors - logits)
    tolerance = np.maximum(
        high / low.sum(axis=1, keepdims=True) - expected, expected - low / high.sum(axis=1, keepdims=True)
    )
    values = {
        "gaps": gaps,
        "temperatures": temperatures * ~is_greedy,
        "deficits": deficits[:, 0],
        "shifted": payoffs,
    }
    # While Δ = 0 all totals are equal, in any arithmetic.
    return Prediction(
        expected,
        np.where(is_greedy[:, None], total_errors[:, None] * payoff_error > 0, np.fmin(tolerance, 1)),
        values=values,
    )


def compare_one_step(
    run: Run, temperatures: Array, deficits: Array, shifted: Array, deviations: Array
) -> Sides:
    is_greedy = temperatures == 0
    inputs = {
        "totals": deficits,
        "payoffs": shifted + 1,
        "step": 1 / (temperatures + is_greedy),
        "greedy": 1.0 * is_greedy,
    }
    parts = [load_compiled("one-step-adahedge", part) for part in ("gap-nonnegative", "variance")]
    sides = [part.sides(strategy=run.strategies, **inputs) for part in parts]
    left, right = (np.stack(each, axis=1) for each in zip(*sides, strict=True))
    float64_error = 1e-14 * run.actions * (1 + temperatures - deficits.min(axis=1))
    return left, right, ((temperatures + 3) * (deviations.sum(axis=1) + float64_error))[:, None]


def compute_bound(run: Run, gaps: Array) -> Array:
    sides = run.get_state("bound", load_compiled("regret-adahedge", "gap").running)
    return sides(payoffs=run.payoffs, strategies=run.strategies, gaps=run.setting.width * gaps)[1]


THEOREM = Theorem(
    rule=UpdateRule("AdaHedge", predict_strategies),
    steps={"one-step-adahedge": compare_one_step},
    check="regret-adahedge",
    bound=compute_bound,
    streaming=True,
    round_cost=2,
)

CLAIM = learner_claim(
    "adahedge", THEOREM, summary="I am Hedge, with the step log A over my total mixability gap."
)
