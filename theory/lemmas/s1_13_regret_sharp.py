"""The sharp regret bound."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import terms
from lemmacheck.theory.settings.common import T, a, b, t
from lemmacheck.theory.settings.learning import (
    assume_hedge,
    payoffs_within,
    regret,
    regret_against,
    start,
    step,
    v,
    x,
)
from lemmacheck.theory.settings.learning_steps import PURE, add_up_rounds, in_round
from lemmacheck.theory.settings.potential import SOURCE, high, low
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "regret-sharp",
    title="The sharp regret bound",
    setting="""Hedge sees each payoff vector exactly, and payoffs lie in [0, 1].""",
    hypotheses={**assume_hedge(v[t, a]), **payoffs_within(0, 1)},
    conclusion=regret <= terms(start=start, variance=step * T / 8),
    tuned=[step],
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    p.show(
        "Each increment is at most γ, and none is negative.", step * v[t, a] <= step, p.given("payoffs_below")
    )
    one_step = p.use("one-step-range", {**in_round(v), low: 0, high: step})
    per_action = p.show(
        "Chain the two bounds on the last potential, and divide by γ.",
        regret_against(x) <= p.goal.rhs,
        add_up_rounds(p, v, PURE, step / 8, one_step),
    )
    return p.conclude("This holds for every action b.", p.maximise(per_action, b))
