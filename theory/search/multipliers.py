"""Find the multipliers of facts that a step names."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from sympy.core.relational import Relational

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.knowledge import compute_slack
from lemmacheck.theory.search.columns import ColumnGenerator
from lemmacheck.theory.search.context import BudgetExhaustedError, Context
from lemmacheck.theory.search.polynomials import to_polynomial
from lemmacheck.theory.search.steps import wrap_fact

if TYPE_CHECKING:
    from lemmacheck.theory.checker.proof import Proof

COLUMN_COUNTS = (4, 6, 10, 20, 40, 80)
"""How many columns each round adds."""
BUDGET = 15_000


def weigh_facts(proof: Proof, relation: Relational, facts: Sequence[Fact]) -> list[Fact] | None:
    """Multiples, sums, expectations and instances of `facts` that certify `relation`, or None."""
    context = Context(proof, [relation, *(fact.relation for fact in facts)], BUDGET)
    goal = to_polynomial(compute_slack(relation))
    with suppress(BudgetExhaustedError):
        generator = ColumnGenerator(context, goal, type(relation), [wrap_fact(fact) for fact in facts])
        for count in COLUMN_COUNTS:
            has_grown = generator.generate_columns(count)
            if certificate := generator.solve():
                return [step.run(proof, {}) for step in certificate.steps]
            if not has_grown:
                break
    return None
