"""Curvature is at most a quarter of the squared range."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import at_most
from lemmacheck.theory.settings.common import a
from lemmacheck.theory.settings.potential import SOURCE, WITHIN_RANGE, curvature, high, low, mean, w
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "curvature-range",
    title="Curvature is at most a quarter of the squared range",
    setting="""Any scores y, and a direction w whose entries lie between lo and hi.""",
    hypotheses=WITHIN_RANGE,
    conclusion=curvature <= (high - low) ** 2 / 4,
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    product_bound = p.show(
        "Each entry lies between the two ends.",
        at_most(0, (high - w[a]) * (w[a] - low)),
        p.given("below_high") * p.given("above_low"),
    )
    return p.conclude(
        "The slack is the mean of these products, plus the squared distance of the mean from the midpoint.",
        p.use("variance"),
        product_bound,
        p.nonnegative((mean - (high + low) / 2) ** 2),
    )
