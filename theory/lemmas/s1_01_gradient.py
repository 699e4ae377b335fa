"""The gradient of the potential is the logit strategy."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import SOURCE, gradient, x
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "gradient",
    title="The gradient of the potential is the logit strategy",
    setting="""Scores y give the potential Φ(y) = log Σ exp(y_a) and the mixed strategy Λ(y) = softmax(y).""",
    conclusion=equal(gradient[a], x[a]),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    return p.conclude("Differentiate: the chain rule divides exp(y_a) by the sum of the exponentials.")
