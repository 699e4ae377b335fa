"""Regret matching, and its plus variant."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Maximum, Quantity, at_most, equal, named, total
from lemmacheck.theory.lemmas import s1_34_one_step_matching as one_round
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, A, T, a, assume_distribution, b, c, t
from lemmacheck.theory.settings.learning import payoffs_within, regret, regret_against, v, x
from lemmacheck.theory.settings.real_steps import bound_extremum
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import term_below_total

R = Quantity("regrets", "R", ROUNDS, ACTIONS, random=True)
earned = total(v[t, c] * x[t, c], c)
r = named("instant_regrets", "r_{#1,#2}", v[t, a] - earned, t, a)
squared_norm = named("squared_norms", r"\|r_{#1}\|_2^2", total(r**2, a), t)
potential = named("potentials", r"\|(R_{#1})_+\|^2", total(Maximum(R[t, a], 0) ** 2, a), t)
root = sp.sqrt(total(squared_norm, t))

MATCHING = {
    "regrets_start": equal(R[1, a], 0),
    "matching": equal(x[t, a] * total(Maximum(R[t, b], 0), b), Maximum(R[t, a], 0)),
}

STATEMENT = Statement(
    "regret-matching",
    title="Regret matching needs no step",
    setting="""R_t holds the regrets before round t, and r_t those of that round. The learner plays in
    proportion to the positive parts of R_t, and anything if none is positive. The plus variant also resets
    each negative regret to 0. Only the worst case needs payoffs in [0, 1].""",
    conclusion={
        "plain": Part(regret <= root, **MATCHING, regrets_update=equal(R[t + 1, a], R[t, a] + r)),
        "plus": Part(regret <= root, **MATCHING, regrets_update=equal(R[t + 1, a], Maximum(R[t, a] + r, 0))),
        "worst-case": Part(
            root <= sp.sqrt(A * T), **assume_distribution("strategies", x[t, a], a), **payoffs_within(0, 1)
        ),
    },
    source=one_round.STATEMENT.source,
)


def bound_regret(p: Proof, accumulates: Fact, *shrinks: Fact) -> Fact:
    """Conclude from certificates of R_t + r_t <= R_{t+1} and of ‖(R_{t+1})₊‖² <= ‖(R_t + r_t)₊‖²."""
    values = {one_round.R[a]: R[t, a], one_round.v[a]: v[t, a], one_round.x[a]: x[t, a]}
    growth = p.show(
        "In each round the potential grows by at most the squared norm of the round's regrets.",
        potential[t + 1] - potential <= squared_norm,
        p.use("one-step-matching", values, part="growth"),
        p.substitute(potential[t + 1], p.given("regrets_update")),
        *shrinks,
    )
    above = p.show(
        "The growth telescopes, starting from 0.",
        potential[T + 1] <= total(squared_norm, t),
        growth.summed(t),
        p.telescope(potential, t),
        p.substitute(potential[1], p.given("regrets_start")),
    )
    last = Maximum(R[T + 1, a], 0)
    below = p.show(
        "The regret against an action is at most its last entry of R.",
        total(r, t) <= last,
        p.derive(at_most(R[t, a] + r, R[t + 1, a]), accumulates, p.given("regrets_update")).summed(t),
        p.telescope(R[t, a], t),
        p.given("regrets_start"),
        bound_extremum(p, last)[0],
    )
    entry = p.square_root(last, root, term_below_total(p, last**2, a) + above)
    each = p.derive(regret_against(x) <= root, (below + entry).at(a, b))
    return p.conclude("No entry exceeds the norm, and this holds for every action.", p.maximise(each, b))


@STATEMENT.proof("plain")
def prove_plain(p: Proof) -> Fact:
    return bound_regret(p, p.nonnegative(sp.S.Zero))


@STATEMENT.proof("plus")
def prove_plus(p: Proof) -> Fact:
    reset = Maximum(R[t, a] + r, 0)
    return bound_regret(
        p, bound_extremum(p, reset)[0], p.nonnegative((reset - Maximum(reset, 0)) ** 2).summed(a)
    )


@STATEMENT.proof("worst-case")
def prove_worst_case(p: Proof) -> Fact:
    below_one = p.given("payoffs_below")
    above = p.derive(r <= 1, below_one, p.nonnegative(earned))
    below = p.derive(r >= -1, below_one, p.given("strategies_sums_to_one"))
    entry = p.show("Each regret of one round lies in [−1, 1].", r**2 <= 1, above * below)
    return p.conclude("Add up A T of them.", p.square_root(root, sp.sqrt(A * T), entry.summed(t, a)))
