"""LaTeX and plain text for statements and proofs, in a textbook's order where SymPy's own is alphabetical."""

from collections.abc import Iterable
from functools import cache
from typing import Any

import sympy as sp
from sympy.core.relational import Relational
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from lemmacheck.theory.language import (
    Area,
    Binder,
    Entry,
    Expect,
    Index,
    Largest,
    Maximum,
    Minimum,
    Named,
    Size,
    Terms,
    Total,
    free_indices,
)

FUNCTION_NAMES = {
    Total: "sum",
    Largest: "max",
    Area: "integral",
    Expect: "E",
    Maximum: "max",
    Minimum: "min",
    sp.Abs: "abs",
}


def _rank_factor(factor: sp.Expr) -> tuple[bool, ...]:
    """Numbers, then parameters, sizes, indexed factors, then sums and logarithms, which have no bracket."""
    base = factor.as_base_exp()[0]
    is_open_ended = isinstance(factor, Binder | sp.log)
    plain = isinstance(base, Entry) or (base.is_Add and not base.has(Named, Binder))
    indexed = bool(free_indices(factor))
    return (
        is_open_ended,
        not factor.is_Number,
        not factor.is_number,
        indexed,
        not plain,
        isinstance(base, Size),
    )


class TextbookPrinter(LatexPrinter):  # type: ignore[misc]
    def _print_Add(self, expr: sp.Add, order: None = None) -> str:
        has_index = any(isinstance(term, Index | Size) for term in expr.args)

        def rank_term(term: sp.Expr) -> tuple[bool, bool]:
            """Negative terms go last, and a number first, as in 1 − β, except in t + 1."""
            return term.as_coeff_Mul()[0].is_negative, term.is_number == has_index

        terms = sorted(expr.as_ordered_terms(), key=rank_term)
        return " + ".join(map(self._print, terms)).replace("+ -", "-")

    def _print_Mul(self, expr: sp.Mul) -> str:
        if expr.as_coeff_Mul()[0] < 0:
            return "- " + self._render_product([-expr])
        above, below = sp.fraction(expr, exact=True)
        factors = sorted((f for f in sp.Mul.make_args(above) if f != 1), key=_rank_factor)
        if below == 1:
            return self._render_product(factors)
        sums = [factor for factor in factors if isinstance(factor, Binder)]
        rest = sp.Mul(*(factor for factor in factors if factor not in sums))
        return rf"\frac{{{self._print(rest)}}}{{{self._print(below)}}} {self._render_product(sums)}".rstrip()

    def _render_product(self, factors: list[sp.Expr]) -> str:
        def needs_brackets(factor: sp.Expr) -> bool:
            is_open_ended = isinstance(factor, Binder | sp.log) and factor is not factors[-1]
            return is_open_ended or isinstance(factor, sp.Add | Terms)

        texts = [self._add_parens(self._print(f)) if needs_brackets(f) else self._print(f) for f in factors]
        return " ".join(texts[:1] + [rf"\cdot {text}" if text[0].isdigit() else text for text in texts[1:]])

    def _print_Pow(self, expr: sp.Pow) -> str:
        if isinstance(expr.base, Named) and "^" in (base := self._print(expr.base)) and expr.exp > 1:
            return f"{self._add_parens(base)}^{{{self._print(expr.exp)}}}"
        return str(super()._print_Pow(expr))

    def _print_log(self, expr: sp.log, exp: str | None = None) -> str:
        if exp is None and isinstance(expr.args[0], Entry | Binder):
            return rf"\log {self._print(expr.args[0])}"
        return str(super()._print_log(expr, exp))


class PlainPrinter(StrPrinter):  # type: ignore[misc]
    """The notation of `prove --goal`, extended to expectations and integrals."""

    def _print(self, expr: Any, **options: Any) -> str:
        if isinstance(expr, Terms):
            return " + ".join(map(self._print, expr.summands.values())).replace("+ -", "- ")
        if isinstance(expr, Index) and expr.name.startswith("_"):
            return f"k{expr.name[1:]}"
        if (name := FUNCTION_NAMES.get(type(expr))) is None:
            return str(super()._print(expr, **options))
        return f"{name}({', '.join(map(self._print, expr.args))})"

    def _print_Relational(self, expr: Relational) -> str:
        return f"{self._print(expr.lhs)} {expr.rel_op} {self._print(expr.rhs)}"


def _sort_free_indices(relation: sp.Basic) -> list[Index]:
    is_relation = isinstance(relation, Relational)
    return sorted(free_indices(relation) if is_relation else (), key=lambda index: index.name)


def render_text(expr: sp.Basic) -> str:
    """`expr` as one line of plain text. A relation ends with the free indices that it holds for."""
    indices = ", ".join(index.name for index in _sort_free_indices(expr))
    return str(PlainPrinter().doprint(expr)) + (f" for all {indices}" if indices else "")


@cache
def render_latex(expr: sp.Basic) -> str:
    """`expr` in LaTeX. A relation ends with the free indices that it holds for."""
    indices = ", ".join(index.name for index in _sort_free_indices(expr))
    return str(TextbookPrinter().doprint(expr)) + (rf" \quad \forall {indices}" if indices else "")


def render_single_root(product: sp.Expr) -> str:
    """A product of roots of positive factors, written as one root."""
    degree = sp.ilcm(1, 1, *(factor.as_base_exp()[1].q for factor in sp.Mul.make_args(product)))
    sign = r"\sqrt" if degree == 2 else rf"\sqrt[{degree}]"
    return render_latex(product) if degree == 1 else f"{sign}{{{render_latex(product**degree)}}}"


def render_definitions(relations: Iterable[sp.Basic]) -> dict[str, str]:
    """The definition of each abbreviation that is more than another name for one entry."""
    definitions: dict[str, str] = {}
    for node in sp.preorder_traversal(sp.Tuple(*relations)):
        if isinstance(node, Named) and not isinstance(node.body, Entry):
            definitions.setdefault(node.name, f"{render_latex(node)} = {render_latex(node.body)}")
    return definitions
