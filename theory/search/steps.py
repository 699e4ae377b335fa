"""Calls in the proof language as data: the kernel runs a `Step`, and the printer writes it as Python."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.knowledge import compute_slack
from lemmacheck.theory.language import Index, make_fresh_index
from lemmacheck.theory.search.polynomials import Polynomial, get_indices, to_polynomial

if TYPE_CHECKING:
    from lemmacheck.theory.checker.proof import Proof


@dataclass(frozen=True, eq=False)
class Step:
    """`function(proof, *arguments)`, where an argument may be another step."""

    template: str
    """The call as Python source: `{0}` and `{1}` are arguments, `{all}` is all and `{rest}` all but one."""
    function: Callable[..., Fact]
    arguments: tuple[Any, ...] = ()
    sentence: str = ""
    """Set for a step that is a line of the written proof."""
    prerequisites: tuple[Step, ...] = ()
    """Steps that make a side condition of this one evident."""

    def add_prerequisites(self, *prerequisites: Step) -> Step:
        return copy.replace(self, prerequisites=prerequisites)

    def run(self, proof: Proof, results: dict[Step, Fact]) -> Fact:
        """Have `proof` check this step, unless `results` already holds its fact."""
        if self not in results:
            for step in self.prerequisites:
                step.run(proof, results)
            values = [each.run(proof, results) if isinstance(each, Step) else each for each in self.arguments]
            results[self] = self.function(proof, *values)
        return results[self]


def call_rule(name: str, *arguments: Any) -> Step:
    return Step(f"p.{name}({{all}})", lambda proof, *values: getattr(proof, name)(*values), arguments)


def call_tactic(tactic: Callable[..., Fact], *arguments: Any) -> Step:
    return Step(f"{tactic.__name__}(p, {{all}})", tactic, arguments)


def call_method(step: Step, name: str, *arguments: Any) -> Step:
    template = f"{{0}}.{name}({{rest}})"
    return Step(template, lambda _, fact, *values: getattr(fact, name)(*values), (step, *arguments))


def multiply_step(weight: sp.Expr | Step, step: Step) -> Step:
    return step if weight == 1 else Step("{0} * {1}", lambda _, factor, fact: fact * factor, (weight, step))


def add_steps(first: Step, second: Step) -> Step:
    return Step("{0} + {1}", lambda _, left, right: left + right, (first, second))


def show_relation(sentence: str, relation: Relational, *certificate: Step) -> Step:
    def run(proof: Proof, *values: Any) -> Fact:
        return proof.derive(*values)

    return Step("p.derive({all})", run, (relation, *certificate), sentence)


def instantiate_step(step: Step, values: Mapping[Index, sp.Expr], taken: list[Index]) -> Step:
    """Replace free indices all at once. `taken` lists every free index of the step's fact."""
    pending = {index: value for index, value in values.items() if index != value}
    taken = [*taken, *(value for value in values.values() if isinstance(value, Index))]
    while pending:
        index = next((index for index, value in pending.items() if value not in pending), None)
        if index is None:
            index = next(iter(pending))
            taken.append(spare := make_fresh_index(index, taken))
            pending[spare], pending[index] = pending[index], spare
        step = call_method(step, "at", index, pending.pop(index))
    return step


@dataclass(eq=False)
class Premise:
    """A fact that a certificate may use: `slack` is 0, nonnegative or positive, as `kind` says."""

    step: Step
    slack: Polynomial
    kind: type[Relational] = sp.Le
    cost: float = 0
    """Premises of lower cost are tried first."""
    reasons: tuple[str, ...] = ()
    """Noun phrases that name it in the sentence of a step."""
    instances: dict[tuple[sp.Expr, ...], Premise] = field(default_factory=dict, repr=False)

    @cached_property
    def indices(self) -> list[Index]:
        return get_indices(self.slack)


def build_premise(step: Step, relation: Relational, cost: float = 0, reason: str = "") -> Premise:
    """`relation` is what `step` gives, oriented as `<=`, `<` or `==`."""
    return Premise(
        step, to_polynomial(compute_slack(relation)), type(relation), cost, (reason,) * bool(reason)
    )


def wrap_fact(fact: Fact) -> Premise:
    """A fact that the kernel has already accepted."""
    return build_premise(Step("{0}", lambda _, same: same, (fact,)), fact.relation)
