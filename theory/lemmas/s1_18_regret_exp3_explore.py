"""EXP3 with exploration."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Expect, Same, equal, terms, total
from lemmacheck.theory.settings.common import A, T, a, b, t
from lemmacheck.theory.settings.learning import (
    EXPLORING,
    drawn,
    explore,
    played,
    pseudo_regret,
    regret_against,
    signal,
    step,
    v,
    x,
)
from lemmacheck.theory.settings.learning_steps import (
    PURE,
    add_up_rounds,
    in_round,
    mixture_explores,
    on_average,
    over_the_draw,
    payoff_squared_at_most_one,
)
from lemmacheck.theory.statement import Statement

BOUND = terms(start=A * sp.log(A) / explore, exploration=(sp.E - 1) * explore * T)

STATEMENT = Statement(
    "regret-exp3-explore",
    title="EXP3 with exploration",
    setting="""Payoffs lie in [0, 1]. The learner mixes in a share ε of uniform play, and feeds the
    importance-weighted payoff to Hedge with step ε/A.""",
    hypotheses={**EXPLORING, "step_tied": equal(step, explore / A)},
    conclusion=pseudo_regret(played) <= BOUND,
    tuned=[explore],
    source="Auer, Cesa-Bianchi, Freund and Schapire (2002), The nonstochastic multiarmed bandit problem.",
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    floor, step_equation, indicator = mixture_explores(p), p.given("step_tied"), Same(a, drawn[t])
    payoff_bound = p.derive(
        v[t, a] * indicator <= 1, p.given("payoffs_below"), p.nonnegative((1 - indicator) ** 2)
    )
    increment_bound = p.derive(step * v[t, a] * indicator <= played[t, a], payoff_bound, step_equation, floor)
    p.show("So no increment exceeds 1.", step * signal[t, a] <= 1, p.given("estimate"), increment_bound)
    one_step = p.use("one-step-local", in_round(signal), part="at-most-one")
    rate, local = (sp.E - 2) * step, total(x[t, a] * signal[t, a] ** 2, a)
    logit_equation = (rate * step * signal[t, a] ** 2 * p.given("logit_choice")).summed(a)
    pathwise = add_up_rounds(p, signal, PURE, rate * local, one_step, logit_equation)
    instant_regret = v[t, b] - total(x[t, a] * v[t, a], a)
    unbiased = p.show(
        "The estimates are unbiased.",
        equal(Expect(signal[t, b] - total(x[t, a] * signal[t, a], a), t), instant_regret),
        over_the_draw(p, signal[t, a]).at(a, b),
        over_the_draw(p, x[t, a] * signal[t, a]).summed(a),
    )
    hedge_share = 1 - explore
    share = p.derive(
        hedge_share * x[t, a] * v[t, a] ** 2 <= played[t, a], payoff_squared_at_most_one(p), p.given("mixing")
    )
    moment = p.show(
        "Since (1 − ε)x is at most the played strategy, the probabilities cancel in the local norm.",
        Expect(hedge_share * local, t) <= A,
        over_the_draw(p, x[t, a] * signal[t, a] ** 2),
        share,
    )
    hedge_regret = p.show(
        "Chain the bounds on the last potential, multiply by (1 − ε)/γ and take expectations.",
        hedge_share * Expect(regret_against(x)) <= sp.log(A) / step + rate * A * T,
        hedge_share * pathwise.mean(),
        hedge_share * on_average(p, unbiased).summed(t),
        rate * on_average(p, moment).summed(t),
    )
    exploration_cost = p.show(
        "The exploring share costs at most ε a round.",
        v[t, b] - total(played[t, a] * v[t, a], a) <= hedge_share * instant_regret + explore,
        p.given("mixing"),
        p.given("payoffs_below"),
    )
    per_action = p.show(
        "Add the two, with γ = ε/A.",
        Expect(regret_against(played)) <= p.goal.rhs,
        hedge_regret,
        exploration_cost.summed(t).mean(),
        p.substitute(hedge_regret.right, step_equation),
    )
    return p.conclude("This holds for every action b.", p.maximise(per_action, b))
