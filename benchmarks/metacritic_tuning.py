"""How each method's new actor should learn: one search for all, on tasks that no reported figure uses.

In regression it tries a whole grid of rates and steps, for each number of shots. Elsewhere it walks the grid
from the fit in use, for as long as a neighbouring cell is better.
The `fits` of the built-in families were chosen with it.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from statistics import fmean

from lemmacheck import SetupError, metacritic
from lemmacheck.impl.metacritic.families import FAMILIES
from lemmacheck.impl.metacritic.family import Fit
from lemmacheck.impl.metacritic.results import SHIPPED

TUNING_SEED = 100
RATES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
STEPS = {"shots": (1, 3, 10, 30, 100, 300), "pulls": (3, 10, 30, 100), "games": (1, 5, 20)}
TASKS = {"shots": 200, "pulls": 300, "games": 60}
GAMES = (5, 10, 20)
"""Later, most cells have solved the task."""
FINALISTS = 3
LEAST_GAIN = 0.002
"""A smaller relative gain is noise."""
Tuned = tuple[int | str, list[tuple[Fit, float]]]
"""A budget, with the best fit and the one in use, each with its score."""


def get_adjacent(value: float, axis: tuple[float, ...], side: int) -> float:
    """The next value of `axis` on that side, or `value` at the end."""
    beyond = [other for other in axis if side * (other - value) > 0]
    return min(beyond, key=lambda other: abs(other - value), default=value)


def list_neighbours(fit: Fit, steps: tuple[int, ...]) -> list[Fit]:
    cells = []
    for side in (-1, 1):
        rate, count = get_adjacent(fit.rate, RATES, side), int(get_adjacent(fit.steps, steps, -side))
        # Rate and steps make up for each other, so they also move together.
        cells += [fit._replace(rate=rate), fit._replace(steps=count), fit._replace(rate=rate, steps=count)]
        if fit.critic_rate:
            cells.append(fit._replace(critic_rate=get_adjacent(fit.critic_rate, RATES, side)))
    return cells


@cache
def compute_scores(name: str, method: str, fit: Fit, tasks: int) -> dict[int, float]:
    """By budget. Divergence is the worst score."""
    family = FAMILIES[name]
    if isinstance(family, metacritic.Control):
        family = replace(family, parameter=None)
    elif isinstance(family, metacritic.Regression):
        family = replace(family, fits_at={})
    try:
        result = metacritic.evaluate(
            replace(family, fits={method: fit}),
            checkpoint=SHIPPED.glob(f"{family.trained_on or name}.*.safetensors"),
            methods=[method],
            budgets=GAMES if family.unit == "games" else (),
            tasks=tasks,
            seed=TUNING_SEED,
        )
    except SetupError as error:
        if "diverged" not in str(error):
            raise
        return dict.fromkeys(family.budgets, -math.inf if family.higher_is_better else math.inf)
    return {score.budget: score.mean for score in result.scores}


def search_locally(name: str, method: str, tasks: int) -> Iterator[Tuned]:
    """One fit for all budgets, by its mean payoff."""
    family = FAMILIES[name]

    def compute_mean_score(fit: Fit) -> float:
        return fmean(compute_scores(name, method, fit, tasks).values())

    best = used = family.get_fit(method)
    while True:
        candidate = max(list_neighbours(best, STEPS[family.unit]), key=compute_mean_score)
        if not compute_mean_score(candidate) - compute_mean_score(best) > LEAST_GAIN * abs(
            compute_mean_score(candidate)
        ):
            break
        best = candidate
    yield "all", [(fit, compute_mean_score(fit)) for fit in (best, used)]


def search_by_shots(name: str, method: str, tasks: int) -> Iterator[Tuned]:
    """Stopping early and fitting the points are separate local optima, so the whole grid is tried."""
    family = FAMILIES[name]
    grid = [
        family.get_fit(method)._replace(rate=rate, steps=steps)
        for rate in RATES[1:8]
        for steps in STEPS["shots"]
    ]
    for shots in family.budgets:
        used = family.fits_at.get(shots, {}).get(method, family.get_fit(method))
        ranked = sorted((compute_scores(name, method, fit, tasks)[shots], fit) for fit in grid)
        # Errors are heavy-tailed, so the best few cells meet five times the tasks.
        finalists = used, *(fit for _, fit in ranked[:FINALISTS])
        errors = {fit: compute_scores(name, method, fit, 5 * tasks)[shots] for fit in finalists}
        yield shots, [(fit, errors[fit]) for fit in (min(errors, key=errors.get), used)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="default: all")
    parser.add_argument("--method", action="append", help="default: all")
    parser.add_argument("--quick", action="store_true", help="bandit-2 only, on few tasks")
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"unknown family {unknown.pop()!r}; choose from {', '.join(FAMILIES)}")
    print("| family | method | budget | best fit | its score | fit in use | its score |")
    print("|---|---|---|---|--:|---|--:|")
    for name in options.families or (["bandit-2"] if options.quick else FAMILIES):
        family = FAMILIES[name]
        tasks = 10 if options.quick else TASKS[family.unit]
        for method in options.method or [each for each, fit in family.default_fits.items() if fit.steps]:
            for budget, fits in (search_by_shots if family.unit == "shots" else search_locally)(
                name, method, tasks
            ):
                cells = [f"{tuple(fit)} | {score:.4g}" for fit, score in fits]
                print(f"| {name} | {method} | {budget} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
