"""One step with a hint."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, named, terms, total
from lemmacheck.theory.settings.common import ACTIONS, a
from lemmacheck.theory.settings.potential import (
    high,
    log_sum_exp,
    low,
    next_potential,
    potential,
    softmax,
    w,
    y,
)
from lemmacheck.theory.statement import Statement

hint = Quantity("hint", "h", ACTIONS)
x = named("strategy", r"\Lambda(y + h)_{#1}", softmax(y[a] + hint[a]), a)
mean = named("mean", r"\langle \Lambda(y + h), w \rangle", total(x[a] * w[a], a))
hinted_potential = named("hinted_potential", r"\Phi(y + h)", log_sum_exp(y[a] + hint[a]))

STATEMENT = Statement(
    "one-step-optimistic",
    title="One step with a hint costs only the hint's error",
    setting="""The scores move from y to y + w. The learner expects the increment h and plays Λ(y + h). Each
    entry of the error w − h lies between lo and hi.""",
    hypotheses={"above_low": low <= w[a] - hint[a], "below_high": w[a] - hint[a] <= high},
    conclusion=next_potential <= terms(potential=potential, linear=mean, curvature=(high - low) ** 2 / 8),
    source="Rakhlin and Sridharan, Online Learning with Predictable Sequences (2013).",
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    forward = p.show(
        "Take one step from y + h, by the error w − h.",
        next_potential <= hinted_potential + total(x[a] * (w[a] - hint[a]), a) + (high - low) ** 2 / 8,
        p.use("one-step-range", {y[a]: y[a] + hint[a], w[a]: w[a] - hint[a]}),
    )
    backward = p.show(
        "By convexity, go back from y + h to y.",
        hinted_potential - total(x[a] * hint[a], a) <= potential,
        p.use("potential-convex", {y[a]: y[a] + hint[a], w[a]: -hint[a]}),
    )
    return p.conclude("Add the two.", forward, backward)
