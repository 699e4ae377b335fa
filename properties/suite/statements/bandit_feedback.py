"""Pseudo-regret when only the drawn action's payoff is seen."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from lemmacheck.impl.exp3 import BanditHedge, Exp3, Exp3Explore, gain_estimate
from lemmacheck.impl.feedback import BanditLearner
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.bandits import (
    TREE_PROGRAMS,
    BanditCase,
    draw_bandit_cases,
    draw_oblivious_programs,
)
from lemmacheck.properties.suite.online.expectations import compare_pseudo_regret
from lemmacheck.theory.compiled import load_compiled

Build = Callable[..., BanditLearner]


def compare_bandit_bound(learner: Build, case: BanditCase) -> Iterator[Comparison]:
    yield compare_pseudo_regret(
        load_compiled("regret-bandit").right_terms(**case.bound_inputs), learner, case
    )


def loss_as_gain(actions: int, step: float, explore: float, **batch: Any) -> BanditHedge:
    """Estimates the loss 1 − v, and gives it to a Hedge that seeks large signals."""
    return BanditHedge(actions, step, explore, estimate=lambda v, x: gain_estimate(1 - v, x), **batch)


def compare_exp3_bound(learner: Build, case: BanditCase) -> Iterator[Comparison]:
    yield compare_pseudo_regret(load_compiled("regret-exp3").right_terms(**case.bound_inputs), learner, case)


def unweighted_estimate(actions: int, step: float, **batch: Any) -> BanditHedge:
    """Does not divide by the probability. An action then looks better the less often it is drawn."""
    return BanditHedge(actions, step, 0.0, estimate=lambda v, x: v - 1, **batch)


def compare_explore_bound(learner: Build, case: BanditCase) -> Iterator[Comparison]:
    yield compare_pseudo_regret(
        load_compiled("regret-exp3-explore").right_terms(**case.bound_inputs), learner, case
    )


def swapped_shares(actions: int, explore: float, **batch: Any) -> BanditHedge:
    """Gives the share ε to Hedge, and 1 − ε to uniform play."""
    return BanditHedge(actions, explore / actions, 1 - explore, **batch)


def compare_each_run(learner: Build, case: BanditCase) -> Iterator[Comparison]:
    runs = case.sample_runs(learner, 64, np.random.default_rng(case.seed))
    regrets, bound = load_compiled("false-every-run").sides(
        payoffs=runs.payoffs, strategies=runs.strategies, **case.rates
    )
    yield Comparison(
        "the worst regret of 64 runs", regrets, bound, case.tolerance, rounds=64 * case.program.length
    )


_BANDIT = draw_bandit_cases("regret-bandit", draw_oblivious_programs(300, 500))
_EXP3 = draw_bandit_cases("regret-exp3", TREE_PROGRAMS | draw_oblivious_programs(30, 100, 300))
_EXPLORING = draw_bandit_cases("regret-exp3-explore", draw_oblivious_programs(60, 200, 400))
_SINGLE = draw_bandit_cases("regret-exp3", draw_oblivious_programs(10, 30, 100, 300))

PROPERTIES = [
    Property("regret-bandit", BanditHedge, _BANDIT, compare_bandit_bound, (loss_as_gain,), case_count=25),
    Property("regret-exp3", Exp3, _EXP3, compare_exp3_bound, (unweighted_estimate,)),
    Property("regret-exp3-explore", Exp3Explore, _EXPLORING, compare_explore_bound, (swapped_shares,)),
    Property("false-every-run", Exp3, _SINGLE, compare_each_run, case_count=300),
]
