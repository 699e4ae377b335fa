"""Bounds in expectation: exact over a small tree of outcomes, and otherwise tested on fresh seeds."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.engine.statistics import FALSE_ALARM, SequentialMeanTest
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.suite.online.full import compute_worst_regret
from lemmacheck.properties.suite.online.rounding import UNIT, bound_strategy_error, sum_norms
from lemmacheck.theory.compiled import load_compiled

type Outcomes = NDArray[np.intp]
"""The random outcome, by run and round."""

MAX_LEAF_COUNT = 512
"""The largest tree that is enumerated."""
BATCH_SIZES = (80, 256, 512, 1024)
"""A sequential test takes these batches of runs for as long as it is undecided."""
PILOT_COUNT = 16
"""The first runs choose the comparator, and are not tested."""
MAX_CASE_COUNT = 1000
"""The false-alarm probability of a search is divided among this many cases."""


@dataclass(frozen=True)
class Runs:
    """N runs of T rounds and A actions."""

    payoffs: Array
    """(N, T, A), or (T, A) if all runs share them."""
    strategies: Array
    """(N, T, A)."""
    probabilities: Array
    """(N,): each run's weight in an expectation."""
    drawn: Outcomes | None = None

    @cached_property
    def action_regrets(self) -> Array:
        """(N, A): each run's regret against each action."""
        earned = np.einsum("...ta,...ta->...", self.payoffs, self.strategies)
        return np.asarray(self.payoffs.sum(axis=-2) - earned[:, None])

    def drop_pilot_runs(self) -> Runs:
        """Return a sample whose runs share their payoffs, without its first `PILOT_COUNT` runs."""
        kept, drawn = self.strategies[PILOT_COUNT:], None if self.drawn is None else self.drawn[PILOT_COUNT:]
        return Runs(self.payoffs, kept, np.full(len(kept), 1 / len(kept)), drawn)

    def compute_mean(self, values: Array) -> Array:
        """Return the mean of `values` (N, ...). A run of probability 0 may hold NaN, and is left out."""
        is_possible = self.probabilities != 0
        return np.asarray(self.probabilities[is_possible] @ values[is_possible])

    def measure_regrets(self) -> dict[str, float]:
        """Return the pseudo-regret, the mean regret and, if actions were drawn, the mean realised regret."""
        regrets = {"pseudo-regret": self.action_regrets, "mean regret": self.action_regrets.max(axis=1)}
        if self.drawn is not None:
            known = {"payoffs": self.payoffs, "drawn": self.drawn}
            regrets["mean realised regret"] = load_compiled("regret-order").value("realised_regret", **known)
        return {name: float(self.compute_mean(values).max()) for name, values in regrets.items()}


class StochasticCase(Protocol):
    """A case in which each round has one of `branch_count` random outcomes."""

    @property
    def program(self) -> Program: ...
    @property
    def branch_count(self) -> int: ...
    @property
    def seed(self) -> int: ...
    @property
    def tolerance(self) -> float: ...

    def enumerate_runs(self, build: Callable[..., Any]) -> Runs: ...
    def sample_runs(self, build: Callable[..., Any], count: int, rng: np.random.Generator) -> Runs: ...


def enumerate_outcomes(case: StochasticCase) -> Outcomes:
    """Return every sequence of outcomes, (branch_count ** T, T), in lexicographic order."""
    powers = case.branch_count ** np.arange(case.program.length)[::-1]
    return np.asarray(np.arange(case.branch_count * powers[0])[:, None] // powers % case.branch_count)


def compare_pseudo_regret(
    terms: Mapping[str, Array], build: Callable[..., Any], case: StochasticCase
) -> Comparison:
    """Return the comparison of the learner's pseudo-regret on `case` with the sum of a bound's `terms`."""
    round_count = case.program.length
    if (leaf_count := case.branch_count**round_count) > MAX_LEAF_COUNT:
        rng = np.random.default_rng(case.seed)
        return compare_sampled(terms, case, (case.sample_runs(build, count, rng) for count in BATCH_SIZES))
    runs = case.enumerate_runs(build)
    measures = runs.measure_regrets() | _measure_terms(terms)
    # Each weight is a product of T probabilities, and there is one term for each leaf.
    relative_error = leaf_count * UNIT + round_count * bound_strategy_error(case.branch_count)
    return Comparison(
        "pseudo-regret",
        measures["pseudo-regret"],
        measures["bound"],
        case.tolerance + relative_error * sum_norms(runs.compute_mean(abs(runs.action_regrets))),
        ratio=True,
        measures=measures,
        trivial=np.nanmax(compute_worst_regret(runs.payoffs)[..., -1]),
        rounds=leaf_count * round_count,
    )


def compare_sampled(terms: Mapping[str, Array], case: StochasticCase, batches: Iterator[Runs]) -> Comparison:
    """Test the bound on `batches` that share their payoffs, until it is rejected or clearly met."""
    measures, first = _measure_terms(terms), next(batches)
    payoffs, comparator = first.payoffs, first.action_regrets[:PILOT_COUNT].sum(axis=0).argmax()
    lowest = float(np.sum(payoffs[:, comparator] - payoffs.max(axis=1))) - case.tolerance
    test = SequentialMeanTest(measures["bound"] + case.tolerance, lowest, FALSE_ALARM / MAX_CASE_COUNT)
    means: dict[str, float] = {}
    for runs in chain([first.drop_pilot_runs()], batches):
        for regret in runs.action_regrets[:, comparator].tolist():
            test.add_sample(regret)
        for name, mean in runs.measure_regrets().items():
            means[name] = means.get(name, 0) + (mean - means.get(name, 0)) * len(runs.strategies) / len(
                test.samples
            )
        if test.is_rejected or not test.compute_interval()[1] > test.bound:
            break
    return Comparison(
        f"pseudo-regret (the mean of {len(test.samples):,} fresh seeds)",
        test.mean,
        measures["bound"],
        case.tolerance,
        ratio=True,
        measures=means | {"pseudo-regret": test.mean} | measures,
        trivial=compute_worst_regret(payoffs)[-1],
        interval=test.compute_interval(),
        settled=test.is_rejected or not np.isfinite(test.mean),
        rounds=(PILOT_COUNT + len(test.samples)) * case.program.length,
    )


def _measure_terms(terms: Mapping[str, Array]) -> dict[str, float]:
    return {
        **{f"{name} term": float(term) for name, term in terms.items()},
        "bound": float(sum(terms.values())),
    }
