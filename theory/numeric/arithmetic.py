"""Evaluate a graph: in floats on a batch of points, or rigorously at one rational point."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from mpmath.ctx_iv import MPIntervalContext

from lemmacheck.theory.numeric.graph import Node, Rational, compute_exact_power, sort_reachable

type Enclosure = Any
"""A rational, an interval that contains the value, or None if the value may be undefined."""

INTERVALS = MPIntervalContext()
INTERVALS.prec = 256
MAX_EXPONENT = 10**15
MAX_IDENTITY_NODES = 60
FLOAT_FUNCTIONS: dict[str, Any] = {"exp": np.exp, "log": np.log, "abs": np.abs, "pi": lambda one: np.pi * one}


def to_float(value: Rational) -> float:
    """`value` as a float, infinite if it is too large."""
    return float(value) if -1e308 < value < 1e308 else math.inf if value > 0 else -math.inf


def evaluate_floats(nodes: Sequence[Node], inputs: Mapping[Node, Any]) -> dict[Node, Any]:
    """The value of each of `nodes`, which are in order, from an array for each variable. Undefined is NaN."""
    values = dict(inputs)
    with np.errstate(all="ignore"):
        for node in nodes:
            operands = [values[operand] for operand in node.operands]
            match node.operation:
                case "variable":
                    continue
                case "sum":
                    result = np.float64(to_float(node.data[0]))
                    for weight, operand in zip(node.data[1], operands, strict=True):
                        result = result + (operand if weight == 1 else to_float(weight) * operand)
                case "product":
                    result = reduce(operator.mul, operands)
                case "power":
                    result = operands[0] ** float(node.data)
                case "max":
                    result = reduce(np.maximum, operands)
                case _:
                    result = FLOAT_FUNCTIONS[node.operation](operands[0])
            values[node] = result
    return values


def _to_interval(value: Enclosure) -> Any:
    return INTERVALS.mpf(value.numerator) / value.denominator if is_exact(value) else value


def is_exact(value: Enclosure) -> bool:
    return isinstance(value, int | Fraction)


def get_sign(value: Enclosure) -> int | None:
    """−1, 0 or 1, or None if `value` leaves its sign open."""
    if value is None:
        return None
    low, high = (value, value) if is_exact(value) else (value.a, value.b)
    return 1 if low > 0 else -1 if high < 0 else 0 if low == high else None


def _enclose_power(base: Enclosure, exponent: Rational) -> Enclosure:
    if is_exact(base) and (result := compute_exact_power(base, exponent)) is not None:
        return result
    if exponent.denominator == 1:
        return _to_interval(base) ** int(exponent) if exponent >= 0 or get_sign(base) else None
    if get_sign(base) != 1:
        return None
    return INTERVALS.exp(INTERVALS.log(_to_interval(base)) * _to_interval(exponent))


def _enclose_operation(node: Node, operands: list[Enclosure]) -> Enclosure:
    convert: Callable[[Enclosure], Any] = (
        (lambda value: value) if all(map(is_exact, operands)) else _to_interval
    )
    match node.operation:
        case "sum":
            terms = (convert(w) * convert(operand) for w, operand in zip(node.data[1], operands, strict=True))
            return sum(terms, convert(node.data[0]))
        case "product":
            return 0 if any(get_sign(each) == 0 for each in operands) else math.prod(map(convert, operands))
        case "power":
            return _enclose_power(operands[0], node.data)
        case "pi":
            return +INTERVALS.pi
        case "abs":
            return abs(operands[0])
        case "max":
            best = max(operands, key=lambda operand: _to_interval(operand).b)
            others = [convert(operand) - convert(best) for operand in operands if operand is not best]
            if all(get_sign(difference) in (-1, 0) for difference in others):
                return best
            intervals = list(map(_to_interval, operands))
            return INTERVALS.mpf([max(each.a for each in intervals), max(each.b for each in intervals)])
        case "exp" if abs(_to_interval(operands[0])).b < MAX_EXPONENT:
            return 1 if get_sign(operands[0]) == 0 else INTERVALS.exp(_to_interval(operands[0]))
        case "log" if get_sign(operands[0]) == 1:
            is_one = is_exact(operands[0]) and operands[0] == 1
            return 0 if is_one else INTERVALS.log(_to_interval(operands[0]))
    return None


def evaluate_enclosures(nodes: Sequence[Node], inputs: Mapping[Node, Rational]) -> dict[Node, Enclosure]:
    """An enclosure of each of `nodes`, which are in order. It is exact where the arithmetic is rational."""
    values: dict[Node, Enclosure] = dict(inputs)
    for node in nodes:
        if node.operation != "variable":
            operands = [values[operand] for operand in node.operands]
            is_defined = all(operand is not None for operand in operands)
            values[node] = _enclose_operation(node, operands) if is_defined else None
    return values


def format_enclosure(value: Enclosure) -> str:
    """A short fraction as it is, and anything else as a decimal after a ≈."""
    if is_exact(value) and max(abs(value.numerator), value.denominator) < 10**13:
        return str(value)
    return "undefined" if value is None else f"≈{sp.Float(_to_interval(value).mid._mpi_[0], 15):.10g}"


def is_rational_identity(root: Node) -> bool:
    """Whether `root` is 0 as a rational function of its other nodes, as Σ eʸ/Σ eʸ − 1 is."""
    visited: dict[Node, sp.Expr] = {}

    def convert_node(node: Node) -> sp.Expr:
        if node not in visited:
            if len(visited) > MAX_IDENTITY_NODES:
                return sp.Dummy()
            if node.operation == "sum":
                offset, terms = node.list_terms()
                visited[node] = sp.Add(offset, *(weight * convert_node(term) for weight, term in terms))
            elif node.operation == "product":
                visited[node] = sp.Mul(*map(convert_node, node.operands))
            elif node.operation == "power" and node.data in (-2, -1, 2):
                visited[node] = convert_node(node.operands[0]) ** int(node.data)
            else:
                visited[node] = sp.Dummy()
        return visited[node]

    return bool(sp.cancel(convert_node(root)) == 0)


def probe_node(node: Node) -> float:
    """The value of `node` at one fixed point whose coordinates are unrelated, between 0.1 and 0.3."""
    nodes = sort_reachable([node])
    variables = [each for each in nodes if each.operation == "variable"]
    inputs = {each: np.float64(0.1 + math.sqrt(each.serial + 0.7) % 0.2) for each in variables}
    return float(evaluate_floats(nodes, inputs)[node])
