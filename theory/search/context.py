"""What the search knows of monomials under one proof's hypotheses: their signs, and the bodies of sums."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

import sympy as sp

from lemmacheck.theory.language import (
    Binder,
    Domain,
    Expect,
    Index,
    Size,
    Total,
    free_indices,
    make_fresh_index,
    map_arguments,
    replace_indices,
)
from lemmacheck.theory.search.polynomials import (
    Atom,
    Monomial,
    Operator,
    apply_operators,
    get_indices,
    multiply_monomials,
    remove_sum,
    scale_polynomial,
    to_polynomial,
)

if TYPE_CHECKING:
    from lemmacheck.theory.checker.proof import Proof

type Decomposition = tuple[Monomial, tuple[Operator, ...]]
"""A summand and the operators, outermost first, that turn it into a monomial."""

MAX_OPERATOR_COUNT = 4
MAX_DECOMPOSITION_COUNT = 24


class BudgetExhaustedError(Exception):
    """The search has done all the work that its budget allows."""


class Context:
    """`expressions` supply the names of indices. `budget` counts work, so that no result depends on time."""

    def __init__(self, proof: Proof, expressions: Iterable[sp.Basic], budget: float) -> None:
        self.proof, self.budget = proof, budget
        self.indices: dict[Domain, list[Index]] = {}
        self.stated_atoms: set[Atom] = set()
        self._signs: dict[Atom, int] = {}
        self._decompositions: dict[tuple[Monomial, frozenset[Index]], list[Decomposition]] = {}
        found = {index for expr in expressions for index in expr.atoms(Index)}
        for index in sorted(found, key=lambda index: (index.name, index.domain.name)):
            self.indices.setdefault(index.domain, []).extend([index] * (not index.name.startswith("_")))

    def spend_budget(self, work: float) -> None:
        self.budget -= work
        if self.budget < 0:
            raise BudgetExhaustedError

    def clear_signs(self) -> None:
        """Call this after the proof has established something."""
        self._signs.clear()

    def register_atoms(self, atoms: Iterable[Atom]) -> None:
        """The proof may know the sign of these sums. That of any other is read from its summand."""
        for atom in atoms:
            if atom.bound and atom not in self.stated_atoms:
                self.stated_atoms.add(atom)
                self._signs.pop(atom, None)

    def get_atom_sign(self, atom: Atom) -> int:
        """2 if evidently positive, 1 if nonnegative, their negatives, or 0 if unknown."""
        if atom not in self._signs:
            is_new_sum = atom.bound and atom not in self.stated_atoms
            self._signs[atom] = (
                self.get_sign(atom.summand) if is_new_sum else self.proof.get_evident_sign(atom.base)
            )
        return self._signs[atom]

    def get_sign(self, monomial: Monomial) -> int:
        """As `get_atom_sign`, for a monomial that is defined."""
        sign, magnitude = 1, 2
        for atom, exponent in monomial:
            atom_sign = self.get_atom_sign(atom)
            if exponent % 2:
                if not atom_sign:
                    return 0
                sign *= 1 if atom_sign > 0 else -1
            magnitude = min(magnitude, max(abs(atom_sign), 1))
        return sign * magnitude

    def is_defined(self, monomial: Monomial) -> bool:
        return all(
            (exponent > 0 or abs(self.get_atom_sign(atom)) == 2)
            and (exponent.denominator == 1 or self.get_atom_sign(atom) > 0)
            for atom, exponent in monomial
            if exponent < 0 or exponent.denominator != 1
        )

    def choose_index(self, domain: Domain, taken: Iterable[Index]) -> Index:
        """An index of `domain` whose name is not taken, one of the statement's own if possible."""
        taken = list(taken)
        known = self.indices.get(domain) or [Index("k", domain)]
        names = {index.name for index in taken}
        return next((index for index in known if index.name not in names), make_fresh_index(known[0], taken))

    def rename_bound_indices(self, expr: sp.Expr) -> sp.Expr:
        """`expr` with the statement's own indices, in a standard order, in place of the normal form's."""
        if isinstance(expr, Binder):
            index = self.choose_index(expr.index.domain, free_indices(expr))
            return expr.func(
                self.rename_bound_indices(replace_indices(expr.body, {expr.index: index})), index
            )
        return map_arguments(expr, self.rename_bound_indices)

    def list_decompositions(
        self, monomial: Monomial, reserved: frozenset[Index] = frozenset()
    ) -> list[Decomposition]:
        """The ways to write `monomial` as sums and expectations of a summand, starting with itself."""
        if (monomial, reserved) not in self._decompositions:
            decompositions: list[Decomposition] = [(monomial, ())]
            seen = {(monomial, frozenset[Operator]())}
            for summand, operators in decompositions:
                if len(operators) == MAX_OPERATOR_COUNT or len(decompositions) > MAX_DECOMPOSITION_COUNT:
                    break
                taken = [*reserved, *get_indices([summand]), *(o for o in operators if isinstance(o, Index))]
                for inner, operator in self._decompose_factor(summand, taken):
                    if (key := (inner, frozenset([*operators, operator]))) not in seen:
                        seen.add(key)
                        decompositions.append((inner, (*operators, operator)))
            self._decompositions[monomial, reserved] = decompositions
            self.spend_budget(10 * len(decompositions))
        return self._decompositions[monomial, reserved]

    def _decompose_factor(
        self, monomial: Monomial, taken: list[Index]
    ) -> Iterator[tuple[Monomial, Operator]]:
        for atom, exponent in monomial:
            if exponent < 1 or atom.kind not in (Total, Expect, Size):
                continue
            rest = multiply_monomials(monomial, ((atom, -1),))
            for domain in self.indices if atom.kind is Size else ():
                if domain.finite and domain.last == atom.base:
                    yield rest, self.choose_index(domain, taken)
            for bound in atom.bound:
                index = self.choose_index(bound.domain, taken)
                if len(summands := remove_sum(atom, bound, index)) == 1:
                    yield multiply_monomials(rest, next(iter(summands))), index
            if not any(other.is_random for other, _ in rest):
                yield from (
                    (multiply_monomials(rest, body), given) for body, given in _remove_expectation(atom)
                )


@cache
def _remove_expectation(atom: Atom) -> list[tuple[Monomial, tuple[sp.Expr, ...]]]:
    """The normal form has its expectations inside its sums, so look for one there too."""
    summand = atom.summand or ((atom, 1),)
    decompositions = []
    for mean, exponent in summand:
        if mean.kind is Expect and exponent == 1 and not sp.Tuple(*mean.base.args[1:]).has(*atom.bound):
            rest = multiply_monomials(summand, ((mean, -1),))
            inner = apply_operators(scale_polynomial(to_polynomial(mean.base.args[0]), rest), atom.bound)
            if len(inner) == 1 and not any(other.is_random for other, _ in rest):
                decompositions.append((next(iter(inner)), mean.base.args[1:]))
    return decompositions
