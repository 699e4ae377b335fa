"""Turn the text of `prove --goal` and `--given` into a statement. The text is parsed, never run."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from itertools import pairwise
from typing import NoReturn

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.algebra import normalize
from lemmacheck.theory.language import (
    Binder,
    Domain,
    Entry,
    Extremum,
    Index,
    Maximum,
    Minimum,
    Quantity,
    Terms,
    Total,
    free_indices,
    largest,
    terms,
    total,
)
from lemmacheck.theory.statement import Part, Statement

MAX_TEXT_LENGTH = 2000
MAX_GIVEN_COUNT = 50
MAX_NESTING_DEPTH = 30
MAX_DEGREE = 64
MAX_TERM_COUNT = 2000
MAX_SUM_DEPTH = 5
MAX_DIGIT_COUNT = 30
MAX_CONSTANT_EXPONENT = 1000

TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>[^\W\d²³][^\W²³]*)"
    r"|(?P<operator>\*\*|[<>=!]=|\S)"
)
SYNONYMS = {"**": "^", "=": "==", "≤": "<=", "≥": ">=", "−": "-", "·": "*"}
RELATIONS = {"<=": sp.Le, "<": sp.Lt, ">=": sp.Ge, ">": sp.Gt, "==": sp.Eq}
SYNTAX_HINTS = {
    "and": "give each hypothesis its own --given",
    "|": "write abs(x)",
    "!=": "state a sign, such as x > 0",
    "²": "write **2",
}
FUNCTIONS = ("exp", "log", "sqrt", "abs", "sum", "max", "min")


class GoalError(ValueError):
    """Text that is not a relation within the limits. The message points at the position."""


@dataclass(frozen=True)
class Node:
    """A token or, with `children`, an operation. `kind` is number, name, entry, call or operator."""

    kind: str
    text: str
    source: str
    position: int
    children: tuple[Node, ...] = ()

    def attach_children(self, *children: Node, kind: str = "operator") -> Node:
        return Node(kind, self.text, self.source, self.position, children)

    def iterate_nodes(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.iterate_nodes()

    def raise_error(self, message: str) -> NoReturn:
        start = max(self.position - 60, 0)
        excerpt = "".join(c if c.isprintable() else " " for c in self.source[start : self.position + 20])
        caret = " " * (self.position - start) + "^"
        raise GoalError(f"{message}, at column {self.position + 1}:\n    {excerpt}\n    {caret}")


class Parser:
    """Recursive descent, with Python's precedence. `^` is `**`."""

    def __init__(self, source: str) -> None:
        if len(source) > MAX_TEXT_LENGTH:
            Node("", "", source, MAX_TEXT_LENGTH).raise_error(
                f"The text exceeds {MAX_TEXT_LENGTH} characters"
            )
        self.tokens = [
            Node(str(match.lastgroup), SYNONYMS.get(match[0], match[0]), source, match.start())
            for match in TOKEN.finditer(source)
        ]
        self.tokens = [Node("end", "", source, len(source)), *reversed(self.tokens)]
        self.depth = 0

    def accept_token(self, *texts: str) -> Node | None:
        return self.tokens.pop() if self.tokens[-1].text in texts else None

    def reject_token(self, expected: str) -> NoReturn:
        token = self.tokens[-1]
        hint = f" ({SYNTAX_HINTS[token.text]})" if token.text in SYNTAX_HINTS else ""
        token.raise_error(f"Expected {expected}, found {repr(token.text) if token.text else 'the end'}{hint}")

    def parse_relations(self) -> list[Node]:
        """`0 <= x <= 1` is two relations."""
        sides, operators = [self.parse_sum()], []
        while operator := self.accept_token(*RELATIONS):
            operators.append(operator)
            sides.append(self.parse_sum())
        if not operators or self.tokens[-1].kind != "end":
            self.reject_token(f"an operator such as *, or one of {', '.join(RELATIONS)}")
        return [each.attach_children(*pair) for each, pair in zip(operators, pairwise(sides), strict=True)]

    def parse_sum(self) -> Node:
        first, summands = self.tokens[-1], [self.parse_product()]
        while operator := self.accept_token("+", "-"):
            summands.append(operator.attach_children(self.parse_product()))
        return first.attach_children(*summands, kind="sum") if summands[1:] else summands[0]

    def parse_product(self) -> Node:
        first, factors = self.tokens[-1], [self.parse_factor()]
        while operator := self.accept_token("*", "/"):
            factors.append(operator.attach_children(self.parse_factor()))
        return first.attach_children(*factors, kind="product") if factors[1:] else factors[0]

    def parse_factor(self) -> Node:
        self.depth += 1
        if self.depth > MAX_NESTING_DEPTH:
            self.tokens[-1].raise_error(f"The nesting depth exceeds {MAX_NESTING_DEPTH}")
        if operator := self.accept_token("+", "-"):
            node = operator.attach_children(self.parse_factor())
        else:
            node = self.parse_primary()
            if operator := self.accept_token("^"):
                node = operator.attach_children(node, self.parse_factor())
        self.depth -= 1
        return node

    def parse_primary(self) -> Node:
        if self.accept_token("("):
            node = self.parse_sum()
            return node if self.accept_token(")") else self.reject_token("')'")
        if self.tokens[-1].kind not in ("number", "name"):
            self.reject_token("a number, a name or '('")
        token = self.tokens.pop()
        if token.kind == "name" and (bracket := self.accept_token("(", "[")):
            kind, closing = ("call", ")") if bracket.text == "(" else ("entry", "]")
            if kind == "call" and token.text not in FUNCTIONS:
                token.raise_error(f"Unknown function {token.text!r} (choose from {', '.join(FUNCTIONS)})")
            arguments = [self.parse_sum()]
            while self.accept_token(","):
                arguments.append(self.parse_sum())
            if not self.accept_token(closing):
                self.reject_token(f"',' or {closing!r}")
            return token.attach_children(*arguments, kind=kind)
        return token


def _declare_names(nodes: list[Node]) -> dict[str, Index | Quantity]:
    """Indices share a domain if they index one axis of one quantity."""
    groups: dict[object, list[object]] = {}
    axis_counts: dict[str, int] = {}
    for node in nodes:
        links = [[each.text] for each in node.children[1:] if node.kind == "call" and node.text == "sum"]
        for axis, child in enumerate(node.children if node.kind == "entry" else ()):
            names = [each.text for each in child.iterate_nodes() if each.kind == "name"]
            links.append([*names, (node.text, axis)])  # type: ignore[list-item]
        for link in links:
            merged = list(dict.fromkeys(member for key in link for member in groups.get(key, [key])))
            groups.update(dict.fromkeys(merged, merged))
    for node in nodes:
        if node.kind == "entry" and node.text in groups:
            node.raise_error(f"{node.text} is used both as an index and as a vector")
        if node.kind in ("name", "entry") and node.text not in groups:
            count = axis_counts.setdefault(node.text, len(node.children))
            if count != len(node.children):
                node.raise_error(f"{node.text} has {len(node.children)} indices here, and {count} elsewhere")
    domains: dict[object, Domain] = {}
    taken = {node.text for node in nodes}
    for key, group in groups.items():
        if key not in domains:
            stem = min((member for member in group if isinstance(member, str)), default="n")
            name = stem.upper()
            while name in taken:
                name += "_size"
            taken.add(name)
            domains.update(dict.fromkeys(group, Domain(name, _format_latex(name))))
    quantities = {
        name: Quantity(name, _format_latex(name), *(domains[name, axis] for axis in range(count)))
        for name, count in axis_counts.items()
    }
    return {**quantities, **{key: Index(key, domains[key]) for key in groups if isinstance(key, str)}}


def _format_latex(name: str) -> str:
    return str(sp.latex(sp.Symbol(name)))


class Translator:
    """Builds the SymPy expression of a syntax tree."""

    def __init__(self, names: dict[str, Index | Quantity]) -> None:
        self.names = names
        self.partial_terms: list[sp.Expr] = []
        """Every quotient, root and logarithm: these are defined only for some values."""
        self.protected_terms: set[sp.Expr] = set()

    def translate_relation(self, node: Node) -> Relational:
        self.partial_terms, self.protected_terms = [], set()
        sides = [self.translate_node(child) for child in node.children]
        # SymPy would cancel x/x or exp(log(x)), and with it the condition that the kernel has to check.
        remaining = {
            (each.args[0], _classify_term(each)) for side in sides for each in side.atoms(sp.Pow, sp.log)
        }
        self.protected_terms = {
            t for t in self.partial_terms if (t.args[0], _classify_term(t)) not in remaining
        }
        sides = [self.translate_node(child) for child in node.children]
        for term in dict.fromkeys(term for term in self.partial_terms if term in self.protected_terms):
            # In 0*log(x) or log(x) - log(x), the protection itself vanishes.
            if not any(each.has(term) for side in sides for each in side.atoms(Terms)):
                sides[0] += terms(value=term, cancelled=-term)
        return RELATIONS[node.text](*sides, evaluate=False)

    def translate_node(self, node: Node) -> sp.Expr:
        expr = self._build_expression(node)
        if expr.has(sp.zoo, sp.nan, sp.I) or (expr.is_number and not expr.is_real):
            node.raise_error("This value is not a real number")
        if expr.is_Rational and max(abs(expr.p), expr.q) > 10**MAX_DIGIT_COUNT:
            node.raise_error(f"This number has more than {MAX_DIGIT_COUNT} digits")
        if node.children and _count_terms(expr) > MAX_TERM_COUNT:
            node.raise_error(f"This expression multiplies out to more than {MAX_TERM_COUNT} terms")
        if node.children and _count_summation_indices(expr) > MAX_SUM_DEPTH:
            node.raise_error(f"A term of this expression is summed over more than {MAX_SUM_DEPTH} indices")
        if any(abs(power.exp) > MAX_DEGREE for power in expr.atoms(sp.Pow)):
            node.raise_error(f"The exponent exceeds {MAX_DEGREE}")
        return expr

    def _build_expression(self, node: Node) -> sp.Expr:
        if node.kind == "number":
            if len(node.text) > MAX_DIGIT_COUNT or len(node.text.lower().partition("e")[2]) > 3:
                node.raise_error(f"This number has more than {MAX_DIGIT_COUNT} digits")
            return sp.Rational(Fraction(node.text))
        if node.kind in ("name", "entry"):
            return self._build_entry(node)
        if node.kind == "call" and node.text in ("sum", "max", "min"):
            return self._build_reduction(node)
        values = [self.translate_node(child) for child in node.children]
        if node.kind in ("sum", "product"):
            return (sp.Add if node.kind == "sum" else sp.Mul)(*values)
        if node.kind == "call" and len(values) != 1:
            node.raise_error(f"{node.text} takes 1 argument, not {len(values)}")
        match node.text:
            case "-":
                return -values[0]
            case "/":
                return self._build_power(node, values[0], sp.S.NegativeOne)
            case "sqrt":
                return self._build_power(node, values[0], sp.S.Half)
            case "^":
                return self._build_power(node, *values)
            case "abs":
                return sp.Abs(values[0], evaluate=bool(values[0].is_Rational))
            case "log":
                return self._build_partial_term(sp.log, values[0])
            case "exp":
                return _build_exponential(node, values[0])
        return values[0]

    def _build_power(self, node: Node, base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
        if not exponent.is_Rational:
            return _build_exponential(node, exponent * self._build_partial_term(sp.log, base))
        if max(abs(exponent), exponent.q) > MAX_DEGREE:
            node.raise_error(f"The exponent or its denominator exceeds {MAX_DEGREE}")
        is_total = exponent.is_Integer and exponent >= 0
        return base**exponent if is_total else self._build_partial_term(sp.Pow, base, exponent)

    def _build_partial_term(self, function: type[sp.Expr], *arguments: sp.Expr) -> sp.Expr:
        value = function(*arguments)
        if arguments[0].is_number:
            return value
        found = [each for each in value.atoms(sp.Pow, sp.log) if any(_classify_term(each))]
        literal = function(*arguments, evaluate=False)
        self.partial_terms += found
        return terms(value=literal) if self.protected_terms.intersection(found) else value

    def _build_entry(self, node: Node) -> sp.Expr:
        declared = self.names[node.text]
        if isinstance(declared, Index):
            return declared
        indices = [self.translate_node(child) for child in node.children]
        for child, index, domain in zip(node.children, indices, declared.axes, strict=True):
            offset, stem = index.as_coeff_Add()
            if index != 1 and not (offset in (0, 1) and (isinstance(stem, Index) or stem == domain.last)):
                child.raise_error("An index must have the form t, t + 1, 1, sum(1, t) or sum(1, t) + 1")
        return declared[tuple(indices)]

    def _build_reduction(self, node: Node) -> sp.Expr:
        if len(node.children) < 2:
            node.raise_error(f"{node.text} needs an index or a second value, as in {node.text}(x[a], a)")
        body, *others = (self.translate_node(child) for child in node.children)
        if all(isinstance(other, Index) for other in others):
            if node.text == "sum":
                return sp.Mul(*(index.domain.last for index in others)) if body == 1 else total(body, *others)
            return largest(body, *others) if node.text == "max" else -largest(-body, *others)
        if node.text == "sum":
            node.children[1].raise_error("Expected the name of an index")
        return reduce(Maximum if node.text == "max" else Minimum, others, body)


def _classify_term(term: sp.Expr) -> tuple[bool, bool]:
    """Whether a power or logarithm needs its argument to be nonzero, and to be nonnegative."""
    return (True, True) if isinstance(term, sp.log) else (bool(term.exp < 0), not term.exp.is_Integer)


def _build_exponential(node: Node, argument: sp.Expr) -> sp.Expr:
    # SymPy turns exp(n log u) into a power.
    for term in sp.Add.make_args(normalize(argument)):
        if (
            term.has(sp.log)
            and abs(term.as_coeff_Mul()[0]) > MAX_DEGREE
            and not term.atoms(Quantity)
            - {quantity for each in term.atoms(sp.log) for quantity in each.atoms(Quantity)}
        ):
            node.raise_error(f"The exponent exceeds {MAX_DEGREE}")
        if term.is_number and abs(term) > MAX_CONSTANT_EXPONENT:
            node.raise_error(f"The constant in this exponent exceeds {MAX_CONSTANT_EXPONENT}")
    return sp.exp(argument)


@cache
def _count_terms(expr: sp.Basic) -> int:
    """An upper bound on the number of terms that multiplying out `expr` handles."""
    counts = [_count_terms(argument) for argument in expr.args]
    if expr.is_Mul:
        return math.prod(counts)
    if expr.is_Pow and expr.exp.is_Integer:
        return math.comb(counts[0] + (power := min(abs(int(expr.exp)), MAX_DEGREE)) - 1, power)
    if isinstance(expr, Binder | sp.exp | sp.log | sp.Abs) or expr.is_Pow:
        return counts[0]
    return 1 if isinstance(expr, Entry) else max(sum(counts), 1) * (1 + isinstance(expr, Extremum))


@cache
def _count_summation_indices(expr: sp.Basic) -> int:
    """The most indices that the normal form gathers in one nested sum."""
    if isinstance(expr, Total):
        return 1 + _count_sum_factors(expr.body, expr.index)
    return max(map(_count_summation_indices, expr.args), default=0)


def _count_sum_factors(expr: sp.Basic, index: Index) -> int:
    if index not in free_indices(expr):
        return 0
    if isinstance(expr, Total):
        return _count_summation_indices(expr)
    counts = [_count_sum_factors(argument, index) for argument in expr.args]
    if expr.is_Pow:
        return counts[0] * max(int(expr.exp), 1)
    return sum(counts) if expr.is_Mul else max(counts, default=0)


def describe_ambiguous_names(statement: Statement) -> str:
    """A note on each variable of a parsed goal that its author may have meant as a constant or a size."""
    relations = sp.Tuple(
        *(r for part in statement.parts.values() for r in (part.conclusion, *part.hypotheses.values()))
    )
    meanings = {"e": "Euler's number is exp(1)", "pi": "it is not 3.14159..."}
    for index in sorted(relations.atoms(Index), key=str):
        meanings[index.name.upper()] = f"the size is sum(1, {index.name})"
    variables = {
        quantity.name
        for quantity in (e.quantity for e in relations.atoms(Entry) if type(e) is Entry and not e.indices)
    }
    return " ".join(f"{name} is a variable here: {meanings[name]}." for name in meanings if name in variables)


def parse_goal(goal: str, given: Sequence[str] = ()) -> Statement:
    """The statement, with the id `goal`, that the relations in `given` imply `goal`. Raises `GoalError`."""
    if len(given) > MAX_GIVEN_COUNT:
        raise GoalError(f"There are {len(given)} hypotheses, and the limit is {MAX_GIVEN_COUNT}.")
    conclusions = Parser(goal).parse_relations()
    hypotheses = [relation for text in given for relation in Parser(text).parse_relations()]
    nodes = [node for relation in (*conclusions, *hypotheses) for node in relation.iterate_nodes()]
    translate = Translator(_declare_names(nodes)).translate_relation
    parts = {str(number): Part(translate(node)) for number, node in enumerate(conclusions, 1)}
    return Statement(
        "goal",
        title=" ".join(goal.split()),
        setting=f"Given {', '.join(given)}." if given else "",
        source="",
        hypotheses={f"given_{number}": translate(node) for number, node in enumerate(hypotheses, 1)},
        conclusion=parts if len(parts) > 1 else parts["1"].conclusion,
    )
