"""Hedge with a falling step."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, named, terms, total
from lemmacheck.theory.settings import potential
from lemmacheck.theory.settings.common import A, T, a, b, comparator, t
from lemmacheck.theory.settings.learning import payoffs_within, regret, regret_against, step, v, x
from lemmacheck.theory.settings.learning_steps import PURE
from lemmacheck.theory.settings.varying_step import TOTALS, S, compute_soft_maximum, next_step, steps, totals
from lemmacheck.theory.settings.varying_step_steps import show_last_totals
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import term_below_total

before = named("before", r"M_{\gamma_{#1}}(S_{#1})", compute_soft_maximum(steps[t], S[t, a]), t)
after = named("after", r"M_{\gamma_{#1}}(S_{#1 + 1})", compute_soft_maximum(steps[t], S[t + 1, a]), t)
earned = total(v[t, a] * x[t, a], a)

STATEMENT = Statement(
    "regret-anytime",
    title="Hedge with a falling step needs no horizon",
    setting="""S_t is the total payoff before round t, and payoffs lie in [0, 1]. The learner plays Λ(γ_t
    S_t), with steps that never rise. The proof follows the soft maximum M_γ(S) = (Φ(γS) − log A)/γ.""",
    hypotheses={
        "steps_positive": steps[t + 1] > 0,
        "steps_fall": steps[t + 1] <= steps[t],
        **TOTALS,
        "logit_choice": equal(x[t, a], potential.softmax(steps[t] * S[t, a])),
        **payoffs_within(0, 1),
    },
    conclusion=regret <= terms(start=sp.log(A) / steps[T], variance=total(steps[t], t) / 8),
    source="Cesa-Bianchi and Lugosi, Prediction, Learning, and Games (2006).",
)


@STATEMENT.proof()
def prove(p: Proof) -> Fact:
    positive = p.derive(steps[t] > 0, p.given("steps_positive"), p.given("steps_fall"))
    for fact in (positive.at(t, 1), positive.at(t, T), p.given("steps_positive").at(t, T)):
        p.derive(fact.relation, fact)
    p.derive(steps[t] * v[t, a] <= steps[t], p.given("payoffs_below"))
    increment = {potential.w[a]: steps[t] * v[t, a], potential.low: 0, potential.high: steps[t]}
    rise = p.show(
        "At a fixed step, the soft maximum rises by little more than the learner earns.",
        after - before <= earned + steps[t] / 8,
        p.use("one-step-range", {potential.y[a]: steps[t] * S[t, a], **increment}),
        p.substitute(after, p.given("totals_update")),
        p.given("logit_choice"),
    )
    p.show(
        "Lowering the step only lowers it.",
        before[t + 1] <= after,
        p.use("potential-monotone", {totals[a]: S[t + 1, a], step: steps[t], next_step: steps[t + 1]}),
    )
    above = p.show(
        "The rises telescope, starting from 0.",
        after[T] <= total(earned + steps[t] / 8, t),
        rise.summed(t),
        term_below_total(p, after - before[t + 1], t).at(t, T),
        p.telescope(before, t),
        p.substitute(before[1], p.given("totals_start")),
    )
    end = p.use("potential-ends", {potential.y[a]: steps[T] * S[T + 1, a], comparator[a]: PURE}, part="end")
    each = p.show(
        "The last soft maximum is within (log A)/γ_T of the total payoff of action b.",
        regret_against(x) <= p.goal.rhs,
        above,
        end,
        show_last_totals(p).at(a, b),
    )
    return p.conclude("This holds for every action b.", p.maximise(each, b))
