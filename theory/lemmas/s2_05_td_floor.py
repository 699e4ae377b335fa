"""On one-step tasks, no critic's loss is below the reward's noise."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, total
from lemmacheck.theory.settings.task import (
    OUTCOME_DISTRIBUTION,
    SOURCE,
    WEIGHTS,
    Q,
    discount,
    i,
    mean_reward,
    mu,
    one_step_loss,
)
from lemmacheck.theory.statement import Statement

loss = one_step_loss("loss", "L(Q)", Q[i])
floor = one_step_loss("floor", r"\mathbb{E}\,\mathrm{Var}(r \mid s, a, \mathrm{trace})", mean_reward)

STATEMENT = Statement(
    "td-floor",
    title="On one-step tasks, no critic's loss is below the reward's noise",
    setting="""One-step tasks are drawn from a family. A pair i is all that the critic sees: state, action and
    trace. An outcome o is the rest: the task and its reward.""",
    hypotheses={**WEIGHTS, "chances_sums_to_one": OUTCOME_DISTRIBUTION["chances_sums_to_one"]},
    conclusion=floor <= loss,
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    excess = total(mu[i] * (Q[i] - mean_reward) ** 2, i)
    split = p.show(
        "With nothing after the step, the target is the reward, and the loss splits.",
        equal(loss, excess + floor),
        p.use("td-split", {discount: 0}),
    )
    return p.conclude("A mean of squares is not negative.", split, p.nonnegative(excess))
