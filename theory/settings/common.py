"""Rounds, actions and mixed strategies, which every part of the theory speaks of."""

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.domains import ACTIONS, ROUNDS, comparator
from lemmacheck.theory.language import (
    Index,
    Total,
    equal,
)

__all__ = ["ACTIONS", "ROUNDS", "A", "T", "a", "assume_distribution", "b", "c", "comparator", "t"]

T, A = ROUNDS.last, ACTIONS.last
(t,) = ROUNDS.indices("t")
a, b, c = ACTIONS.indices("a", "b", "c")


def assume_distribution(name: str, weights: sp.Expr, index: Index) -> dict[str, Relational]:
    """The hypotheses `NAME_nonnegative` and `NAME_sums_to_one`."""
    return {f"{name}_nonnegative": weights >= 0, f"{name}_sums_to_one": equal(Total(weights, index), 1)}
