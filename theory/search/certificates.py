"""Certificates of one goal, from the hypotheses, lemma instances, their products, and squares."""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement, islice
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.knowledge import compute_slack
from lemmacheck.theory.language import (
    Index,
    Size,
    at_most,
)
from lemmacheck.theory.search.columns import Certificate, ColumnGenerator
from lemmacheck.theory.search.instances import (
    is_square_root,
    list_advanced_instances,
    list_basic_instances,
    list_nodes,
    list_telescopes,
)
from lemmacheck.theory.search.polynomials import (
    Polynomial,
    iterate_atoms,
    multiply_polynomials,
    to_polynomial,
)
from lemmacheck.theory.search.squares import solve_with_squares
from lemmacheck.theory.search.steps import (
    Premise,
    build_premise,
    call_rule,
    multiply_step,
)

if TYPE_CHECKING:
    from lemmacheck.theory.search.solver import Solver

QUICK: int = 0
MEDIUM: int = 1
THOROUGH: int = 2
"""The effort at one goal. From `MEDIUM` on, it includes squares and the advanced instances."""
COLUMN_COUNTS = {QUICK: (10, 25, 50), MEDIUM: (20, 50), THOROUGH: (40, 120, 300)}
"""How many columns each round adds."""
MAX_PRODUCT_COUNT = 120


def generate_certificates(solver: Solver, goal: Relational, effort: int) -> Iterator[Certificate]:
    slack = to_polynomial(compute_slack(goal))
    nodes = list_nodes(
        [*solver.rename_indices(goal).args, *(side for r in solver.relations for side in r.args)]
    )
    nodes = list(dict.fromkeys([*nodes, *_list_original_roots(solver, slack)]))
    hypotheses = list(solver.hypotheses)
    for index in (
        i
        for i in nodes
        if isinstance(i, Index) and i in [a.base for a in iterate_atoms(slack) if a.kind is Index]
    ):
        for bound in (at_most(index.domain.first, index), at_most(index, index.domain.last)):
            hypotheses.append(build_premise(call_rule("evident", bound), bound))
    for size in (node for node in nodes if isinstance(node, Size)):
        hypotheses.append(build_premise(call_rule("evident", at_most(1, size)), at_most(1, size), 0.5))
    instances = [*list_basic_instances(solver, nodes), *list_telescopes(solver, [goal, *solver.relations])]
    if effort:
        sums = [solver.context.rename_bound_indices(a.base) for a in iterate_atoms(slack) if a.bound]
        instances += list_advanced_instances(solver, list(dict.fromkeys([*nodes, *sums])))
    factors = [premise for premise in hypotheses if premise.kind is not sp.Eq and len(premise.slack) > 1]
    for has_products in (False, True)[not (effort and instances) :]:
        products = list(_multiply_premises(factors, instances if effort else None)) if has_products else []
        solver.context.spend_budget(20 * len(products))
        generator = ColumnGenerator(solver.context, slack, type(goal), [*hypotheses, *instances, *products])
        has_squares = bool(effort) and not isinstance(goal, sp.Eq)
        for round_number, count in enumerate(COLUMN_COUNTS[effort][: None if has_products else 2]):
            has_grown = generator.generate_columns(count)
            certificate = generator.solve()
            if not certificate and has_squares and (round_number or (has_products and effort == MEDIUM)):
                certificate = solve_with_squares(generator, factors, count // 2)
            yield from filter(None, [certificate])
            if not has_grown and round_number >= min(effort, 1):
                break


def _list_original_roots(solver: Solver, slack: Polynomial) -> list[sp.Expr]:
    """The roots of `slack`, and their parts, as the statement has them before they are multiplied out."""
    atoms = set(iterate_atoms(slack))
    roots = filter(is_square_root, list_nodes(solver.rename_indices(solver.goal).args))
    return list_nodes(
        r for r in roots if solver.is_defined(r) and atoms.issuperset(iterate_atoms(to_polynomial(r)))
    )


def _multiply_premises(factors: list[Premise], instances: list[Premise] | None) -> Iterator[Premise]:
    """Products of two hypotheses and, given `instances`, of three, and of a hypothesis and an instance."""

    def multiply_pair(first: Premise, second: Premise) -> Premise:
        kind = sp.Lt if first.kind is second.kind is sp.Lt else sp.Le
        reasons = tuple(r.replace("the hypotheses", "products of the hypotheses") for r in first.reasons)
        slack = multiply_polynomials(first.slack, second.slack)
        step = multiply_step(first.step, second.step)
        return Premise(
            step,
            slack,
            kind,
            first.cost + second.cost + 0.5,
            (*reasons, *second.reasons[first.reasons == second.reasons :]),
        )

    pairs = [
        multiply_pair(*pair) for pair in islice(combinations_with_replacement(factors, 2), MAX_PRODUCT_COUNT)
    ]
    yield from pairs
    if instances is not None:
        inequalities = sorted(
            (each for each in instances if each.kind is not sp.Eq), key=lambda each: each.cost
        )
        mixed = (multiply_pair(factor, instance) for instance in inequalities for factor in factors)
        yield from islice(mixed, MAX_PRODUCT_COUNT)
        triples = combinations_with_replacement(factors, 3)
        yield from (
            multiply_pair(multiply_pair(u, v), w) for u, v, w in islice(triples, MAX_PRODUCT_COUNT // 3)
        )
        small = [each for each in inequalities if len(each.slack) <= 3 and not each.cost][:8]
        yield from (multiply_pair(*pair) for pair in combinations(small, 2))
