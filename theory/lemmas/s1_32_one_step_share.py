"""One round of Fixed-Share."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Quantity, equal, named, replace_indices, scalar, total
from lemmacheck.theory.settings.common import ACTIONS, A, a, b, c
from lemmacheck.theory.settings.learning import step
from lemmacheck.theory.settings.potential import high, low, w, y
from lemmacheck.theory.settings.real_steps import take_logarithms
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import term_below_total

share = scalar("share", r"\alpha")
v, x = Quantity("payoffs", "v", ACTIONS), Quantity("strategy", "x", ACTIONS)


def compute_posterior(strategy: sp.Expr, payoffs: sp.Expr) -> sp.Expr:
    """Return entry a of the strategy after Hedge's update: x exp(γv), normalised."""
    weight = strategy * sp.exp(step * payoffs)
    return weight / total(replace_indices(weight, {a: c}), c)


posterior = named("posterior", "q_{#1}", compute_posterior(x[a], v[a]), a)
next_x = named("next_strategy", "x'_{#1}", (1 - share) * posterior + share / A, a)
SHARE = {"share_positive": share > 0, "share_below_one": share < 1}

STATEMENT = Statement(
    "one-step-share",
    title="One round of Fixed-Share",
    setting="""Hedge's update turns the strategy x into q, and a share α of the probability is then spread
    evenly, which gives x'. The logarithm of an action's probability grows by about γ times its regret.
    Sharing costs log(1/(1 − α)) if the comparator stays with its action, and log(A/α) if it switches.""",
    hypotheses={"strategy_positive": x[a] > 0},
    conclusion={
        "update": Part(
            step * (v[a] - total(x[a] * v[a], a)) <= sp.log(posterior) - sp.log(x[a]) + step**2 / 8,
            strategy_sums_to_one=equal(total(x[a], a), 1),
            step_positive=step > 0,
            payoffs_above=v[a] >= 0,
            payoffs_below=v[a] <= 1,
        ),
        "stay": Part(sp.log(posterior) + sp.log(1 - share) <= sp.log(next_x), **SHARE),
        "switch": Part(sp.log(posterior) - sp.log(next_x[b]) <= sp.log(A) - sp.log(share), **SHARE),
    },
    source="Herbster and Warmuth, Tracking the Best Expert (1998).",
)


@STATEMENT.proof("update")
def prove_update(p: Proof) -> Fact:
    normaliser, mass = total(x[a] * sp.exp(step * v[a]), a), p.given("strategy_sums_to_one")
    p.derive(step * v[a] <= step, p.given("payoffs_below"))
    one_step = p.use("one-step-range", {y[a]: sp.log(x[a]), w[a]: step * v[a], low: 0, high: step})
    hoeffding = p.show(
        "Take one step from the scores log x.",
        sp.log(normaliser) <= step * total(x[a] * v[a], a) + step**2 / 8,
        one_step,
        p.monotone(sp.log, mass),
        mass,
    )
    logarithm = take_logarithms(p, sp.log(x[a]) + step * v[a] - sp.log(normaliser), sp.log(posterior))
    return p.conclude("That logarithm normalises q.", hoeffding, logarithm)


@STATEMENT.proof("stay")
def prove_stay(p: Proof) -> Fact:
    kept = p.show("An action keeps 1 − α of its probability.", (1 - share) * posterior <= next_x)
    return p.conclude("Take logarithms.", take_logarithms(p, p.goal.lhs, p.goal.rhs, kept))


@STATEMENT.proof("switch")
def prove_switch(p: Proof) -> Fact:
    floor = p.show(
        "Every action receives α/A, and no probability exceeds 1.",
        share / A * posterior <= next_x[b],
        term_below_total(p, posterior, a),
        p.nonnegative((1 - share) * posterior[b]),
    )
    left = sp.log(posterior) + sp.log(share) - sp.log(A)
    return p.conclude("Take logarithms.", take_logarithms(p, left, sp.log(next_x[b]), floor))
