"""Exponential weights on the total payoffs S, with a step that changes from round to round."""

import sympy as sp

from lemmacheck.theory.language import Quantity, equal, largest, scalar
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, A, a, t
from lemmacheck.theory.settings.learning import v
from lemmacheck.theory.settings.potential import log_sum_exp

S = Quantity("totals", "S", ROUNDS, ACTIONS, random=True)
steps = Quantity("steps", r"\gamma", ROUNDS, random=True)
TOTALS = {"totals_start": equal(S[1, a], 0), "totals_update": equal(S[t + 1, a], S[t, a] + v[t, a])}

# The lemmas about one round have no index t.
totals = Quantity("totals", "S", ACTIONS)
next_step = scalar("next_step", r"\gamma'")
greedy, next_greedy = scalar("greedy", "g"), scalar("next_greedy", "g'")


def compute_soft_maximum(step: sp.Expr, payoffs: sp.Expr) -> sp.Expr:
    """Return (Φ(γS) − log A)/γ for S = `payoffs`, indexed by a. It lies between their mean and maximum."""
    return (log_sum_exp(step * payoffs) - sp.log(A)) / step


def compute_mix_payoff(step: sp.Expr, is_greedy: sp.Expr, payoffs: sp.Expr) -> sp.Expr:
    """Return the soft maximum of `payoffs` or, where `is_greedy` is 1, its limit at an infinite step."""
    return is_greedy * largest(payoffs, a) + (1 - is_greedy) * compute_soft_maximum(step, payoffs)


def assume_binary(flag: sp.Expr) -> sp.Eq:
    """The hypothesis that `flag` is 0 or 1."""
    return equal(flag * (1 - flag), 0)
