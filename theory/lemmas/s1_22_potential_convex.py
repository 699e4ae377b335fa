"""The potential is convex."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import SOURCE, mean, next_potential, potential, w
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import exp_above_tangent

STATEMENT = Statement(
    "potential-convex",
    title="The potential lies above its tangent",
    setting="""The scores move from y to y + w.""",
    conclusion=potential + mean <= next_potential,
    source=SOURCE,
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    u = w[a] - (next_potential - potential)
    tangent = p.show("The exponential lies above its tangent.", 1 + u <= sp.exp(u), exp_above_tangent(p, u))
    return p.conclude("Average under Λ(y). The right side averages to 1.", tangent)
