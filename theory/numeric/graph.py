"""Scalar expressions as a graph of shared nodes, with exact constants folded."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from sympy import integer_nthroot

type Rational = int | Fraction
type Operation = Literal["variable", "sum", "product", "power", "exp", "log", "abs", "max", "pi"]

NODE_COST = 6
MAX_POWER_BITS = 100_000


class BudgetExhaustedError(Exception):
    """The work that was allowed is spent."""


@dataclass
class Budget:
    """Work that may still be done. A unit is roughly one arithmetic operation on a batch of points."""

    remaining: float

    def spend(self, amount: float) -> None:
        """Subtract `amount`, and raise `BudgetExhaustedError` if nothing is left."""
        self.remaining -= amount
        if self.remaining < 0:
            raise BudgetExhaustedError


@dataclass(eq=False, slots=True)
class Node:
    """A constant is a sum of no operands. An operand's `serial` is lower than that of a node that uses it."""

    serial: int
    operation: Operation
    operands: tuple[Node, ...]
    data: Any
    """A variable's key, a power's exponent, or a sum's constant term and coefficients."""
    variable_mask: int
    """One bit for each variable that the node depends on."""

    @property
    def constant(self) -> Rational | None:
        return self.data[0] if self.operation == "sum" and not self.operands else None

    def list_terms(self) -> tuple[Rational, list[tuple[Rational, Node]]]:
        """The node as a constant plus a list of (coefficient, operand)."""
        if self.operation != "sum":
            return 0, [(1, self)]
        return self.data[0], list(zip(self.data[1], self.operands, strict=True))


def compute_exact_power(base: Rational, exponent: Rational) -> Rational | None:
    """`base` to the power `exponent`, or None if that is undefined, irrational or very long."""
    bit_count = max(base.numerator.bit_length(), base.denominator.bit_length()) * abs(exponent.numerator)
    if (base == 0 and exponent < 0) or (base < 0 and exponent.denominator > 1) or bit_count > MAX_POWER_BITS:
        return None
    if exponent.denominator > 1:
        roots = [integer_nthroot(part, exponent.denominator) for part in base.as_integer_ratio()]
        if not all(is_exact for _, is_exact in roots):
            return None
        base = Fraction(*(int(root) for root, _ in roots))
    return Fraction(base) ** exponent.numerator


def sort_reachable(roots: Iterable[Node]) -> list[Node]:
    """`roots` and all that they depend on, each after its operands."""
    visited = set(roots)
    stack = list(visited)
    while stack:
        unvisited = set(stack.pop().operands) - visited
        visited |= unvisited
        stack += unvisited
    return sorted(visited, key=lambda node: node.serial)


class Graph:
    """Builds nodes, charging each to `budget`.

    Simplification assumes that every operand is defined, so the caller keeps the conditions for that.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.variables: list[Node] = []
        self._nodes: dict[tuple[Any, ...], Node] = {}
        self._replacements: dict[Node, Node] = {}
        self._defined_mask = 0

    def _intern_node(self, operation: Operation, operands: tuple[Node, ...], data: Any = None) -> Node:
        self.budget.spend(NODE_COST + 2 * len(operands))
        if (node := self._nodes.get(key := (operation, operands, data))) is None:
            mask = 1 << len(self.variables) if operation == "variable" else 0
            for operand in operands:
                mask |= operand.variable_mask
            node = self._nodes[key] = Node(len(self._nodes), operation, operands, data, mask)
            if operation == "variable":
                self.variables.append(node)
        return node

    def make_variable(self, key: Any) -> Node:
        return self._intern_node("variable", (), key)

    def make_constant(self, value: Rational) -> Node:
        return self.make_sum((), value)

    def make_sum(self, terms: Iterable[tuple[Rational, Node]], constant: Rational = 0) -> Node:
        """`constant` plus each coefficient in `terms` times its node."""
        weights: dict[Node, Rational] = {}
        for coefficient, node in terms:
            offset, inner_terms = node.list_terms()
            self.budget.spend(1 + len(inner_terms))
            constant += coefficient * offset if offset else 0
            for weight, operand in inner_terms:
                weights[operand] = weights.get(operand, 0) + coefficient * weight
        operands = tuple(sorted((node for node in weights if weights[node]), key=lambda node: node.serial))
        if not constant and len(operands) == 1 and weights[operands[0]] == 1:
            return operands[0]
        return self._intern_node("sum", operands, (constant, tuple(map(weights.get, operands))))

    def make_difference(self, first: Node, second: Node) -> Node:
        return self.make_sum([(1, first), (-1, second)])

    def make_product(self, nodes: Iterable[Node]) -> Node:
        coefficient: Rational = 1
        factors: list[Node] = []
        for node in nodes:
            offset, terms = node.list_terms()
            if not terms:
                coefficient *= offset
                continue
            if not offset and len(terms) == 1:
                coefficient, node = coefficient * terms[0][0], terms[0][1]
            factors += node.operands if node.operation == "product" else [node]
        if not factors or not coefficient:
            return self.make_constant(coefficient)
        factors.sort(key=lambda node: node.serial)
        product = self._intern_node("product", tuple(factors)) if len(factors) > 1 else factors[0]
        return product if coefficient == 1 else self.make_sum([(coefficient, product)])

    def make_power(self, base: Node, exponent: Rational) -> Node:
        if base.constant is not None and (value := compute_exact_power(base.constant, exponent)) is not None:
            return self.make_constant(value)
        if base.operation == "power" and exponent.denominator == 1:
            return self.make_power(base.operands[0], base.data * exponent)
        return base if exponent == 1 else self._intern_node("power", (base,), exponent)

    def make_function(self, operation: Operation, operand: Node) -> Node:
        """exp, log or abs of `operand`."""
        if {operation, operand.operation} == {"exp", "log"}:
            return operand.operands[0]
        if operation == "abs" and operand.constant is not None:
            return self.make_constant(max(operand.constant, -operand.constant))
        if (operation, operand.constant) in (("exp", 0), ("log", 1)):
            return self.make_constant(int(operation == "exp"))
        return self._intern_node(operation, (operand,))

    def make_maximum(self, nodes: Iterable[Node]) -> Node:
        distinct = set(nodes)
        operands = sorted((node for node in distinct if node.constant is None), key=lambda node: node.serial)
        if constants := [node.constant for node in distinct if node.constant is not None]:
            operands.append(self.make_constant(max(constants)))
        return self._intern_node("max", tuple(operands)) if len(operands) > 1 else operands[0]

    def list_variables(self, mask: int) -> list[Node]:
        """The variables whose bits are set in `mask`, in the order of their creation."""
        return [self.variables[bit] for bit, digit in enumerate(reversed(f"{mask:b}")) if digit == "1"]

    def define_variable(self, variable: Node, value: Node) -> None:
        """Make `resolve_node` put `value`, which does not depend on `variable`, in its place."""
        self._replacements[variable] = value
        self._defined_mask |= variable.variable_mask

    def resolve_node(self, node: Node) -> Node:
        """`node` in terms of the variables that have no definition."""
        if not node.variable_mask & self._defined_mask:
            return node
        if node in self._replacements:
            resolved = self.resolve_node(self._replacements[node])
        else:
            operands = [self.resolve_node(operand) for operand in node.operands]
            match node.operation:
                case "sum":
                    resolved = self.make_sum(zip(node.data[1], operands, strict=True), node.data[0])
                case "product":
                    resolved = self.make_product(operands)
                case "power":
                    resolved = self.make_power(operands[0], node.data)
                case "max":
                    resolved = self.make_maximum(operands)
                case _:
                    resolved = self.make_function(node.operation, operands[0])
        self._replacements[node] = resolved
        return resolved
