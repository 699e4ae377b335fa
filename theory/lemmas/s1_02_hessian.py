"""The Hessian of the potential."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Same, equal
from lemmacheck.theory.settings.common import a, b
from lemmacheck.theory.settings.potential import SOURCE, hessian, x
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "hessian",
    title="The Hessian of the potential",
    setting="""The second derivatives of Φ at any scores y, in terms of the strategy Λ(y).""",
    conclusion=equal(hessian[a, b], x[a] * (Same(a, b) - x[b])),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    return p.conclude("Differentiate the gradient once more, by the quotient rule.")
