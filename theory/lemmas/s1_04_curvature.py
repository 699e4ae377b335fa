"""Curvature is at most the squared sup norm."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import SOURCE, curvature, mean, norm, w
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import below_norm, squared

STATEMENT = Statement(
    "curvature",
    title="Curvature is at most the squared sup norm",
    setting="""Any scores y and any direction w.""",
    conclusion=curvature <= norm**2,
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    entry = p.show("No entry exceeds the norm.", w[a] ** 2 <= norm**2, squared(below_norm(p, w[a], a)))
    return p.conclude(
        "A variance is at most the mean square, which averages these entries.",
        p.use("variance"),
        entry,
        p.nonnegative(mean**2),
    )
