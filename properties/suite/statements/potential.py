"""The potential and its first two derivatives."""

from collections.abc import Callable, Iterator

import numpy as np

from lemmacheck.impl.hedge import hessian, potential, softmax
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.rounding import (
    bound_hessian_error,
    bound_potential_error,
    bound_strategy_error,
    sum_norms,
)
from lemmacheck.properties.suite.online.vectors import SCORE_UPDATES, SCORES, Scores, ScoreUpdate
from lemmacheck.theory.compiled import load_compiled

Function = Callable[[Array], Array]


def compare_gradient(softmax: Function, case: Scores) -> Iterator[Comparison]:
    x, error = softmax(case.y), bound_strategy_error(len(case.y))
    derivative = load_compiled("gradient").left(scores=case.y)
    yield Comparison("the probability", x, derivative, 2 * error, equal=True)
    # The same again, by finite differences of our own potential.
    difference_error = case.bound_difference_error(bound_potential_error(len(case.y), sum_norms(case.y)))
    yield Comparison(
        "the probability", x, case.compute_differences(potential), error + difference_error, equal=True
    )


def floored_normaliser(scores: Array) -> Array:
    """Never divides by less than 10⁻⁸. Once every score is low, the probabilities no longer sum to 1."""
    weights = np.exp(scores - max(scores.max(), 0))
    return np.asarray(weights / max(weights.sum(), 1e-8))


def unshifted_softmax(scores: Array) -> Array:
    """The formula as it is printed. `exp` overflows at 710, and is 0 below −745."""
    return np.asarray(np.exp(scores) / np.exp(scores).sum())


def compare_hessian(hessian: Function, case: Scores) -> Iterator[Comparison]:
    entries, error = hessian(case.y), bound_hessian_error(len(case.y))
    derivative = load_compiled("hessian").left(scores=case.y)
    yield Comparison("the Hessian's entry", entries, derivative, 2 * error, equal=True)
    # The same again, by finite differences of our own softmax.
    difference_error = case.bound_difference_error(bound_strategy_error(len(case.y)))
    yield Comparison(
        "the Hessian's entry",
        entries,
        case.compute_differences(softmax),
        error + difference_error,
        equal=True,
    )


def diagonal_only(scores: Array) -> Array:
    """Treats each probability as a sigmoid of its own score, and so misses that they compete."""
    x = softmax(scores)
    return np.diag(x * (1 - x))


def uncentred_hessian(scores: Array) -> Array:
    """Holds the normaliser fixed as it differentiates, and so gives a mean square for a variance."""
    return np.diag(softmax(scores))


def wrong_sign(scores: Array) -> Array:
    """Adds xxᵀ where the quotient rule subtracts it."""
    x = softmax(scores)
    return np.diag(x) + np.outer(x, x)


def compare_variance(hessian: Function, case: ScoreUpdate) -> Iterator[Comparison]:
    curvature, variance = load_compiled("variance").sides(
        hessian=hessian(case.y), strategy=softmax(case.y), increment=case.w
    )
    error = 2 * bound_hessian_error(len(case.y)) * sum_norms(case.w) ** 2
    yield Comparison("the curvature", curvature, variance, error, equal=True)


def compare_norm_bound(hessian: Function, case: ScoreUpdate) -> Iterator[Comparison]:
    curvature, bound = load_compiled("curvature").sides(hessian=hessian(case.y), increment=case.w)
    error = bound_hessian_error(len(case.y)) * sum_norms(case.w) ** 2
    yield Comparison("the curvature", curvature, bound, error, ratio=True)


def compare_range_bound(hessian: Function, case: ScoreUpdate) -> Iterator[Comparison]:
    curvature, bound = load_compiled("curvature-range").sides(
        hessian=hessian(case.y), increment=case.w, low=case.w.min(), high=case.w.max()
    )
    error = bound_hessian_error(len(case.y)) * sum_norms(case.w) ** 2
    yield Comparison("the curvature", curvature, bound, error, ratio=True)


def compare_potential_ends(potential: Function, case: Scores) -> Iterator[Comparison]:
    error = bound_potential_error(len(case.y), sum_norms(case.y))
    at_zero, start = (
        potential(np.zeros(len(case.y))),
        load_compiled("potential-ends", "start").right(actions=len(case.y)),
    )
    yield Comparison("Φ(0)", at_zero, start, bound_potential_error(len(case.y), 0), equal=True)
    best_score, end = load_compiled("potential-ends", "end").sides(scores=case.y, potential=potential(case.y))
    yield Comparison("the best score", best_score, end, error)


def log_mean_exp(scores: Array) -> Array:
    """Averages the exponentials. That starts at 0, but can lie log A below the best score."""
    return np.asarray(potential(scores) - np.log(len(scores)))


PROPERTIES = [
    Property(
        "gradient", softmax, SCORES, compare_gradient, (unshifted_softmax, floored_normaliser), case_count=80
    ),
    Property("hessian", hessian, SCORES, compare_hessian, (diagonal_only,)),
    Property("variance", hessian, SCORE_UPDATES, compare_variance, (uncentred_hessian,)),
    Property("curvature", hessian, SCORE_UPDATES, compare_norm_bound, (wrong_sign,)),
    Property(
        "curvature-range", hessian, SCORE_UPDATES, compare_range_bound, (uncentred_hessian,), case_count=60
    ),
    Property("potential-ends", potential, SCORES, compare_potential_ends, (log_mean_exp,)),
]
