"""The second line of defence: evaluate all that a proof accepted on instances of its hypotheses."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

import numpy as np
from sympy.core.relational import Relational

from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.contradiction import is_contradictory
from lemmacheck.theory.numeric.graph import Budget, BudgetExhaustedError
from lemmacheck.theory.numeric.model import Model
from lemmacheck.theory.numeric.points import optimize_point, sample_points
from lemmacheck.theory.numeric.search import (
    DEFAULT_BUDGET,
    QUICK_BUDGET,
    build_model,
    confirm_points,
    describe_failure,
    find_counterexample,
    list_sizes,
)
from lemmacheck.theory.runtime import Array
from lemmacheck.theory.statement import Part
from lemmacheck.theory.typeset import render_text

VALIDATION_BUDGET = 1_500_000
MODEL_COUNT = 2
"""How many sizes must have an instance before validation stops."""
SAMPLE_COUNT = 128
SAMPLED_TOLERANCE = 1e-3
"""The relative error past which a fact with an integral counts as false, at points with entries below 1."""


@dataclass(frozen=True)
class Validation:
    instance_count: int
    """How many instances of the hypotheses every fact was evaluated on."""
    is_consistent: bool = False
    """Whether one of them is confirmed in exact or interval arithmetic."""

    def __add__(self, other: Validation) -> Validation:
        return Validation(
            self.instance_count + other.instance_count, self.is_consistent or other.is_consistent
        )

    @property
    def remark(self) -> str:
        if self.instance_count:
            return ""
        return (
            "No instance of the hypotheses was found, so the statement may be vacuous, and was not evaluated."
        )


def _validate_points(
    model: Model, points: Array, rng: np.random.Generator, rules: dict[Relational, str]
) -> Validation:
    """Evaluate the targets at the feasible `points`. Raises `ProofError` if one is false."""
    if model.is_rigorous:
        failure, infeasibility, _ = confirm_points(model, points, rng)
        target = model.targets[failure.target] if failure else None
        location = f"at {describe_failure(failure).point}" if failure else ""
    else:
        evaluation = model.evaluate_points(points := points[:, (abs(points) <= 1).all(axis=0)])
        infeasibility = model.measure_infeasibility(evaluation)
        is_false = (model.measure_margins(evaluation) < -SAMPLED_TOLERANCE) & (infeasibility == 0)
        rows = np.flatnonzero((is_false & (abs(evaluation.targets) > SAMPLED_TOLERANCE)).any(axis=1))
        target, location = model.targets[rows[0]] if len(rows) else None, "on an instance, in floats"
    if target:
        raise ProofError(
            f"The checker accepted {render_text(target.relation)} by the rule {rules[target.relation]}, "
            f"but it is {'false' if target.case else 'undefined'} {location}. This is a bug in lemmacheck."
        )
    instances = points.T[infeasibility == 0]
    rational_points = ([Fraction(value) for value in point] for point in instances[:3])
    return Validation(len(instances), any(map(model.confirm_instance, rational_points)))


def _order_sizes(relations: Sequence[Relational]) -> list[dict[str, int]]:
    """Sizes of 2 and 3 first, since a sum of one term hides most mistakes."""
    sizes = list_sizes(relations)
    return sorted(
        sizes, key=lambda each: (max(each.values(), default=0) > 3, 1 in each.values(), sum(each.values()))
    )


@np.errstate(all="ignore")
def evaluate_relations(part: Part, rules: dict[Relational, str], seed: int, attempts: range) -> Validation:
    """Evaluate each relation in `rules`, which names the rule behind it, under the hypotheses of `part`.

    Attempt 0 only samples, later ones also optimise, and odd ones go on to large sizes.
    Raises `ProofError` if a relation is false or undefined on one.
    """
    rng, budget = np.random.default_rng(seed), Budget(VALIDATION_BUDGET)
    all_sizes = _order_sizes([*rules, *part.hypotheses.values()])
    results: list[Validation] = []
    with suppress(BudgetExhaustedError):
        for attempt in attempts:
            for sizes in islice(all_sizes, None if attempt % 2 else 4):
                # Testing the hypotheses alone first wastes no work on sizes that have no instance.
                state = rng.bit_generator.state
                if not build_model(part, [], sizes, rng, budget):
                    continue
                rng.bit_generator.state = state
                if not (model := build_model(part, list(rules), sizes, rng, budget, test_definedness=True)):
                    continue
                points = sample_points(model, rng, SAMPLE_COUNT)
                result = _validate_points(model, points, rng, rules)
                if not result.instance_count and attempt:
                    start = points[:, np.argmin(abs(points).max(axis=0, initial=0) > 2)]
                    result = _validate_points(model, optimize_point(model, start)[:, None], rng, rules)
                results += [result] if result.instance_count else []
                if len(results) == min(MODEL_COUNT, len(all_sizes)):
                    return sum(results, Validation(0))
    return sum(results, Validation(0))


def validate_proof(part: Part, proof: Proof, *, seed: int = 0) -> Validation:
    """Evaluate the conclusion of `part`, and every fact that `proof` accepted, on generated instances.

    Raises `ProofError` if one is false on an instance, or if there is no instance and the hypotheses are
    shown to contradict each other.
    """
    rules: dict[Relational, str] = {}
    for relation, rule in (
        *((fact.relation, rule) for fact, rule in proof.facts.items()),
        (part.conclusion, "algebra"),
    ):
        rules.setdefault(relation, rule)
    validation = evaluate_relations(part, rules, seed, range(1))
    is_vacuous = not validation.is_consistent and is_contradictory(part)
    if not is_vacuous and not validation.instance_count:
        validation = evaluate_relations(part, rules, seed, range(1, 4))
        is_vacuous = not validation.instance_count and is_contradictory(part, is_searching=True)
    if is_vacuous:
        raise ProofError(f"The hypotheses contradict each other: {'; '.join(part.hypotheses_text.values())}.")
    if counterexample := find_counterexample(part, seed=seed, budget=QUICK_BUDGET):
        raise ProofError(f"The checker accepted a false statement, which is a bug. At {counterexample}.")
    return validation


def explain_failure(part: Part, error: ProofError, *, budget: int = DEFAULT_BUDGET // 2) -> str:
    """Whether the relation that `error` could not establish is false under the hypotheses of `part`.

    Returns a sentence with the counterexample, or one that says there is none. It is empty if `error` is
    about no relation.
    """
    if error.relation is None:
        return ""
    try:
        step = Part(error.relation, **part.hypotheses)
    except ValueError:
        return ""
    if counterexample := find_counterexample(step, budget=budget):
        return f"This step is false at {counterexample.point}, where it reads {counterexample.comparison}."
    return "No counterexample to this step was found, so it may be only unproved."
