"""Put each hypothesis `entry == formula` into the goal and the other hypotheses."""

from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.language import (
    Entry,
    Index,
    equal,
    free_indices,
)
from lemmacheck.theory.search.steps import (
    Step,
    call_rule,
)

if TYPE_CHECKING:
    from lemmacheck.theory.search.solver import Solver


def eliminate_definitions(solver: Solver) -> tuple[Relational, list[Step]]:
    """Rewrite the hypotheses of `solver`. Return the new goal, and the equations that link it to the old."""
    goal, equations = solver.rename_indices(solver.goal), list[Step]()
    examined: set[Step] = set()
    for _ in range(len(solver.hypotheses)):
        for position, (premise, relation) in enumerate(zip(solver.hypotheses, solver.relations, strict=True)):
            definition = _orient_definition(relation)
            if definition is None or premise.step in examined:
                continue
            examined.add(premise.step)
            step = premise.step if definition == relation else call_rule("derive", definition, premise.step)
            others = [*solver.relations[:position], *solver.relations[position + 1 :], goal]
            changes = [
                c for other in others if (c := _substitute_definition(solver, other, definition, step))
            ]
            if len(changes) < len(others):
                continue
            steps = [each.step for each in solver.hypotheses if each is not premise]
            solver.hypotheses, solver.relations = [], []
            for old_step, (new, used) in zip(steps, changes, strict=False):
                derived = used and solver.check_step("Put in the definition.", new, [old_step, *used])
                solver.sign_steps += [derived] if derived else []
                if derived or not used:
                    solver.add_hypothesis(derived or old_step, new)
            goal, used = changes[-1]
            equations += used
            if any(not isinstance(index, Index) for index in definition.lhs.indices):
                solver.add_hypothesis(premise.step, relation)
            break
    return goal if equations else solver.goal, equations


def _substitute_definition(
    solver: Solver, relation: Relational, definition: Relational, step: Step
) -> tuple[Relational, list[Step]] | None:
    """The new relation and the equations that link it to the old one, or None if it is not defined."""
    sides, equations = list(relation.args), []
    for position, side in enumerate(relation.args):
        for _ in range(4 * side.has(definition.lhs.quantity)):
            try:
                equation = call_rule("substitute", side, step)
                sides[position] = equation.run(solver.proof, solver.results).right
                equations += [equation] * (sides[position] != side)
                break
            except ProofError as error:
                if error.relation is None or not solver.establish_operand(error.relation):
                    return None
    return relation.func(*sides, evaluate=False), equations


def _orient_definition(relation: Relational) -> Relational | None:
    """`relation` as `entry == formula`, if it has that form."""
    for entry, formula in (relation.args, reversed(relation.args)) if isinstance(relation, sp.Eq) else ():
        if type(entry) is Entry and free_indices(formula) <= free_indices(entry):
            is_recursion = any(index.is_Add for index in entry.indices)
            if not formula.has(entry if is_recursion else entry.quantity):
                return equal(entry, formula)
    return None
