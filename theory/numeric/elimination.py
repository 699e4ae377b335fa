"""Satisfy equations by construction: solve each for one of its variables, in terms of the others."""

from fractions import Fraction
from itertools import zip_longest

import numpy as np

from lemmacheck.theory.numeric.arithmetic import probe_node
from lemmacheck.theory.numeric.graph import Graph, Node, sort_reachable
from lemmacheck.theory.numeric.grounding import Condition

MAX_PIVOT_ATTEMPTS = 12
ZERO_TOLERANCE = 1e-13


def is_redundant(residual: Node) -> bool:
    """Whether `residual` seems to be 0 everywhere. This guides the search, and confirms nothing."""
    return abs(probe_node(residual)) < ZERO_TOLERANCE


def list_linear_variables(node: Node) -> list[Node]:
    """The variables that occur in `node` only as a term with a constant coefficient."""
    operands = [operand for _, operand in node.list_terms()[1]]
    nonlinear_mask = 0
    for operand in operands:
        nonlinear_mask |= operand.variable_mask if operand.operation != "variable" else 0
    return [
        each for each in operands if each.operation == "variable" and not each.variable_mask & nonlinear_mask
    ]


def isolate_variable(graph: Graph, residual: Node, variable: Node) -> None:
    """Define `variable`, one of `list_linear_variables(residual)`, so that `residual` is 0."""
    weight = next(weight for weight, operand in residual.list_terms()[1] if operand is variable)
    graph.define_variable(variable, graph.make_sum([(1, variable), (-1 / Fraction(weight), residual)]))


class Eliminator:
    """Defines variables of `graph`. Where an equation has several solutions, `rng` chooses one."""

    def __init__(self, graph: Graph, rng: np.random.Generator) -> None:
        self.graph, self.rng = graph, rng
        self.bounded_mask = 0
        """The variables to solve for last, since sampling keeps only free variables within bounds."""
        self.conditions: list[Condition] = []
        """The equations that were not solved, and what the solutions of the others assume."""

    def solve_equation(self, residual: Node, preferred: Node | None = None) -> None:
        """Make `residual` 0 by defining a variable, `preferred` if possible, or keep it as a condition."""
        residual = self.graph.resolve_node(residual)
        offset, terms = residual.list_terms()
        if linear := list_linear_variables(residual):
            isolate_variable(
                self.graph,
                residual,
                preferred if preferred in linear else min(reversed(linear), key=self._is_bounded),
            )
        elif not offset and len(terms) == 1 and terms[0][1].operation == "product" and residual.variable_mask:
            factors = [factor for factor in terms[0][1].operands if factor.variable_mask]
            self.solve_equation(factors[self.rng.integers(len(factors))])
        elif not residual.variable_mask or is_redundant(residual) or not self._solve_nonlinear(residual):
            self.conditions.append(Condition("==", residual))

    def _is_bounded(self, node: Node) -> bool:
        return bool(node.variable_mask & self.bounded_mask)

    def _solve_nonlinear(self, residual: Node) -> bool:
        """Solve for a variable, or a function of one, in which `residual` is linear or else quadratic."""
        nodes = [node for node in sort_reachable([residual]) if node.variable_mask]
        self.graph.budget.spend(4 * len(nodes))
        variables = [node for node in nodes if node.operation == "variable"]
        functions = [node for node in nodes if node.operation not in ("variable", "sum", "product")]
        for pivots, degree in ((variables, 1), (variables, 2), (functions, 1)):
            shuffled = (pivots[position] for position in self.rng.permutation(len(pivots)))
            for pivot in sorted(shuffled, key=self._is_bounded)[:MAX_PIVOT_ATTEMPTS]:
                coefficients = self._expand_polynomial(residual, pivot, {})
                if coefficients and len(coefficients) == degree + 1 and not is_redundant(coefficients[-1]):
                    self._assign_value(pivot, self._find_root(coefficients))
                    return True
        return False

    def _expand_polynomial(self, node: Node, pivot: Node, cache: dict[Node, list[Node]]) -> list[Node]:
        """The coefficients of `node` in `pivot`, lowest first. Empty unless its degree is at most 2."""
        graph = self.graph
        if node is pivot:
            return [graph.make_constant(0), graph.make_constant(1)]
        if not node.variable_mask & pivot.variable_mask:
            return [node]
        if node in cache:
            return cache[node]
        is_square = node.operation == "power" and node.data == 2
        operands = node.operands * 2 if is_square else node.operands
        is_polynomial = is_square or node.operation in ("sum", "product")
        parts = [self._expand_polynomial(operand, pivot, cache) for operand in operands if is_polynomial]
        result: list[Node] = []
        if parts and all(parts) and node.operation == "sum":
            columns = zip_longest(*parts, fillvalue=graph.make_constant(0))
            for power, column in enumerate(columns):
                result.append(
                    graph.make_sum(zip(node.data[1], column, strict=True), node.data[0] * (not power))
                )
        elif parts and all(parts) and sum(len(part) - 1 for part in parts) <= 2:
            result = parts[0]
            for part in parts[1:]:
                products = [
                    (i + j, graph.make_product([u, v]))
                    for i, u in enumerate(result)
                    for j, v in enumerate(part)
                ]
                result = [
                    graph.make_sum((1, term) for n, term in products if n == power)
                    for power in range(len(result) + len(part) - 1)
                ]
        cache[node] = result
        return result

    def _choose_sign(self) -> int:
        return 1 if self.rng.random() < 0.5 else -1

    def _find_root(self, coefficients: list[Node]) -> Node:
        graph = self.graph
        self.conditions.append(Condition("!=", coefficients[-1]))
        numerator = graph.make_sum([(-1, coefficients[0])])
        if len(coefficients) == 3:
            constant, linear, leading = coefficients
            products = (graph.make_product([linear, linear]), graph.make_product([leading, constant]))
            discriminant = graph.make_sum(zip((Fraction(1, 4), -1), products, strict=True))
            self.conditions.append(Condition("<=", discriminant))
            root = graph.make_power(discriminant, Fraction(1, 2))
            numerator = graph.make_sum([(Fraction(-1, 2), linear), (self._choose_sign(), root)])
        return graph.make_product([numerator, graph.make_power(coefficients[-1], -1)])

    def _assign_value(self, pivot: Node, value: Node) -> None:
        """Make `pivot`, a variable or a function of others, equal `value`."""
        graph = self.graph
        if pivot.operation == "variable":
            graph.define_variable(pivot, value)
            return
        operand = pivot.operands[self.rng.integers(len(pivot.operands))]
        match pivot.operation:
            case "exp" | "log":
                self.conditions += [Condition("<", value)] * (pivot.operation == "exp")
                inverse = graph.make_function("log" if pivot.operation == "exp" else "exp", value)
            case "max":
                self.conditions += [Condition("<=", graph.make_difference(value, o)) for o in pivot.operands]
                inverse = value
            case _:
                exponent = 1 if pivot.operation == "abs" else pivot.data
                is_even = pivot.operation == "abs" or exponent % 2 == 0
                if exponent != -1:
                    self.conditions.append(Condition("<=", value))
                if exponent < 0:
                    self.conditions.append(Condition("!=", value))
                magnitude = graph.make_power(value, 1 / Fraction(exponent))
                inverse = graph.make_sum([(self._choose_sign() if is_even else 1, magnitude)])
        self.solve_equation(graph.make_difference(operand, inverse))
