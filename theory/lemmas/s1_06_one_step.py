"""One step raises the potential by little more than its mean."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, terms, total
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import (
    SOURCE,
    gradient,
    log_sum_exp,
    mean,
    next_potential,
    norm,
    potential,
    w,
    y,
)
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import s

STATEMENT = Statement(
    "one-step",
    title="One step raises the potential by little more than its mean",
    setting="""The scores move from y to y + w.""",
    conclusion=next_potential <= terms(potential=potential, linear=mean, curvature=norm**2 / 2),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    segment = y[a] + s * w[a]
    slope = p.show(
        "At y, the slope of Φ along w is the mean of w.",
        equal(total(gradient[a] * w[a], a), mean),
        p.use("gradient"),
    )
    return p.conclude(
        "The curvature is bounded all the way from y to y + w, so Taylor–Lagrange applies.",
        p.taylor(log_sum_exp(segment), s, p.use("curvature", {y[a]: segment})),
        slope,
    )
