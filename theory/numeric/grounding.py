"""Expand statements at given sizes into scalar conditions.

An expectation is over a binary tree of outcomes, with one branching for each round and unknown probabilities.
A quantity over a real domain is a quadratic in time, and an integral is a Gauss–Legendre sum.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory import language
from lemmacheck.theory.language import Domain, Entry, Expect, Index, Quantity, free_indices
from lemmacheck.theory.numeric.graph import Graph, Node, Operation, Rational

type Path = tuple[int, ...]
type Kind = Literal["<=", "<", "==", "!="]

MAX_TREE_DEPTH = 3
POLYNOMIAL_DEGREE = 2
QUADRATURE_ORDER = 10
FUNCTIONS: dict[type, Operation] = {sp.exp: "exp", sp.log: "log", sp.Abs: "abs"}


class UnsupportedError(Exception):
    """An expression that has no value at these sizes, such as an entry at a real index."""


class Condition(NamedTuple):
    """`0 kind slack`, as in 0 <= slack."""

    kind: Kind
    slack: Node


class GroundRelation(NamedTuple):
    """One case of a relation: its sides at one value of each free index, on one path."""

    kind: Kind
    left: Node
    right: Node
    indices: Mapping[Index, Node]
    path: Path


class Variable(NamedTuple):
    """The key of an unknown. On a real axis, a subscript is the power of time that it multiplies."""

    quantity: Quantity | str
    subscripts: tuple[int, ...]
    path: Path = ()


@cache
def _has_random_quantity(expr: sp.Basic) -> bool:
    return bool(expr.random) if isinstance(expr, Quantity) else any(map(_has_random_quantity, expr.args))


@cache
def _list_quadrature() -> list[tuple[Fraction, Fraction]]:
    """Each (position, weight) on [0, 1]. The weights sum to exactly 1."""
    positions, weights = np.polynomial.legendre.leggauss(QUADRATURE_ORDER)
    total = sum(map(Fraction, weights))
    return [(Fraction((x + 1) / 2), Fraction(w) / total) for x, w in zip(positions, weights, strict=True)]


def list_domains(relations: Sequence[sp.Basic]) -> list[Domain]:
    """The domains of the indices and quantities in `relations`."""
    domains: list[Domain] = []
    for node in language.list_subexpressions(sp.Tuple(*relations)):
        if isinstance(node, Index):
            domains.append(node.domain)
        elif isinstance(node, Quantity):
            domains += [*node.axes, *([node.values] if node.values else [])]
    return list(dict.fromkeys(domains))


class Grounder:
    """Translates the expressions in `relations` to nodes of `graph`, at the `sizes` given by name.

    `rng` chooses the quantities whose values are members of a domain.
    """

    def __init__(
        self, graph: Graph, relations: Sequence[sp.Basic], sizes: Mapping[str, int], rng: np.random.Generator
    ) -> None:
        self.graph, self.sizes, self.rng = graph, sizes, rng
        nodes = language.list_subexpressions(sp.Tuple(*relations))
        means = [node for node in nodes if isinstance(node, Expect)]
        self.round_domains = {
            index.domain for mean in means for given in mean.args[1:] for index in free_indices(given)
        }
        round_count = max((sizes[domain.name] for domain in self.round_domains if domain.finite), default=0)
        has_past = any(len(mean.args) > 1 for mean in means)
        self.depth = min(round_count or 1 + has_past, MAX_TREE_DEPTH) if means else 0
        self.guards: dict[Condition, None] = {}
        """What must hold for the expressions translated so far to be defined."""
        self.members: dict[Variable, int] = {}
        self._translations: dict[tuple[object, ...], Node] = {}

    def list_paths(self, prefix: Path = ()) -> list[Path]:
        """Each sequence of outcomes that starts with `prefix`."""
        return [(*prefix, *rest) for rest in product((0, 1), repeat=self.depth - len(prefix))]

    def list_branch_variables(self) -> list[Node]:
        """The probability of outcome 0 after each incomplete path."""
        prefixes = (prefix for length in range(self.depth) for prefix in product((0, 1), repeat=length))
        return [self.graph.make_variable(Variable("probability", (), prefix)) for prefix in prefixes]

    def get_branch_probability(self, path: Path) -> Node:
        """The probability of the last outcome of `path`, given those before it."""
        first = self.graph.make_variable(Variable("probability", (), path[:-1]))
        return self.graph.make_sum([(-1, first)], 1) if path[-1] else first

    def ground_relation(self, relation: Relational) -> Iterator[GroundRelation]:
        """Each case of `relation`. A real index takes its two ends and the quadrature's positions."""
        indices = sorted(free_indices(relation), key=str)
        paths = self.list_paths() if _has_random_quantity(relation) else self.list_paths()[:1]
        for members in product(*map(self._list_members, indices)):
            scope = dict(zip(indices, members, strict=True))
            for path in paths:
                left, right = (self.translate_expression(side, scope, path) for side in relation.args)
                yield GroundRelation(relation.rel_op, left, right, scope, path)

    def ground_hypothesis(self, relation: Relational) -> Iterator[GroundRelation]:
        """As `ground_relation`. E_t[u] = u becomes: u has one value on all the paths that share a past."""
        mean, body = sorted(relation.args, key=lambda side: not isinstance(side, Expect))
        is_measurability = isinstance(relation, sp.Eq) and isinstance(mean, Expect) and mean.args[0] == body
        for case in self.ground_relation(relation):
            if is_measurability:
                paths = case.path, self.list_paths(self._get_past(mean, case.indices, case.path))[0]
                left, right = (self.translate_expression(body, case.indices, path) for path in paths)
                case = case._replace(left=left, right=right)
            yield case

    def _list_members(self, index: Index) -> list[Node]:
        if index.domain.finite:
            return [self.graph.make_constant(n + 1) for n in range(self.sizes[index.domain.name])]
        end = self.translate_expression(index.domain.last, {}, self.list_paths()[0])
        self.guards[Condition("<=", end)] = None
        shares: list[Rational] = [0, 1, *(position for position, _ in _list_quadrature())]
        return [self.graph.make_sum([(share, end)]) for share in shares]

    def translate_expression(self, expr: sp.Expr, scope: Mapping[Index, Node], path: Path) -> Node:
        """The node for `expr` on `path`, where `scope` has the value of each free index."""
        self.graph.budget.spend(2)
        key = (expr, path if _has_random_quantity(expr) else (), *map(scope.get, free_indices(expr)))
        if (node := self._translations.get(key)) is None:
            node = self._translations[key] = self._translate_uncached(expr, scope, path)
        return node

    def _translate_uncached(self, expr: sp.Expr, scope: Mapping[Index, Node], path: Path) -> Node:
        graph = self.graph
        match expr:
            case sp.Rational():
                return graph.make_constant(expr.p if expr.q == 1 else Fraction(expr.p, expr.q))
            case _ if expr is sp.E:
                return graph.make_function("exp", graph.make_constant(1))
            case Index():
                return scope[expr]
            case language.Size():
                return graph.make_constant(self.sizes[expr.quantity.name])
            case Entry():
                return self._translate_entry(expr, scope, path)
            case language.Rate():
                return self._translate_entry(expr.args[0], scope, path, time=expr.args[1])
            case language.Named():
                return self.translate_expression(expr.body, scope, path)
            case language.Derived():
                self.translate_expression(expr.args[1], scope, path)
                return self.translate_expression(expr.args[0], scope, path)
            case Expect():
                return self._average_paths(expr.args[0], scope, self._get_past(expr, scope, path))
            case language.Binder():
                scopes = ({**scope, expr.index: member} for member in self._list_members(expr.index))
                bodies = [self.translate_expression(expr.body, inner, path) for inner in scopes]
                if isinstance(expr, language.Area):
                    mean = graph.make_sum(zip((w for _, w in _list_quadrature()), bodies[2:], strict=True))
                    return graph.make_product([self._list_members(expr.index)[1], mean])
                is_sum = isinstance(expr, language.Total)
                return graph.make_sum((1, body) for body in bodies) if is_sum else graph.make_maximum(bodies)
        arguments = expr.summands.values() if isinstance(expr, language.Terms) else expr.args
        return self._apply_operation(expr, [self.translate_expression(arg, scope, path) for arg in arguments])

    def _apply_operation(self, expr: sp.Expr, operands: list[Node]) -> Node:
        graph = self.graph
        match expr:
            case sp.Add() | language.Terms():
                return graph.make_sum((1, operand) for operand in operands)
            case sp.Mul():
                return graph.make_product(operands)
            case language.Maximum():
                return graph.make_maximum(operands)
            case language.Minimum():
                negated = graph.make_maximum(graph.make_sum([(-1, operand)]) for operand in operands)
                return graph.make_sum([(-1, negated)])
            case language.Same():
                return graph.make_constant(int(_get_integer(operands[0]) == _get_integer(operands[1])))
            case sp.Pow() | language.Power():
                base, exponent = operands[0], operands[1].constant
                if exponent is None:
                    self.guards[Condition("<", base)] = None
                    logarithm = graph.make_function("log", base)
                    return graph.make_function("exp", graph.make_product([operands[1], logarithm]))
                if exponent.denominator > 1:
                    self.guards[Condition("<" if exponent < 0 else "<=", base)] = None
                elif exponent < 0:
                    self.guards[Condition("!=", base)] = None
                return graph.make_power(base, exponent)
            case sp.exp() | sp.log() | sp.Abs():
                if isinstance(expr, sp.log):
                    self.guards[Condition("<", operands[0])] = None
                return graph.make_function(FUNCTIONS[expr.func], operands[0])
            case _ if expr is sp.pi:
                return graph.make_function("pi", graph.make_constant(1))
        raise UnsupportedError(f"{expr} cannot be evaluated.")

    def _get_past(self, mean: Expect, scope: Mapping[Index, Node], path: Path) -> Path:
        if len(mean.args) == 1:
            return ()
        return path[: max(_get_integer(self.translate_expression(mean.args[1], scope, path)) - 1, 0)]

    def _average_paths(self, body: sp.Expr, scope: Mapping[Index, Node], past: Path) -> Node:
        if len(past) == self.depth:
            return self.translate_expression(body, scope, past)
        first, second = (self._average_paths(body, scope, (*past, outcome)) for outcome in (0, 1))
        change = self.graph.make_difference(first, second)
        weighted = self.graph.make_product([self.get_branch_probability((*past, 0)), change])
        return self.graph.make_sum([(1, second), (1, weighted)])

    def _translate_entry(
        self, entry: Entry, scope: Mapping[Index, Node], path: Path, time: Index | None = None
    ) -> Node:
        """The entry or, given `time`, its derivative along that index."""
        graph = self.graph
        factors_by_axis: list[list[tuple[int, Node]]] = []
        for axis, index in zip(entry.quantity.axes, entry.indices, strict=True):
            position = self.translate_expression(index, scope, path)
            if axis.finite:
                factors_by_axis.append([(_get_integer(position), graph.make_constant(1))])
                continue
            powers = [graph.make_product([position] * n) for n in range(POLYNOMIAL_DEGREE + 1)]
            if index == time:
                powers = [graph.make_sum([(n, powers[n - 1])]) for n in range(len(powers))]
            factors_by_axis.append(list(enumerate(powers)))
        terms = []
        for choice in product(*factors_by_axis):
            unknown = self.get_unknown(entry.quantity, tuple(n for n, _ in choice), path)
            terms.append((1, graph.make_product([unknown, *(factor for _, factor in choice)])))
        return graph.make_sum(terms)

    def get_unknown(self, quantity: Quantity, subscripts: tuple[int, ...], path: Path) -> Node:
        """One entry. A random entry of round t depends on the outcomes up to and including that round's."""
        rounds = [n for n, axis in zip(subscripts, quantity.axes, strict=True) if axis in self.round_domains]
        path = path[: max(*rounds, 0) if rounds else None] if quantity.random else ()
        key = Variable(quantity, subscripts, path)
        if not quantity.values:
            return self.graph.make_variable(key)
        if not quantity.values.finite:
            raise UnsupportedError(f"{quantity} takes its values in a real domain.")
        # Two branches give different members, so that either can be drawn.
        size = self.sizes[quantity.values.name]
        first = self.members.setdefault(
            key._replace(path=(*path[:-1], 0) * bool(path)), int(self.rng.integers(size)) + 1
        )
        self.members[key] = (first - 1 + sum(path[-1:])) % size + 1
        return self.graph.make_constant(self.members[key])


def _get_integer(node: Node) -> int:
    if node.constant is None or node.constant.denominator > 1:
        raise UnsupportedError("An index is not an integer at these sizes.")
    return int(node.constant)
