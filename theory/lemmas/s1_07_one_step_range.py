"""One step, bounded by its range."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, terms, total
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import (
    SOURCE,
    WITHIN_RANGE,
    gradient,
    high,
    log_sum_exp,
    low,
    mean,
    next_potential,
    potential,
    w,
    y,
)
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import s

STATEMENT = Statement(
    "one-step-range",
    title="One step, bounded by its range",
    setting="""The scores move from y to y + w, and each entry of w lies between lo and hi.""",
    hypotheses=WITHIN_RANGE,
    conclusion=next_potential <= terms(potential=potential, linear=mean, curvature=(high - low) ** 2 / 8),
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
        p.taylor(log_sum_exp(segment), s, p.use("curvature-range", {y[a]: segment})),
        slope,
    )
