"""Discard a subgoal that is false on a small instance, before any work goes into proving it."""

from contextlib import suppress

import numpy as np
from sympy.core.relational import Relational

from lemmacheck.theory.numeric.graph import Budget, BudgetExhaustedError
from lemmacheck.theory.numeric.grounding import UnsupportedError
from lemmacheck.theory.numeric.model import InfeasibleError, Model
from lemmacheck.theory.numeric.points import sample_points
from lemmacheck.theory.numeric.search import confirm_points, list_sizes

BUDGET = 60_000
SAMPLE_COUNT = 128


@np.errstate(all="ignore")
def is_refuted(goal: Relational, hypotheses: list[Relational]) -> tuple[bool, float]:
    """Whether a sample with every size 2 fails `goal`, and the share of `BUDGET` that this took."""
    rng, budget = np.random.default_rng(0), Budget(BUDGET)
    sizes = dict.fromkeys(list_sizes([goal, *hypotheses])[0], 2)
    failure = None
    with suppress(BudgetExhaustedError, InfeasibleError, UnsupportedError):
        model = Model(hypotheses, [goal], sizes, rng, budget)
        if model.is_rigorous:
            failure = confirm_points(model, sample_points(model, rng, SAMPLE_COUNT), rng)[0]
    return failure is not None, 1 - budget.remaining / BUDGET
