"""The potential at the start and at the end."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import equal, named, total
from lemmacheck.theory.settings.common import A, a, assume_distribution, comparator
from lemmacheck.theory.settings.potential import SOURCE, log_sum_exp, potential, y
from lemmacheck.theory.statement import Part, Statement
from lemmacheck.theory.tactics import term_below_total

at_zero = named("potential_at_zero", r"\Phi(0)", log_sum_exp(sp.S.Zero))

STATEMENT = Statement(
    "potential-ends",
    title="The potential at the start and at the end",
    setting="""Φ starts at log A, and is never below the score of any mixed strategy p.""",
    conclusion={
        "start": Part(equal(at_zero, sp.log(A))),
        "end": Part(
            total(y[a] * comparator[a], a) <= potential, **assume_distribution("comparator", comparator[a], a)
        ),
    },
    source=SOURCE,
)


@STATEMENT.proof("start")
def prove_start(p: Proof) -> Fact:
    return p.conclude("Each of the A exponentials is 1.")


@STATEMENT.proof("end")
def prove_end(p: Proof) -> Fact:
    score = p.show(
        "A sum of exponentials is at least each of its terms. Take logarithms.",
        y[a] <= potential,
        p.monotone(sp.log, term_below_total(p, sp.exp(y[a]), a)),
    )
    return p.conclude("Average over p.", score, p.given("comparator_sums_to_one"))
