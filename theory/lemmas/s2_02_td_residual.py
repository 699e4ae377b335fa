"""A small Bellman residual means a small error."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import named, replace_indices, sup_norm, total
from lemmacheck.theory.settings.task import (
    BELLMAN,
    SOURCE,
    TASK,
    Q,
    Q_pi,
    backup,
    discount,
    i,
    j,
    kernel,
    worst_error,
)
from lemmacheck.theory.settings.task_steps import error_recursion, substochastic
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import norm_at_most, within_norm

residual = named("worst_residual", r"\|Q - \mathcal{T}Q\|_\infty", sup_norm(Q[i] - backup, i))

STATEMENT = Statement(
    "td-residual",
    title="A small Bellman residual means a small error",
    setting="""A finite task with a fixed policy π and discount β < 1. Q is any table, and Q^π is the fixed
    point of the Bellman operator 𝒯.""",
    hypotheses={**TASK, **BELLMAN},
    conclusion=worst_error <= residual / (1 - discount),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    substochastic(p)
    error = Q[i] - Q_pi[i]
    recursion = error_recursion(p)
    bounds = []
    for sign, residual_bound in zip((1, -1), within_norm(p, Q[i] - backup, i), strict=True):
        gap = sign * error
        local = p.derive(
            gap <= residual + discount * total(kernel * replace_indices(gap, {i: j}), j),
            recursion,
            residual_bound,
        )
        bounds.append(
            p.contraction(local, gap=gap, bound=residual, discount=discount, kernel=kernel, over=(i, j))
        )
    radius = residual / (1 - discount)
    above = p.show(
        "P is substochastic, so the residuals add up to at most a geometric series.",
        error <= radius,
        bounds[0],
    )
    return p.conclude(
        "The same holds for the opposite sign.", norm_at_most(p, error, radius, above * bounds[1], i)
    )
