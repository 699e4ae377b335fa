"""A small TD loss means a small error."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import replace_indices, sup_norm, total
from lemmacheck.theory.settings.task import (
    BELLMAN,
    SOURCE,
    STATIONARY,
    TASK,
    Q,
    Q_pi,
    backup,
    discount,
    error,
    i,
    j,
    kernel,
    least_weight,
    loss,
    mu,
    outcome_mean,
    target,
    worst_error,
)
from lemmacheck.theory.settings.task_steps import (
    error_recursion,
    stationary_mean,
    substochastic,
    sup_below_weighted,
)
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import jensen, triangle

STATEMENT = Statement(
    "td-error",
    title="A small TD loss means a small error",
    setting="""A finite task with a fixed policy π and discount β < 1. The weights μ are either stationary
    (μP ≤ μ, as for visit frequencies of whole episodes) or positive.""",
    hypotheses={**TASK, **BELLMAN},
    conclusion={
        "stationary": Part(error <= sp.sqrt(loss) / (1 - discount), **STATIONARY),
        "sup": Part(worst_error <= sp.sqrt(loss / least_weight) / (1 - discount), weights_positive=mu[i] > 0),
    },
    source=SOURCE,
)


residual = Q[i] - backup


def bound_residual(p: Proof) -> Fact:
    return p.show(
        "The loss is the squared residual plus noise.",
        total(mu[i] * residual**2, i) <= loss,
        p.use("td-split"),
        p.nonnegative(outcome_mean((target - backup) ** 2)),
    )


@STATEMENT.proof("stationary")
def prove_stationary(p: Proof) -> Fact:
    substochastic(p)
    gap = Q[i] - Q_pi[i]
    propagated = discount * total(kernel * replace_indices(gap, {i: j}), j)
    residual_norm, propagated_norm = (sp.sqrt(total(mu[i] * f**2, i)) for f in (residual, propagated))
    error_norm = p.square_root(
        error,
        sp.sqrt(total(mu[i] * (residual + propagated) ** 2, i)),
        (mu[i] * (gap + residual + propagated) * error_recursion(p)).summed(i),
    )
    parts = p.show(
        "Apply the triangle inequality.",
        error <= residual_norm + propagated_norm,
        error_norm,
        triangle(p, mu[i], residual, propagated, i),
    )
    second_moments = (mu[i] * jensen(p, kernel, replace_indices(gap, {i: j}), j)).summed(i) + stationary_mean(
        p, gap**2
    )
    nonexpansion = p.show(
        "By Jensen's inequality and stationarity, P does not enlarge the norm.",
        propagated_norm <= discount * error,
        p.square_root(propagated_norm, discount * error, discount**2 * second_moments),
    )
    loss_bound = p.square_root(residual_norm, sp.sqrt(loss), bound_residual(p))
    return p.conclude(
        "Collect the error on the left, and divide by 1 − β.",
        (parts + nonexpansion + loss_bound) * (1 / (1 - discount)),
    )


@STATEMENT.proof("sup")
def prove_sup(p: Proof) -> Fact:
    residual_bound = p.show(
        "No pair's residual can exceed what its weight allows.",
        sup_norm(residual, i) <= sp.sqrt(loss / least_weight),
        sup_below_weighted(p, residual, loss, bound_residual(p)),
    )
    return p.conclude("A small residual means a small error.", p.use("td-residual"), residual_bound)
