"""Squares for a certificate, also under sums: first of binomials, then those of a Gram matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, islice
from typing import Any

import numpy as np

from lemmacheck.theory.search.columns import Certificate, Column, ColumnGenerator, instantiate_premise
from lemmacheck.theory.search.linear import presolve
from lemmacheck.theory.search.polynomials import (
    MAX_SUMMATION_INDEX_COUNT,
    ONE,
    Atom,
    Monomial,
    Number,
    Operator,
    Polynomial,
    add_scaled,
    apply_operators,
    build_monomial,
    count_summation_indices,
    is_reducible,
    multiply_monomials,
    multiply_polynomials,
    reduce_monomial,
    scale_polynomial,
    to_expression,
    to_number,
)
from lemmacheck.theory.search.semidefinite import Array, find_gram_matrices
from lemmacheck.theory.search.steps import Premise, call_rule, multiply_step

MAX_BASIS_SIZE = 14
MAX_BLOCK_COUNT = 40
MAX_ROW_COUNT = 350
MAX_COMPLETED_ROW_COUNT = 60
DENOMINATORS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 60, 240)


@dataclass(eq=False)
class Block:
    """The terms `weight * factor * q ** 2` under `operators`, for q in the span of `basis`."""

    operators: tuple[Operator, ...]
    weight: Monomial
    sign: int
    factor: Premise | None
    basis: list[Monomial]

    def expand_product(self, polynomial: Polynomial) -> Polynomial:
        product = multiply_polynomials(self.factor.slack, polynomial) if self.factor else polynomial
        return add_scaled({}, scale_polynomial(product, self.weight), self.sign)

    def build_column(self, form: Polynomial) -> Column:
        square, power = multiply_polynomials(form, form), to_expression(form) ** 2
        step = multiply_step(power, self.factor.step) if self.factor else call_rule("nonnegative", power)
        reasons = ("a square", *(self.factor.reasons if self.factor else ()))
        premise = Premise(step, square, reasons=reasons)
        return Column(premise, self.weight, self.operators, self.sign, self.expand_product(square), len(form))


@dataclass(eq=False)
class GramEntry:
    block: Block
    first: Monomial
    second: Monomial
    vector: Polynomial
    cost: float = 0

    @property
    def is_free(self) -> bool:
        return self.first != self.second


def solve_with_squares(
    generator: ColumnGenerator, factors: Sequence[Premise], count: int
) -> Certificate | None:
    """Add at most `count` squares of binomials and then, if need be, those of a Gram matrix."""
    blocks = _list_blocks(generator, factors)
    _add_binomial_squares(generator, blocks, count)
    return generator.solve() or (generator.solve() if _add_gram_squares(generator, blocks) else None)


def _list_blocks(generator: ColumnGenerator, factors: Sequence[Premise]) -> list[Block]:
    """Group the rows that are a nonnegative weight times a square, or that times a term of a factor."""
    units: dict[Atom, Number] = {}
    for summands in generator.decompose_rows().values():
        for atom, exponent in (factor for summand in summands for factor in summand):
            units[atom] = min(units.get(atom, 1), to_number(Fraction(1, exponent.denominator)))
    blocks = []
    for operators, summands in generator.decompose_rows().items():
        generator.context.spend_budget(len(summands) * 5)
        bases: dict[Monomial, list[Monomial]] = {} if operators else {ONE: [ONE]}
        for summand in summands:
            weight = build_monomial((a, to_number(e % (2 * units[a]))) for a, e in summand)
            root = _halve_monomial(multiply_monomials(summand, weight, -1))
            if generator.context.get_sign(weight) and root not in bases.setdefault(weight, []):
                bases[weight].append(root)
        indices = (*(o for o in operators if not isinstance(o, tuple)), *sorted(generator.reserved, key=str))
        instances = [
            instantiate_premise(
                f, tuple(next((j for j in indices if j.domain == i.domain), i) for i in f.indices)
            )
            for f in factors
        ]
        for weight, roots in bases.items():
            sign = 1 if generator.context.get_sign(weight) > 0 else -1
            basis = _complete_basis(generator, roots[:MAX_BASIS_SIZE], weight, summands)
            for factor in (None, *instances):
                block = Block(operators, weight, sign, factor, basis)
                block.basis = _prune_basis(block, summands)[:MAX_BASIS_SIZE]
                generator.context.spend_budget(len(basis) ** 2)
                if len(block.basis) > 1:
                    blocks.append(block)
    return sorted(blocks, key=lambda block: block.factor is not None)[:MAX_BLOCK_COUNT]


def _get_degree(monomial: Monomial) -> Number:
    return sum(exponent for _, exponent in monomial)


def _halve_monomial(monomial: Monomial) -> Monomial:
    return tuple((atom, to_number(Fraction(exponent, 2))) for atom, exponent in monomial)


def _complete_basis(
    generator: ColumnGenerator, roots: list[Monomial], weight: Monomial, summands: dict[Monomial, None]
) -> list[Monomial]:
    """Add monomials, such as √u and |u|, whose square is no row but that a cross term needs or cancels."""
    basis = dict.fromkeys(roots)
    degree = max(map(_get_degree, roots))
    for summand in islice(summands, MAX_COMPLETED_ROW_COUNT):
        generator.context.spend_budget(len(roots))
        for root in roots:
            other = multiply_monomials(multiply_monomials(summand, weight, -1), root, -1)
            if all(e > 0 for _, e in other) and (
                any(atom.period for atom, _ in other) or (len(roots) < 4 and _get_degree(other) <= degree)
            ):
                basis[other] = None
    for first, second in combinations(roots, 2):
        product = multiply_monomials(first, second)
        if all(exponent % 2 == 0 for _, exponent in product):
            basis[_halve_monomial(product)] = None
    usable = (m for m in basis if generator.context.is_defined(m) and not any(is_reducible(*f) for f in m))
    return list(usable)[: 2 * MAX_BASIS_SIZE]


def _prune_basis(block: Block, summands: dict[Monomial, None]) -> list[Monomial]:
    """Keep the monomials that have a cross term among the rows."""

    def count_new_rows(first: Monomial, second: Monomial) -> tuple[int, int]:
        product = block.expand_product(reduce_monomial(multiply_monomials(first, second)))
        return sum(monomial not in summands for monomial in product), len(product)

    basis = [m for m in block.basis if block.factor is None or not count_new_rows(m, m)[0]]
    kept: set[Monomial] = set()
    for pair in combinations(basis, 2):
        new_count, row_count = count_new_rows(*pair)
        if new_count < row_count and (block.factor is None or not new_count):
            kept.update(pair)
    return [monomial for monomial in basis if monomial in kept]


def _add_binomial_squares(generator: ColumnGenerator, blocks: list[Block], count: int) -> None:
    """Add up to `count` squares (u ± v)² whose cross term is a row."""
    columns = (
        block.build_column({first: 1, second: sign})
        for block in blocks
        if block.factor is None
        for first, second in combinations(block.basis, 2)
        if multiply_monomials(multiply_monomials(first, second), block.weight)
        in generator.decompose_rows()[block.operators]
        for sign in (-1, 1)
    )
    for _, column in zip(range(count), columns, strict=False):
        generator.add_column(column)


def _add_gram_squares(generator: ColumnGenerator, blocks: list[Block]) -> bool:
    """Solve the semidefinite relaxation, and add squares that span a neighbourhood of its solution."""
    columns, target = generator.build_problem()
    entries = []
    for block in blocks:
        squares = (multiply_monomials(block.weight, monomial, 2) for monomial in block.basis)
        if any(
            count_summation_indices(each, block.operators) > MAX_SUMMATION_INDEX_COUNT for each in squares
        ):
            continue
        generator.context.spend_budget(len(block.basis) ** 2 * (3 + 10 * len(block.operators)))
        for first, second in combinations_with_replacement(block.basis, 2):
            summand = block.expand_product(reduce_monomial(multiply_monomials(first, second)))
            entries.append(GramEntry(block, first, second, apply_operators(summand, block.operators)))
    variables: list[Column | GramEntry] = [*columns, *entries]
    while True:
        if (remaining := presolve(variables, target)) is None:
            return False
        diagonal = {(v.block, v.first) for v in remaining if isinstance(v, GramEntry) and not v.is_free}
        variables = [
            v
            for v in remaining
            if isinstance(v, Column) or {(v.block, v.first), (v.block, v.second)} <= diagonal
        ]
        if len(variables) == len(remaining):
            break
    rows = {row: n for n, row in enumerate(dict.fromkeys(row for v in variables for row in v.vector))}
    linked = {v.block for v in variables if isinstance(v, GramEntry) and v.is_free}
    if not linked or len(rows) > MAX_ROW_COUNT:
        return False
    generator.context.spend_budget(3000 + len(rows) * len(variables) / 5)

    def to_array(vector: dict[Any, Number]) -> Array:
        array = np.zeros(len(rows))
        array[[rows[row] for row in vector]] = [float(value) for value in vector.values()]
        return array

    bases = {block: [m for m in block.basis if (block, m) in diagonal] for block in blocks if block in linked}
    matrices = {block: np.zeros((len(rows), len(basis), len(basis))) for block, basis in bases.items()}
    free, scalars = [np.zeros(len(rows))], [np.zeros(len(rows))]
    for v in variables:
        if isinstance(v, GramEntry) and v.block in linked:
            i, j = bases[v.block].index(v.first), bases[v.block].index(v.second)
            matrices[v.block][:, i, j] = matrices[v.block][:, j, i] = to_array(v.vector)
        else:
            (free if v.is_free else scalars).append(to_array(v.vector))
    by_size: dict[int, list[Block]] = {}
    for block, basis in bases.items():
        by_size.setdefault(len(basis), []).append(block)
    groups = [np.stack([matrices[block] for block in group], axis=1) for group in by_size.values()]
    groups.append(np.stack(scalars, axis=1)[..., None, None])
    solution = find_gram_matrices(groups, np.stack(free, axis=1), to_array(target))
    if solution is None:
        return False
    for group, (primals, duals) in zip(by_size.values(), solution, strict=False):
        for block, primal, dual in zip(group, primals, duals, strict=True):
            for coefficients in _list_rational_forms(primal, dual):
                form = {m: to_number(c) for m, c in zip(bases[block], coefficients, strict=True) if c}
                generator.add_column(block.build_column(form))
    return True


def _round_to_fraction(value: float, tolerance: float) -> Fraction:
    candidates = (Fraction(round(value * denominator), denominator) for denominator in DENOMINATORS)
    close = (each for each in candidates if abs(each - value) <= tolerance * max(1, abs(value)))
    return next(close, Fraction(value).limit_denominator(1000))


def _list_rational_forms(primal: Array, dual: Array) -> Iterator[Any]:
    """Rational vectors in the range of `primal` whose squares have it in the interior of their cone."""
    values, vectors = np.linalg.eigh(primal)
    in_range = values > np.maximum(np.einsum("ik,ij,jk->k", vectors, dual, vectors), 1e-7)
    echelon, pivots = vectors[:, in_range].T.copy(), list[int]()
    for row in range(len(echelon)):
        pivots.append(int(np.abs(echelon[row]).argmax()))
        echelon[row] /= echelon[row, pivots[-1]]
        echelon -= np.outer(echelon[:, pivots[-1]] * (np.arange(len(echelon)) != row), echelon[row])
    if not pivots:
        return
    # Where the inequality is tight, every square must vanish, so this basis has to be recovered exactly.
    basis = np.vectorize(_round_to_fraction, otypes=[object])(echelon, 2e-3)
    yield from basis
    factor = np.linalg.cholesky(primal[np.ix_(pivots, pivots)]).T
    scales = np.diag(factor)
    for tolerance in (0.1, 1e-3):
        forms = np.vectorize(_round_to_fraction, otypes=[object])(factor / scales[:, None], tolerance) @ basis
        yield from forms
    for i, j in combinations(range(len(forms)), 2):
        ratio = Fraction(2) ** round(np.log2(scales[j] / scales[i]))
        yield from (forms[i] + ratio * forms[j], forms[i] - ratio * forms[j])
