"""A TD loss buys a regret bound."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import (
    Quantity,
    Same,
    equal,
    named,
    sup_norm,
    terms,
    total,
)
from lemmacheck.theory.settings import task
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, a, b, t
from lemmacheck.theory.settings.learning import assume_hedge, regret, regret_against, start, step, v, x
from lemmacheck.theory.settings.learning_steps import PURE, against_pure, strategies_are_mixed
from lemmacheck.theory.settings.real_steps import bound_magnitude
from lemmacheck.theory.settings.task import i
from lemmacheck.theory.settings.task_steps import sup_below_weighted
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import within_norm

Q = Quantity("critic", "Q", ROUNDS, ACTIONS)
norm = named("norms", r"\|Q_{#1}\|_\infty", sup_norm(Q[t, a], a), t)
error = named("errors", "e_{#1}", sup_norm(Q[t, a] - v[t, a], a), t)

worst_error = named("worst_error", r"\|Q - v\|_\infty", sup_norm(task.Q[i] - task.mean_reward, i))
loss = task.one_step_loss("loss", "L(Q)", task.Q[i])
floor = task.one_step_loss("floor", "L(v)", task.mean_reward)
excess = named("excess", r"\mathrm{excess}", loss - floor)

table = Quantity("critic_tables", r"\hat Q", ROUNDS, task.PAIRS)
pair = Quantity("pairs_of_actions", "k", ACTIONS, values=task.PAIRS)
round_loss = named("losses", "L(Q_{#1})", task.outcome_mean((table[t, i] - task.r[i, task.o]) ** 2), t)
round_excess = named("excesses", r"\mathrm{excess}_{#1}", round_loss - floor, t)
variance = step / 2 * total(norm**2, t)
ONE_STEP_TASK = {
    "weights_positive": task.mu[i] > 0,
    "chances_sums_to_one": task.OUTCOME_DISTRIBUTION["chances_sums_to_one"],
}

STATEMENT = Statement(
    "critic-regret",
    title="A TD loss buys a regret bound",
    setting="""In one state of a one-step task with mean payoffs v, Hedge runs on the critic's values Q_t. In
    each round, the critic's excess loss under positive weights μ bounds its error at every pair. Action a
    in that state is the pair k_a.""",
    conclusion={
        "regret": Part(
            regret <= terms(start=start, variance=variance, bias=2 * total(error, t)), **assume_hedge(Q[t, a])
        ),
        "error": Part(worst_error <= sp.sqrt(excess / task.least_weight), **ONE_STEP_TASK),
        "joined": Part(
            regret
            <= terms(
                start=start, variance=variance, bias=2 * total(sp.sqrt(round_excess / task.least_weight), t)
            ),
            **assume_hedge(Q[t, a]),
            **ONE_STEP_TASK,
            critic_of_pair=equal(Q[t, a], total(Same(i, pair[a]) * table[t, i], i)),
            payoff_of_pair=equal(v[t, a], total(Same(i, pair[a]) * task.mean_reward, i)),
        ),
    },
    source="Part 1 with the critic as the signal. Hedge as the actor is an addition to the Meta-Critic.",
)


def show_regret(p: Proof) -> Fact:
    """Return the bound on the regret in terms of the errors e_t."""
    sums_to_one = strategies_are_mixed(p)
    over, under = within_norm(p, Q[t, a] - v[t, a], a)
    error_term = p.show(
        "The critic can overrate what is played by e_t, and underrate action b by as much.",
        total((PURE - x[t, a]) * (v[t, a] - Q[t, a]), a) <= 2 * error,
        over,
        under,
        sums_to_one,
    )
    per_action = p.show(
        "Add that to the pathwise bound, with the critic's values as the signals.",
        regret_against(x) <= start + variance + 2 * total(error, t),
        p.use("pathwise", against_pure(Q[t, a])),
        error_term.summed(t),
    )
    return p.maximise(per_action, b)


@STATEMENT.proof("regret")
def prove_regret(p: Proof) -> Fact:
    return p.conclude("This holds for every action b.", show_regret(p))


def show_error(p: Proof, values: sp.Expr, excess_loss: sp.Expr) -> Fact:
    """Return the bound on the largest error of a table of `values`, indexed by i."""
    difference = values - task.mean_reward
    split = p.show(
        "With nothing after the step, the excess loss is the weighted squared error.",
        equal(total(task.mu[i] * difference**2, i), excess_loss),
        p.use("td-split", {task.discount: 0, task.Q[i]: values}),
    )
    return sup_below_weighted(p, difference, excess_loss, split)


@STATEMENT.proof("error")
def prove_error(p: Proof) -> Fact:
    return p.conclude("No pair's error can exceed what its weight allows.", show_error(p, task.Q[i], excess))


@STATEMENT.proof("joined")
def prove_joined(p: Proof) -> Fact:
    difference = table[t, i] - task.mean_reward
    largest_error = show_error(p, table[t, i], round_excess)
    of_pair = p.given("critic_of_pair"), p.given("payoff_of_pair")
    over, under = (
        p.derive(
            sign * (Q[t, a] - v[t, a]) <= largest_error.left, (Same(i, pair[a]) * fact).summed(i), *of_pair
        )
        for sign, fact in zip((1, -1), within_norm(p, difference, i), strict=True)
    )
    each_round = p.show(
        "Each action is a pair, and no pair's error can exceed what its weight allows.",
        error <= sp.sqrt(round_excess / task.least_weight),
        p.maximise(bound_magnitude(p, Q[t, a] - v[t, a], largest_error.left, over, under), a),
        largest_error,
    )
    return p.conclude("Take the best action b, and bound each e_t.", show_regret(p), 2 * each_round.summed(t))
