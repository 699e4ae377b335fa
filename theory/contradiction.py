"""Show that hypotheses contradict each other, by a certificate of 0 < 0 that the kernel checks."""

from contextlib import suppress
from itertools import product

from sympy.core.relational import Relational

from lemmacheck.theory.catalogue import statement
from lemmacheck.theory.checker.kernel import Fact, Kernel
from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import at_most, free_indices, less_than
from lemmacheck.theory.statement import Part

MAX_SEARCH_COUNT = 3


def _list_negations(fact: Fact) -> list[Relational]:
    if fact.is_equality:
        return [less_than(fact.right, fact.left), less_than(fact.left, fact.right)]
    return [(at_most if fact.is_strict else less_than)(fact.right, fact.left)]


def _list_special_cases(fact: Fact) -> list[Fact]:
    """`fact` with all its free indices at their first members, at their last, and summed over them."""
    indices = sorted(free_indices(fact.relation), key=str)
    first = last = fact
    for index in indices:
        first, last = first.at(index, index.domain.first), last.at(index, index.domain.last)
    return [first, last, fact.summed(*indices)] if indices else []


def is_contradictory(part: Part, *, is_searching: bool = False) -> bool:
    """Whether the hypotheses of `part` are shown to have no instance, at any size. False if that is open.

    It tries to derive the negation of each from the others: by multipliers or, with `is_searching`, by the
    slower certificate search.
    """
    absurdity = less_than(0, 0)
    proof = Proof(Part(absurdity, **part.hypotheses), lambda id, name: statement(id)[name])
    facts: list[Fact] = []
    for name in part.hypotheses:
        with suppress(ProofError, TypeError):
            facts.append(proof.given(name))
            facts += _list_special_cases(facts[-1])
    for fact in facts:
        with suppress(ProofError):
            Kernel.derive(proof, absurdity, fact)
            return True
    closed = [fact for fact in facts if not free_indices(fact.relation)]
    derive, choices = (proof.search, [[]]) if is_searching else (proof.derive, [[], facts])
    for fact in closed[-MAX_SEARCH_COUNT:] if is_searching else closed:
        for negation, premises in product(_list_negations(fact), choices):
            with suppress(ProofError):
                Kernel.derive(proof, absurdity, fact, derive(negation, *premises))
                return True
    return False
