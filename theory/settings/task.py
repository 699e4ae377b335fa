"""A finite task under a fixed policy, and a critic's TD loss on it.

A pair i is a state and an action, and a trace if the critic sees one. From it, outcome o comes with
probability p[i, o], pays r[i, o] and leads to the pair j with n[i, o, j] = 1. After termination n[i, o] is 0.
"""

import sympy as sp

from lemmacheck.theory.language import (
    Domain,
    Named,
    Quantity,
    equal,
    largest,
    named,
    replace_indices,
    scalar,
    sup_norm,
    total,
)
from lemmacheck.theory.settings.common import assume_distribution

SOURCE = "Standard policy evaluation, applied to a critic. The Meta-Critic's authors state no bound."

PAIRS, OUTCOMES = Domain("pairs", "N"), Domain("outcomes", "K")
i, j = PAIRS.indices("i", "j")
(o,) = OUTCOMES.indices("o")

discount = scalar("discount", r"\beta")
mu = Quantity("weights", r"\mu", PAIRS)
probability = Quantity("chances", "p", PAIRS, OUTCOMES)
r = Quantity("rewards", "r", PAIRS, OUTCOMES)
successor = Quantity("successors", "n", PAIRS, OUTCOMES, PAIRS)
Q = Quantity("critic", "Q", PAIRS)
Q_pi = Quantity("values", r"Q^\pi", PAIRS)


def at_successor(table: sp.Expr) -> sp.Expr:
    """A table indexed by i, read at the pair that outcome o leads to."""
    return total(successor[i, o, j] * replace_indices(table, {i: j}), j)


def outcome_mean(value: sp.Expr) -> sp.Expr:
    """The mean over pairs and outcomes."""
    return total(mu[i] * total(probability[i, o] * value, o), i)


def one_step_loss(name: str, latex: str, table: sp.Expr) -> Named:
    return named(name, latex, outcome_mean((table - r[i, o]) ** 2))


kernel = named("kernel", "P_{#1,#2}", total(probability[i, o] * successor[i, o, j], o), i, j)
target = named("targets", "G_{#1,#2}", r[i, o] + discount * at_successor(Q[i]), i, o)
true_target = named("true_targets", r"G^\pi_{#1,#2}", r[i, o] + discount * at_successor(Q_pi[i]), i, o)
backup = named("backup", r"(\mathcal{T}Q)_{#1}", total(probability[i, o] * target, o), i)
loss = named("loss", "L(Q)", outcome_mean((Q[i] - target) ** 2))
true_loss = named("true_loss", r"L(Q^\pi)", outcome_mean((Q_pi[i] - true_target) ** 2))
mean_reward = named("mean_rewards", "v_{#1}", total(probability[i, o] * r[i, o], o), i)

error = named("error", r"\|Q - Q^\pi\|_\mu", sp.sqrt(total(mu[i] * (Q[i] - Q_pi[i]) ** 2, i)))
worst_error = named("worst_error", r"\|Q - Q^\pi\|_\infty", sup_norm(Q[i] - Q_pi[i], i))
least_weight = named("least_weight", r"\mu_{\min}", -largest(-mu[i], i))

OUTCOME_DISTRIBUTION = assume_distribution("chances", probability[i, o], o)
TASK = {
    **OUTCOME_DISTRIBUTION,
    "successors_nonnegative": successor[i, o, j] >= 0,
    "at_most_one_successor": total(successor[i, o, j], j) <= 1,
    "discount_nonnegative": discount >= 0,
}
BELLMAN = {
    "discount_below_one": discount < 1,
    "bellman": equal(Q_pi[i], total(probability[i, o] * true_target, o)),
}
WEIGHTS = {"weights_nonnegative": mu[i] >= 0}
STATIONARY = {**WEIGHTS, "stationary": total(mu[i] * kernel[i, j], i) <= mu[j]}
