"""Steps that the proofs about Hedge share. They only call the checker, so none of them is trusted."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Expect, Quantity, Same, at_most, equal, named, total
from lemmacheck.theory.settings import potential
from lemmacheck.theory.settings.common import A, T, a, b, comparator, t
from lemmacheck.theory.settings.learning import drawn, explore, played, signal, step, v, x, y

PURE = Same(a, b)
"""The comparator that always plays action b."""


def strategies_are_mixed(p: Proof, strategies: sp.Expr = x[t, a]) -> Fact:
    """Make it evident that Hedge's strategies are positive, and return that each sums to 1."""
    choice = p.given("logit_choice")
    p.derive(strategies > 0, choice)
    return p.derive(equal(total(strategies, a), 1), choice.summed(a))


def mixture_explores(p: Proof) -> Fact:
    """Make it evident that the played strategies are positive, and return that they are at least ε/A."""
    strategies_are_mixed(p)
    rest = x[t, a] * p.given("explore_at_most_one")
    floor = p.show(
        "Every action keeps its share of the exploration.",
        explore / A <= played[t, a],
        p.given("mixing"),
        rest,
    )
    p.derive(played[t, a] > 0, floor)
    return floor


def in_round(signals: Quantity) -> dict[sp.Expr, sp.Expr]:
    """The values that make a one-step lemma speak of round t."""
    return {potential.y[a]: y[t, a], potential.w[a]: step * signals[t, a]}


def add_up_rounds(p: Proof, signals: Quantity, competitor: sp.Expr, cost: sp.Expr, *one_step: Fact) -> Fact:
    """Telescope the potential. `one_step` certifies a one-step bound whose last term is γ · cost."""
    phi = named("potentials", r"\Phi(y_{#1})", potential.log_sum_exp(y[t, a]), t)
    earned, competitor_earned = total(signals[t, a] * x[t, a], a), total(signals[t, a] * competitor, a)
    update, start = p.given("scores_update"), p.given("scores_start")
    rise = p.show(
        "In each round the potential rises by little more than γ times what the learner earns.",
        phi[t + 1] - phi <= step * (earned + cost),
        *one_step,
        p.substitute(phi[t + 1], update),
        (step * signals[t, a] * p.given("logit_choice")).summed(a),
    )
    above = p.show(
        "The rises telescope, starting from log A.",
        phi[T + 1] <= sp.log(A) + step * total(earned + cost, t),
        rise.summed(t),
        p.telescope(phi, t),
        p.substitute(phi[1], start) + p.use("potential-ends", part="start"),
    )
    below = p.show(
        "The last potential is at least the comparator's score.",
        step * total(competitor_earned, t) <= phi[T + 1],
        p.use("potential-ends", {potential.y[a]: y[T + 1, a], comparator[a]: competitor}, part="end"),
        p.telescope(total(y[t, a] * competitor, a), t),
        (competitor * update).summed(t, a),
        (competitor * start).summed(a),
    )
    behind = total(competitor_earned - earned, t)
    return p.derive(behind <= sp.log(A) / step + total(cost, t), (above + below) * (1 / step))


def on_average(p: Proof, fact: Fact) -> Fact:
    """From a fact about E_t[u], the same about E[u]."""
    u = fact.left.args[0]
    relate = equal if fact.is_equality else at_most
    return p.derive(relate(Expect(u), Expect(fact.right)), fact.mean(), p.tower(u, t))


def over_the_draw(p: Proof, expr: sp.Expr) -> Fact:
    """E_t[expr], for a known factor times a power of the estimate: that is nonzero only if a is drawn."""
    hit = Same(a, drawn[t])
    spelled = p.substitute(expr, p.given("estimate"))
    if_drawn = spelled.right.xreplace({hit: sp.S.One})
    draw = if_drawn * p.given("draw")
    return p.derive(equal(Expect(expr, t), draw.right), spelled.mean(t), p.take_out(if_drawn, hit, t), draw)


def payoff_squared_at_most_one(p: Proof) -> Fact:
    """For payoffs in [0, 1]."""
    return p.derive(v[t, a] ** 2 <= 1, p.given("payoffs_below"))


def against_pure(signals: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """The values that make `pathwise` speak of these signals and of action b."""
    return {signal[t, a]: signals, comparator[a]: PURE}
