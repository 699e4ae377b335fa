"""The n-step return is a discounted sum of TD errors."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, named, total
from lemmacheck.theory.settings.common import T, t
from lemmacheck.theory.settings.rollout import (
    EPISODES_CHAIN,
    ROLLOUT_ENDS,
    G,
    V,
    assume_weights,
    define_return,
    delta,
    discount,
    lam,
    last,
    next_V,
    r,
    terminated,
    w,
)
from lemmacheck.theory.settings.rollout_steps import show_weights_end, sum_recursion
from lemmacheck.theory.statement import Part, Statement

continues = named("continues", r"\kappa_{#1}", 1 - last[t], t)
bootstrap = named("bootstraps", "B_{#1}", last[t] * discount * (1 - terminated[t]) * next_V[t], t)

STATEMENT = Statement(
    "n-step-return",
    title="The n-step return is a discounted sum of TD errors",
    setting="""Number the n steps from the one whose return is G_1 as t = 1, ..., T. `last` marks the
    n-th, and the last step of an episode or of the rollout. The weight w_t is β^(t−1) up to the first marked
    step and 0 after it, so only that step bootstraps.""",
    hypotheses={"returns": define_return(continues), **ROLLOUT_ENDS, **assume_weights(discount * continues)},
    conclusion={
        "rewards": Part(
            equal(G[1], total(w[t] * (r[t] + bootstrap), t)),
            termination_is_last=EPISODES_CHAIN["termination_is_last"],
        ),
        "errors": Part(equal(G[1] - V[1], total(w[t] * delta, t)), **EPISODES_CHAIN),
    },
    source="Sutton and Barto, Reinforcement Learning: An Introduction (2018).",
)


@STATEMENT.proof("rewards")
def prove_rewards(p: Proof) -> Fact:
    recursion = p.show(
        "A marked step bootstraps, and any other step continues with the next return.",
        equal(G[t], r[t] + bootstrap + discount * continues * G[t + 1]),
        p.given("returns"),
        p.given("termination_is_last"),
    )
    end = G[T + 1] * show_weights_end(p, sp.S.One)
    return p.conclude("The sum telescopes.", sum_recursion(p, G[t], r[t] + bootstrap, recursion, end))


@STATEMENT.proof("errors")
def prove_errors(p: Proof) -> Fact:
    return p.conclude("This is the λ-return of the n steps, at λ = 1.", p.use("td-return", {lam: 1}))
