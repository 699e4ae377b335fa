"""One round of AdaHedge."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, at_most, equal, largest, named, terms, total
from lemmacheck.theory.settings.common import ACTIONS, A, a, assume_distribution, b, comparator
from lemmacheck.theory.settings.learning import step
from lemmacheck.theory.settings.learning_steps import PURE
from lemmacheck.theory.settings.potential import high, log_sum_exp, softmax, w, y
from lemmacheck.theory.settings.varying_step import (
    assume_binary,
    compute_mix_payoff,
    compute_soft_maximum,
    greedy,
    next_greedy,
    next_step,
    totals,
)
from lemmacheck.theory.settings.varying_step_steps import bound_flag
from lemmacheck.theory.statement import Part, Statement

v, x = Quantity("payoffs", "v", ACTIONS), Quantity("strategy", "x", ACTIONS)
logit = named("logit", r"\Lambda(\gamma S)_{#1}", softmax(step * totals[a]), a)
leader = largest(totals[a], a)
earned = named("earned", r"\langle x, v \rangle", total(x[a] * v[a], a))
variance = named("variance", r"\mathrm{Var}_x(v)", total(x[a] * (v[a] - earned) ** 2, a))
mix = named("mix_payoff", "M(S)", compute_mix_payoff(step, greedy, totals[a]))
next_mix = named("next_mix_payoff", "M(S + v)", compute_mix_payoff(step, greedy, totals[a] + v[a]))
retuned_mix = named("retuned_mix_payoff", "M'(S)", compute_mix_payoff(next_step, next_greedy, totals[a]))
gap = named("gap", r"\delta", next_mix - mix - earned)
temperature = named("temperature", r"\tau", (1 - greedy) / step)
next_temperature = named("next_temperature", r"\tau'", (1 - next_greedy) / next_step)

CHOICE = {
    "logit_choice": equal((1 - greedy) * (x[a] - logit), 0),
    "greedy_choice": equal(greedy * (leader - total(x[a] * totals[a], a)), 0),
    **assume_distribution("strategy", x[a], a),
}
PAYOFFS = {"payoffs_above": v[a] >= 0, "payoffs_below": v[a] <= 1}

STATEMENT = Statement(
    "one-step-adahedge",
    title="One round of AdaHedge",
    setting="""S is the total payoff so far. The learner plays Λ(γS) or, if the flag g is 1, only actions
    whose total is largest: that is an infinite step, or the temperature τ = 0. M(S) is the soft maximum at
    this step, and the mixability gap δ is how much more it rises than the learner earns. Primes mark the next
    round's step.""",
    hypotheses={"step_positive": step > 0, "greedy_binary": assume_binary(greedy)},
    conclusion={
        "gap-nonnegative": Part(at_most(0, terms(rise=next_mix - mix, earned=-earned)), **CHOICE),
        "gap-at-most-one": Part(gap <= 1, strategy_nonnegative=x[a] >= 0, **PAYOFFS),
        "variance": Part(temperature * gap <= variance / 2 + gap / 3, **CHOICE, **PAYOFFS),
        "end": Part(totals[b] <= mix + temperature * sp.log(A)),
        "retuning": Part(
            retuned_mix <= mix,
            next_step_positive=next_step > 0,
            next_greedy_binary=assume_binary(next_greedy),
            temperature_rises=temperature <= next_temperature,
        ),
    },
    source="de Rooij et al., Follow the Leader If You Can, Hedge If You Must (2014).",
)
ONE_STEP = {y[a]: step * totals[a], w[a]: step * v[a]}
greedy_gap = largest(totals[a] + v[a], a) - leader - earned
soft_rise = compute_soft_maximum(step, totals[a] + v[a]) - compute_soft_maximum(step, totals[a])


def show_greedy_gap(p: Proof) -> Fact:
    """Return that the gap is nonnegative where g = 1."""
    bound_flag(p, greedy, p.given("greedy_binary"))
    return p.show(
        "A greedy learner's total is the largest before the round, and at most the largest after it.",
        at_most(0, greedy * greedy_gap),
        p.below_maximum(totals[a] + v[a], a),
        p.given("strategy_sums_to_one"),
        p.given("greedy_choice"),
    )


def bound_leader(p: Proof) -> Fact:
    """Return S_b <= M(S) + τ log A."""
    bound_flag(p, greedy, p.given("greedy_binary"))
    return p.show(
        "No total exceeds the maximum, or Φ(γS)/γ.",
        totals[b] <= mix + temperature * sp.log(A),
        p.below_maximum(totals[a], a).at(a, b),
        p.use("potential-ends", {y[a]: step * totals[a], comparator[a]: PURE}, part="end") * temperature,
    )


@STATEMENT.proof("gap-nonnegative")
def prove_gap_nonnegative(p: Proof) -> Fact:
    return p.conclude(
        "At a finite step, Φ lies above its tangent.",
        show_greedy_gap(p),
        p.use("potential-convex", ONE_STEP) * temperature,
        p.given("logit_choice"),
    )


@STATEMENT.proof("gap-at-most-one")
def prove_gap_at_most_one(p: Proof) -> Fact:
    bound_flag(p, greedy, p.given("greedy_binary"))
    moved = totals[a] + v[a]
    hard = p.show(
        "The maximum rises by at most 1.",
        largest(moved, a) <= leader + 1,
        p.maximise(p.below_maximum(totals[a], a) + p.given("payoffs_below"), a),
    )
    soft = p.show(
        "So does the soft maximum, by convexity from S + v back to S.",
        soft_rise <= 1,
        p.use("potential-convex", {y[a]: step * moved, w[a]: -step * v[a]}),
        p.given("payoffs_below"),
    )
    return p.conclude("The learner earns at least 0.", hard, soft * (1 - greedy), p.nonnegative(earned))


@STATEMENT.proof("variance")
def prove_variance(p: Proof) -> Fact:
    greedy_nonnegative, choice = show_greedy_gap(p), p.given("logit_choice")
    logit_earned = total(logit * v[a], a)
    p.derive(
        step * (v[a] - logit_earned) <= step, p.given("payoffs_below"), p.nonnegative(step * logit_earned)
    )
    same_mean = (v[a] * choice).summed(a)
    soft_gap = soft_rise - earned
    bernstein = p.show(
        "At a finite step, this is Bernstein's inequality.",
        temperature * soft_gap <= (1 - greedy) * (variance / 2 + soft_gap / 3),
        p.use("one-step-bernstein", {**ONE_STEP, high: step}) * (temperature / step),
        same_mean,
        choice,
        (1 - greedy) * earned**2 / 2 * p.given("strategy_sums_to_one"),
    )
    return p.conclude(
        "At an infinite step the left side is 0, and the right side is nonnegative.",
        bernstein,
        greedy_nonnegative,
        p.nonnegative(greedy * variance / 2),
        p.given("greedy_binary"),
    )


@STATEMENT.proof("end")
def prove_end(p: Proof) -> Fact:
    return bound_leader(p)


@STATEMENT.proof("retuning")
def prove_retuning(p: Proof) -> Fact:
    end = p.maximise(bound_leader(p), b)
    bound_flag(p, next_greedy, p.given("next_greedy_binary"))
    scores = next_step * totals[a]
    mean = named("mean", r"\langle \Lambda(\gamma' S), S \rangle", total(softmax(scores) * totals[a], a))
    divergence = named("divergence", "K", sp.log(A) - log_sum_exp(scores) + next_step * mean)
    p.show(
        "Let K be the divergence of Λ(γ'S) from uniform play. By convexity it is nonnegative.",
        at_most(0, divergence),
        p.use("potential-convex", {y[a]: scores, w[a]: -scores}),
    )
    below = p.show(
        "M(S) is at least the payoff of Λ(γ'S) less τK, by convexity again.",
        mean - temperature * divergence <= mix,
        p.use("potential-convex", {y[a]: scores, w[a]: (step - next_step) * totals[a]}) * temperature,
        p.below_maximum(totals[a], a),
    )
    rises = p.given("temperature_rises")
    return p.conclude(
        "At a finite next step, M'(S) is that payoff less τ'K. At an infinite one, τ = τ' = 0.",
        below * (1 - next_greedy),
        rises * divergence,
        p.nonnegative(next_greedy * temperature * divergence),
        end * next_greedy,
        rises * (next_greedy * sp.log(A)),
        p.given("next_greedy_binary") * (sp.log(A) / next_step),
    )
