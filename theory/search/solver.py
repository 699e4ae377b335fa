"""The search for a whole proof: hypotheses, lemma instances, products and squares, under reductions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.algebra import normalize
from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.knowledge import ProofError, compute_slack
from lemmacheck.theory.language import (
    Entry,
    Largest,
    Total,
    at_most,
    unfold_abbreviations,
)
from lemmacheck.theory.search.certificates import MEDIUM, QUICK, THOROUGH, generate_certificates
from lemmacheck.theory.search.context import BudgetExhaustedError, Context
from lemmacheck.theory.search.definitions import eliminate_definitions
from lemmacheck.theory.search.instances import (
    list_nodes,
)
from lemmacheck.theory.search.polynomials import (
    to_polynomial,
)
from lemmacheck.theory.search.reductions import list_reductions
from lemmacheck.theory.search.screening import is_refuted
from lemmacheck.theory.search.steps import (
    Premise,
    Step,
    build_premise,
    call_rule,
    call_tactic,
    show_relation,
    wrap_fact,
)
from lemmacheck.theory.tactics import below_magnitude

if TYPE_CHECKING:
    from lemmacheck.theory.checker.proof import Proof

BUDGET = 1_000_000
"""Units of work, each about the cost of one operation on a monomial."""
PASSES = ((QUICK, 2), (MEDIUM, 0), (MEDIUM, 1), (THOROUGH, 0), (MEDIUM, 3), (THOROUGH, 1), (THOROUGH, 3))
"""Each has an effort, and a limit on nested reductions."""


class Solver:
    """Searches under the hypotheses of `proof` and the named `facts`. The kernel checks each step found."""

    def __init__(
        self, proof: Proof, goal: Relational, facts: Sequence[Fact] = (), budget: float = BUDGET
    ) -> None:
        self.proof, self.goal, self.facts = proof, goal, facts
        expressions = [goal, *proof.hypotheses.values(), *(fact.relation for fact in facts)]
        self.context = Context(proof, expressions, budget)
        self.hypotheses: list[Premise] = []
        self.relations: list[Relational] = []
        """What each of `hypotheses` says."""
        self.results: dict[Step, Fact] = {}
        """Every step that the kernel has accepted, in order."""
        self.sign_steps: list[Step] = []
        """Steps that later ones may rely on without naming them, since they make a sign evident."""
        self.node_instances: dict[sp.Expr, list[Premise]] = {}
        self.failure = "The search found no proof."
        self._steps: dict[Relational, Step] = {}
        self._attempts: dict[tuple[object, ...], int] = {}
        self._refuted: dict[Relational, bool] = {}
        self._examined: set[sp.Expr] = set()

    def find_proof(self) -> Step | None:
        """The step that derives the goal. If there is none, `failure` says why."""
        try:
            self._admit_hypotheses()
            if not self.establish_definedness(self.goal):
                error = self.proof.find_undefined(self.goal)
                self.failure = f"{error} Add that as a hypothesis: the search could not show it."
                return None
            if step := self.prove_quickly(self.goal):
                return step
            goal, equations = eliminate_definitions(self)
            for expr in (*self.relations, goal):
                self._establish_signs(expr)
            for effort, depth in PASSES:
                if step := self.prove_goal(goal, effort, depth):
                    return (
                        self.check_step("Put in the definitions.", self.goal, [step, *equations])
                        if equations
                        else step
                    )
        except BudgetExhaustedError:
            self.failure = "The search found no proof within its budget."
        return None

    def _admit_hypotheses(self) -> None:
        for fact in self.facts:
            self.add_hypothesis(wrap_fact(fact).step, fact.relation)
        pending = dict(self.proof.hypotheses)
        for is_defined in (self.is_defined, self.establish_definedness, self.establish_definedness):
            for name, relation in list(pending.items()):
                if is_defined(relation):
                    self.add_hypothesis(call_rule("given", name), pending.pop(name))

    def add_hypothesis(self, step: Step, relation: Relational) -> None:
        relation = self.rename_indices(relation)
        premise = build_premise(step, relation, 0, "the hypotheses")
        self.hypotheses.append(premise)
        self.relations.append(relation)
        self._attempts.clear()
        self.node_instances.clear()
        if isinstance(relation.lhs, sp.Abs) and not isinstance(relation, sp.Eq):
            for u in (relation.lhs.args[0], -relation.lhs.args[0]):
                side = relation.func(u, relation.rhs, evaluate=False)
                self.add_hypothesis(call_rule("derive", side, call_tactic(below_magnitude, u), step), side)

    def rename_indices(self, relation: Relational) -> Relational:
        sides = (self.context.rename_bound_indices(unfold_abbreviations(side)) for side in relation.args)
        return relation.func(*sides, evaluate=False)

    def is_defined(self, expr: sp.Basic) -> bool:
        return self.proof.find_undefined(expr) is None

    def establish_definedness(self, expr: sp.Basic) -> bool:
        """Prove the signs that the quotients, roots and logarithms of `expr` need."""
        tried = set()
        while (error := self.proof.find_undefined(expr)) is not None:
            if (
                error.relation in tried
                or error.relation is None
                or not self.establish_operand(error.relation)
            ):
                return False
            tried.add(error.relation)
        return True

    def establish_operand(self, relation: Relational) -> bool:
        options = [relation]
        if isinstance(relation, sp.Lt) and isinstance(relation.rhs, sp.Abs):
            options = [sp.Lt(0, sign * relation.rhs.args[0], evaluate=False) for sign in (1, -1)]
        self._establish_signs(relation.rhs)
        return any(self.establish_sign(option, effort, 1) for effort in (QUICK, MEDIUM) for option in options)

    def establish_sign(self, relation: Relational, effort: int = QUICK, depth: int = 0) -> bool:
        """Prove `relation` if possible, so that it is evident in later steps."""
        step = self.prove_goal(relation, effort, depth)
        if step is None and depth:
            step = self._prove_by_definition(relation, effort)
        if step is not None and step not in self.sign_steps:
            self.sign_steps.append(step)
            self.context.clear_signs()
            self.node_instances.clear()
            self._attempts.clear()
        return step is not None

    def _prove_by_definition(self, goal: Relational, effort: int) -> Step | None:
        """For a sign that the goal needs in order to be defined, before the definitions are put in."""
        for premise, relation in zip(self.hypotheses, self.relations, strict=True):
            subgoal = goal.func(goal.lhs, relation.rhs, evaluate=False)
            if (
                premise.kind is sp.Eq
                and goal.rhs == relation.lhs
                and (step := self.prove_goal(subgoal, effort, 1))
            ):
                return self.check_step("Put in the definition.", goal, [step, premise.step])
        return None

    def _establish_signs(self, expr: sp.Basic) -> None:
        """Make the sign of each atom of `expr` evident, where a quick search finds it."""
        for node in reversed(list_nodes([expr])):
            is_atom = isinstance(node, Total | Largest | sp.log) or (
                type(node) is Entry and any(relation.has(node.quantity) for relation in self.relations)
            )
            if (is_atom or node.is_Pow) and node not in self._examined and self.is_defined(node):
                self._examined.add(node)
                if isinstance(node, sp.log) or (node.is_Pow and (not node.exp.is_Integer or node.exp < 0)):
                    self._record_base_sign(node.args[0])
                if is_atom:
                    self.find_sign(node)

    def _record_base_sign(self, base: sp.Expr) -> None:
        """A sign that is evident from the form, as in 1 + (u − v)², is lost in multiplying out."""
        sign = self.find_sign(base)
        normal_sign = self.proof.get_evident_sign(normalize(base))
        if abs(normal_sign) < abs(sign):
            relation = (sp.Lt if abs(sign) == 2 else sp.Le)(0, base if sign > 0 else -base, evaluate=False)
            if step := self.check_step("This sign is evident.", relation, [call_rule("evident", relation)]):
                self.sign_steps.append(step)
                self.context.clear_signs()

    def find_sign(self, expr: sp.Expr) -> int:
        """As `Proof.get_evident_sign`, after a quick search for the sign."""
        if not self.is_defined(expr):
            return 0
        sign = self.proof.get_evident_sign(expr)
        if not sign:
            sign = next((s for s in (1, -1) if self.establish_sign(at_most(0, s * expr))), 0)
        if abs(sign) == 1 and self.establish_sign(sp.Lt(0, sign * expr, evaluate=False)):
            sign *= 2
        return sign

    def prove_quickly(self, goal: Relational, depth: int = 0) -> Step | None:
        return self.prove_goal(goal, QUICK, depth)

    def prove_goal(self, goal: Relational, effort: int, depth: int) -> Step | None:
        """A checked step that derives `goal`, with at most `depth` nested reductions that lose generality."""
        if goal in self._steps:
            return self._steps[goal]
        self.context.spend_budget(100)
        if not self.is_defined(goal) and not (depth + effort and self.establish_definedness(goal)):
            return None
        key = (frozenset(to_polynomial(compute_slack(goal)).items()), type(goal), effort)
        earlier_depth = self._attempts.get(key, -1)
        if depth <= earlier_depth:
            return None
        if depth + effort and self._is_refuted(goal):
            return None
        self._attempts[key] = depth
        step = self.prove_quickly(goal, min(depth, 1)) if effort else None
        if step is None and effort and earlier_depth < 0:
            self._establish_signs(self.rename_indices(goal))
            step = self._reduce_goal(goal, effort, 0)
        if step is None and earlier_depth < 0:
            step = self._combine_premises(goal, effort)
        if step is None and depth:
            step = self._reduce_goal(goal, effort, depth)
        if step is not None:
            self._steps[goal] = step
        return step

    def _reduce_goal(self, goal: Relational, effort: int, depth: int) -> Step | None:
        if isinstance(goal, sp.Eq):
            forward = self.prove_goal(at_most(*goal.args), effort, depth)
            backward = forward and self.prove_goal(at_most(goal.rhs, goal.lhs), effort, depth)
            both = [call_rule("both_ways", forward, backward)]
            return backward and self.check_step("Each side is at most the other.", goal, both)
        for reduction in list_reductions(self, self.rename_indices(goal), has_lossy=depth > 0):
            if not (depth or reduction.is_equivalence or reduction.is_final):
                continue
            steps: list[Step] = []
            subgoals = list(map(self.rename_indices, reduction.subgoals))
            if not reduction.is_final and any(map(self._is_refuted, subgoals)):
                continue
            for subgoal in subgoals:
                if reduction.is_final:
                    step = self._combine_once(subgoal, effort)
                else:
                    step = self.prove_goal(subgoal, effort, depth - (not reduction.is_equivalence))
                if step is None:
                    break
                steps.append(step)
            else:
                if step := self.check_step(reduction.sentence, goal, reduction.build_certificate(*steps)):
                    return step
            if reduction.is_equivalence:
                break
        return None

    def _is_refuted(self, goal: Relational) -> bool:
        if goal not in self._refuted:
            hypotheses = [*self.proof.hypotheses.values(), *(fact.relation for fact in self.facts)]
            self._refuted[goal], share = is_refuted(goal, hypotheses)
            self.context.spend_budget(500 + 5000 * share)
        return self._refuted[goal]

    def _combine_once(self, goal: Relational, effort: int) -> Step | None:
        if (key := (goal, effort)) in self._attempts:
            return None
        self._attempts[key] = 0
        return self._combine_premises(goal, effort) if self.is_defined(goal) else None

    def check_step(self, sentence: str, relation: Relational, certificate: list[Step]) -> Step | None:
        self.context.spend_budget(2000)
        step = show_relation(sentence, relation, *certificate)
        try:
            step.run(self.proof, self.results)
        except ProofError:
            return None
        return step

    def _combine_premises(self, goal: Relational, effort: int) -> Step | None:
        for certificate in generate_certificates(self, goal, effort):
            reasons = " and ".join(
                filter(None, [", ".join(certificate.reasons[:-1]), *certificate.reasons[-1:]])
            )
            if step := self.check_step(
                f"Use {reasons}." if reasons else "Multiply out.", goal, certificate.steps
            ):
                return step
        return None
