"""Fixed-Share."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, Same, equal, named, scalar, terms, total
from lemmacheck.theory.lemmas import s1_32_one_step_share as one_round
from lemmacheck.theory.lemmas.s1_32_one_step_share import compute_posterior, share
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, A, T, a, b, t
from lemmacheck.theory.settings.learning import payoffs_within, step, v, x
from lemmacheck.theory.settings.real_steps import take_logarithms
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import term_below_total

sequence = Quantity("comparators", "b", ROUNDS, values=ACTIONS)
switches = scalar("switches", "m")
chosen = Same(a, sequence[t])
switched = named("switched", "s_{#1}", 1 - total(chosen * Same(a, sequence[t + 1]), a), t)
posterior = named("posteriors", "q_{#1,#2}", compute_posterior(x[t, a], v[t, a]), t, a)
round_regret = total((chosen - x[t, a]) * v[t, a], a)
regret = named("switching_regret", r"\mathrm{Reg}_b", total(round_regret, t))
switch_cost, stay_cost = sp.log(A) - sp.log(share), -sp.log(1 - share)

STATEMENT = Statement(
    "regret-fixed-share",
    title="Fixed-Share tracks a sequence of actions",
    setting="""After each of Hedge's updates the learner spreads a share α of its probability evenly. Payoffs
    lie in [0, 1]. The comparator plays b_t in round t, and s_t is 1 if it switches after that round, which it
    does at most m times.""",
    hypotheses={
        "step_positive": step > 0,
        "share_positive": share > 0,
        "share_at_most_half": share <= sp.S.Half,
        "strategies_positive": x[t, a] > 0,
        "strategies_sums_to_one": equal(total(x[t, a], a), 1),
        "strategies_start": equal(x[1, a], 1 / A),
        "strategies_update": equal(x[t + 1, a], (1 - share) * posterior + share / A),
        **payoffs_within(0, 1),
        "switch_count": total(switched, t) <= switches,
        "no_last_switch": equal(switched[T], 0),
    },
    conclusion=regret
    <= terms(
        start=sp.log(A) / step,
        switches=switches * switch_cost / step,
        stays=(T - 1 - switches) * stay_cost / step,
        variance=step * T / 8,
    ),
    source=one_round.STATEMENT.source,
)


ROUND = {one_round.x[a]: x[t, a], one_round.v[a]: v[t, a]}
before = named("before", r"\log x_{#1, b_{#1}}", total(chosen * sp.log(x[t, a]), a), t)
after = named("after", r"\log q_{#1, b_{#1}}", total(chosen * sp.log(posterior), a), t)
cost = named("costs", "c_{#1}", switched * switch_cost + (1 - switched) * stay_cost, t)


def show_sharing_cost(p: Proof) -> Fact:
    """Make every strategy evidently positive, and return what sharing costs the comparator."""
    p.derive(share < 1, p.given("share_at_most_half"), p.given("share_positive"))
    update = p.given("strategies_update")
    positive = p.derive(x[t + 1, a] > 0, update, p.evident((1 - share) * posterior + share / A > 0))
    for fact in (positive.at(t, T), *(p.given("strategies_positive").at(t, end) for end in (1, T))):
        p.derive(fact.relation, fact)
    logarithm = p.monotone(sp.log, update)
    stay = p.derive(
        sp.log(posterior) <= sp.log(x[t + 1, a]) + stay_cost,
        p.use("one-step-share", ROUND, part="stay"),
        logarithm,
    )
    switch = p.derive(
        sp.log(posterior) <= sp.log(x[t + 1, b]) + switch_cost,
        p.use("one-step-share", ROUND, part="switch"),
        logarithm.at(a, b),
    )
    return p.show(
        "Sharing lowers the logarithm of the comparator's probability by at most the cost of its move.",
        after - before[t + 1] <= cost,
        stay,
        (switch * (chosen * Same(b, sequence[t + 1]) * (1 - Same(a, b)) ** 2)).summed(a, b),
    )


def show_total_cost(p: Proof) -> Fact:
    """Return the bound on the costs of the first T − 1 moves."""
    several = p.nonnegative(total((1 - Same(a, b)) ** 2 * share / A, a))
    dearer = take_logarithms(p, -switch_cost, -stay_cost, 2 * p.given("share_at_most_half"), several)
    return p.show(
        "Since α ≤ ½, a switch costs at least as much as a stay.",
        total(cost, t) - cost[T] <= switches * switch_cost + (T - 1 - switches) * stay_cost,
        dearer * p.given("switch_count"),
        p.given("no_last_switch"),
    )


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    rise = p.show(
        "Hedge's update raises the logarithm of the comparator's probability by about γ times the regret.",
        step * round_regret <= after - before + step**2 / 8,
        p.use("one-step-share", ROUND, part="update"),
    )
    sharing = show_sharing_cost(p)
    first = take_logarithms(p, -sp.log(A), sp.log(x[1, a]), p.given("strategies_start"))
    at_most_one = p.monotone(sp.log, term_below_total(p, posterior, a))
    telescoped = p.show(
        "The logarithms telescope, from −log A to at most 0. The last round's sharing plays no part.",
        total(after - before, t) <= sp.log(A) + total(cost, t) - cost[T],
        term_below_total(p, sharing.right - sharing.left, t).at(t, T),
        p.telescope(before, t),
        (Same(a, sequence[1]) * first).summed(a),
        (chosen * at_most_one).summed(a).at(t, T),
    )
    return p.conclude("Add up, and divide by γ.", rise.summed(t), telescoped, show_total_cost(p))
