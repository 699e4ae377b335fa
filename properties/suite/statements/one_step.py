"""How far one step can raise the potential."""

from collections.abc import Callable, Iterator

import numpy as np

from lemmacheck.impl.hedge import potential, softmax
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.rounding import (
    UNIT,
    bound_potential_error,
    bound_strategy_error,
    sum_norms,
)
from lemmacheck.properties.suite.online.vectors import SCORE_UPDATES, ScoreUpdate
from lemmacheck.theory.compiled import CompiledPart, load_compiled

Potential = Callable[[Array], Array]


def compare_growth(
    lemma: CompiledPart, potential: Potential, y: Array, w: Array, **ends: float
) -> Comparison:
    """The lemma with Φ(y) and the linear term moved to the left, so that the ratio is the curvature's."""
    terms = lemma.right_terms(potential=potential(y), strategy=softmax(y), increment=w, **ends)
    excess = potential(y + w) - terms["potential"] - terms["linear"]
    # Two potentials, the two subtractions, and means of w and w² under a rounded strategy.
    means = (bound_strategy_error(len(y)) + UNIT * (len(y) + 4)) * sum_norms(w, w**2)
    error = 2 * bound_potential_error(len(y), 2 * sum_norms(y, w)) + means
    return Comparison("Φ(y + w) − Φ(y) − ⟨Λ(y), w⟩ =", excess, terms["curvature"], error, ratio=True)


def compare_norm_bound(potential: Potential, case: ScoreUpdate) -> Iterator[Comparison]:
    yield compare_growth(load_compiled("one-step"), potential, case.y, case.w)


def compare_range_bound(potential: Potential, case: ScoreUpdate) -> Iterator[Comparison]:
    lemma = load_compiled("one-step-range")
    yield compare_growth(lemma, potential, case.y, case.w, low=case.w.min(), high=case.w.max())


def compare_local_bound(potential: Potential, case: ScoreUpdate) -> Iterator[Comparison]:
    yield compare_growth(
        load_compiled("one-step-local", "nonpositive"), potential, case.y, np.minimum(case.w, 0)
    )
    yield compare_growth(
        load_compiled("one-step-local", "at-most-one"), potential, case.y, np.minimum(case.w, 1)
    )


def hard_maximum(scores: Array) -> Array:
    """The potential of following the leader. It has a kink at every tie, which no curvature covers."""
    return np.asarray(scores.max())


def half_temperature(scores: Array) -> Array:
    """A sharper maximum, Φ(2y)/2. It has twice the curvature, as if the step were doubled."""
    return potential(2 * scores) / 2


def potential_in_bits(scores: Array) -> Array:
    """Takes its logarithm to base 2, so it grows 1.44 times as fast as the strategy earns."""
    return np.asarray(potential(scores) / np.log(2))


PROPERTIES = [
    Property("one-step", potential, SCORE_UPDATES, compare_norm_bound, (hard_maximum,), case_count=80),
    Property(
        "one-step-range", potential, SCORE_UPDATES, compare_range_bound, (half_temperature,), case_count=80
    ),
    Property(
        "one-step-local", potential, SCORE_UPDATES, compare_local_bound, (potential_in_bits,), case_count=80
    ),
]
