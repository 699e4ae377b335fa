"""The TD loss is a Bellman residual plus noise."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, named, terms, total
from lemmacheck.theory.settings.task import (
    OUTCOME_DISTRIBUTION,
    SOURCE,
    Q,
    backup,
    i,
    loss,
    mu,
    o,
    outcome_mean,
    probability,
    target,
)
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import around_the_mean

residual = named("squared_residual", r"\|Q - \mathcal{T}Q\|_\mu^2", total(mu[i] * (Q[i] - backup) ** 2, i))
noise = named("noise", r"\mathbb{E}_\mu \mathrm{Var}(G \mid s, a)", outcome_mean((target - backup) ** 2))

STATEMENT = Statement(
    "td-split",
    title="The TD loss is a Bellman residual plus noise",
    setting="""Pairs are weighted by μ. The target G is the reward plus the discounted value of the next pair,
    and 𝒯Q is its mean.""",
    hypotheses={"chances_sums_to_one": OUTCOME_DISTRIBUTION["chances_sums_to_one"]},
    conclusion=equal(loss, terms(residual=residual, noise=noise)),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    pair = p.show(
        "At each pair, expand the square around the target's mean. The cross term is 0.",
        equal(
            total(probability[i, o] * (Q[i] - target) ** 2, o),
            (Q[i] - backup) ** 2 + total(probability[i, o] * (target - backup) ** 2, o),
        ),
        around_the_mean(p, probability[i, o], target, Q[i], o),
    )
    return p.conclude("Average over the pairs.", (mu[i] * pair).summed(i))
