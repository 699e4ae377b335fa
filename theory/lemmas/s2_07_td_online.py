"""A ceiling on the training loss of the last layer."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import named, total
from lemmacheck.theory.settings.common import T, t
from lemmacheck.theory.settings.last_layer import (
    LOSS_BOUND,
    TASKS,
    assume_descent,
    delta,
    delta_u,
    k,
    loss,
    loss_u,
    m,
    margin,
    psi,
    radius,
    rate,
    theta,
    u,
)
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import jensen

STATEMENT = Statement(
    "td-online",
    title="A ceiling on the training loss of the last layer",
    setting="""The last layer descends half the mean squared TD error, through both Q terms, at the rate η.
    The features and rewards are arbitrary, and u is any fixed layer. Nothing is said of Adam, of the hidden
    layers or of semi-gradient TD.""",
    hypotheses=assume_descent(psi),
    conclusion=LOSS_BOUND,
    source="The standard least-mean-squares argument. The Meta-Critic's authors state no bound.",
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    size = TASKS.last
    update = total(delta * psi, m) / size
    gap = named("squared_distances", r"\|\theta_{#1} - u\|^2", total((theta[t, k] - u[k]) ** 2, k), t)
    update_bound = p.show(
        "By Jensen's inequality over the batch, the update is short.",
        total(update**2, k) <= radius**2 * loss,
        jensen(p, 1 / size, delta * psi, m).summed(k),
        (delta**2 / size * p.given("radius_bounds")).summed(m),
    )
    progress = p.show(
        "Expand the next distance to u. What is left over is the mean of η(cδ − δ(u))²/c.",
        rate * (loss - loss_u / margin) <= gap[t] - gap[t + 1],
        p.substitute(gap[t + 1], p.given("update")),
        rate**2 * update_bound,
        p.nonnegative(rate / margin * total((margin * delta - delta_u) ** 2, m) / size),
    )
    return p.conclude(
        "Telescope, drop the last distance and divide by η.",
        progress.summed(t) * (1 / rate),
        p.telescope(gap / rate, t),
        p.nonnegative(gap[T + 1] / rate),
    )
