"""Regret in continuous time."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import (
    Area,
    Domain,
    Quantity,
    Rate,
    Same,
    equal,
    largest,
    named,
    replace_indices,
    scalar,
    total,
)
from lemmacheck.theory.settings.common import ACTIONS, A, a, b, comparator
from lemmacheck.theory.settings.potential import SOURCE, log_sum_exp, softmax
from lemmacheck.theory.settings.potential import y as any_scores
from lemmacheck.theory.statement import Part, Statement

duration = scalar("duration", "T")
TIME = Domain("time", end=duration)
(tau,) = TIME.indices(r"\tau")
v = Quantity("payoffs", "v", TIME, ACTIONS)
y = Quantity("scores", "y", TIME, ACTIONS)
x = named("strategies", "x_{#1,#2}", softmax(y[tau, a]), tau, a)
learner_payoff = total(v[tau, a] * x, a)
regret = named("regret", r"\mathrm{Reg}", largest(Area(v[tau, b] - learner_payoff, tau), b))
final = named("final_scores", "y_{T,#1}", y[duration, a], a)
potential = named("potential", r"\Phi(y_T)", log_sum_exp(final))
best_score = largest(final, a)

STATEMENT = Statement(
    "regret-continuous",
    title="Regret in continuous time",
    setting="""The scores start at 0 and grow at the rate of the payoffs until time T. The strategy is
    Λ of the scores throughout.""",
    hypotheses={
        "duration_nonnegative": duration >= 0,
        "scores_start": equal(y[0, a], 0),
        "scores_grow": equal(Rate(y[tau, a], tau), v[tau, a]),
    },
    conclusion={
        "identity": Part(equal(regret, sp.log(A) - (potential - best_score))),
        "bound": Part(regret <= sp.log(A)),
    },
    source=SOURCE,
)


def show_exact_regret(p: Proof) -> Fact:
    gap = y[tau, b] - log_sum_exp(y[tau, a])
    action_regret = p.show(
        "Φ grows at the rate that the learner earns, and y_b at the rate that action b does.",
        equal(Area(v[tau, b] - learner_payoff, tau), final[b] + sp.log(A) - potential),
        p.integrate(gap, p.given("scores_grow")),
        p.substitute(replace_indices(gap, {tau: 0}), p.given("scores_start")),
    )
    shift = sp.log(A) - potential
    upper = p.derive(action_regret.left <= best_score + shift, action_regret, p.below_maximum(final[b], b))
    lower = p.derive(final[b] <= regret - shift, action_regret, p.below_maximum(action_regret.left, b))
    return p.both_ways(p.maximise(upper, b), p.maximise(lower, b))


@STATEMENT.proof("identity")
def prove_identity(p: Proof) -> Fact:
    return p.conclude("Maximise both sides over b.", show_exact_regret(p))


@STATEMENT.proof("bound")
def prove_bound(p: Proof) -> Fact:
    identity = p.show("Maximise both sides over b.", STATEMENT["identity"].conclusion, show_exact_regret(p))
    scores = {any_scores[a]: final, comparator[a]: Same(a, b)}
    score = p.derive(final[b] <= potential, p.use("potential-ends", scores, part="end"))
    return p.conclude("The potential is at least the best score.", identity, p.maximise(score, b))
