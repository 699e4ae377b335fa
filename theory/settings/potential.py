"""The potential Φ and the logit map Λ at one vector of scores y, and one increment w."""

import sympy as sp

from lemmacheck.theory.calculus import partial
from lemmacheck.theory.language import Quantity, named, replace_indices, scalar, sup_norm, total
from lemmacheck.theory.settings.common import ACTIONS, a, b, c

SOURCE = "The standard potential-function analysis of exponential weights."


def log_sum_exp(scores: sp.Expr) -> sp.Expr:
    """Φ of a vector indexed by a."""
    return sp.log(total(sp.exp(scores), a))


def softmax(scores: sp.Expr) -> sp.Expr:
    """Entry a of Λ of a vector indexed by a."""
    return sp.exp(scores) / total(sp.exp(replace_indices(scores, {a: c})), c)


y = Quantity("scores", "y", ACTIONS)
w = Quantity("increment", "w", ACTIONS)
low, high = scalar("low", r"\mathrm{lo}"), scalar("high", r"\mathrm{hi}")
WITHIN_RANGE = {"above_low": low <= w[a], "below_high": w[a] <= high}

potential = named("potential", r"\Phi(y)", log_sum_exp(y[a]))
next_potential = named("next_potential", r"\Phi(y + w)", log_sum_exp(y[a] + w[a]))
x = named("strategy", r"\Lambda(y)_{#1}", softmax(y[a]), a)
norm = named("norm", r"\|w\|_\infty", sup_norm(w[a], a))
mean = named("mean", r"\langle \Lambda(y), w \rangle", total(x[a] * w[a], a))

gradient = named("gradient", r"\frac{\partial \Phi}{\partial y_{#1}}", partial(potential, y[a]), a)
hessian = named(
    "hessian", r"\frac{\partial^2 \Phi}{\partial y_{#1} \partial y_{#2}}", partial(gradient, y[b]), a, b
)
curvature = named("curvature", r"w^\top \nabla^2 \Phi(y) \, w", total(w[a] * hessian[a, b] * w[b], a, b))
