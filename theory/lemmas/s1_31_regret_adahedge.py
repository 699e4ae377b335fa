"""AdaHedge."""

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, at_most, equal, largest, named, terms, total
from lemmacheck.theory.lemmas import s1_30_one_step_adahedge as one_round
from lemmacheck.theory.settings.common import ROUNDS, A, T, a, assume_distribution, b, t
from lemmacheck.theory.settings.learning import payoffs_within, regret, regret_against, step, v, x
from lemmacheck.theory.settings.potential import softmax
from lemmacheck.theory.settings.varying_step import (
    TOTALS,
    S,
    assume_binary,
    compute_mix_payoff,
    greedy,
    next_greedy,
    next_step,
    steps,
    totals,
)
from lemmacheck.theory.settings.varying_step_steps import bound_flag, show_last_totals
from lemmacheck.theory.statement import Part, Statement

g = Quantity("greedy", "g", ROUNDS, random=True)
Delta = Quantity("gap_totals", r"\Delta", ROUNDS, random=True)
earned = total(x[t, a] * v[t, a], a)
mix = named("mix_payoffs", "M_{#1}(S_{#1})", compute_mix_payoff(steps[t], g[t], S[t, a]), t)
next_mix = named(
    "next_mix_payoffs", "M_{#1}(S_{#1} + v_{#1})", compute_mix_payoff(steps[t], g[t], S[t, a] + v[t, a]), t
)
gap = named("gaps", r"\delta_{#1}", next_mix - mix - earned, t)
variance = named(
    "variances", r"\mathrm{Var}_{x_{#1}}(v_{#1})", total(x[t, a] * (v[t, a] - earned) ** 2, a), t
)
root = sp.sqrt(sp.log(A) * total(variance, t))


def assume_tuning(prefix: str, index: sp.Expr) -> dict[str, Relational]:
    """The hypotheses that the step of round `index` is (log A)/Δ, or infinite if Δ = 0."""
    return {
        f"{prefix}steps_positive": steps[index] > 0,
        f"{prefix}greedy_binary": assume_binary(g[index]),
        f"{prefix}tuning": equal(steps[index] * Delta[index], (1 - g[index]) * sp.log(A)),
    }


STATEMENT = Statement(
    "regret-adahedge",
    title="AdaHedge tunes its step to the data",
    setting="""S_t and Δ_t are the total payoff and the total mixability gap before round t. The learner plays
    Λ(γ_t S_t) with γ_t = (log A)/Δ_t. While Δ_t = 0 the flag g_t is 1, γ_t is arbitrary, and the learner
    plays only actions whose total is largest. M_t is the soft maximum at round t's step.""",
    hypotheses={
        **assume_tuning("", t),
        **assume_distribution("strategies", x[t, a], a),
        "logit_choice": equal((1 - g[t]) * (x[t, a] - softmax(steps[t] * S[t, a])), 0),
        "greedy_choice": equal(g[t] * (largest(S[t, a], a) - total(x[t, a] * S[t, a], a)), 0),
        "gaps_start": equal(Delta[1], 0),
        "gaps_update": equal(Delta[t + 1], Delta[t] + gap),
    },
    conclusion={
        "gap": Part(
            regret <= 2 * total(gap, t),
            several_actions=sp.log(A) > 0,
            **TOTALS,
            **assume_tuning("next_", t + 1),
        ),
        "variance": Part(
            2 * total(gap, t) <= terms(variance=2 * root, start=4 * sp.log(A) / 3, constant=2),
            **payoffs_within(0, 1),
        ),
    },
    source=one_round.STATEMENT.source,
)
ROUND = {totals[a]: S[t, a], step: steps[t], greedy: g[t], one_round.v[a]: v[t, a], one_round.x[a]: x[t, a]}


def show_last_gap_total(p: Proof) -> Fact:
    """Make δ_t >= 0 evident, and return Δ_{T+1} = Σ δ_t."""
    p.show("No gap is negative.", at_most(0, gap), p.use("one-step-adahedge", ROUND, part="gap-nonnegative"))
    return p.derive(
        equal(Delta[T + 1], total(gap, t)),
        p.telescope(Delta[t], t),
        p.given("gaps_update").summed(t),
        p.given("gaps_start"),
    )


@STATEMENT.proof("gap")
def prove_gap(p: Proof) -> Fact:
    for fact in (p.given("steps_positive").at(t, 1), p.given("next_steps_positive").at(t, T)):
        p.derive(fact.relation, fact)
    gap_total = show_last_gap_total(p)
    tuning, next_tuning = p.given("tuning") * (1 / steps[t]), p.given("next_tuning") * (1 / steps[t + 1])
    p.show(
        "So the temperature Δ_t/log A never falls.",
        (1 - g[t]) / steps[t] <= (1 - g[t + 1]) / steps[t + 1],
        *(
            fact * (1 / sp.log(A))
            for fact in (p.nonnegative(gap), tuning, next_tuning, p.given("gaps_update"))
        ),
    )
    next_round = {totals[a]: S[t + 1, a], step: steps[t + 1], greedy: g[t + 1]}
    retuning = next_round | {step: steps[t], greedy: g[t], next_step: steps[t + 1], next_greedy: g[t + 1]}
    rise = p.show(
        "The soft maximum rises by what the learner earns plus the gap, and retuning only lowers it.",
        mix[t + 1] - mix <= earned + gap,
        p.use("one-step-adahedge", retuning, part="retuning"),
        p.substitute(compute_mix_payoff(steps[t], g[t], S[t + 1, a]), p.given("totals_update")),
    )
    bound_flag(p, g[1], p.given("greedy_binary").at(t, 1))
    above = p.show(
        "The rises telescope, starting from 0.",
        mix[T + 1] <= total(earned + gap, t),
        rise.summed(t),
        p.telescope(mix, t),
        p.substitute(mix[1], p.given("totals_start")),
        p.maximise(p.nonnegative(sp.S.Zero), a),
    )
    each = p.show(
        "The last soft maximum is within the total gap of the total payoff of action b.",
        regret_against(x) <= p.goal.rhs,
        above,
        p.use("one-step-adahedge", next_round, part="end").at(t, T),
        next_tuning.at(t, T),
        gap_total,
        show_last_totals(p).at(a, b),
    )
    return p.conclude("This holds for every action b.", p.maximise(each, b))


@STATEMENT.proof("variance")
def prove_variance(p: Proof) -> Fact:
    gap_total, update = show_last_gap_total(p), p.given("gaps_update")
    slope, last = 1 + 2 * sp.log(A) / 3, Delta[T + 1]
    growth = p.show(
        "Δ² grows by 2Δδ + δ². Bernstein's inequality bounds the first term, and δ ≤ 1 the second.",
        Delta[t + 1] ** 2 - Delta[t] ** 2 <= sp.log(A) * variance + slope * gap,
        2 * sp.log(A) * p.use("one-step-adahedge", ROUND, part="variance"),
        gap * p.use("one-step-adahedge", ROUND, part="gap-at-most-one"),
        p.given("tuning") * (2 * gap / steps[t]),
        (Delta[t + 1] + Delta[t] + gap) * update,
    )
    quadratic = p.show(
        "The growth telescopes.",
        last**2 <= root**2 + slope * last,
        growth.summed(t),
        p.telescope(Delta[t] ** 2, t),
        Delta[1] * p.given("gaps_start"),
        gap_total,
    )
    solved = p.square_root(last - slope / 2, root + slope / 2, quadratic + p.nonnegative(slope * root))
    return p.conclude("Solve this quadratic inequality.", 2 * solved, gap_total)
