"""Write a proof that the search found as Python source in the proof language."""

import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.core.relational import Relational
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.str import StrPrinter

from lemmacheck.theory import api
from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.language import (
    Domain,
    Entry,
    Index,
    Largest,
    Named,
    Node,
    Quantity,
    Size,
    Terms,
    Total,
    unfold_abbreviations,
)
from lemmacheck.theory.search.context import Context
from lemmacheck.theory.search.steps import Step
from lemmacheck.theory.statement import Statement

LINE_LENGTH = 100
INDENT = "    "
RESERVED_NAMES = re.compile(r"p|prove\w*|STATEMENT|(step|fact)_\d+")


class SourcePrinter(StrPrinter):  # type: ignore[misc]
    """`namespace` holds the names of the user's file. Any other symbol gets a line in `declarations`."""

    printmethod = None

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        super().__init__()
        self.namespace = namespace
        self.names: dict[object, str] = {
            value: name
            for name, value in reversed(list(namespace.items()))
            if isinstance(value, Domain | Quantity | Index | Entry) and not _is_reserved(name)
        }
        self.declarations: list[str] = []

    def _declare_name(self, value: object, stem: str, line: str) -> str:
        """`line` is the declaration, without the name that it starts with."""
        name = re.sub(r"\W", "_", stem.replace("'", "2")).lstrip("_")
        name = name if name.isidentifier() else f"x{name}"
        while _is_reserved(name) or name in self.namespace or name in self.names.values():
            name = f"{name}_" if not name.startswith("prove") else f"x_{name}"
        self.names[value] = name
        self.declarations.append(f"({name},){line}" if isinstance(value, Index) else name + line)
        return name

    def _print_domain(self, domain: Domain) -> str:
        if domain in self.names:
            return self.names[domain]
        size = _quote_text(domain.last.quantity.latex) if domain.finite else f"end={self._print(domain.last)}"
        return self._declare_name(
            domain, domain.name.upper(), f" = Domain({_quote_text(domain.name)}, {size})"
        )

    def _print_Index(self, index: Index) -> str:
        if index in self.names:
            return self.names[index]
        line = f" = {self._print_domain(index.domain)}.indices({_quote_text(index.name)})"
        return self._declare_name(index, index.name, line)

    def _print_Entry(self, entry: Entry) -> str:
        quantity = entry.quantity
        if entry in self.names and not entry.indices:
            return self.names[entry]
        if isinstance(entry, Size):
            return f"{self._print_domain(Domain(quantity.name, quantity.latex))}.last"
        if quantity not in self.names:
            arguments = [
                _quote_text(quantity.name),
                _quote_text(quantity.latex),
                *map(self._print_domain, quantity.axes),
            ]
            arguments += ["random=True"] * quantity.random
            arguments += [f"values={self._print_domain(quantity.values)}"] if quantity.values else []
            if len(arguments) == 2:
                return self._declare_name(entry, quantity.name, f" = scalar({', '.join(arguments)})")
            self._declare_name(quantity, quantity.name, f" = Quantity({', '.join(arguments)})")
        return f"{self.names[quantity]}[{self.stringify(entry.indices, ', ') or '()'}]"

    def _print_Node(self, node: Node) -> str:
        name = {Total: "total", Largest: "largest"}.get(type(node), type(node).__name__)
        return f"{name}({self.stringify(node.args, ', ')})"

    def _print_Named(self, node: Named) -> str:
        return f"({self._print(unfold_abbreviations(node))})"

    _print_Derived = _print_Named

    def _print_Terms(self, node: Terms) -> str:
        return f"terms({', '.join(f'{name}={self._print(term)}' for name, term in node.summands.items())})"

    def _print_Mul(self, expr: sp.Mul) -> str:
        """SymPy multiplies out 2*(u + v), which would hide the sign that a proof has shown for u + v."""
        coefficient, product = expr.as_coeff_Mul()
        factors = sorted(product.as_ordered_factors(), key=lambda factor: factor.is_Add)
        below, above = sp.sift(factors, lambda f: bool(f.is_Pow and f.exp.is_negative), binary=True)
        text = "*".join(self.parenthesize(factor, PRECEDENCE["Mul"]) for factor in above)
        divisors = [f.base if f.exp == -1 else sp.Pow(f.base, -f.exp, evaluate=False) for f in below]
        quotient = "".join(f"/{self.parenthesize(divisor, PRECEDENCE['Mul'])}" for divisor in divisors)
        if not above:
            text = f"{coefficient.p}{quotient}"
        elif coefficient.p == 1:
            text += quotient
        else:
            text = f"({text}{quotient})" if above[0].is_Add else text + quotient
            text = f"-{text}" if coefficient.p == -1 else f"{coefficient.p}*{text}"
        return text if coefficient.q == 1 else f"{text}/{coefficient.q}"

    def _print_Abs(self, expr: sp.Abs) -> str:
        return f"magnitude({self._print(expr.args[0])})"

    def _print_Rational(self, number: sp.Rational) -> str:
        return str(number.p) if number.q == 1 else f"Rational({number.p}, {number.q})"

    def _print_Relational(self, relation: Relational) -> str:
        name = {sp.Le: "at_most", sp.Lt: "less_than", sp.Eq: "equal"}[type(relation)]
        return f"{name}({self.stringify(relation.args, ', ')})"

    def parenthesize(self, item: sp.Basic, level: int, strict: bool = False) -> str:
        return str(self._print(item) if isinstance(item, Node) else super().parenthesize(item, level, strict))


def _is_reserved(name: str) -> bool:
    return bool(RESERVED_NAMES.fullmatch(name)) or keyword.iskeyword(name) or name in api.__all__


def _quote_text(text: str) -> str:
    is_plain = text.isprintable() and '"' not in text and not text.endswith("\\")
    return "r" * ("\\" in text) + f'"{text}"' if is_plain else repr(text)


def _format_call(head: str, arguments: Sequence[str], indent: str) -> str:
    line = f"{indent}{head}({', '.join(arguments)})"
    if len(line) <= LINE_LENGTH:
        return line
    return "\n".join([f"{indent}{head}(", *(f"{indent}{INDENT}{each}," for each in arguments), f"{indent})"])


class ProofWriter:
    """Writes the body of one proof function."""

    def __init__(self, printer: SourcePrinter, context: Context) -> None:
        self.printer, self.context = printer, context
        self.step_names: dict[Step, str] = {}
        self.fact_names: dict[Fact, str] = {}

    def format_argument(self, value: Any, level: int = 0) -> str:
        if isinstance(value, Fact):
            return self.fact_names.setdefault(value, f"fact_{len(self.fact_names) + 1}")
        if isinstance(value, str | sp.FunctionClass):
            return _quote_text(value) if isinstance(value, str) else value.__name__
        if isinstance(value, Relational):
            sides = (self.context.rename_bound_indices(unfold_abbreviations(side)) for side in value.args)
            return str(self.printer.doprint(value.func(*sides, evaluate=False)))
        if not isinstance(value, Step):
            expr = self.context.rename_bound_indices(unfold_abbreviations(sp.sympify(value)))
            text = str(self.printer.doprint(expr))
            if expr.is_Integer and not level:
                return f"Rational({text})"
            return f"({text})" if expr.is_Add and precedence(expr) < level else text
        if value in self.step_names:
            return self.step_names[value]
        own_level = {"{0} + {1}": PRECEDENCE["Add"], "{0} * {1}": PRECEDENCE["Mul"]}.get(value.template, 0)
        levels = [
            own_level or PRECEDENCE["Atom"] * value.template.startswith("{0}."),
            own_level + bool(own_level),
        ]
        parts = [self.format_argument(each, levels[min(n, 1)]) for n, each in enumerate(value.arguments)]
        text = value.template.format(*parts, all=", ".join(parts), rest=", ".join(parts[1:]))
        return f"({text})" if 0 < own_level < level else text

    def format_steps(self, steps: Sequence[Step], is_conclusion: bool) -> list[str]:
        """The last of `steps` is returned. With `is_conclusion`, it derives the statement itself."""
        cited = {each for step in steps for each in _list_cited_steps(step)}
        lines = []
        for step in steps:
            if not step.sentence:
                lines.append(INDENT + self.format_argument(step))
                continue
            is_last = step is steps[-1]
            arguments = [_quote_text(step.sentence), *map(self.format_argument, step.arguments)]
            head = "return p.show" if is_last else "p.show"
            if is_last and is_conclusion:
                head, arguments = "return p.conclude", [arguments[0], *arguments[2:]]
            elif step in cited:
                self.step_names[step] = f"step_{len(self.step_names) + 1}"
                head = f"{self.step_names[step]} = p.show"
            lines.append(_format_call(head, arguments, INDENT))
        return lines


def _list_cited_steps(step: Step) -> Iterable[Step]:
    for argument in step.arguments:
        if isinstance(argument, Step):
            yield from [argument] if argument.sentence else _list_cited_steps(argument)


def _format_imports(source: str, namespace: Mapping[str, Any]) -> str:
    used = set(re.findall(r"(?<![\w.])\w+", re.sub(r'"[^"\n]*"', "", source)))
    names = [
        name for name in sorted(api.__all__) if name in used and namespace.get(name) is not getattr(api, name)
    ]
    line = f"from lemmacheck.statements import {', '.join(names)}" if names else ""
    return line if len(line) <= LINE_LENGTH else _format_call("from lemmacheck.statements import ", names, "")


def format_proof(
    statement: Statement,
    part: str,
    steps: Sequence[Step],
    context: Context,
    namespace: Mapping[str, Any] | None,
) -> str:
    """A proof function for a file with the names of `namespace` or, if that is None, a whole file."""
    printer = SourcePrinter(namespace or {})
    variable = next((name for name, value in printer.namespace.items() if value is statement), "STATEMENT")
    definition = _format_statement(printer, statement, part) if namespace is None else ""
    body = ProofWriter(printer, context).format_steps(steps, is_conclusion=True)
    part = part if namespace is not None else ""
    name = re.sub(r"\W", "_", f"prove_{statement.id}_{part}").strip("_")
    head = f"@{variable}.proof({_quote_text(part) if part else ''})\ndef {name}(p):"
    if namespace is not None:
        return _format_function(head, body, printer)
    source = "\n".join([*printer.declarations, "", definition, "", "", head, *body]).lstrip()
    return f"{_format_imports(source, {})}\n\n{source}\n"


def format_search(
    steps: Sequence[Step], context: Context, facts: Sequence[Fact], namespace: Mapping[str, Any]
) -> str:
    """A function to call in place of `p.search(relation, *facts)`, as `prove_step(p, *facts)`."""
    writer = ProofWriter(SourcePrinter(namespace), context)
    parameters = ["p", *map(writer.format_argument, facts)]
    body = writer.format_steps(steps, is_conclusion=False)
    return _format_function(f"def prove_step({', '.join(parameters)}):", body, writer.printer)


def _format_function(head: str, body: list[str], printer: SourcePrinter) -> str:
    imports = _format_imports("\n".join([*printer.declarations, *body]), printer.namespace)
    preamble = [INDENT + line for line in (*imports.splitlines(), *printer.declarations)]
    return "\n".join([head, *preamble, *[""] * bool(preamble), *body, ""])


def _format_statement(printer: SourcePrinter, statement: Statement, name: str) -> str:
    part = statement[name]
    hypotheses = [
        f"{INDENT * 2}{_quote_text(key)}: {printer.doprint(value)}," for key, value in part.hypotheses.items()
    ]
    lines = [f"STATEMENT = Statement(\n{INDENT}{_quote_text(statement.id)},"]
    lines += [f"{INDENT}hypotheses={{", *hypotheses, f"{INDENT}}},"] if hypotheses else []
    return "\n".join([*lines, f"{INDENT}conclusion={printer.doprint(part.conclusion)},", ")"])
