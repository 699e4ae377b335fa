"""Pseudo-regret is at most the mean realised regret."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Expect, Same, equal, named, total
from lemmacheck.theory.settings.common import a, b, t
from lemmacheck.theory.settings.learning import (
    drawn,
    draws_from,
    pseudo_regret,
    realised_regret,
    regret_against,
    v,
    x,
)
from lemmacheck.theory.settings.learning_steps import on_average
from lemmacheck.theory.statement import Statement

mean_realised_regret = named(
    "mean_realised_regret", r"\mathbb{E}\,\widehat{\mathrm{Reg}}", Expect(realised_regret)
)

STATEMENT = Statement(
    "regret-order",
    title="Pseudo-regret is at most the mean realised regret",
    setting="""Any learner draws its action from its strategy, and the payoffs do not depend on that draw.""",
    hypotheses=draws_from(x),
    conclusion=pseudo_regret(x) <= mean_realised_regret,
    source="A maximum of means is at most the mean of the maximum.",
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    indicator = Same(a, drawn[t])
    realised_payoff = total(indicator * v[t, a], a)
    unbiased = p.show(
        "The drawn action earns on average what the strategy does.",
        equal(Expect(realised_payoff, t), total(x[t, a] * v[t, a], a)),
        p.take_out(v[t, a], indicator, t),
        p.given("draw"),
    )
    per_action = p.show(
        "On every path, the lead of action b is at most the best action's. Take expectations.",
        Expect(regret_against(x)) <= p.goal.rhs,
        p.below_maximum(total(v[t, b] - realised_payoff, t), b).mean(),
        on_average(p, unbiased).summed(t),
    )
    return p.conclude("This holds for every action b.", p.maximise(per_action, b))
