"""What a proof has established so far, and what follows from it by structure: signs and definedness."""

from collections import defaultdict
from collections.abc import Iterator
from string.templatelib import Template

import sympy as sp
from sympy.core.relational import Relational
from sympy.core.symbol import Str

from lemmacheck.theory.checker.algebra import (
    Signature,
    compute_signature,
    is_random,
    is_zero,
    normalize,
    normalize_pattern,
)
from lemmacheck.theory.language import (
    Area,
    Definition,
    Derived,
    Domain,
    Entry,
    Expect,
    Extremum,
    Index,
    Largest,
    Named,
    Power,
    Quantity,
    Rate,
    Same,
    Size,
    Terms,
    Total,
    at_most,
    list_subexpressions,
    unfold_abbreviations,
)
lazy from lemmacheck.theory.typeset import render_text

# A sign is one of these, the negative of one, or UNKNOWN. Zero counts as NONNEGATIVE.
UNKNOWN, NONNEGATIVE, POSITIVE = 0, 1, 2
ALWAYS_DEFINED = (
    *(sp.Rational, type(sp.E), type(sp.pi), sp.Add, sp.Mul, sp.exp, sp.Abs),
    *(Quantity, Total, Largest, Area, Extremum, Named, Definition, Terms, Str),
)


class ProofError(Exception):
    """A step that the checker does not accept. `relation` is what it could not establish, if anything."""

    def __init__(self, message: str | Template, relation: Relational | None = None) -> None:
        super().__init__(message)
        self.relation = relation

    def __str__(self) -> str:
        """A template is printed only here, since a step that is retried never shows its message."""
        return "".join(part if isinstance(part, str) else render_text(part.value) for part in self.args[0])


def compute_slack(relation: Relational) -> sp.Expr:
    """The right side minus the left, with abbreviations unfolded."""
    return unfold_abbreviations(relation.rhs) - unfold_abbreviations(relation.lhs)


def get_finite_domain(expr: sp.Expr) -> Domain | None:
    """The finite domain that an index, or a quantity such as the drawn action, takes its values in."""
    values = expr.quantity.values if isinstance(expr, Entry) else None
    domain: Domain | None = expr.domain if isinstance(expr, Index) else values
    return domain if domain and domain.finite else None


class Knowledge:
    """The relations that hold for every value of their free indices, and the expressions that are defined."""

    def __init__(self) -> None:
        # Keyed by a signature that renaming keeps, so that few patterns have to be computed.
        self._slacks: defaultdict[Signature, dict[tuple[sp.Expr, type], None]] = defaultdict(dict)
        self._defined: set[sp.Expr] = set()

    def record_relation(self, relation: Relational) -> None:
        """Take a defined `relation`, written with <, <= or ==, as established."""
        slack = normalize(compute_slack(relation))
        self._slacks[compute_signature(slack)][slack, type(relation)] = None

    def _match_relations(self, expr: sp.Expr) -> Iterator[tuple[int, type]]:
        """(1, kind) for each established relation with the slack `expr`, and (−1, kind) for −`expr`."""
        expr = normalize(expr)
        for slack, kind in self._slacks.get(compute_signature(expr), ()):
            if slack == expr or (pattern := normalize_pattern(slack)) == normalize_pattern(expr):
                yield 1, kind
            elif pattern == -normalize_pattern(expr):
                yield -1, kind

    def implies(self, relation: Relational) -> bool:
        """Whether `relation` is evident. Raises `ProofError` if a side is not known to be defined."""
        for side in relation.args:
            self.require_defined(side)
        slack = compute_slack(relation)
        if isinstance(relation, sp.Eq):
            return is_zero(slack) or any(kind is sp.Eq for _, kind in self._match_relations(slack))
        strict = isinstance(relation, sp.Lt)
        return self.is_above_zero(slack, strict) or self.is_above_zero(normalize(slack), strict)

    def is_above_zero(self, expr: sp.Expr, strict: bool) -> bool:
        """Whether a defined expression is evidently positive or, unless `strict`, nonnegative."""
        return self._infer_sign(expr, strict) >= (POSITIVE if strict else NONNEGATIVE)

    def _infer_sign(self, expr: sp.Expr, strict: bool) -> int:
        """The sign for every value of the free indices. Unless `strict`, it may pass over strictness."""
        shape = self._infer_structural_sign(expr, strict)
        if abs(shape) >= (POSITIVE if strict else NONNEGATIVE) or expr.is_number:
            return shape
        matches = self._match_relations(expr)
        signs = [
            sign * (POSITIVE if kind is sp.Lt else NONNEGATIVE) for sign, kind in matches if kind is not sp.Eq
        ]
        return max([shape, *sorted(signs, reverse=True)], key=abs)

    def _infer_structural_sign(self, expr: sp.Expr, strict: bool) -> int:
        if expr.is_number:
            return POSITIVE if expr.is_positive else -POSITIVE if expr.is_negative else int(expr == 0)
        if isinstance(expr, Size | sp.exp) or (isinstance(expr, Index) and expr.domain.finite):
            return POSITIVE
        if isinstance(expr, Same | sp.Abs | Index):
            return NONNEGATIVE
        if isinstance(expr, sp.log) and (isinstance(expr.args[0], Size) or get_finite_domain(expr.args[0])):
            return NONNEGATIVE
        if isinstance(expr, Power):
            return max(self._infer_sign(expr.args[0], strict), NONNEGATIVE)
        if isinstance(expr, Total | Largest | Expect):
            return self._infer_sign(expr.args[0], strict)
        if expr.is_Pow and expr.exp.is_even:
            return (
                POSITIVE if strict and abs(self._infer_sign(expr.base, strict)) == POSITIVE else NONNEGATIVE
            )
        if expr.is_Pow:
            return self._infer_sign(expr.base, strict)
        if expr.is_Mul:
            signs = [self._infer_sign(factor, strict) for factor in expr.args]
            return min(map(abs, signs)) * (-1 if sum(sign < 0 for sign in signs) % 2 else 1)
        if expr.is_Add:
            signs = [self._infer_sign(term, strict) for term in expr.args]
            return max(signs) if min(signs) > 0 else min(signs) if max(signs) < 0 else UNKNOWN
        return UNKNOWN

    def require_defined(self, expr: sp.Expr) -> None:
        """Raise `ProofError` if `expr` may not be a real number, or is outside the language.

        Abbreviations are checked as written, since unfolding them can cancel a division, root or logarithm.
        """
        if expr in self._defined:
            return
        for arg in expr.args:
            self.require_defined(arg)
        self._require_operands(expr)
        if requirement := _find_unmet_requirement(expr):
            raise ProofError(f"{expr} needs {requirement}.")
        self._defined.add(expr)
        if isinstance(expr, Size):
            self.record_relation(at_most(1, expr))
        elif isinstance(expr, Index):
            self.record_relation(at_most(expr.domain.first, expr))
            self.record_relation(at_most(expr, expr.domain.last))

    def _require_positive(self, operand: sp.Expr, expr: sp.Expr, *, strict: bool) -> None:
        if not self.is_above_zero(unfold_abbreviations(operand), strict):
            relation = (sp.Lt if strict else sp.Le)(0, operand, evaluate=False)
            raise ProofError(f"{expr} needs {operand} {'>' if strict else '>='} 0.", relation)

    def _require_operands(self, expr: sp.Expr) -> None:
        """The signs that the outermost operation of `expr` needs of its operands."""
        if isinstance(expr, Index):
            self.require_defined(expr.domain.last)
            self._require_positive(expr.domain.last, expr, strict=False)
        elif isinstance(expr, sp.log | Power):
            self._require_positive(expr.args[0], expr, strict=isinstance(expr, sp.log))
        elif expr.is_Pow and expr.exp.is_Integer:
            if (
                expr.exp < 0
                and abs(self._infer_sign(unfold_abbreviations(expr.base), strict=True)) != POSITIVE
            ):
                nonzero = sp.Lt(0, sp.Abs(expr.base, evaluate=False), evaluate=False)
                raise ProofError(f"{expr} needs {expr.base} != 0.", nonzero)
        elif expr.is_Pow and expr.exp.is_Rational:
            self._require_positive(expr.base, expr, strict=bool(expr.exp < 0))
        elif isinstance(expr, Derived) and len(expr.args) == 3:
            for node in list_subexpressions(expr.args[1]):
                has_kink = isinstance(node, sp.Abs | Extremum) or (node.is_Pow and not node.exp.is_Integer)
                if has_kink and node.has(expr.args[2]):
                    operand = node.args[0] - node.args[1] if isinstance(node, Extremum) else node.args[0]
                    self._require_positive(operand**2, f"The derivative of {node}", strict=True)


def _find_unmet_requirement(expr: sp.Expr) -> str | None:
    """What the outermost operation of `expr` needs besides signs, if `expr` lacks it."""
    match expr:
        case Index():
            end = expr.domain.last
            is_met, requirement = not is_random(end) and not end.has(Index), f"a fixed {end} >= 0"
        case Power():
            is_met, requirement = isinstance(expr.args[1], Size), "a size as its exponent"
        case Same():
            first, second = map(get_finite_domain, expr.args)
            is_met, requirement = bool(first and first == second), "two members of one finite domain"
        case Entry():
            is_met, requirement = not any(map(is_random, expr.indices)), "Same in place of a random index"
        case Expect():
            is_met, requirement = (
                len(expr.args) <= 2 and not any(map(is_random, expr.args[1:])),
                "a fixed round",
            )
        case Rate():
            entry, time = expr.args
            is_met = isinstance(entry, Entry) and isinstance(time, Index) and not time.domain.finite
            is_met = is_met and [index for index in entry.indices if index.has(time)] == [time]
            requirement = "an entry and its real index"
        case Derived():
            is_met, requirement = len(expr.args) == 3, "to come from calculus.partial"
        case _:
            is_met = isinstance(expr, (*ALWAYS_DEFINED, sp.log)) or bool(expr.is_Pow and expr.exp.is_Rational)
            requirement = "to be exact, and built from lemmacheck.theory.language"
    return None if is_met else requirement
