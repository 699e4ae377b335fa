"""Bandit pseudo-regret from the general bound."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Expect, equal, terms, total
from lemmacheck.theory.settings.common import A, T, a, b, t
from lemmacheck.theory.settings.learning import (
    EXPLORING,
    B,
    M,
    bias,
    explore,
    noise,
    played,
    pseudo_regret,
    regret_against,
    signal,
    signal_norm,
    start,
    step,
    v,
    x,
)
from lemmacheck.theory.settings.learning_steps import (
    mixture_explores,
    over_the_draw,
    payoff_squared_at_most_one,
    strategies_are_mixed,
)
from lemmacheck.theory.settings.potential import SOURCE
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import norm_at_most, squared, term_below_total

BOUND = terms(start=start, variance=step * T * A**2 / (2 * explore), exploration=explore * T)

STATEMENT = Statement(
    "regret-bandit",
    title="Bandit pseudo-regret from the general bound",
    setting="""Payoffs lie in [0, 1]. The learner mixes Hedge's strategy with a share ε of uniform play, draws
    from the mixture, and feeds Hedge the importance-weighted estimate.""",
    hypotheses=EXPLORING,
    conclusion=pseudo_regret(played) <= BOUND,
    tuned=[step, explore],
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    floor = mixture_explores(p)
    unbiased = p.show(
        "The estimate is unbiased.", equal(Expect(signal[t, a], t), v[t, a]), over_the_draw(p, signal[t, a])
    )
    p.derive(equal(Expect(signal[t, a] - v[t, a], t), 0), unbiased, p.given("payoffs_known"))
    entry = p.derive(
        Expect(signal[t, a] ** 2, t) <= A / explore,
        over_the_draw(p, signal[t, a] ** 2),
        payoff_squared_at_most_one(p),
        floor,
    )
    length = sp.sqrt(total(signal[t, a] ** 2, a))
    norm = norm_at_most(p, signal[t, a], length, term_below_total(p, signal[t, a] ** 2, a), a)
    p.show(
        "Its second moment is bounded, since no divisor is below ε/A.",
        Expect(signal_norm**2, t) <= A**2 / explore,
        squared(norm).mean(t),
        entry.summed(a),
    )
    model = {noise[t, a]: signal[t, a] - v[t, a], bias[t, a]: 0, B[t]: 0, M[t]: A / sp.sqrt(explore)}
    general = p.use("regret-general", model)
    exploration_cost = p.show(
        "Exploring costs at most ε a round.",
        total(v[t, a] * (x[t, a] - played[t, a]), a) <= explore,
        p.given("mixing"),
        p.given("payoffs_below"),
        strategies_are_mixed(p),
    )
    per_action = p.show(
        "Add that to the general bound for Hedge's own strategies.",
        Expect(regret_against(played)) <= p.goal.rhs,
        p.below_maximum(Expect(regret_against(x)), b),
        general,
        exploration_cost.summed(t).mean(),
    )
    return p.conclude("This holds for every action b.", p.maximise(per_action, b))
