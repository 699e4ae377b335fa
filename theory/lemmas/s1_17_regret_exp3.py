"""EXP3 on losses needs no exploration."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Expect, Same, equal, terms, total
from lemmacheck.theory.settings.common import A, T, a, b, t
from lemmacheck.theory.settings.learning import (
    EXP3,
    drawn,
    pseudo_regret,
    regret_against,
    signal,
    start,
    step,
    v,
    x,
)
from lemmacheck.theory.settings.learning_steps import (
    PURE,
    add_up_rounds,
    in_round,
    on_average,
    over_the_draw,
    strategies_are_mixed,
)
from lemmacheck.theory.settings.potential import SOURCE
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "regret-exp3",
    title="EXP3 on losses needs no exploration",
    setting="""Payoffs lie in [0, 1]. The learner draws from Hedge's own strategy, and feeds Hedge minus the
    importance-weighted loss.""",
    hypotheses=EXP3,
    conclusion=pseudo_regret(x) <= terms(start=start, variance=step * A * T / 2),
    tuned=[step],
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    sums_to_one = strategies_are_mixed(p)
    loss = p.given("payoffs_below") * (Same(a, drawn[t]) / x[t, a])
    p.show("No estimate is positive.", signal[t, a] <= 0, p.given("estimate"), loss)
    one_step = p.use("one-step-local", in_round(signal), part="nonpositive")
    local = total(x[t, a] * signal[t, a] ** 2, a)
    logit_equation = (step**2 / 2 * signal[t, a] ** 2 * p.given("logit_choice")).summed(a)
    pathwise = add_up_rounds(p, signal, PURE, step / 2 * local, one_step, logit_equation)
    unbiased = p.show(
        "The estimates are the payoffs less 1 on average, which leaves the lead of action b unchanged.",
        equal(
            Expect(signal[t, b] - total(x[t, a] * signal[t, a], a), t), v[t, b] - total(x[t, a] * v[t, a], a)
        ),
        over_the_draw(p, signal[t, a]).at(a, b),
        over_the_draw(p, x[t, a] * signal[t, a]).summed(a),
        sums_to_one,
    )
    square_bound = p.derive((1 - v[t, a]) ** 2 <= 1, p.given("payoffs_above") * p.given("payoffs_below"))
    moment = p.show(
        "In the local norm the probabilities cancel.",
        Expect(local, t) <= A,
        over_the_draw(p, x[t, a] * signal[t, a] ** 2).summed(a),
        square_bound.summed(a),
    )
    per_action = p.show(
        "Chain the bounds on the last potential, divide by γ and take expectations.",
        Expect(regret_against(x)) <= p.goal.rhs,
        pathwise,
        on_average(p, unbiased),
        on_average(p, moment),
    )
    return p.conclude("This holds for every action b.", p.maximise(per_action, b))
