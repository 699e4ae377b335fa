"""Steps of the proofs about a varying step. They only call the checker, so none of them is trusted."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import at_most, equal, total
from lemmacheck.theory.settings.common import T, a, t
from lemmacheck.theory.settings.learning import v
from lemmacheck.theory.settings.varying_step import S


def bound_flag(p: Proof, flag: sp.Expr, is_binary: Fact) -> None:
    """From flag · (1 − flag) = 0, make 0 <= flag <= 1 evident."""
    p.derive(at_most(0, flag), p.nonnegative(flag**2), is_binary)
    p.derive(at_most(flag, 1), p.nonnegative((1 - flag) ** 2), is_binary)


def show_last_totals(p: Proof) -> Fact:
    """Return S_{T+1} = Σ v_t."""
    return p.derive(
        equal(S[T + 1, a], total(v[t, a], t)),
        p.telescope(S[t, a], t),
        p.given("totals_update").summed(t),
        p.given("totals_start"),
    )
