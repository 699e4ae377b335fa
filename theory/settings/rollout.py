"""A rollout of T steps: its rewards, values and episode ends, and the λ-return."""

import sympy as sp

from lemmacheck.theory.language import Quantity, equal, named, scalar
from lemmacheck.theory.settings.common import ROUNDS, T, t

discount, lam = scalar("discount", r"\beta"), scalar("lam", r"\lambda")
r = Quantity("rewards", "r", ROUNDS)
V = Quantity("values", "V", ROUNDS)
next_V = Quantity("next_values", "V'", ROUNDS)
terminated = Quantity("terminated", r"\mathrm{term}", ROUNDS)
last = Quantity("last", r"\mathrm{last}", ROUNDS)
G = Quantity("returns", "G", ROUNDS)
w = Quantity("weights", "w", ROUNDS)
lam_t = named("lams", r"\lambda_{#1}", lam * (1 - last[t]), t)
delta = named("errors", r"\delta_{#1}", r[t] + discount * (1 - terminated[t]) * next_V[t] - V[t], t)

ROLLOUT_ENDS = {"rollout_ends": equal(last[T], 1)}
EPISODES_CHAIN = {
    "termination_is_last": equal((1 - last[t]) * terminated[t], 0),
    "values_chain": equal((1 - last[t]) * (next_V[t] - V[t + 1]), 0),
}


def define_return(trace: sp.Expr) -> sp.Eq:
    """The recursion for G_t that gives G_{t+1} the weight `trace`, and the next value the rest."""
    return equal(G[t], r[t] + discount * (1 - terminated[t]) * ((1 - trace) * next_V[t] + trace * G[t + 1]))


def assume_weights(decay: sp.Expr) -> dict[str, sp.Eq]:
    """The hypotheses w_1 = 1 and w_{t+1} = `decay` · w_t."""
    return {"weights_start": equal(w[1], 1), "weights_decay": equal(w[t + 1], decay * w[t])}
