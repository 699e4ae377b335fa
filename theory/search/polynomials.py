"""The kernel's normal form as sparse polynomials, which multiply far faster than SymPy expressions.

An atom is whatever the normal form does not multiply out: an entry, a sum, a logarithm, an exponential, or
the base of a root or of a negative power. Exponents are rational, and may be negative.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cache, cached_property, reduce
from itertools import chain, count, groupby, permutations, product
from typing import Any

import sympy as sp

from lemmacheck.theory.checker.algebra import is_random, normalize
from lemmacheck.theory.language import (
    Domain,
    Entry,
    Expect,
    Index,
    Same,
    Total,
    free_indices,
    replace_indices,
    total,
)

type Number = int | Fraction
type Monomial = tuple[tuple[Atom, Number], ...]
type Polynomial = dict[Monomial, Number]
type Operator = Index | tuple[sp.Expr, ...]
"""A sum over an index, or an expectation with its conditioning round, if any."""

ONE: Monomial = ()
MAX_SUMMATION_INDEX_COUNT = 5
"""The standard form of a nested sum takes time factorial in the number of its indices."""
_RANKS = count()


class Atom:
    """Equal atoms are one object, and `rank` orders the factors of a monomial.

    A sum is kept as its `summand` and its `bound` indices, since the search builds thousands of them.
    """

    def __init__(self, base: sp.Expr | None, summand: Monomial = ONE, bound: tuple[Index, ...] = ()) -> None:
        self.rank, self.summand, self.bound = next(_RANKS), summand, bound
        self.period = 0
        """`base ** period` multiplies out to `expansion`. 0 if no power does."""
        if base is not None:
            is_compound = (
                base.is_Add or base.is_Mul or base.is_Rational or (base.is_Pow and base.exp.is_Rational)
            )
            self.base, self.period = base, 2 if isinstance(base, sp.Abs | Same) else int(bool(is_compound))
        self.kind = Total if base is None else type(base)
        parts = [atom for atom, _ in summand]
        self.indices: frozenset[Index] = (
            free_indices(base) if base is not None else frozenset(get_indices([summand])) - set(bound)
        )
        self.is_random: bool = is_random(base) if base is not None else any(a.is_random for a in parts)

    @cached_property
    def base(self) -> sp.Expr:
        return total(monomial_to_expression(self.summand), *self.bound)

    @cached_property
    def expansion(self) -> Polynomial:
        if isinstance(self.base, Same):
            return {((self, 1),): 1}
        return to_polynomial(self.base.args[0] ** 2 if isinstance(self.base, sp.Abs) else self.base)


@cache
def get_atom(base: sp.Expr) -> Atom:
    """`base` is a factor of a normal form."""
    body, bound = base, list[Index]()
    while isinstance(body, Total):
        body, bound = body.body, [*bound, body.index]
    return _get_sum_atom(_parse_product(body), bound) if bound else Atom(base)


def _get_sum_atom(summand: Monomial, bound: list[Index]) -> Atom:
    """Of all ways to give `bound` standard names, the one whose factors have the lowest ranks."""
    free = [index for index in get_indices([summand]) if index not in bound]

    def describe_index(index: Index) -> tuple[str, list[tuple[str, Number]]]:
        factors = [(a, e) for a, e in summand if index in a.indices and a.kind is Entry]
        return index.domain.name, sorted((a.base.quantity.name, exponent) for a, exponent in factors)

    ordered = sorted(bound, key=describe_index)
    names = _make_indices("_s", tuple(index.domain for index in ordered), tuple(free))
    orders = product(*(permutations(group) for _, group in groupby(ordered, describe_index)))
    renamed = (_rename_monomial(summand, dict(zip(chain(*order), names, strict=True))) for order in orders)
    return _intern_sum(min(renamed, key=lambda monomial: [(a.rank, e) for a, e in monomial]), names)


@cache
def _intern_sum(summand: Monomial, bound: tuple[Index, ...]) -> Atom:
    return Atom(None, summand, bound)


@cache
def _make_indices(prefix: str, domains: tuple[Domain, ...], taken: tuple[Index, ...]) -> tuple[Index, ...]:
    names = (name for name in map(f"{prefix}{{}}".format, count()) if all(name != i.name for i in taken))
    return tuple(Index(name, domain) for domain, name in zip(domains, names, strict=False))


def to_number(value: sp.Rational | Number) -> Number:
    numerator, denominator = int(value.numerator), int(value.denominator)
    return numerator if denominator == 1 else Fraction(numerator, denominator)


@cache
def to_polynomial(expr: sp.Expr) -> Polynomial:
    """The normal form of `expr`. The result is shared, so callers must not modify it."""
    result: Polynomial = {}
    for term in sp.Add.make_args(normalize(sp.sympify(expr))):
        coefficient, factors = term.as_coeff_Mul(rational=True)
        add_scaled(result, reduce_monomial(_parse_product(factors)), to_number(coefficient))
    return result


def _parse_product(expr: sp.Expr) -> Monomial:
    return reduce(multiply_monomials, map(_parse_factor, sp.Mul.make_args(expr)), ONE)


@cache
def _parse_factor(factor: sp.Expr) -> Monomial:
    base, exponent = factor.as_base_exp()
    if base is sp.E:
        exponent, argument = exponent.as_coeff_Mul(rational=True)
        base = sp.exp(argument)
    elif not exponent.is_Rational:
        base, exponent = factor, sp.S.One
    elif base.is_Integer:
        primes = sp.factorint(base, limit=1000).items()
        return build_monomial((get_atom(sp.Integer(prime)), to_number(n * exponent)) for prime, n in primes)
    return ((get_atom(base), to_number(exponent)),)


def build_monomial(factors: Iterable[tuple[Atom, Number]]) -> Monomial:
    return tuple(sorted((factor for factor in factors if factor[1]), key=lambda factor: factor[0].rank))


def multiply_monomials(first: Monomial, second: Monomial, power: int = 1) -> Monomial:
    """`first * second ** power`, with no power multiplied out."""
    if not second:
        return first
    exponents = dict(first)
    for atom, exponent in second:
        exponents[atom] = exponents.get(atom, 0) + power * exponent
    return build_monomial(exponents.items())


def is_reducible(atom: Atom, exponent: Number) -> bool:
    return bool(atom.period) and (exponent >= atom.period or (exponent < 0 and atom.base.is_Rational))


def reduce_monomial(monomial: Monomial) -> Polynomial:
    """Multiply out powers such as (√u)² and |u|²."""
    for atom, exponent in monomial:
        if atom.period and is_reducible(atom, exponent):
            if exponent < 0:
                rest = reduce_monomial(multiply_monomials(monomial, ((atom, 1),)))
                return add_scaled({}, rest, Fraction(1, int(atom.base)))
            return scale_polynomial(atom.expansion, multiply_monomials(monomial, ((atom, -atom.period),)))
    return {monomial: 1}


def add_scaled[Key](
    result: dict[Key, Number], addend: Mapping[Key, Number], scale: Number
) -> dict[Key, Number]:
    """Add `scale * addend` to `result` in place, and return it."""
    for key, coefficient in addend.items():
        if value := result.get(key, 0) + scale * coefficient:
            result[key] = value
        else:
            result.pop(key, None)
    return result


def scale_polynomial(polynomial: Polynomial, weight: Monomial) -> Polynomial:
    result: Polynomial = {}
    for monomial, coefficient in polynomial.items():
        add_scaled(result, reduce_monomial(multiply_monomials(monomial, weight)), coefficient)
    return result


def multiply_polynomials(first: Polynomial, second: Polynomial) -> Polynomial:
    result: Polynomial = {}
    for monomial, coefficient in second.items():
        add_scaled(result, scale_polynomial(first, monomial), coefficient)
    return result


@cache
def monomial_to_expression(monomial: Monomial) -> sp.Expr:
    return sp.Mul(*(atom.base ** sp.Rational(exponent) for atom, exponent in monomial))


def to_expression(polynomial: Polynomial) -> sp.Expr:
    return sp.Add(*(sp.Rational(value) * monomial_to_expression(key) for key, value in polynomial.items()))


def find_denominator(polynomial: Polynomial) -> Monomial:
    """The least product of roots and of sums such as 1 − u that clears those from the denominators."""
    powers: dict[Atom, Number] = {}
    for atom, exponent in chain(*polynomial):
        if exponent < 0 and (atom.period or (exponent.denominator > 1 and atom.kind is not sp.exp)):
            powers[atom] = max(powers.get(atom, 0), -exponent)
    return build_monomial(powers.items())


def split_square_factor(polynomial: Polynomial) -> tuple[Polynomial, Polynomial]:
    """(q, r) with `polynomial` = q² r, and q as large as a quick factorisation finds."""
    atoms = list(iterate_atoms(polynomial))
    exponents = [exponent for _, exponent in chain(*polynomial)]
    if not (0 < len(atoms) <= 5 and 2 < len(polynomial) <= 40 and all(e in range(9) for e in exponents)):
        return {ONE: 1}, polynomial
    ring = sp.ring([f"x{n}" for n in range(len(atoms))], sp.QQ)[0]
    whole = ring(
        {tuple(int(dict(m).get(a, 0)) for a in atoms): sp.Rational(v) for m, v in polynomial.items()}
    )
    root = math.prod((factor ** (power // 2) for factor, power in whole.sqf_list()[1]), start=ring.one)

    def convert_back(element: Any) -> Polynomial:
        return {build_monomial(zip(atoms, key, strict=True)): to_number(v) for key, v in element.terms()}

    return convert_back(root), convert_back(whole // root**2)


def get_indices(monomials: Iterable[Monomial]) -> list[Index]:
    """The free indices, sorted by name."""
    found = {index for monomial in monomials for atom, _ in monomial for index in atom.indices}
    return sorted(found, key=lambda index: (index.name, index.domain.name))


def iterate_atoms(monomials: Iterable[Monomial]) -> Iterator[Atom]:
    return iter(dict.fromkeys(atom for monomial in monomials for atom, _ in monomial))


def rename_indices(polynomial: Polynomial, values: Mapping[Index, sp.Expr]) -> Polynomial:
    result: Polynomial = {}
    for monomial, coefficient in polynomial.items():
        terms = (_rename_factor(factor, _select_values(factor[0], values)) for factor in monomial)
        add_scaled(result, reduce(multiply_polynomials, terms, reduce_monomial(ONE)), coefficient)
    return result


def _rename_monomial(monomial: Monomial, values: Mapping[Index, Index]) -> Monomial:
    """For `values` that keep distinct indices distinct, so that nothing simplifies."""
    renamed = (next(iter(_rename_factor(f, _select_values(f[0], values)))) for f in monomial)
    return build_monomial(chain(*renamed))


def _select_values(atom: Atom, values: Mapping[Index, sp.Expr]) -> tuple[tuple[Index, sp.Expr], ...]:
    return tuple(item for item in values.items() if item[0] in atom.indices)


@cache
def _rename_factor(factor: tuple[Atom, Number], changes: tuple[tuple[Index, sp.Expr], ...]) -> Polynomial:
    if not changes:
        return {(factor,): 1}
    return to_polynomial(replace_indices(monomial_to_expression((factor,)), dict(changes)))


def _rename_summand(atom: Atom, taken: Iterable[Index]) -> tuple[Monomial, tuple[Index, ...]]:
    """The summand of `atom` in new indices that are not `taken`, and those indices."""
    names = _make_indices("_t", tuple(index.domain for index in atom.bound), tuple(taken))
    return _rename_monomial(atom.summand, dict(zip(atom.bound, names, strict=True))), names


@cache
def remove_sum(atom: Atom, bound: Index, index: Index) -> Polynomial:
    """What gives `atom` when it is summed over `index`, which takes the place of `bound`."""
    others = tuple(other for other in atom.bound if other != bound)
    return apply_operators({_rename_monomial(atom.summand, {bound: index}): 1}, others)


def count_summation_indices(monomial: Monomial, operators: tuple[Operator, ...]) -> int:
    """At most how many indices one sum has, once `operators` are applied to `monomial`."""
    summed = {operator for operator in operators if isinstance(operator, Index)}
    return len(summed) + sum(len(a.bound) * int(e) for a, e in monomial if e > 0 and a.indices & summed)


def apply_operators(polynomial: Polynomial, operators: tuple[Operator, ...]) -> Polynomial:
    """Apply sums and expectations, the last of `operators` first."""
    for operator in reversed(operators):
        result: Polynomial = {}
        for monomial, coefficient in polynomial.items():
            add_scaled(result, _apply_operator(monomial, operator), coefficient)
        polynomial = result
    return polynomial


@cache
def _apply_operator(monomial: Monomial, operator: Operator) -> Polynomial:
    is_sum = isinstance(operator, Index)
    inner = tuple(f for f in monomial if (operator in f[0].indices if is_sum else f[0].is_random))
    closed = (
        _sum_monomial(inner, operator)
        if isinstance(operator, Index)
        else to_polynomial(Expect(monomial_to_expression(inner), *operator))
    )
    return scale_polynomial(closed, multiply_monomials(monomial, inner, -1))


@cache
def _sum_monomial(monomial: Monomial, index: Index) -> Polynomial:
    """Every factor of `monomial` depends on `index`. Sums among them join this one."""
    summand, bound, free = ONE, [index], get_indices([monomial])
    for atom, exponent in monomial:
        if not (atom.bound and exponent > 0 and exponent.denominator == 1):
            summand = multiply_monomials(summand, ((atom, exponent),))
            continue
        for _ in range(int(exponent)):
            inner, names = _rename_summand(atom, [*free, *bound])
            summand, bound = multiply_monomials(summand, inner), [*bound, *names]
    is_plain = not any(atom.kind is Same or is_reducible(atom, exponent) for atom, exponent in summand)
    if is_plain and set(bound) <= set(get_indices([summand])):
        return {((_get_sum_atom(summand, bound), 1),): 1}
    return to_polynomial(Total(monomial_to_expression(monomial), index))
