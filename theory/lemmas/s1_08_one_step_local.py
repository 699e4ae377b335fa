"""One step, bounded in the local norm."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import terms, total
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import SOURCE, mean, next_potential, potential, w, x
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import exp_above_tangent, s

second_moment = total(x[a] * w[a] ** 2, a)


def build_bound(constant: sp.Expr) -> sp.Le:
    return next_potential <= terms(potential=potential, linear=mean, curvature=constant * second_moment)


STATEMENT = Statement(
    "one-step-local",
    title="One step, bounded in the local norm",
    setting="""The scores move from y to y + w. If w is bounded above, a large entry costs only in proportion
    to its probability.""",
    conclusion={
        "nonpositive": Part(build_bound(sp.S.Half), ceiling=w[a] <= 0),
        "at-most-one": Part(build_bound(sp.E - 2), ceiling=w[a] <= 1),
    },
    source=SOURCE,
)


def conclude_from_parabola(p: Proof, constant: sp.Expr, taylor: Fact) -> Fact:
    parabola = p.show(
        "By Taylor–Lagrange, the exponential lies below a parabola.",
        sp.exp(w[a]) <= 1 + w[a] + constant * w[a] ** 2,
        taylor,
    )
    increase = next_potential - potential
    tangent = p.show(
        "The potential rises by the logarithm of a mean, and log u ≤ u − 1.",
        increase <= total(x[a] * sp.exp(w[a]), a) - 1,
        exp_above_tangent(p, increase),
    )
    return p.conclude("Average the parabola under Λ(y).", tangent, parabola)


@STATEMENT.proof("nonpositive")
def prove_nonpositive(p: Proof) -> Fact:
    curvature = w[a] ** 2 * p.monotone(sp.exp, s * p.given("ceiling"))
    return conclude_from_parabola(p, sp.S.Half, p.taylor(sp.exp(s * w[a]), s, curvature))


@STATEMENT.proof("at-most-one")
def prove_at_most_one(p: Proof) -> Fact:
    gap = sp.exp(s * w[a]) - w[a] ** 2 * sp.exp(s)
    growth = w[a] ** 2 * p.monotone(sp.exp, s * p.given("ceiling"))
    concave = p.derive(growth.left - growth.right <= 0, growth)
    return conclude_from_parabola(p, sp.E - 2, p.taylor(gap, s, concave))
