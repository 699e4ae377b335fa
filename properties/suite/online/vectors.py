"""Cases for the lemmas about one round: scores with an increment, and a strategy with payoffs.

Strategies are built once, at import: building one inside a draw costs more than evaluating the case.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from lemmacheck.impl.streams import Array
from lemmacheck.properties.suite.online.rounding import UNIT, sum_norms

DIFFERENCE_STEP = 2.0**-13
_ACTION_COUNTS = st.sampled_from([2, 3, 2, 4, 7, 30])
_ENTRIES = st.tuples(*[st.sampled_from([0.0, 1.0, -1.0] * 7 + [n / 10 for n in range(-10, 11)])] * 5)


def format_vector(values: ArrayLike) -> str:
    """Return `values` as a tuple in text."""
    return f"({', '.join(f'{value + 0.0:.10g}' for value in np.ravel(values))})"


def draw_vectors(*scales: float) -> st.SearchStrategy[Array]:
    """Return a strategy for 5 tenths in [−1, 1] times one of `scales`. `np.resize` gives other lengths."""
    return st.builds(np.multiply, _ENTRIES, st.sampled_from(scales))


@dataclass(frozen=True)
class Scores:
    y: Array

    def compute_differences(self, function: Callable[[Array], Array]) -> Array:
        """Return the central differences of `function` at `y`. The first axis is the action that varies."""
        steps = DIFFERENCE_STEP * np.eye(len(self.y))
        return (function(self.y + steps) - function(self.y - steps)) / (2 * DIFFERENCE_STEP)

    def bound_difference_error(self, rounding_error: float) -> float:
        """Return the error of `compute_differences` for Φ or Λ, computed to within `rounding_error`.

        Their first and third derivatives along an action are cumulants of indicators, so below 1 in size.
        """
        return DIFFERENCE_STEP**2 / 6 + (rounding_error + UNIT * (sum_norms(self.y) + 1)) / DIFFERENCE_STEP

    def __str__(self) -> str:
        return f"the scores are y = {format_vector(self.y)}"


@dataclass(frozen=True)
class ScoreUpdate(Scores):
    w: Array

    def __str__(self) -> str:
        return f"the scores y = {format_vector(self.y)} move by w = {format_vector(self.w)}"


@dataclass(frozen=True)
class Round:
    strategy: Array
    payoffs: Array

    def __str__(self) -> str:
        strategy, payoffs = map(format_vector, (self.strategy, self.payoffs))
        return f"the strategy is x = {strategy} and the payoffs are v = {payoffs}"


def _build_round(action_count: int, exponents: Array, payoffs: Array) -> Round:
    weights = 10 ** -np.abs(np.resize(exponents, action_count))
    return Round(weights / weights.sum(), np.resize(payoffs, action_count))


SCORES = st.builds(
    lambda offset, action_count, y: Scores(np.resize(y, action_count) + offset),
    st.sampled_from([0.0, 0.0, 0.0, -30.0, 1000.0, -1000.0]),
    _ACTION_COUNTS,
    draw_vectors(1.0, 0.1, 0.0, 5.0, 40.0, 2000.0),
)
"""From ties to gaps and offsets that overflow `exp`."""
SCORE_UPDATES = st.builds(
    lambda scores, w: ScoreUpdate(scores.y, np.resize(w, len(scores.y))),
    SCORES,
    draw_vectors(1.0, 0.1, 0.01, 3.0, 100.0),
)
ROUNDS = st.builds(_build_round, _ACTION_COUNTS, draw_vectors(1.0, 3.0, 12.0), draw_vectors(1.0))
"""Probabilities down to 10⁻¹², and payoffs in [−1, 1]."""
