"""The λ-return is a discounted sum of TD errors."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, replace_indices, total
from lemmacheck.theory.settings.common import T, t
from lemmacheck.theory.settings.rollout import (
    EPISODES_CHAIN,
    ROLLOUT_ENDS,
    G,
    V,
    assume_weights,
    define_return,
    delta,
    discount,
    lam_t,
    w,
)
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "td-return",
    title="The λ-return is a discounted sum of TD errors",
    setting="""A rollout has T steps, and `last` marks the last step of each episode and of the rollout. The
    weight w_t is (βλ)^(t−1) up to the first such step and 0 after it. Any step is step 1 of the rest of its
    rollout, so this covers them all.""",
    hypotheses={
        "returns": define_return(lam_t),
        **ROLLOUT_ENDS,
        **EPISODES_CHAIN,
        **assume_weights(discount * lam_t),
    },
    conclusion=equal(G[1] - V[1], total(w[t] * delta, t)),
    source="The identity behind TD(λ) and generalised advantage estimation.",
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    advantage = G[t] - V[t]
    next_advantage = replace_indices(advantage, {t: t + 1})
    recursion = p.show(
        "Within an episode, the advantage is this step's TD error plus βλ times the next advantage.",
        equal(advantage, delta + discount * lam_t * next_advantage),
        p.given("returns"),
        p.given("termination_is_last"),
        p.given("values_chain"),
    )
    step = p.show(
        "Weight it by w_t.",
        equal(w[t] * delta, w[t] * advantage - w[t + 1] * next_advantage),
        recursion,
        p.given("weights_decay"),
    )
    final_weight = p.show(
        "No weight is left after the rollout's last step.",
        equal(w[T + 1], 0),
        p.given("weights_decay"),
        p.given("rollout_ends"),
    )
    return p.conclude(
        "The sum telescopes.", step, p.telescope(w[t] * advantage, t), final_weight, p.given("weights_start")
    )
