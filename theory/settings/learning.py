"""Hedge over T rounds: its signals, its feedback models and the three kinds of regret."""

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.language import (
    Expect,
    Index,
    Named,
    Quantity,
    Same,
    equal,
    largest,
    named,
    replace_indices,
    scalar,
    sup_norm,
    total,
)
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, A, a, b, t
from lemmacheck.theory.settings.potential import softmax

step = scalar("step", r"\gamma")
explore = scalar("explore", r"\varepsilon")
v = Quantity("payoffs", "v", ROUNDS, ACTIONS, random=True)
signal = Quantity("signals", r"\hat v", ROUNDS, ACTIONS, random=True)
y = Quantity("scores", "y", ROUNDS, ACTIONS, random=True)
x = Quantity("strategies", "x", ROUNDS, ACTIONS, random=True)
played = Quantity("played", r"\tilde x", ROUNDS, ACTIONS, random=True)
drawn = Quantity("drawn", "a", ROUNDS, random=True, values=ACTIONS)

noise = Quantity("noise", "U", ROUNDS, ACTIONS, random=True)
bias = Quantity("bias", r"\mathbf{b}", ROUNDS, ACTIONS, random=True)
B = Quantity("bias_bounds", "B", ROUNDS)
M = Quantity("moment_bounds", "M", ROUNDS)
sigma = Quantity("noise_bounds", r"\sigma", ROUNDS)

signal_norm = named("norms", r"\|\hat v_{#1}\|_\infty", sup_norm(signal[t, a], a), t)
start = sp.log(A) / step


def assume_hedge(
    signals: sp.Expr, scores: sp.Expr = y[t, a], strategies: sp.Expr = x[t, a]
) -> dict[str, Relational]:
    """The hypotheses that say: these strategies are Hedge's on these signals."""
    return {
        "step_positive": step > 0,
        "scores_start": equal(replace_indices(scores, {t: 1}), 0),
        "scores_update": equal(replace_indices(scores, {t: t + 1}), scores + step * signals),
        "logit_choice": equal(strategies, softmax(scores)),
    }


def payoffs_within(low: int, high: int) -> dict[str, Relational]:
    return {"payoffs_above": low <= v[t, a], "payoffs_below": v[t, a] <= high}


def assume_known(expr: sp.Expr) -> Relational:
    """`expr` is settled before round t's draw."""
    return equal(Expect(expr, t), expr)


def draws_from(strategies: Quantity) -> dict[str, Relational]:
    return {
        "payoffs_known": assume_known(v[t, a]),
        "strategies_known": assume_known(strategies[t, a]),
        "draw": equal(Expect(Same(a, drawn[t]), t), strategies[t, a]),
    }


def regret_against(strategies: Quantity, action: Index = b, payoffs: Quantity = v) -> sp.Expr:
    """How much more one fixed action earns than the strategies do."""
    return total(payoffs[t, action] - total(payoffs[t, a] * strategies[t, a], a), t)


def pseudo_regret(strategies: Quantity) -> Named:
    return named("pseudo_regret", r"\overline{\mathrm{Reg}}", largest(Expect(regret_against(strategies)), b))


regret = named("regret", r"\mathrm{Reg}", largest(regret_against(x), b))
realised_regret = named(
    "realised_regret",
    r"\widehat{\mathrm{Reg}}",
    largest(total(v[t, b] - total(Same(a, drawn[t]) * v[t, a], a), t), b),
)

SIGNAL_MODEL = {
    **assume_hedge(signal[t, a]),
    "strategies_known": assume_known(x[t, a]),
    "signal": equal(signal[t, a], v[t, a] + noise[t, a] + bias[t, a]),
    "noise_centred": equal(Expect(noise[t, a], t), 0),
    "bias_bounded": sp.Abs(bias[t, a]) <= B[t],
}
SECOND_MOMENT = {"second_moment": Expect(signal_norm**2, t) <= M[t] ** 2}

EXP3 = {
    **assume_hedge(signal[t, a]),
    **payoffs_within(0, 1),
    **draws_from(x),
    "estimate": equal(signal[t, a], -(1 - v[t, a]) * Same(a, drawn[t]) / x[t, a]),
}
EXPLORING = {
    **assume_hedge(signal[t, a]),
    **payoffs_within(0, 1),
    **draws_from(played),
    "hedge_known": assume_known(x[t, a]),
    "explore_positive": explore > 0,
    "explore_at_most_one": explore <= 1,
    "mixing": equal(played[t, a], (1 - explore) * x[t, a] + explore / A),
    "estimate": equal(signal[t, a], v[t, a] * Same(a, drawn[t]) / played[t, a]),
}
