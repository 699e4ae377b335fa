"""Facts, and the ways to combine them: certificates and earlier lemmas.

A fact holds for every value of its free indices, under the hypotheses of the proof that made it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.algebra import is_random, is_zero, list_remainders, normalize
from lemmacheck.theory.checker.knowledge import Knowledge, ProofError, compute_slack
from lemmacheck.theory.language import (
    Derived,
    Entry,
    Expect,
    Index,
    Quantity,
    Rate,
    Size,
    at_most,
    equal,
    free_indices,
    list_subexpressions,
    make_fresh_index,
    replace_entries,
    replace_indices,
    total,
    unfold_abbreviations,
)
from lemmacheck.theory.statement import Part, Statement, orient_relation

IMPLICIT_RULES = {Expect: "expectation", Derived: "differentiation"}
"""The rule that a fact rests on by containing each kind of node."""


class Line(NamedTuple):
    """One step of a proof as a reader sees it, with the rules and lemmas first needed to reach it."""

    sentence: str
    relation: Relational
    rules: tuple[str, ...]
    lemmas: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Fact:
    """A checked relation. Only its proof can make one, and no other proof accepts it."""

    proof: Kernel
    relation: Relational

    @property
    def left(self) -> sp.Expr:
        return self.relation.lhs

    @property
    def right(self) -> sp.Expr:
        return self.relation.rhs

    @property
    def is_equality(self) -> bool:
        return isinstance(self.relation, sp.Eq)

    @property
    def is_strict(self) -> bool:
        return isinstance(self.relation, sp.Lt)

    def _map_sides(
        self,
        change: Callable[[sp.Expr], sp.Expr],
        rule: str = "algebra",
        *,
        is_strictly_monotone: bool = True,
    ) -> Fact:
        """Apply `change`, which must keep order, to both sides."""
        self.proof._require_own(self)
        relate = sp.Le if self.is_strict and not is_strictly_monotone else self.relation.func
        return self.proof._accept_fact(rule, relate(*map(change, self.relation.args), evaluate=False))

    def __add__(self, other: Fact) -> Fact:
        self.proof._require_own(self, other)
        is_equality, is_strict = self.is_equality and other.is_equality, self.is_strict or other.is_strict
        relate = sp.Eq if is_equality else sp.Lt if is_strict else sp.Le
        relation = relate(self.left + other.left, self.right + other.right, evaluate=False)
        return self.proof._accept_fact("algebra", relation)

    def __mul__(self, weight: object) -> Fact:
        """Multiply by an expression, evidently nonnegative for an inequality, or by another fact's slack."""
        if isinstance(weight, Fact):
            self.proof._require_own(self, weight)
            relate = sp.Lt if self.is_strict and weight.is_strict else sp.Le
            slacks = compute_slack(self.relation) * compute_slack(weight.relation)
            return self.proof._accept_fact("algebra", relate(0, slacks, evaluate=False))
        factor = self.proof._unfold_defined(weight)
        if not self.is_equality:
            self.proof._require_evident(at_most(0, factor))
        is_positive = self.is_strict and self.proof._knowledge.implies(sp.Lt(0, factor, evaluate=False))
        return self._map_sides(lambda side: factor * side, is_strictly_monotone=is_positive)

    __rmul__ = __mul__

    def summed(self, *indices: Index) -> Fact:
        """Sum both sides over `indices`."""
        return self._map_sides(lambda side: total(side, *indices))

    def mean(self, *given: Index) -> Fact:
        """Take the expectation of both sides: given the past of a round, if one is named."""
        return self._map_sides(lambda side: Expect(side, *given), "expectation")

    def at(self, index: Index, value: Any) -> Fact:
        """The case where `index` is another index of its domain, or the first or last member."""
        domain = index.domain
        inside = value.domain == domain if isinstance(value, Index) else value in (domain.first, domain.last)
        if not inside:
            raise ProofError(f"{value} is not known to lie in {domain}.")
        return self._map_sides(lambda side: replace_indices(side, {index: value}))


class Kernel:
    """Checks a proof of `part`. `lookup` gives the part of a lemma from its id and the part's name.

    Every public attribute is read-only, and all that it returns is immutable.
    """

    def __init__(self, part: Part, lookup: Callable[[str | Statement, str], Part]) -> None:
        _require_random_expectations(part)
        self._goal, self._hypotheses = part.conclusion, part.hypotheses
        self._lookup = lookup
        self._lines: list[Line] = []
        self._rules: dict[str, None] = {}
        self._lemmas: dict[str, None] = {}
        self._facts: dict[Fact, str] = {}
        self._knowledge = Knowledge()
        self._pending = dict(part.hypotheses)
        self._admit_hypotheses()

    @property
    def goal(self) -> Relational:
        return self._goal

    @property
    def hypotheses(self) -> Mapping[str, Relational]:
        return self._hypotheses

    @property
    def lines(self) -> tuple[Line, ...]:
        return tuple(self._lines)

    @property
    def rules(self) -> tuple[str, ...]:
        """The trusted rules used so far."""
        return tuple(self._rules)

    @property
    def lemmas(self) -> tuple[str, ...]:
        """The ids of the lemmas used so far."""
        return tuple(self._lemmas)

    @property
    def facts(self) -> Mapping[Fact, str]:
        """Every fact accepted so far, with the rule that gave it."""
        return MappingProxyType(self._facts)

    def _admit_hypotheses(self) -> None:
        """A hypothesis is pending until it is known to be defined, which may take other hypotheses."""
        for name, relation in list(self._pending.items()):
            with suppress(ProofError):
                self._unfold_relation(relation)
                self._knowledge.record_relation(self._pending.pop(name))
                return self._admit_hypotheses()

    def _unfold_defined(self, expr: object) -> sp.Expr:
        self._knowledge.require_defined(expr := sp.sympify(expr))
        return unfold_abbreviations(expr)

    def _unfold_relation(self, relation: Relational) -> Relational:
        return relation.func(*map(self._unfold_defined, relation.args), evaluate=False)

    def _accept_fact(self, rule: str, relation: Relational) -> Fact:
        fact = Fact(self, self._unfold_relation(relation))
        self._facts[fact] = rule
        node_types = set(map(type, list_subexpressions(relation)))
        self._rules |= {"algebra": None, rule: None}
        self._rules |= {name: None for node_type, name in IMPLICIT_RULES.items() if node_type in node_types}
        return fact

    def _require_own(self, *facts: Fact) -> None:
        if not all(isinstance(fact, Fact) and fact in self._facts for fact in facts):
            raise ProofError("A premise is not a fact of this proof.")

    def _require_evident(self, relation: Relational, subject: str = "This step") -> None:
        if not self._knowledge.implies(relation):
            raise ProofError(f"{subject} needs {relation}, which is not established.", relation)

    def given(self, name: str) -> Fact:
        """One of the statement's hypotheses."""
        if name not in self._hypotheses:
            raise ProofError(f"There is no hypothesis {name!r}.")
        return self._accept_fact("algebra", self._hypotheses[name])

    def evident(self, relation: Relational) -> Fact:
        """An identity, a hypothesis, an earlier `derive`, or a sign that follows from those by its shape."""
        self._require_evident(relation := orient_relation(relation))
        return self._accept_fact("algebra", relation)

    def nonnegative(self, expr: sp.Expr) -> Fact:
        """`0 <= expr`, where that is evident, as for a square."""
        return self.evident(at_most(0, expr))

    def derive(self, relation: Relational, *certificate: Fact) -> Fact:
        """Check that right − left is the sum of the facts' slacks, plus something evidently nonnegative.

        An equation may count in either direction. Later steps find the result evident.
        """
        self._require_own(*certificate)
        self._unfold_relation(relation := orient_relation(relation))
        inequalities = [premise for premise in certificate if not premise.is_equality]
        is_equation = isinstance(relation, sp.Eq)
        if is_equation and inequalities:
            raise ProofError(t"{relation} is an equation, so it follows from equations only.", relation)
        strict = isinstance(relation, sp.Lt) and not any(premise.is_strict for premise in inequalities)
        slacks = {premise: normalize(compute_slack(premise.relation)) for premise in certificate}
        rest = normalize(compute_slack(relation)) - sp.Add(*map(slacks.get, inequalities))
        remainders = list_remainders(rest, [slacks[each] for each in certificate if each.is_equality])
        shortest = next(remainders)
        if not (
            (not is_equation and self._knowledge.is_above_zero(shortest, strict))
            or (not strict and (is_zero(shortest) or any(map(is_zero, remainders))))
        ):
            raise ProofError(t"{relation} does not follow: the certificate leaves {shortest}.", relation)
        fact = self._accept_fact("algebra", relation)
        self._knowledge.record_relation(relation)
        self._admit_hypotheses()
        return fact

    def show(self, sentence: str, relation: Relational, *certificate: Fact) -> Fact:
        """`derive`, as a line of the written proof."""
        fact = self.derive(relation, *certificate)
        rules = [rule for rule in self.rules if not any(rule in line.rules for line in self.lines)]
        lemmas = [lemma for lemma in self.lemmas if not any(lemma in line.lemmas for line in self.lines)]
        self._lines.append(Line(sentence, orient_relation(relation), tuple(rules), tuple(lemmas)))
        return fact

    def conclude(self, sentence: str, *certificate: Fact) -> Fact:
        """`show` the statement's own conclusion."""
        return self.show(sentence, self.goal, *certificate)

    def check_conclusion(self, fact: Fact) -> None:
        """Raise `ProofError` unless the goal is defined and `fact` states it."""
        self._require_own(fact)
        goal = self._unfold_relation(self._goal)
        is_as_strong = fact.relation.func == goal.func or (fact.is_strict and isinstance(goal, sp.Le))
        if not is_as_strong or fact.relation.args != goal.args:
            raise ProofError(f"The proof ends in {fact.relation}, which is not the statement.", self._goal)
        if self._goal.has(Derived):
            self._rules["differentiation"] = None

    def both_ways(self, forward: Fact, backward: Fact) -> Fact:
        """From u <= v and v <= u, u = v."""
        self._require_own(forward, backward)
        if not is_zero(compute_slack(forward.relation) + compute_slack(backward.relation)):
            raise ProofError(f"{backward.relation} is not the reverse of {forward.relation}.")
        return self._accept_fact("algebra", equal(forward.left, forward.right))

    def substitute(self, expr: sp.Expr, equation: Fact) -> Fact:
        """`expr` equals itself with an equation for an entry, such as `y[t + 1, a] = ...`, put in."""
        self._require_own(equation)
        self._knowledge.require_defined(expr)
        left, right = equation.left, equation.right
        if not (
            equation.is_equality and isinstance(left, Entry) and free_indices(right) <= free_indices(left)
        ):
            raise ProofError(f"{equation.relation} does not define an entry.")
        if expr.has(Rate):
            raise ProofError("Equal values need not have equal rates.")

        def replace_entry(entry: Entry) -> sp.Expr:
            pairs = zip(left.indices, entry.indices, strict=False)
            stems = [(old.as_coeff_Add()[1], new.as_coeff_Add()[1]) for old, new in pairs]
            renaming = {
                old: new
                for old, new in stems
                if isinstance(old, Index) and isinstance(new, Index) and old.domain == new.domain
            }
            matches = renaming.keys() == free_indices(left) and replace_indices(left, renaming) == entry
            return replace_indices(right, renaming) if matches else entry

        return self._accept_fact(
            "algebra", equal(expr, replace_entries(unfold_abbreviations(expr), replace_entry, frozenset()))
        )

    def use(self, id: str | Statement, values: Mapping[Entry, Any] | None = None, *, part: str = "") -> Fact:
        """A lemma's conclusion, with `values` such as `{w[a]: step * v[t, a]}` put for its quantities.

        Each of the lemma's hypotheses must then be evident here.
        """
        lemma = self._lookup(id, part)
        id = id if isinstance(id, str) else id.id
        relations = sp.Tuple(lemma.conclusion, *lemma.hypotheses.values())
        values = {entry: unfold_abbreviations(sp.sympify(value)) for entry, value in (values or {}).items()}
        for entry, value in values.items():
            _check_replaceable(entry, value, relations)
        entries = {entry.quantity: entry for entry in values}
        introduced = frozenset[Index]().union(*(free_indices(v) - free_indices(e) for e, v in values.items()))

        def replace_entry(entry: Entry) -> sp.Expr:
            if isinstance(entry, Size) or entry.quantity not in entries:
                return entry
            key = entries[entry.quantity]
            value = replace_indices(values[key], dict(zip(key.indices, entry.indices, strict=True)))
            self._knowledge.require_defined(value)
            return value

        def instantiate_relation(relation: Relational) -> Relational:
            # The lemma's own free indices stay independent of those that the values bring in.
            renaming: dict[Index, Index] = {}
            for index in free_indices(relation) & introduced:
                renaming[index] = make_fresh_index(
                    index, [*introduced, *free_indices(relation), *renaming.values()]
                )
            sides = (
                replace_entries(
                    replace_indices(unfold_abbreviations(side), renaming), replace_entry, introduced
                )
                for side in relation.args
            )
            return relation.func(*sides, evaluate=False)

        for name, hypothesis in lemma.hypotheses.items():
            self._require_evident(instantiate_relation(hypothesis), f"The hypothesis {name} of {id}")
        self._lemmas[id] = None
        return self._accept_fact("algebra", instantiate_relation(lemma.conclusion))


def _check_replaceable(entry: Entry, value: sp.Expr, lemma: sp.Tuple) -> None:
    if type(entry) is not Entry or entry.quantity.values or not lemma.has(entry.quantity):
        raise ProofError(f"{entry} is not a real quantity of the lemma.")
    domains = tuple(index.domain if isinstance(index, Index) else None for index in entry.indices)
    if domains != entry.quantity.axes or len(set(entry.indices)) < len(domains):
        raise ProofError(f"{entry} needs a different plain index on each axis.")
    if lemma.has(Expect) and is_random(value) and not entry.quantity.random:
        raise ProofError(f"The lemma takes {entry} to be constant, and {value} is random.")
    if not all(index.domain.finite for index in lemma.atoms(Index)):
        raise ProofError("A lemma in continuous time can only be used as it stands.")


def _require_random_expectations(part: Part) -> None:
    """E[Y²] = E[Y]² holds for a constant Y, and would be read as a false claim about a random one."""
    for node in list_subexpressions(sp.Tuple(part.conclusion, *part.hypotheses.values())):
        if isinstance(node, Expect) and not any(each.random for each in node.atoms(Quantity)):
            raise ProofError(
                f"Everything in {node} is constant. Declare its quantities with random=True, or remove the "
                "expectation."
            )
