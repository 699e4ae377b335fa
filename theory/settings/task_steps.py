"""Steps that the proofs about TD losses share. They only call the checker, so none of them is trusted."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, replace_indices, total
from lemmacheck.theory.settings.task import (
    Q,
    Q_pi,
    backup,
    discount,
    i,
    j,
    kernel,
    least_weight,
    mu,
    o,
    probability,
)
from lemmacheck.theory.tactics import norm_at_most, term_below_total


def substochastic(p: Proof) -> Fact:
    """The rows of the policy's kernel P sum to at most 1."""
    rows = (probability[i, o] * p.given("at_most_one_successor")).summed(o)
    return p.derive(total(kernel, j) <= 1, rows, p.given("chances_sums_to_one"))


def error_recursion(p: Proof) -> Fact:
    return p.show(
        "The error at a pair is its residual plus the discounted error at the next pair.",
        equal(Q[i] - Q_pi[i], Q[i] - backup + discount * total(kernel * (Q[j] - Q_pi[j]), j)),
        p.given("bellman"),
    )


def stationary_mean(p: Proof, table: sp.Expr) -> Fact:
    """A nonnegative table's mean under μP is at most its mean under μ."""
    weighted: Fact = replace_indices(table, {i: j}) * p.given("stationary")
    return weighted.summed(j)


def sup_below_weighted(p: Proof, table: sp.Expr, bound: sp.Expr, weighted: Fact) -> Fact:
    """From Σ μ f² <= bound: ‖f‖∞ <= √(bound / min μ)."""
    p.derive(bound >= 0, weighted, p.nonnegative(total(mu[i] * table**2, i)))
    entry = p.derive(
        least_weight * table**2 <= bound,
        table**2 * p.below_maximum(-mu[i], i),
        term_below_total(p, mu[i] * table**2, i),
        weighted,
    )
    return norm_at_most(p, table, sp.sqrt(bound / least_weight), entry * (1 / least_weight), i)
