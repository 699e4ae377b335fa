"""Hedge's regret against its own signals, on every path."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import terms, total
from lemmacheck.theory.settings.common import a, assume_distribution, comparator, t
from lemmacheck.theory.settings.learning import assume_hedge, signal, signal_norm, start, step, x
from lemmacheck.theory.settings.learning_steps import add_up_rounds, in_round
from lemmacheck.theory.settings.potential import SOURCE
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import below_norm, norm_at_most, squared

signal_regret = total(total(signal[t, a] * comparator[a], a) - total(signal[t, a] * x[t, a], a), t)

STATEMENT = Statement(
    "pathwise",
    title="Hedge's regret against its own signals, on every path",
    setting="""Hedge runs with step γ on any signals whatever, and p is any mixed strategy.""",
    hypotheses={**assume_hedge(signal[t, a]), **assume_distribution("comparator", comparator[a], a)},
    conclusion=signal_regret <= terms(start=start, variance=step / 2 * total(signal_norm**2, t)),
    source=SOURCE,
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    increment, radius = step * signal[t, a], step * signal_norm
    entries = step**2 * squared(below_norm(p, signal[t, a], a))
    norm = squared(norm_at_most(p, increment, radius, entries, a))
    cost = step / 2 * signal_norm**2
    chain = add_up_rounds(
        p, signal, comparator[a], cost, p.use("one-step", in_round(signal)), norm * sp.S.Half
    )
    return p.conclude("Chain the two bounds on the last potential, and divide by γ.", chain)
