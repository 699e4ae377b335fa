"""One step, bounded by its variance."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Index, Maximum, named, total
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import high, mean, next_potential, potential, w, x
from lemmacheck.theory.settings.real_steps import bound_extremum, bound_magnitude, equate_roots
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import exp_above_tangent, magnitude, s

gap = named("gap", r"\delta", next_potential - potential - mean)
variance = named("variance", r"\mathrm{Var}_{\Lambda(y)}(w)", total(x[a] * (w[a] - mean) ** 2, a))

STATEMENT = Statement(
    "one-step-bernstein",
    title="One step, bounded by its variance",
    setting="""The scores move from y to y + w, and no entry of w exceeds its mean by more than hi. δ is the
    rise of the potential beyond that mean. This is Bernstein's inequality.""",
    hypotheses={"below_high": w[a] - mean <= high},
    conclusion=(1 - high / 3) * gap <= variance / 2,
    source="Bernstein's bound on a cumulant generating function.",
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    u, factor, r = w[a] - mean, 1 - high / 3, Index("r", s.domain)
    remainder = named("remainders", "e_{#1}", sp.exp(u) - 1 - u, a)
    average = named("average", r"\bar e", total(x[a] * remainder, a))
    curve = (1 - s * u / 3) * (sp.exp(s * u) - 1 - s * u) - (s * u) ** 2 / 2
    concave = exp_above_tangent(p, -r * u).at(r, s) * (u**2 * sp.exp(s * u) / 3)
    positive = p.derive(remainder >= 0, exp_above_tangent(p, u))
    pointwise = p.show(
        "Let u = w − mean and e = exp(u) − 1 − u. By Taylor–Lagrange, (1 − u/3) e ≤ u²/2.",
        factor * remainder <= u**2 / 2,
        p.taylor(curve, s, p.derive(concave.left - concave.right <= 0, concave)),
        positive * p.given("below_high") * sp.Rational(1, 3),
    )
    averaged = p.show("Average under Λ(y).", factor * average <= variance / 2, pointwise)
    p.derive(gap >= 0, p.use("potential-convex"))
    below = p.show(
        "δ is the logarithm of 1 + ē, so it is at most ē.", gap <= average, exp_above_tangent(p, gap)
    )
    clipped = Maximum(factor, 0)
    above_factor, _ = bound_extremum(p, clipped)
    scaled = bound_magnitude(
        p, factor * average, variance - factor * average, 2 * averaged, p.nonnegative(variance)
    )
    p.derive(average >= 0, below)
    return p.conclude(
        "If the factor is negative there is nothing to prove, and otherwise δ may replace ē.",
        gap * above_factor,
        clipped * below,
        scaled,
        equate_roots(p, magnitude(factor * average), magnitude(factor) * average),
    )
