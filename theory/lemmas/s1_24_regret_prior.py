"""Hedge with a prior."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, equal, named, terms, total
from lemmacheck.theory.settings import potential
from lemmacheck.theory.settings.common import ACTIONS, T, a, b, comparator, t
from lemmacheck.theory.settings.learning import assume_hedge, payoffs_within, regret_against, step, v, x, y
from lemmacheck.theory.settings.learning_steps import PURE, in_round
from lemmacheck.theory.statement import Part, Statement

prior = Quantity("prior", r"\pi", ACTIONS)
phi = named("potentials", r"\Phi(y_{#1})", potential.log_sum_exp(y[t, a]), t)
earned = total(v[t, a] * x[t, a], a)
pure_regret = named("regrets", r"\mathrm{Reg}_{#1}", regret_against(x), b)
mixed_regret = named("regret", r"\mathrm{Reg}_p", total(total(v[t, a] * comparator[a], a) - earned, t))
divergence = named(
    "divergence",
    r"\mathrm{KL}(p \| \pi)",
    total(comparator[a] * (sp.log(comparator[a]) - sp.log(prior[a])), a),
)

STATEMENT = Statement(
    "regret-prior",
    title="Hedge with a prior",
    setting="""Hedge starts from the distribution π, and payoffs lie in [0, 1]. The regret against an action
    b, or against a mixed strategy p, is small if π favours it.""",
    hypotheses={
        "prior_positive": prior[a] > 0,
        "prior_sums_to_one": equal(total(prior[a], a), 1),
        **assume_hedge(v[t, a]),
        "scores_start": equal(y[1, a], sp.log(prior[a])),
        **payoffs_within(0, 1),
    },
    conclusion={
        "pure": Part(pure_regret <= terms(start=-sp.log(prior[b]) / step, variance=step * T / 8)),
        "mixed": Part(
            mixed_regret <= terms(start=divergence / step, variance=step * T / 8),
            comparator_positive=comparator[a] > 0,
            comparator_sums_to_one=equal(total(comparator[a], a), 1),
        ),
    },
    source="Cesa-Bianchi and Lugosi, Prediction, Learning, and Games (2006).",
)


def bound_last_potential(p: Proof) -> Fact:
    """Return the upper bound on Φ(y_{T+1})."""
    p.derive(step * v[t, a] <= step, p.given("payoffs_below"))
    rise = p.show(
        "In each round the potential rises by little more than γ times what the learner earns.",
        phi[t + 1] - phi <= step * earned + step**2 / 8,
        p.use("one-step-range", {**in_round(v), potential.low: 0, potential.high: step}),
        p.substitute(phi[t + 1], p.given("scores_update")),
        p.given("logit_choice"),
    )
    return p.show(
        "The rises telescope, starting from Φ(log π) = 0.",
        phi[T + 1] <= step * total(earned, t) + step**2 * T / 8,
        rise.summed(t),
        p.telescope(phi, t),
        p.substitute(phi[1], p.given("scores_start")) + p.monotone(sp.log, p.given("prior_sums_to_one")),
    )


def show_last_scores(p: Proof) -> Fact:
    """Return y_{T+1} = log π + γ Σ v_t."""
    return p.show(
        "The last scores are the prior's logarithm plus γ times the total payoffs.",
        equal(y[T + 1, a], sp.log(prior[a]) + step * total(v[t, a], t)),
        p.telescope(y[t, a], t),
        p.given("scores_update").summed(t),
        p.given("scores_start"),
    )


@STATEMENT.proof("pure")
def prove_pure(p: Proof) -> Fact:
    above, scores = bound_last_potential(p), show_last_scores(p)
    below = p.use("potential-ends", {potential.y[a]: y[T + 1, a], comparator[a]: PURE}, part="end")
    return p.conclude(
        "The last potential is at least the score of action b. Divide by γ.", above, below, scores.at(a, b)
    )


@STATEMENT.proof("mixed")
def prove_mixed(p: Proof) -> Fact:
    above, scores = bound_last_potential(p), show_last_scores(p)
    below = p.use("potential-entropy", {potential.y[a]: y[T + 1, a]})
    return p.conclude(
        "The last potential is at least the score of p plus its entropy. Divide by γ.", above, below, scores
    )
