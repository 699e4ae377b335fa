"""The soft maximum increases with the step."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import named, total
from lemmacheck.theory.settings.common import A, a
from lemmacheck.theory.settings.learning import step
from lemmacheck.theory.settings.potential import SOURCE, log_sum_exp, softmax, w, y
from lemmacheck.theory.settings.varying_step import compute_soft_maximum, next_step, totals
from lemmacheck.theory.statement import Statement

soft_maximum = named("soft_maximum", r"M_{\gamma}(S)", compute_soft_maximum(step, totals[a]))
next_soft_maximum = named("next_soft_maximum", r"M_{\gamma'}(S)", compute_soft_maximum(next_step, totals[a]))

STATEMENT = Statement(
    "potential-monotone",
    title="A smaller step lowers the soft maximum",
    setting="""S is any vector of total payoffs, and the step falls from γ to γ'.""",
    hypotheses={"next_step_positive": next_step > 0, "step_falls": next_step <= step},
    conclusion=next_soft_maximum <= soft_maximum,
    source=SOURCE,
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    p.derive(step > 0, p.given("step_falls"))
    scores = next_step * totals[a]
    mean = named("mean", r"\langle \Lambda(\gamma' S), S \rangle", total(softmax(scores) * totals[a], a))
    forward = p.show(
        "Φ lies above its tangent at γ'S, both at γS ...",
        log_sum_exp(scores) + (step - next_step) * mean <= log_sum_exp(step * totals[a]),
        p.use("potential-convex", {y[a]: scores, w[a]: (step - next_step) * totals[a]}),
    )
    backward = p.show(
        "... and at 0.",
        log_sum_exp(scores) - next_step * mean <= sp.log(A),
        p.use("potential-convex", {y[a]: scores, w[a]: -scores}),
    )
    return p.conclude(
        "Combine the two so that the slope cancels.",
        forward,
        backward * ((step - next_step) / (step * next_step)),
    )
