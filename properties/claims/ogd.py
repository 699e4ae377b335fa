"""The subject is projected online gradient ascent, so `regret-ogd` holds for it against every point."""

import numpy as np

from lemmacheck.properties.online.api import (
    STEP,
    UNIT,
    Array,
    Options,
    Prediction,
    Run,
    Setting,
    Sides,
    Theorem,
    UpdateRule,
    learner_claim,
    load_compiled,
)


def project_points(run: Run, points: Array) -> Array:
    """The nearest point of the domain to each row."""
    if run.setting.domain == "ball":
        return np.asarray(points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True) / run.radius, 1))
    points = points - points.max(axis=1, keepdims=True)
    thresholds = (np.cumsum(-np.sort(-points), axis=1) - 1) / np.arange(1, run.actions + 1)
    return np.asarray(np.maximum(points - thresholds.max(axis=1, keepdims=True), 0))


def predict_points(run: Run, step: float) -> Prediction:
    """Each point from the subject's previous one. A projection never increases an error's norm."""
    first = run.get_state("first point", run.strategies[0].copy)
    previous, payoffs = (
        run.shift_rows("points", run.strategies, first),
        run.shift_rows("payoffs before", run.payoffs),
    )
    size = run.radius + 2 * step * run.setting.magnitude
    recorded = (
        run.precision.probability * run.actions * run.radius + step * run.precision.payoff * run.actions**0.5
    )
    # This comparator maximises the regret less the bound, so the bound holds for all if it holds for this.
    totals = run.accumulate_rows("totals", run.payoffs)
    comparator = project_points(run, first + step * totals)
    values = {
        "first": first,
        "previous": previous,
        "previous_payoffs": payoffs,
        "totals": totals,
        "comparator": comparator,
    }
    # An error ε in a point changes its squared distance, which the proof divides by 2γ, by up to 2ε·diameter.
    expected = project_points(run, previous + step * payoffs)
    return Prediction(expected, UNIT * (run.actions + 16) * size + recorded, 3 * run.radius / step, values)


def compare_one_step(
    run: Run, step: float, previous: Array, previous_payoffs: Array, comparator: Array, deviations: Array
) -> Sides:
    left, right = load_compiled("one-step-ogd").sides(
        point=previous,
        next_point=run.strategies,
        payoffs=previous_payoffs,
        comparator_point=comparator,
        step=step,
    )
    return (
        left,
        right,
        3 * run.radius / step * (deviations.sum(axis=1) + 1e-13 * run.radius) + 1e-13 * np.abs(right),
    )


def compute_regret(run: Run, totals: Array, comparator: Array) -> Array:
    return np.asarray((totals * comparator).sum(axis=1) - run.accumulate_rows("earned", run.earned))[:, None]


def compute_bound(run: Run, step: float, first: Array, comparator: Array) -> Array:
    return load_compiled("regret-ogd").right(
        squared_distance=((first - comparator) ** 2).sum(axis=1),
        squared_norm_sum=run.accumulate_rows("squared norms", (run.payoffs**2).sum(axis=1)),
        step=step,
    )


def build_theorem(options: Options) -> Theorem:
    return Theorem(
        setting=Setting(domain="simplex")
        if options.domain == "simplex"
        else Setting(domain="ball", low=-1.0),
        parameters=[STEP],
        rule=UpdateRule("gradient ascent", predict_points),
        steps={"one-step-ogd": compare_one_step},
        check="regret-ogd",
        regret=compute_regret,
        bound=compute_bound,
        streaming=True,
    )


CLAIM = learner_claim(
    "ogd", build_theorem, summary="I step along the payoffs, and project onto --domain.", options=["step"]
)
