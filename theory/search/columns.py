"""Column generation: multiples, sums and expectations of premises that can cancel a term of the goal.

A row is a monomial. For each row, every premise is matched against it term by term, which gives the weight,
the values of the premise's indices and the sums to take. The new columns bring new rows, round by round.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from typing import Any

import sympy as sp

from lemmacheck.theory.language import Entry, Index, equal
from lemmacheck.theory.search.context import Context
from lemmacheck.theory.search.linear import find_multipliers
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
    count_summation_indices,
    get_indices,
    is_reducible,
    iterate_atoms,
    multiply_monomials,
    rename_indices,
    scale_polynomial,
    to_expression,
)
from lemmacheck.theory.search.steps import (
    Premise,
    Step,
    add_steps,
    call_method,
    call_rule,
    instantiate_step,
    multiply_step,
)

STRICTNESS_ROW = "strictness"
GOAL_TERM_BONUS = 0.75
"""A column is tried earlier for each term that it shares with the goal."""
MAX_SEPARATE_EQUATIONS = 2
"""The kernel tries both signs of each equation in a certificate, so any more are added up first."""


@dataclass(eq=False)
class Column:
    """`weight * premise` under `operators`. With no premise, a term that the kernel finds nonnegative."""

    premise: Premise | None
    weight: Monomial
    operators: tuple[Operator, ...]
    sign: int
    """Makes `weight` nonnegative."""
    summand: Polynomial
    cost: float
    bonus: float = 0

    @property
    def is_free(self) -> bool:
        return self.premise is not None and self.premise.kind is sp.Eq

    @cached_property
    def vector(self) -> dict[Any, Number]:
        return dict(apply_operators(self.summand, self.operators))


@dataclass(frozen=True)
class Certificate:
    steps: list[Step]
    reasons: list[str]


type Match = tuple[Premise, Monomial, Number]


class ColumnGenerator:
    """Looks for a certificate that `goal` is 0, nonnegative or positive, as `kind` says."""

    def __init__(self, context: Context, goal: Polynomial, kind: type, premises: Sequence[Premise]) -> None:
        self.context, self.goal, self.kind = context, goal, kind
        self.premises = [premise for premise in premises if kind is not sp.Eq or premise.kind is sp.Eq]
        self.reserved = frozenset(get_indices(goal))
        self.columns: list[Column] = []
        self._summands: dict[tuple[Operator, ...], dict[Monomial, None]] = {}
        self._undecomposed_rows: list[Monomial] = []
        self._rows: dict[Monomial, set[bool]] = {}
        """For each row, whether a positive entry, a negative one or both would help to cancel it."""
        self._pending_rows: list[Monomial] = []
        self._candidates: list[Column] = []
        self._seen: set[object] = set()
        self._matches: dict[object, dict[Atom | None, list[Match]]] = {}
        atoms = list(iterate_atoms(m for slack in (goal, *(p.slack for p in self.premises)) for m in slack))
        context.register_atoms(atoms)
        for atom in dict.fromkeys([*atoms, *iterate_atoms(atom.summand for atom in atoms)]):
            self.premises += _build_identity(context, atom)
        for monomial, coefficient in goal.items():
            self._add_row(monomial, coefficient > 0)
        self._goal_signs = {
            decomposition: coefficient > 0
            for monomial, coefficient in goal.items()
            for decomposition in context.list_decompositions(monomial, self.reserved)
        }

    def _add_row(self, row: Monomial, needs_positive: bool) -> None:
        if row not in self._rows:
            self._rows[row] = set()
            self._pending_rows.append(row)
            self._undecomposed_rows.append(row)
            if self.kind is not sp.Eq and (sign := self.context.get_sign(row)):
                self.columns.append(Column(None, row, (), 1 if sign > 0 else -1, {row: sign // abs(sign)}, 0))
        self._rows[row].add(needs_positive)

    def decompose_rows(self) -> dict[tuple[Operator, ...], dict[Monomial, None]]:
        """The decompositions of all rows: the summands, by their operators."""
        for row in self._undecomposed_rows:
            for summand, operators in self.context.list_decompositions(row, self.reserved):
                self._summands.setdefault(operators, {})[summand] = None
        self._undecomposed_rows.clear()
        return self._summands

    def add_column(self, column: Column) -> None:
        depths = [count_summation_indices(monomial, column.operators) for monomial in column.summand]
        if max(depths, default=0) > MAX_SUMMATION_INDEX_COUNT:
            return
        self.context.spend_budget(sum(10 + 10 * depth**2 for depth in depths))
        if column.vector and (key := (frozenset(column.vector.items()), column.is_free)) not in self._seen:
            self._seen.add(key)
            self.columns.append(column)
            for row, coefficient in column.vector.items():
                self._add_row(row, coefficient < 0)
                if column.is_free:
                    self._add_row(row, coefficient > 0)

    def generate_columns(self, count: int) -> bool:
        """Add at most `count` columns, those that bring the fewest new rows first. False if none is left."""
        rows, self._pending_rows, summands = self._pending_rows, [], self.decompose_rows()
        for row in rows:
            for summand, operators in self.context.list_decompositions(row, self.reserved):
                self._candidates += self._match_premises(summand, operators, self._rows[row])
        self.context.spend_budget(len(self._candidates) / 4)

        def get_priority(column: Column) -> float:
            known = summands[column.operators]
            return column.cost - column.bonus + sum(monomial not in known for monomial in column.summand)

        self._candidates.sort(key=get_priority)
        chosen, self._candidates = self._candidates[:count], self._candidates[count:]
        for column in chosen:
            self.add_column(column)
        return bool(chosen)

    def _match_premises(
        self, summand: Monomial, operators: tuple[Operator, ...], needs: set[bool]
    ) -> Iterator[Column]:
        matches = self._get_matches(summand, operators)
        exponents = dict(summand)
        for key in (None, *exponents):
            self.context.spend_budget(len(matches.get(key, ())))
            for premise, term, coefficient in matches.get(key, ()):
                weight = multiply_monomials(summand, term, -1)
                if (identity := (premise, weight, operators)) in self._seen:
                    continue
                self._seen.add(identity)
                sign = 1 if premise.kind is sp.Eq else self.context.get_sign(weight)
                if not sign or not self.context.is_defined(weight) or any(is_reducible(*f) for f in weight):
                    continue
                sign //= abs(sign)
                is_needed = premise.kind is sp.Eq or (sign * coefficient > 0) in needs
                division_count = sum(e < 0 <= exponents.get(atom, 0) for atom, e in weight)
                cost = premise.cost + len(weight) / 4 + division_count + (not is_needed)
                scaled = scale_polynomial(premise.slack, weight)
                self.context.spend_budget(len(scaled))
                shared_count = sum(
                    self._goal_signs.get((monomial, operators)) == (sign * value > 0)
                    for monomial, value in scaled.items()
                )
                scaled = add_scaled({}, scaled, sign)
                yield Column(premise, weight, operators, sign, scaled, cost, GOAL_TERM_BONUS * shared_count)

    def _get_matches(
        self, summand: Monomial, operators: tuple[Operator, ...]
    ) -> dict[Atom | None, list[Match]]:
        """The terms of every instance of a premise that could match `summand`, by their atoms."""
        summed = [operator for operator in operators if isinstance(operator, Index)]
        values = dict.fromkeys((i, i.domain) for i in (*summed, *get_indices([summand, *self.goal])))
        for entry in (atom.base for atom, _ in summand if atom.kind is Entry):
            for index, domain in zip(entry.indices, entry.quantity.axes, strict=True):
                ends = {domain.first: domain.first, domain.first + 1: domain.first}
                ends |= {domain.last: domain.last, domain.last + 1: domain.last}
                values |= {(ends[index], domain): None} if index in ends else {}
        if (key := (frozenset(values), operators)) not in self._matches:
            matches = self._matches[key] = {}
            for premise in self.premises:
                choices = [[v for v, domain in values if domain == i.domain] or [i] for i in premise.indices]
                for choice in product(*choices):
                    if not all(index in choice for index in summed):
                        continue
                    instance = instantiate_premise(premise, choice)
                    if len(summed) < len(operators) and not _is_random(instance.slack):
                        continue
                    for term, coefficient in instance.slack.items():
                        for atom in tuple(atom for atom, _ in term) or (None,):
                            matches.setdefault(atom, []).append((instance, term, coefficient))
        return self._matches[key]

    def build_problem(self) -> tuple[list[Column], dict[Any, Number]]:
        """The columns and the target of the linear programme."""
        if self.kind is not sp.Lt:
            return self.columns, dict(self.goal)
        # Some multiple of the goal is a combination in which the strict columns have a total weight of 1.
        columns = [Column(None, ONE, (), 0, add_scaled({}, self.goal, -1), 0)]
        for column in self.columns:
            is_strict = column.premise is None or column.premise.kind is sp.Lt
            if is_strict and abs(self.context.get_sign(column.weight)) == 2:
                column.vector[STRICTNESS_ROW] = 1
            columns.append(column)
        return columns, {STRICTNESS_ROW: 1}

    def solve(self) -> Certificate | None:
        columns, target = self.build_problem()
        self.context.spend_budget(20 + sum(len(column.vector) for column in columns))
        solution = find_multipliers(columns, target)
        if solution is None:
            return None
        scale = next((value for column, value in solution if not column.sign), int(self.kind is not sp.Lt))
        return _build_certificate(solution, scale) if scale else None


def _is_random(polynomial: Polynomial) -> bool:
    return any(atom.is_random for atom in iterate_atoms(polynomial))


def instantiate_premise(premise: Premise, choice: tuple[sp.Expr, ...]) -> Premise:
    """`premise` with `choice` in place of its free indices."""
    if list(choice) == premise.indices:
        return premise
    if choice not in premise.instances:
        values = dict(zip(premise.indices, choice, strict=True))
        step = instantiate_step(premise.step, values, premise.indices)
        slack = rename_indices(premise.slack, values)
        premise.instances[choice] = Premise(step, slack, premise.kind, premise.cost, premise.reasons)
    return premise.instances[choice]


def _build_identity(context: Context, atom: Atom) -> list[Premise]:
    """u/u = 1, for a base u that the normal form multiplies out in the numerator only."""
    if atom.period != 1 or atom.base.is_Rational or abs(context.get_atom_sign(atom)) != 2:
        return []
    ratio = scale_polynomial(atom.expansion, ((atom, -1),))
    step = call_rule("evident", equal(1, to_expression(ratio)))
    return [Premise(step, add_scaled(ratio, {ONE: 1}, -1), sp.Eq)]


def _build_certificate(solution: Iterable[tuple[Column, Number]], scale: Number) -> Certificate:
    weights: dict[tuple[Premise, tuple[Operator, ...]], Polynomial] = {}
    for column, value in solution:
        if column.premise is not None:
            weight = weights.setdefault((column.premise, column.operators), {})
            add_scaled(weight, {column.weight: column.sign}, value)
    inequalities: list[Step] = []
    equations: list[Step] = []
    for (premise, operators), weight in weights.items():
        step = multiply_step(to_expression(weight) / sp.Rational(scale), premise.step)
        for operator in reversed(operators):
            is_sum = isinstance(operator, Index)
            step = call_method(step, "summed", operator) if is_sum else call_method(step, "mean", *operator)
        (equations if premise.kind is sp.Eq else inequalities).append(step)
    if len(equations) > MAX_SEPARATE_EQUATIONS:
        equations = [reduce(add_steps, equations)]
    reasons = dict.fromkeys(reason for premise, _ in weights for reason in premise.reasons)
    return Certificate([*inequalities, *equations], list(reasons))
