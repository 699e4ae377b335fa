"""Regret with full feedback."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import sup_norm, terms
from lemmacheck.theory.settings.common import T, a, b, t
from lemmacheck.theory.settings.learning import (
    assume_hedge,
    payoffs_within,
    regret,
    regret_against,
    start,
    step,
    v,
    x,
)
from lemmacheck.theory.settings.learning_steps import against_pure
from lemmacheck.theory.settings.potential import SOURCE
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import norm_at_most, squared

STATEMENT = Statement(
    "regret-full",
    title="Regret with full feedback",
    setting="""Hedge sees each payoff vector exactly, and payoffs lie in [−1, 1].""",
    hypotheses={**assume_hedge(v[t, a]), **payoffs_within(-1, 1)},
    conclusion=regret <= terms(start=start, variance=step * T / 2),
    tuned=[step],
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    entries = p.given("payoffs_below") * p.given("payoffs_above")
    norm = p.show(
        "Every payoff vector has norm at most 1.",
        sup_norm(v[t, a], a) <= 1,
        norm_at_most(p, v[t, a], sp.S.One, entries, a),
    )
    per_action = p.show(
        "The signals are the payoffs, so the pathwise bound applies to the lead of action b.",
        regret_against(x) <= p.goal.rhs,
        p.use("pathwise", against_pure(v[t, a])),
        squared(norm),
    )
    return p.conclude("This holds for every action b.", p.maximise(per_action, b))
