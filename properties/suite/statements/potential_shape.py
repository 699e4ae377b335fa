"""The potential is convex, and what follows from that for entropy, a falling step and the variance."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import entr

from lemmacheck.impl.hedge import potential, softmax
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.rounding import bound_potential_error, sum_norms
from lemmacheck.properties.suite.online.vectors import SCORE_UPDATES, ScoreUpdate
from lemmacheck.properties.suite.statements.one_step import potential_in_bits
from lemmacheck.theory.compiled import load_compiled

type Potential = Callable[[Array], Array]


def bound_error(case: ScoreUpdate) -> float:
    """Return the error of two potentials and a mean under Λ, at scores no larger than y and w together."""
    size = sum_norms(case.y, case.w)
    return (2 + size) * bound_potential_error(len(case.y), 0) + 3 * bound_potential_error(len(case.y), size)


def compare_tangent(potential: Potential, case: ScoreUpdate) -> Iterator[Comparison]:
    sides = load_compiled("potential-convex").sides(
        potential=potential(case.y),
        next_potential=potential(case.y + case.w),
        strategy=softmax(case.y),
        increment=case.w,
    )
    yield Comparison("the tangent", *sides, bound_error(case))


def compare_entropy(potential: Potential, case: ScoreUpdate) -> Iterator[Comparison]:
    p = softmax(case.y + case.w)
    sides = load_compiled("potential-entropy").sides(
        potential=potential(case.y), scores=case.y, comparator=p, entropy=entr(p).sum()
    )
    yield Comparison("the score plus the entropy of Λ(y + w)", *sides, bound_error(case))


def compare_soft_maxima(potential: Potential, case: ScoreUpdate) -> Iterator[Comparison]:
    at_half, at_one = ((potential(step * case.y) - np.log(len(case.y))) / step for step in (0.5, 1))
    sides = load_compiled("potential-monotone").sides(soft_maximum=at_one, next_soft_maximum=at_half)
    yield Comparison("the soft maximum at half the step", *sides, bound_error(case))


def compare_variance(potential: Potential, case: ScoreUpdate) -> Iterator[Comparison]:
    x, spread = softmax(case.y), 2 * sum_norms(case.w)
    sides = load_compiled("one-step-bernstein").sides(
        potential=potential(case.y),
        next_potential=potential(case.y + case.w),
        strategy=x,
        increment=case.w,
        high=case.w.max() - x @ case.w,
    )
    yield Comparison("(1 − hi/3) δ =", *sides, (1 + 2 * spread) * bound_error(case))


def take_soft_minimum(scores: Array) -> Array:
    """Keeps the signs of a potential for losses, −Φ(−y), which is concave."""
    return -potential(-scores)


def take_hard_maximum(scores: Array) -> Array:
    """Takes the largest score, which leaves out the entropy and has a corner at every tie."""
    return np.asarray(scores.max())


PROPERTIES = [
    Property(statement, potential, SCORE_UPDATES, compare, (faulty,), case_count=30, shrink_budget=15)
    for statement, compare, faulty in [
        ("potential-convex", compare_tangent, take_soft_minimum),
        ("potential-entropy", compare_entropy, take_hard_maximum),
        ("potential-monotone", compare_soft_maxima, potential_in_bits),
        ("one-step-bernstein", compare_variance, take_hard_maximum),
    ]
]
