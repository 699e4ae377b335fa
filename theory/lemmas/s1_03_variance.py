"""Curvature is a variance."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, total
from lemmacheck.theory.settings.common import a, b
from lemmacheck.theory.settings.potential import SOURCE, curvature, mean, w, x
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "variance",
    title="Curvature is a variance",
    setting="""Along any direction w, the curvature of Φ is the variance of w under the strategy Λ(y).""",
    conclusion=equal(curvature, total(x[a] * w[a] ** 2, a) - mean**2),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    return p.conclude(
        "Put in the Hessian. Its diagonal gives the mean square, and the rest is the squared mean.",
        (w[a] * w[b] * p.use("hessian")).summed(a, b),
    )
