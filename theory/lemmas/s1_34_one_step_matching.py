"""One round of regret matching."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Maximum, Quantity, equal, named, terms, total
from lemmacheck.theory.settings.common import ACTIONS, a, b
from lemmacheck.theory.settings.real_steps import bound_extremum
from lemmacheck.theory.statement import Part, Statement

v, x = Quantity("payoffs", "v", ACTIONS), Quantity("strategy", "x", ACTIONS)
R = Quantity("regrets", "R", ACTIONS)
earned = total(v[b] * x[b], b)
r = named("instant_regrets", "r_{#1}", v[a] - earned, a)
positive, next_positive = Maximum(R[a], 0), Maximum(R[a] + r, 0)
potential = named("potential", r"\|R_+\|^2", total(positive**2, a))
next_potential = named("next_potential", r"\|(R + r)_+\|^2", total(next_positive**2, a))

STATEMENT = Statement(
    "one-step-matching",
    title="One round of regret matching",
    setting="""R holds the regrets so far, and the strategy x is proportional to their positive parts. If none
    is positive, x is arbitrary. The round's regrets are r.""",
    hypotheses={"matching": equal(x[a] * total(Maximum(R[b], 0), b), positive)},
    conclusion={
        "orthogonal": Part(equal(total(positive * v[a], a), total(positive, a) * earned)),
        "growth": Part(next_potential <= terms(potential=potential, squared_norm=total(r**2, a))),
    },
    source="Hart and Mas-Colell, A Simple Adaptive Procedure Leading to Correlated Equilibrium (2000).",
)


def show_orthogonal(p: Proof) -> Fact:
    """Return Blackwell's condition, ⟨R₊, r⟩ = 0."""
    return p.show(
        "R₊ is a multiple of x, and the learner has no regret against its own strategy.",
        equal(total(positive * r, a), 0),
        p.given("matching"),
    )


@STATEMENT.proof("orthogonal")
def prove_orthogonal(p: Proof) -> Fact:
    return p.conclude("Write out r.", show_orthogonal(p))


@STATEMENT.proof("growth")
def prove_growth(p: Proof) -> Fact:
    above_regret, _ = bound_extremum(p, positive)
    _, above_zero = bound_extremum(p, next_positive)
    entry = p.show(
        "Raising R to R₊, and then dropping the outer positive part, only raises the square.",
        next_positive**2 <= (positive + r) ** 2,
        2 * (above_regret * above_zero),
        p.nonnegative((positive + r - next_positive) ** 2),
    )
    return p.conclude("Expand the square. The cross term vanishes.", entry.summed(a), show_orthogonal(p))
