"""The draw of one action, and the estimate that is made from it. Every expectation here is exact."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from lemmacheck.impl.exp3 import Exp3, gain_estimate
from lemmacheck.impl.streams import Action, Array, Number, draw_action
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.bandits import (
    TREE_PROGRAMS,
    BanditCase,
    compute_path_probabilities,
    draw_bandit_cases,
)
from lemmacheck.properties.suite.online.rounding import UNIT
from lemmacheck.properties.suite.online.vectors import ROUNDS, Round
from lemmacheck.theory.compiled import load_compiled

Estimate = Callable[[Array, Array], Number]
Draw = Callable[[Array, Array], Action]
BISECTION_COUNT = 40


def compare_moments(estimate: Estimate, case: Round) -> Iterator[Comparison]:
    # Row b is the estimate that drawing b gives.
    known = {"estimates": np.diag(estimate(case.payoffs, case.strategy)), **vars(case)}
    for part, name in [("unbiased", "the mean estimate"), ("second-moment", "E‖v̂‖∞² =")]:
        left, right = load_compiled("estimator", part).sides(**known)
        # Each side is a sum of A terms of one sign, with 4 operations in each.
        yield Comparison(name, left, right, 2 * (len(case.payoffs) + 4) * UNIT * np.abs(right), equal=True)


def smoothed_estimate(payoff: Array, probability: Array) -> Array:
    """Adds a little to the divisor for safety. Unlikely actions are then underestimated."""
    return payoff / (probability + 0.001)


def compare_moment_bound(estimate: Estimate, case: Round) -> Iterator[Comparison]:
    estimates = np.diag(estimate(case.payoffs, case.strategy))
    moment, bound = load_compiled("false-bounded-estimate").sides(estimates=estimates, strategy=case.strategy)
    yield Comparison("E‖v̂‖∞² =", moment, bound, 2 * (len(case.payoffs) + 4) * UNIT * bound)


def measure_probabilities(draw: Draw, strategies: Array) -> Array:
    """The probability that `draw` gives each action, by bisection for where its share of [0, 1) ends."""
    actions = strategies.shape[-1]
    distinct, inverse = np.unique(np.nan_to_num(strategies).reshape(-1, actions), axis=0, return_inverse=True)
    rows = np.repeat(distinct, actions, axis=0)
    ends, action = np.zeros(len(rows)), np.arange(len(rows)) % actions
    for depth in range(1, BISECTION_COUNT + 1):
        ends += 0.5**depth * (draw(rows, ends + 0.5**depth) <= action)
    return np.diff(ends.reshape(-1, actions), prepend=0)[inverse].reshape(strategies.shape)


def compare_realised_regret(draw: Draw, case: BanditCase) -> Iterator[Comparison]:
    runs = case.enumerate_runs(Exp3)
    assert runs.drawn is not None
    # Weigh each path of the action tree by how often `draw` really takes it.
    runs = replace(
        runs,
        probabilities=compute_path_probabilities(measure_probabilities(draw, runs.strategies), runs.drawn),
    )
    measures = runs.measure_regrets()
    pseudo, realised = load_compiled("regret-order").sides(
        pseudo_regret=measures["pseudo-regret"], mean_realised_regret=measures["mean realised regret"]
    )
    # Each of a path's T draws has A shares that are off by 2 halvings at most, and both sides are below T.
    error = 2 * case.program.length**2 * case.branch_count * 2 * 0.5**BISECTION_COUNT
    yield Comparison("pseudo-regret", pseudo, realised, error, ratio=True, measures=measures)


def draw_likeliest(strategy: Array, uniform: Array) -> Action:
    """Ignores `uniform` and plays the most probable action, so it earns other than its strategy says."""
    return np.asarray(strategy.argmax(axis=-1))


_NONNEGATIVE = ROUNDS.map(lambda case: replace(case, payoffs=np.abs(case.payoffs)))
_TREES = draw_bandit_cases("regret-exp3", TREE_PROGRAMS)

PROPERTIES = [
    Property("estimator", gain_estimate, ROUNDS, compare_moments, (smoothed_estimate,)),
    Property("regret-order", draw_action, _TREES, compare_realised_regret, (draw_likeliest,)),
    Property("false-bounded-estimate", gain_estimate, _NONNEGATIVE, compare_moment_bound),
]
