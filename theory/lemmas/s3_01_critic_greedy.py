"""Acting greedily on a critic costs at most twice its error."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, Same, largest, named, sup_norm, total
from lemmacheck.theory.settings.common import ACTIONS, a, b
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import within_norm

Q = Quantity("critic", "Q", ACTIONS)
v = Quantity("payoffs", "v", ACTIONS)
greedy = Quantity("greedy", "g", values=ACTIONS)[()]


def select_greedy(table: Quantity) -> sp.Expr:
    return total(Same(b, greedy) * table[b], b)


shortfall = named("shortfall", r"\max_a v_a - v_g", largest(v[a], a) - select_greedy(v))
error = named("worst_error", r"\|Q - v\|_\infty", sup_norm(Q[a] - v[a], a))

STATEMENT = Statement(
    "critic-greedy",
    title="Acting greedily on a critic costs at most twice its error",
    setting="""A one-step task has mean payoffs v, and the action g maximises the critic's values Q.""",
    hypotheses={"greedy": Q[a] <= select_greedy(Q)},
    conclusion=shortfall <= 2 * error,
    source="The standard bound on a greedy policy.",
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    over, under = within_norm(p, Q[a] - v[a], a)
    upper_bound = p.show(
        "No action pays more than the greedy one promises, plus the error.",
        v[a] <= select_greedy(Q) + error,
        under,
        p.given("greedy"),
    )
    lower_bound = p.show(
        "The greedy action falls short of its promise by at most the error.",
        select_greedy(Q) <= select_greedy(v) + error,
        over,
    )
    return p.conclude("Chain the two, at the best action.", p.maximise(upper_bound, a), lower_bound)
