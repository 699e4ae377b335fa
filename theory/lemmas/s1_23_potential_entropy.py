"""Gibbs' inequality for the potential."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, named, total
from lemmacheck.theory.settings.common import a, comparator
from lemmacheck.theory.settings.potential import SOURCE, potential, y
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import exp_above_tangent

entropy = named("entropy", "H(p)", -total(comparator[a] * sp.log(comparator[a]), a))

STATEMENT = Statement(
    "potential-entropy",
    title="The potential is at least any mixed strategy's score plus its entropy",
    setting="""p is a mixed strategy that gives every action a positive probability.""",
    hypotheses={
        "comparator_positive": comparator[a] > 0,
        "comparator_sums_to_one": equal(total(comparator[a], a), 1),
    },
    conclusion=total(y[a] * comparator[a], a) + entropy <= potential,
    source=SOURCE,
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    u = y[a] - potential - sp.log(comparator[a])
    tangent = p.show(
        "Let u be the logarithm of Λ(y)/p. The exponential lies above its tangent.",
        1 + u <= sp.exp(u),
        exp_above_tangent(p, u),
    )
    return p.conclude(
        "Average under p. The right side averages to 1.", tangent, p.given("comparator_sums_to_one")
    )
