"""Steps that the proofs about returns share. They only call the checker, so none of them is trusted."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, replace_indices, total
from lemmacheck.theory.settings.common import T, t
from lemmacheck.theory.settings.rollout import discount, w


def show_weights_end(p: Proof, trace: sp.Expr) -> Fact:
    """Return w_{T+1} = 0, for weights that decay by β · `trace` · (1 − last_t)."""
    return p.show(
        "No weight is left after the last step.",
        equal(w[T + 1], 0),
        p.given("weights_decay").at(t, T),
        discount * trace * w[T] * p.given("rollout_ends"),
    )


def sum_recursion(p: Proof, value: sp.Expr, term: sp.Expr, recursion: Fact, end: Fact) -> Fact:
    """Return value_1 = Σ w_t term_t.

    `recursion` is value_t = term_t + (w_{t+1}/w_t) value_{t+1}, and `end` is w_{T+1} value_{T+1} = 0.
    """
    first, successor = (replace_indices(value, {t: index}) for index in (1, t + 1))
    weighted = p.show(
        "Weight the recursion by w_t.",
        equal(w[t] * term, w[t] * value - w[t + 1] * successor),
        w[t] * recursion,
        successor * p.given("weights_decay"),
    )
    return p.derive(
        equal(first, total(w[t] * term, t)),
        weighted.summed(t),
        p.telescope(w[t] * value, t),
        end,
        first * p.given("weights_start"),
    )
