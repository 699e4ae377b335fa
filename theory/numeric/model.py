"""The hypotheses of a statement at given sizes, as a region of points, and the relations to test on it."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.language import Area, Entry, Expect, free_indices
from lemmacheck.theory.numeric.arithmetic import (
    Enclosure,
    evaluate_enclosures,
    evaluate_floats,
    get_sign,
    is_rational_identity,
    to_float,
)
from lemmacheck.theory.numeric.elimination import Eliminator, isolate_variable, list_linear_variables
from lemmacheck.theory.numeric.graph import Budget, Graph, Node, Rational, sort_reachable
from lemmacheck.theory.numeric.grounding import (
    Condition,
    Grounder,
    GroundRelation,
    Kind,
    Variable,
    list_domains,
)
from lemmacheck.theory.runtime import Array

SATISFYING_SIGNS: dict[Kind, tuple[int, ...]] = {"<=": (0, 1), "<": (1,), "==": (0,), "!=": (-1, 1)}
TOLERANCE = 1e-13
"""Relative rounding error that the float screening ignores. No verdict depends on it."""
MAX_UNTIED_SIZE = 8
"""Along a longer axis, the free entries from the third on share one value."""
ENCLOSURE_COST = 12


class InfeasibleError(Exception):
    """The hypotheses cannot hold at these sizes, on the branches that were chosen."""


class Target(NamedTuple):
    """A condition to test. `case` is None if it only says that `relation` is defined."""

    condition: Condition
    relation: Relational
    case: GroundRelation | None


class Evaluation(NamedTuple):
    """Slacks, each with the sum of the magnitudes of its terms. Every shape is (conditions, points)."""

    constraints: Array
    constraint_scales: Array
    targets: Array
    target_scales: Array


class Model:
    """The points that satisfy `hypotheses` at `sizes`, and the `relations` to test at them.

    A point gives a value to each of `variables`, within `bounds`, and is feasible if it meets `constraints`.
    Equations are solved in advance where possible. With `test_definedness`, a relation that is undefined at
    a point fails there. Without it, such a point is infeasible.
    """

    def __init__(
        self,
        hypotheses: Sequence[Relational],
        relations: Sequence[Relational],
        sizes: Mapping[str, int],
        rng: np.random.Generator,
        budget: Budget,
        *,
        test_definedness: bool = False,
    ) -> None:
        self.sizes, self.budget = dict(sizes), budget
        graph = self.graph = Graph(budget)
        grounder = self.grounder = Grounder(graph, [*hypotheses, *relations], sizes, rng)
        self.is_rigorous = not any(each.has(Area) for each in (*hypotheses, *relations)) and all(
            index.domain.finite for each in hypotheses for index in free_indices(each)
        )
        """False if an integral, or a hypothesis over a real index, is only sampled."""
        conditions = self._solve_hypotheses(hypotheses, relations, rng)
        self.targets: list[Target] = []
        for relation in relations:
            grounder.guards = {}
            self.targets += [
                Target(Condition(case.kind, graph.make_difference(case.right, case.left)), relation, case)
                for case in grounder.ground_relation(relation)
            ]
            if test_definedness:
                self.targets += [Target(guard, relation, None) for guard in grounder.guards]
            else:
                conditions += grounder.guards
        self._introduce_slack_variables(conditions)
        self._tie_long_axes()
        self.constraints = self._resolve_conditions(conditions)
        resolved = {self._resolve_condition(target.condition): target for target in reversed(self.targets)}
        self.targets = [target._replace(condition=each) for each, target in reversed(resolved.items())]
        self.nodes = sort_reachable(
            condition.slack for condition in (*self.constraints, *(each.condition for each in self.targets))
        )
        self.variables = [node for node in self.nodes if node.operation == "variable"]
        self.bounds = self._extract_bounds(self.constraints)
        self.cost = sum(1 + len(node.operands) for node in self.nodes) + 3 * len(
            self.constraints + self.targets
        )

    def _solve_hypotheses(
        self, hypotheses: Sequence[Relational], relations: Sequence[Relational], rng: np.random.Generator
    ) -> list[Condition]:
        graph, grounder = self.graph, self.grounder
        eliminator = Eliminator(graph, rng)
        conditions = []
        for domain in list_domains([*hypotheses, *relations]):
            end = grounder.translate_expression(domain.last, {}, grounder.list_paths()[0])
            if end.operation == "variable":
                eliminator.solve_equation(graph.make_sum([(1, end)], -Fraction(int(rng.integers(1, 4)), 2)))
        for probability in grounder.list_branch_variables():
            conditions += [
                Condition("<", probability),
                Condition("<", graph.make_sum([(-1, probability)], 1)),
            ]
            eliminator.bounded_mask |= probability.variable_mask
        for relation in sorted(hypotheses, key=_rank_hypothesis):
            for case in grounder.ground_hypothesis(relation):
                slack = graph.make_difference(case.right, case.left)
                if case.kind == "==":
                    eliminator.solve_equation(slack, case.left)
                else:
                    conditions += [Condition(case.kind, each) for each in _split_slack(graph, slack)]
                    eliminator.bounded_mask |= slack.variable_mask * (slack.variable_mask.bit_count() == 1)
        return self._resolve_conditions([*conditions, *eliminator.conditions, *grounder.guards])

    def _resolve_condition(self, condition: Condition) -> Condition:
        return Condition(condition.kind, self.graph.resolve_node(condition.slack))

    def _resolve_conditions(self, conditions: Sequence[Condition]) -> list[Condition]:
        """The distinct conditions that are not constant. Raises `InfeasibleError` if a constant one fails."""
        resolved = dict.fromkeys(map(self._resolve_condition, conditions))
        for kind, slack in resolved:
            if slack.constant is not None and get_sign(slack.constant) not in SATISFYING_SIGNS[kind]:
                raise InfeasibleError
        return [condition for condition in resolved if condition.slack.constant is None]

    def _extract_bounds(self, conditions: Sequence[Condition]) -> dict[Node, tuple[float, float]]:
        bounds: dict[Node, tuple[float, float]] = {}
        for kind, slack in conditions:
            offset, terms = slack.list_terms()
            if kind in ("<", "<=") and len(terms) == 1 and terms[0][1].operation == "variable":
                ((weight, variable),) = terms
                low, high = bounds.get(variable, (-np.inf, np.inf))
                limit = to_float(-Fraction(offset) / weight)
                low, high = bounds[variable] = (
                    (max(low, limit), high) if weight > 0 else (low, min(high, limit))
                )
                if low > high:
                    raise InfeasibleError
        return bounds

    def _introduce_slack_variables(self, conditions: Sequence[Condition]) -> None:
        """Write w <= h as w = h − s with s >= 0, so that sampled points satisfy it and can make it tight."""
        graph = self.graph
        bounded = set(self._extract_bounds(self._resolve_conditions(conditions)))
        for position, condition in enumerate(conditions):
            kind, slack = self._resolve_condition(condition)
            linear = list_linear_variables(slack)
            pivots = [variable for variable in linear if variable not in bounded]
            if kind in ("<", "<=") and pivots and len(linear) == len(slack.operands) > 1:
                pivot = max(pivots, key=lambda variable: len(variable.data.subscripts))
                gap = graph.make_variable(
                    Variable(f"slack {pivot.data.quantity}", (*pivot.data.subscripts, 0), (position,))
                )
                bounded.add(gap)
                isolate_variable(graph, graph.make_difference(slack, gap), pivot)

    def _tie_long_axes(self) -> None:
        if max(self.sizes.values(), default=0) > MAX_UNTIED_SIZE:
            representatives: dict[Variable, Node] = {}
            for variable in self.graph.variables:
                if self.graph.resolve_node(variable) is variable:
                    quantity, subscripts, path = variable.data
                    is_slack = isinstance(quantity, str) and quantity.startswith("slack")
                    key = Variable(quantity, tuple(min(n, 3) for n in subscripts), () if is_slack else path)
                    if representatives.setdefault(key, variable) is not variable:
                        self.graph.define_variable(variable, representatives[key])

    @cached_property
    def constraint_kinds(self) -> Any:
        return np.array([condition.kind for condition in self.constraints], dtype=str)[:, None]

    @cached_property
    def target_kinds(self) -> Any:
        return np.array([target.condition.kind for target in self.targets], dtype=str)[:, None]

    def evaluate_points(self, points: Array) -> Evaluation:
        """Every slack at `points`, of shape (variables, points), in floats."""
        count = points.shape[1]
        self.budget.spend(100 + self.cost * (2 + count / 128))
        values = evaluate_floats(self.nodes, dict(zip(self.variables, points, strict=True)))
        arrays = []
        for conditions in (self.constraints, [target.condition for target in self.targets]):
            slacks, scales = np.empty((2, len(conditions), count))
            for row, (_, slack) in enumerate(conditions):
                offset, terms = slack.list_terms()
                slacks[row] = values[slack]
                scales[row] = sum(
                    (abs(to_float(w) * values[term]) for w, term in terms), abs(to_float(offset))
                )
            arrays += [slacks, scales]
        return Evaluation(*arrays)

    def measure_infeasibility(self, evaluation: Evaluation) -> Array:
        """For each point, 0 if it seems to meet every constraint, and more the further it is from that."""
        kinds = self.constraint_kinds
        slacks = evaluation.constraints / (evaluation.constraint_scales + 1e-300)
        excess = np.where(kinds == "==", abs(slacks) - 1e-9, np.where(kinds == "!=", 0, -slacks - TOLERANCE))
        excess += (slacks == 0) * np.isin(kinds, ("<", "!="))
        return np.asarray(np.nan_to_num(np.maximum(excess, 0), nan=1).sum(axis=0))

    def measure_margins(self, evaluation: Evaluation) -> Array:
        """Relative slacks, of shape (targets, points). A target seems to fail where this is negative."""
        kinds = self.target_kinds
        slacks = evaluation.targets / (evaluation.target_scales + 1e-300)
        margins = np.where(kinds == "==", -abs(slacks), np.where(kinds == "!=", abs(slacks), slacks))
        margins += np.where(np.isin(kinds, ("<", "!=")), -TOLERANCE, TOLERANCE)
        return np.asarray(np.nan_to_num(margins, nan=np.inf))

    def enclose_nodes(self, point: Sequence[Rational], nodes: Sequence[Node]) -> list[Enclosure]:
        """Enclosures of any `nodes` at `point`. A variable that nothing constrains or tests is 0."""
        resolved = [self.graph.resolve_node(node) for node in nodes]
        reachable = sort_reachable(resolved)
        self.budget.spend(ENCLOSURE_COST * sum(1 + len(node.operands) for node in reachable))
        inputs = dict.fromkeys(self.graph.variables, 0) | dict(zip(self.variables, point, strict=True))
        values = evaluate_enclosures(reachable, inputs)
        return [values[node] for node in resolved]

    @cached_property
    def unsolved_constraints(self) -> list[Condition]:
        """`constraints`, but for the equations that hold identically."""
        return [
            each for each in self.constraints if each.kind != "==" or not is_rational_identity(each.slack)
        ]

    def confirm_instance(self, point: Sequence[Rational]) -> bool:
        """Whether, in exact or interval arithmetic, `point` meets every hypothesis."""
        enclosures = self.enclose_nodes(point, [each.slack for each in self.unsolved_constraints])
        pairs = zip(enclosures, self.unsolved_constraints, strict=True)
        return all(get_sign(enclosure) in SATISFYING_SIGNS[each.kind] for enclosure, each in pairs)

    def confirm_failure(self, point: Sequence[Rational], target: Target) -> bool:
        """Whether, in exact or interval arithmetic, `point` meets every hypothesis and fails `target`."""
        sign = get_sign(self.enclose_nodes(point, [target.condition.slack])[0])
        return sign not in (None, *SATISFYING_SIGNS[target.condition.kind]) and self.confirm_instance(point)


def _split_slack(graph: Graph, slack: Node) -> list[Node]:
    """Slacks whose minimum is `slack`: c − |u| gives c − u and c + u, and likewise for c − max(u, v)."""
    kinks = [(w, node) for w, node in slack.list_terms()[1] if w < 0 and node.operation in ("abs", "max")]
    if len(kinks) != 1:
        return [slack]
    ((weight, kink),) = kinks
    signs = (1, -1) if kink.operation == "abs" else (1,)
    branches = (
        graph.make_sum([(1, slack), (-weight, kink), (sign * weight, operand)])
        for operand in kink.operands
        for sign in signs
    )
    return [part for branch in branches for part in _split_slack(graph, branch)]


def _rank_hypothesis(relation: Relational) -> int:
    """Inequalities come first, then equations that say what is known, then those that define an entry."""
    if not isinstance(relation, sp.Eq):
        return -1
    if isinstance(relation.lhs, Expect) and relation.lhs.args[0] == relation.rhs:
        return 0
    return 1 if isinstance(relation.lhs, Entry) else 2
