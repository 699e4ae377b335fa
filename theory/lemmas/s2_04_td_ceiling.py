"""A small error means a TD loss near the true values' own."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import replace_indices, terms, total
from lemmacheck.theory.settings.task import (
    SOURCE,
    STATIONARY,
    TASK,
    Q,
    Q_pi,
    at_successor,
    discount,
    error,
    i,
    j,
    loss,
    mu,
    o,
    probability,
    successor,
    true_loss,
    true_target,
)
from lemmacheck.theory.settings.task_steps import stationary_mean
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import jensen, triangle

STATEMENT = Statement(
    "td-ceiling",
    title="A small error means a TD loss near the true values' own",
    setting="""A finite task with a fixed policy π, and stationary weights μ.""",
    hypotheses={**TASK, **STATIONARY},
    conclusion=sp.sqrt(loss) <= terms(noise=sp.sqrt(true_loss), error=(1 + discount) * error),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    weight, gap = mu[i] * probability[i, o], Q[i] - Q_pi[i]
    true_error, propagated = Q_pi[i] - true_target, -discount * at_successor(gap)
    gap_norm, propagated_norm = (sp.sqrt(total(weight * f**2, i, o)) for f in (gap, propagated))
    parts = p.show(
        "Q's TD error is that of the true values, plus the error here, less β times the error next.",
        sp.sqrt(loss) <= sp.sqrt(true_loss) + gap_norm + propagated_norm,
        triangle(p, weight, true_error, gap + propagated, i, o),
        triangle(p, weight, gap, propagated, i, o),
    )
    current_error = p.square_root(
        gap_norm, error, (mu[i] * gap**2 * p.given("chances_sums_to_one")).summed(i)
    )
    second_moments = (weight * jensen(p, successor[i, o, j], replace_indices(gap, {i: j}), j)).summed(
        i, o
    ) + stationary_mean(p, gap**2)
    nonexpansion = p.show(
        "By stationarity, the next pair's error is no larger than this one's.",
        propagated_norm <= discount * error,
        p.square_root(propagated_norm, discount * error, discount**2 * second_moments),
    )
    return p.conclude("Add the three parts.", parts, current_error, nonexpansion)
