"""A normal form in which equal expressions tend to look alike. Each rewriting keeps the value.

Products are multiplied out, sums and expectations are pulled apart by linearity, and bound indices get
standard names. The caller has checked that every denominator is nonzero: x/x becomes 1.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cmp_to_key, reduce
from itertools import groupby, permutations, product

import sympy as sp

from lemmacheck.theory.language import (
    Binder,
    Entry,
    Expect,
    Index,
    Quantity,
    Same,
    Total,
    free_indices,
    list_subexpressions,
    make_fresh_index,
    map_arguments,
    multiply_factors,
    replace_indices,
    total,
    unfold_abbreviations,
)

MAX_SIGN_CHOICES = 10
type Signature = tuple[int, frozenset[Quantity]]


@cache
def is_random(expr: sp.Basic) -> bool:
    """Whether `expr` has a random quantity outside every unconditional expectation."""
    if isinstance(expr, Expect) and len(expr.args) == 1:
        return False
    return bool(expr.random) if isinstance(expr, Quantity) else any(map(is_random, expr.args))


def is_zero(expr: sp.Expr) -> bool:
    """Whether `expr` normalises to 0 once its denominators are cleared."""
    expr = normalize(expr)
    factors = (factor for term in sp.Add.make_args(expr) for factor in sp.Mul.make_args(term))
    for base, power in (factor.as_base_exp() for factor in factors):
        if (base.is_Add or base.is_Mul) and power.is_Rational and power < 0:
            multiplier = base ** (-power % 1 or 1)
            return is_zero(sp.Add(*(sp.Mul(term, multiplier) for term in sp.Add.make_args(expr))))
    return bool(expr == 0)


def list_remainders(rest: sp.Expr, zeros: Sequence[sp.Expr]) -> Iterator[sp.Expr]:
    """`rest` plus or minus each of `zeros`, all in normal form. Those with the fewest terms come first.

    Past `MAX_SIGN_CHOICES` zeros, the later ones are only subtracted.
    """
    rest -= sp.Add(*zeros[MAX_SIGN_CHOICES:])
    candidates = [dict(rest.as_coefficients_dict())]
    for zero in zeros[:MAX_SIGN_CHOICES]:
        terms = zero.as_coefficients_dict()
        candidates = [
            {**sums, **{term: sums.get(term, 0) + sign * weight for term, weight in terms.items()}}
            for sums in candidates
            for sign in (1, -1)
        ]
    for sums in sorted(candidates, key=lambda sums: sum(map(bool, sums.values()))):
        yield sp.Add(*(weight * term for term, weight in sums.items() if weight))


@cache
def compute_signature(expr: sp.Expr) -> Signature:
    """The number of terms of a normal form, and its quantities. Renaming and negation keep both."""
    quantities = (node for node in list_subexpressions(expr) if isinstance(node, Quantity))
    return len(sp.Add.make_args(expr)), frozenset(quantities)


@cache
def normalize_pattern(expr: sp.Expr) -> sp.Expr:
    """The normal form with standard names for the free indices too, to compare claims about all of them."""
    expr = normalize(expr)
    indices = sorted(free_indices(expr), key=lambda index: (index.domain.name, index.name))
    return normalize(
        replace_indices(expr, {index: Index(f"?{n}", index.domain) for n, index in enumerate(indices)})
    )


def normalize(expr: sp.Expr) -> sp.Expr:
    """The normal form of a defined `expr`."""
    return _normalize_unfolded(unfold_abbreviations(expr))


@cache
def _normalize_unfolded(expr: sp.Expr) -> sp.Expr:
    if expr.is_Mul:
        return _expand_product(*map(_normalize_unfolded, expr.args))
    if expr.is_Pow:
        base = _normalize_unfolded(expr.base)
        return (
            reduce(_expand_product, [base] * int(expr.exp))
            if _is_count(expr.exp)
            else _simplify_term(base**expr.exp)
        )
    if isinstance(expr, sp.exp):
        return _expand_product(*(_simplify_term(sp.exp(term)) for term in _list_summands(expr.args[0])))
    if isinstance(expr, sp.Abs):
        inside = _normalize_unfolded(expr.args[0])
        inside = -inside if inside.could_extract_minus_sign() else inside
        return sp.Abs(inside, evaluate=bool(inside.is_number))
    if isinstance(expr, Same):
        return sp.S.One if expr.args[0] == expr.args[1] else Same(*sorted(expr.args, key=str))
    if isinstance(expr, Total):
        return sp.Add(*(_sum_term(term, expr.index) for term in _list_summands(expr.body)))
    if isinstance(expr, Expect):
        return sp.Add(*(_expect_term(term, expr.args[1:]) for term in _list_summands(expr.args[0])))
    if isinstance(expr, Binder):
        body, (index,) = _rename_bound(_normalize_unfolded(expr.body), (expr.index,))
        return expr.func(body, index)
    return map_arguments(expr, _normalize_unfolded)


def _list_summands(expr: sp.Expr) -> tuple[sp.Expr, ...]:
    return tuple(sp.Add.make_args(_normalize_unfolded(expr)))


def _is_count(power: sp.Expr) -> bool:
    return bool(power.is_Integer and power > 0)


def _expand_product(*factors: sp.Expr) -> sp.Expr:
    return sp.Add(
        *(_simplify_term(multiply_factors(*each)) for each in product(*map(sp.Add.make_args, factors)))
    )


@cache
def _simplify_term(term: sp.Expr) -> sp.Expr:
    """Finish what SymPy starts when it merges factors, as in √u √u = u. Also simplify |u|² and 1{a = b}²."""
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if base.is_Add and _is_count(power):
            return _normalize_unfolded(term)
        if (base.is_Add or base.is_Mul) and power.is_Rational and not power.is_Integer and power > 1:
            others = (other for other in sp.Mul.make_args(term) if other is not factor)
            return _expand_product(*others, base ** (power % 1), *[base] * int(power))
        if isinstance(base, sp.Abs) and power.is_Integer and power.is_even:
            return _normalize_unfolded(term.xreplace({factor: base.args[0] ** power}))
        if isinstance(base, Same) and _is_count(power - 1):
            return _simplify_term(term.xreplace({factor: base}))
    return term


@cache
def _count_binder_depth(expr: sp.Basic) -> int:
    return isinstance(expr, Binder) + max(map(_count_binder_depth, expr.args), default=0)


def _rename_bound(body: sp.Expr, bound: tuple[Index, ...]) -> tuple[sp.Expr, list[Index]]:
    """Give the indices that are about to be bound their standard names."""
    taken = free_indices(body) - set(bound)
    names = [
        make_fresh_index(Index(f"_{_count_binder_depth(body) + n}", index.domain), taken)
        for n, index in enumerate(bound)
    ]
    return _normalize_unfolded(replace_indices(body, dict(zip(bound, names, strict=True)))), names


def _pull_out_sums(factors: list[sp.Expr], taken: frozenset[Index]) -> tuple[sp.Expr, list[Index]]:
    """Write a product of sums as one body, to be summed over new indices."""
    bodies: list[sp.Expr] = []
    opened: list[Index] = []
    for factor in factors:
        base, power = factor.as_base_exp()
        for body in [base] * int(power) if isinstance(base, Total) and _is_count(power) else [factor]:
            while isinstance(body, Total):
                opened.append(make_fresh_index(Index("k", body.index.domain), [*taken, *opened]))
                body = replace_indices(body.body, {body.index: opened[-1]})
            bodies.append(body)
    return multiply_factors(*bodies), opened


def _sum_term(term: sp.Expr, index: Index) -> sp.Expr:
    inside, outside = sp.sift(sp.Mul.make_args(term), lambda f: index in free_indices(f), binary=True)
    if not inside:
        return _expand_product(term, index.domain.last)
    body, opened = _pull_out_sums(inside, free_indices(term))
    indices = [index, *opened]
    return _expand_product(*outside, sp.Add(*(_sum_product(part, indices) for part in _list_summands(body))))


def _sum_product(term: sp.Expr, indices: list[Index]) -> sp.Expr:
    """Sum one product over `indices`, in a standard order."""
    factors = sp.Mul.make_args(term)
    for same in (factor for factor in factors if isinstance(factor, Same)):
        rest = multiply_factors(*(factor for factor in factors if factor is not same))
        for index, other in permutations(same.args):
            # A drawn action may not replace the index: under an expectation it would stop being constant.
            is_replaceable = isinstance(other, Index) or index not in free_indices(rest)
            if is_replaceable and index in indices and index not in free_indices(other):
                return _normalize_unfolded(
                    total(replace_indices(rest, {index: other}), *(i for i in indices if i != index))
                )
    inside, outside = sp.sift(factors, lambda f: not free_indices(f).isdisjoint(indices), binary=True)
    body = multiply_factors(*inside)
    if any(index not in free_indices(body) for index in indices):
        return _normalize_unfolded(
            total(term, *sorted(indices, key=lambda index: index in free_indices(body)))
        )
    # Only indices that have the same description can be exchanged.
    description = {index: _describe_index(index, inside) for index in indices}
    groups = (
        permutations(group)
        for _, group in groupby(sorted(indices, key=description.__getitem__), description.get)
    )
    renamings = (_rename_bound(body, sum(order, ())) for order in product(*groups))
    sums = [total(renamed, *names) for renamed, names in renamings]
    return _expand_product(*outside, min(sums, key=cmp_to_key(sp.Basic.compare)))


def _describe_index(index: Index, factors: list[sp.Expr]) -> tuple[str, list[str]]:
    entries = (factor.as_base_exp()[0] for factor in factors if index in free_indices(factor))
    return index.domain.name, sorted(entry.quantity.name for entry in entries if isinstance(entry, Entry))


def _expect_term(term: sp.Expr, given: tuple[sp.Expr, ...]) -> sp.Expr:
    inside, outside = sp.sift(sp.Mul.make_args(term), is_random, binary=True)
    if not inside:
        return term
    body, opened = _pull_out_sums(inside, free_indices(sp.Tuple(term, *given)))
    mean = Expect(body, *given)
    return _expand_product(*outside, _normalize_unfolded(total(mean, *opened)) if opened else mean)
