"""Search for a counterexample: sample at many sizes, optimise locally, confirm rigorously, and shrink."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.language import Size, list_subexpressions
from lemmacheck.theory.numeric.counterexample import Counterexample, build_counterexample
from lemmacheck.theory.numeric.graph import Budget, BudgetExhaustedError, Rational
from lemmacheck.theory.numeric.grounding import UnsupportedError, list_domains
from lemmacheck.theory.numeric.model import InfeasibleError, Model
from lemmacheck.theory.numeric.points import optimize_point, round_point, sample_points, shrink_point
from lemmacheck.theory.runtime import Array
from lemmacheck.theory.statement import Part

__all__ = ["DEFAULT_BUDGET", "QUICK_BUDGET", "Counterexample", "find_counterexample"]

DEFAULT_BUDGET = 2_000_000
QUICK_BUDGET = 60_000
SHRINK_BUDGET = 400_000
"""Work, in the units of `Budget`. Shrinking has its own, so that a late find is still simplified."""
SIZES = (1, 2, 3, 4, 5, 6, 8, 16, 64, 256, 1024)
SAMPLE_COUNT = 256
CONFIRMATION_COUNT = 2
MAX_ROUND_COUNT = 12


class Failure(NamedTuple):
    """A point that is confirmed to fail `model.targets[target]`."""

    model: Model
    point: list[Rational]
    target: int


def list_sizes(relations: Sequence[Relational]) -> list[dict[str, int]]:
    """The sizes to try, smallest first: all domains alike, and one domain at a time above the others."""
    names = [domain.name for domain in list_domains(relations) if domain.finite]
    nodes = list_subexpressions(sp.Tuple(*relations, *(each.last for each in list_domains(relations))))
    names = list(dict.fromkeys([*names, *(node.quantity.name for node in nodes if isinstance(node, Size))]))
    choices: dict[tuple[int, ...], None] = {}
    for size in SIZES:
        for others in (1, 2):
            for larger in names if size > others else ():
                choices[tuple(size if name == larger else others for name in names)] = None
        if size ** len(names) <= 64:
            choices[(size,) * len(names)] = None
    return [dict(zip(names, choice, strict=True)) for choice in choices]


def confirm_points(
    model: Model, points: Array, rng: np.random.Generator
) -> tuple[Failure | None, Array, Array]:
    """Try to confirm the worst of `points`, of shape (variables, points).

    Returns the failure if there is one, each point's infeasibility, and the margins (targets, points).
    """
    evaluation = model.evaluate_points(points)
    infeasibility, margins = model.measure_infeasibility(evaluation), model.measure_margins(evaluation)
    worst = np.where(infeasibility == 0, margins.min(axis=0, initial=np.inf), np.inf)
    # At extreme magnitudes a negative margin is often rounding error, so moderate points come first.
    extremity = abs(np.log10(abs(points), where=points != 0, out=np.zeros_like(points))).max(
        axis=0, initial=0
    )
    failing = np.flatnonzero(worst < 0)
    for column in failing[np.argsort(extremity[failing] - np.log10(-worst[failing]), kind="stable")][
        :CONFIRMATION_COUNT
    ]:
        target = int(margins[:, column].argmin())
        if (point := round_point(model, points[:, column], target, rng)) is not None:
            return Failure(model, point, target), infeasibility, margins
    return None, infeasibility, margins


def _search_model(model: Model, rng: np.random.Generator, round_index: int) -> Failure | None:
    """Sample once. After round 0, also optimise: from the best sample first, and later from any."""
    points = sample_points(model, rng, SAMPLE_COUNT if model.variables else 1)
    failure, infeasibility, margins = confirm_points(model, points, rng)
    if failure or not round_index or not model.variables:
        return failure
    worst = margins.min(axis=0)
    is_moderate = ((abs(points) < 1e3) & ((abs(points) > 1e-3) | (points == 0))).all(axis=0)
    # A point where the relation is exactly tight is usually a degenerate local minimum.
    scores = np.where(worst > 1e-9, worst, 1) if round_index % 3 == 1 else rng.random(len(worst))
    column = np.argmin(
        np.minimum(scores, 1) + 2 * np.minimum(infeasibility, 1) + 4 * ~is_moderate + 8 * np.isinf(worst)
    )
    target = int(margins[:, column].argmin())
    point = optimize_point(model, points[:, column], target, relative=round_index % 3 != 0)
    return confirm_points(model, point[:, None], rng)[0]


def build_model(
    part: Part,
    relations: Sequence[Relational],
    sizes: Mapping[str, int],
    rng: np.random.Generator,
    budget: Budget,
    *,
    test_definedness: bool = False,
) -> Model | None:
    """A `Model` of the hypotheses of `part`, or None if it is infeasible or takes over half of `budget`."""
    reserve = budget.remaining / 2
    budget.remaining -= reserve
    try:
        return Model(
            list(part.hypotheses.values()), relations, sizes, rng, budget, test_definedness=test_definedness
        )
    except InfeasibleError, UnsupportedError, BudgetExhaustedError, RecursionError:
        return None
    finally:
        budget.remaining += reserve


def _iterate_models(part: Part, rng: np.random.Generator, budget: Budget) -> Iterator[tuple[int, Model]]:
    """(round, model) at each size in turn. Large sizes join in later rounds, and share the budget evenly."""
    pending = list_sizes([part.conclusion, *part.hypotheses.values()])
    allowance = budget.remaining / 8
    models: list[tuple[dict[str, int], Model | None, bool]] = []
    for round_index in range(MAX_ROUND_COUNT):
        for position, (sizes, model, is_branching) in enumerate(models):
            if is_branching:
                model = build_model(part, [part.conclusion], sizes, rng, budget)
                models[position] = sizes, model, True
            if model:
                yield round_index, model
        limit = budget.remaining - allowance
        while pending and budget.remaining > limit:
            state = rng.bit_generator.state
            model = build_model(part, [part.conclusion], sizes := pending.pop(0), rng, budget)
            models.append((sizes, model, state != rng.bit_generator.state))
            if model:
                yield 0, model


def _shrink_sizes(
    part: Part, failure: Failure, rng: np.random.Generator, budget: Budget
) -> Iterator[Failure]:
    """Failures at ever smaller sizes, by bisection on one domain at a time."""
    for name in failure.model.sizes:
        lowest = 1
        while lowest < failure.model.sizes[name]:
            middle = (lowest + failure.model.sizes[name]) // 2
            model = build_model(part, [part.conclusion], failure.model.sizes | {name: middle}, rng, budget)
            if model and (smaller := _search_model(model, rng, 0) or _search_model(model, rng, 0)):
                yield (failure := smaller)
            else:
                lowest = middle + 1


def describe_failure(failure: Failure) -> Counterexample:
    """Shrink the values of `failure` within `SHRINK_BUDGET`, and describe the result."""
    model, point, target = failure
    model.budget.remaining = SHRINK_BUDGET
    with suppress(BudgetExhaustedError):
        for point in shrink_point(model, failure.point, target):  # noqa: B007
            pass
    model.budget.remaining = np.inf
    return build_counterexample(model, point, model.targets[target])


@np.errstate(all="ignore")
def find_counterexample(part: Part, *, seed: int = 0, budget: int = DEFAULT_BUDGET) -> Counterexample | None:
    """A point that meets the hypotheses of `part` and fails its conclusion, or None if none is found.

    The point is confirmed in exact or interval arithmetic, and both sides are defined at it. `budget` limits
    the work, so one `seed` gives one result. A statement with an integral, or with a hypothesis over a real
    index, cannot be confirmed, and gives None.
    """
    rng, work = np.random.default_rng(seed), Budget(budget)
    failure = None
    with suppress(BudgetExhaustedError):
        for round_index, model in _iterate_models(part, rng, work):
            if not model.is_rigorous:
                return None
            # The optimiser imports SciPy, which takes longer than all of a quick search.
            if failure := _search_model(model, rng, round_index * (budget > QUICK_BUDGET)):
                work.remaining = SHRINK_BUDGET
                for smaller in _shrink_sizes(part, failure, rng, work):
                    failure = smaller
                break
    return describe_failure(failure) if failure else None
