"""Compares a run with exponential weights, and with the one-step lemmas about its potential."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.impl.hedge import softmax
from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.numbers import format_distinct
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.diagnosis import Deviation, explain_weights
from lemmacheck.properties.online.exponential_weights import (
    Expected,
    GrowthLimits,
    Reference,
    compute_growth_limits,
)
from lemmacheck.properties.online.inequalities import record_inequality
from lemmacheck.properties.online.theorem import RunFunction, evaluate_function
from lemmacheck.properties.online.trajectory import Run

MAX_LOG_TOLERANCE = 1.0
"""A comparison counts as a check only if it would notice an error of this size in a log-probability."""
_LEMMA_DETAIL = "the potential grows by {left}, the lemma allows {right}"


@dataclass(frozen=True)
class ExponentialWeights:
    """The rule x_t = (1 − ε) Λ(y_t) + ε/A and y_{t+1} = y_t + γ v̂_t, with derived tolerances.

    Each function takes a `Run` and named parameters. `signals` returns the (T, A) v̂, `rates` returns γ and ε,
    and `prior` the (A,) first strategy. `lemmas` maps the ids of built-in one-step lemmas to their parts. The
    theorem's other functions may name `scores` (T, A), which are y_t less its maximum, and `deviations`.
    """

    name: str
    signals: RunFunction = lambda run: run.signals
    rates: RunFunction = lambda run, step: (step, 0.0)
    prior: RunFunction = lambda run: None
    lemmas: Mapping[str, str] = field(default_factory=dict)

    @property
    def check_ids(self) -> list[str]:
        return ["update-rule", *self.lemmas]

    def process_chunk(self, run: Run, stated: Run, checks: dict[str, CheckState]) -> dict[str, Any]:
        monitor = run.get_state("rule", lambda: _PotentialMonitor(self, run, checks))
        reference, signals = monitor.reference, evaluate_function(self.signals, stated, run.parameters)
        expected = reference.process_chunk(stated, signals)
        values = {"scores": expected.scores, "size": expected.size, **monitor.process_chunk(run, expected)}
        if not run.setting.is_bandit:
            spread = max(run.setting.width, 2 * float(np.abs(signals).max()))
            misread = run.accumulate_rows("misread", spread * expected.reading_error)
            values["regret_error"] = misread + run.precision.bound_bias_cost(
                expected.drift, reference.step, spread
            )
        return values


@dataclass(frozen=True)
class _Transitions:
    """Pairs of consecutive strategies, with the update between them."""

    rounds: Array
    before: Array
    """Less any exploration."""
    after: Array
    increments: Array
    lower: Array
    upper: Array
    """Bounds on the potential's growth, from each action."""
    reading_error: Array
    tolerance: Array
    """Of the change in a log-probability: the entry and the normaliser, in two readings and one update."""


class _PotentialMonitor:
    def __init__(self, rule: ExponentialWeights, run: Run, checks: dict[str, CheckState]) -> None:
        step, explore = evaluate_function(rule.rates, run, run.parameters)
        self.reference = Reference(
            rule.name, run, step, explore, evaluate_function(rule.prior, run, run.parameters)
        )
        self.checks, self.lemmas = checks, rule.lemmas
        self.entry_error = run.precision.bound_entry_error(run.actions)
        self.sum_error = run.precision.probability * run.actions
        self.initial_scores = self.reference.scores
        self.has_moved = False
        """Whether the reference has yet left its first strategy by more than rounding could hide."""
        self.has_deviated = False
        """Whether a probability has yet differed from the reference's by more than its last digit."""
        self.last_rows: tuple[Array, ...] = ()

    def process_chunk(self, run: Run, expected: Expected) -> dict[str, Any]:
        check, strategies = self.checks["update-rule"], self.reference.mix_exploration(expected.weights)
        differences = np.abs(run.strategies - strategies)
        deviating = np.flatnonzero(differences.max(axis=1) > self.entry_error)
        self.has_deviated |= len(deviating) > 0
        reach = 2 * (expected.reading_error + expected.drift - expected.update_error)
        if not self.has_moved:
            self.has_moved = bool((np.ptp(expected.scores - self.initial_scores, axis=1) > 2 * reach).any())
        failures = (
            [] if check.failure else [self._compare_reference(run, expected, strategies, deviating, reach)]
        )
        arrays = (
            run.rounds,
            run.strategies,
            expected.increments,
            expected.reading_error,
            expected.update_error,
        )
        transitions = self._build_transitions(arrays) if self.has_deviated else None
        limits = compute_growth_limits(self.lemmas, expected.weights, expected.increments)
        if transitions is None or self.reference.explore:
            # The reference's scores stand for the subject's: they agree, or unmixing would amplify errors.
            self._check_lemmas(run.rounds, expected.growth, limits, 2 * expected.update_error)
        elif len(transitions.rounds):
            self._check_lemmas_from_strategies(transitions)
        if transitions is not None and not check.failure:
            failures.append(self._compare_last_round(transitions))
        self.last_rows = tuple(array[-1] for array in arrays)
        if found := [failure for failure in failures if failure]:
            check.failure = min(found, key=lambda failure: failure.round or 0)
        values = {"has_moved": self.has_moved, "has_deviated": self.has_deviated}
        if not self.lemmas:
            # A probability changes by at most a quarter of the change in its log-odds.
            return values | {
                "deviations": np.minimum(
                    differences, (reach / 4 + 2 * self.entry_error + self.sum_error)[:, None]
                )
            }
        *_, (lemma, limit) = limits.by_lemma.items()
        slack = run.accumulate_rows("lemma slack", limit - expected.growth)
        return values | {
            "slack": {
                "potential-ends": expected.lead / self.reference.step,
                lemma: slack / self.reference.step,
            }
        }

    def _bound_entry_errors(self, stated: Array, reading_error: Array) -> Array:
        """Dividing by the sum, and any mixing, come after the exponential and add relative errors."""
        return self.entry_error + stated * (
            reading_error[:, None] if self.reference.explore else self.sum_error
        )

    def _build_transitions(self, arrays: tuple[Array, ...]) -> _Transitions:
        """For every action, Φ(y + w) − Φ(y) = w_a − (log x'_a − log x_a). Rounding makes each an interval."""
        if self.last_rows:
            arrays = tuple(
                _prepend_row(last, rest) for last, rest in zip(self.last_rows, arrays, strict=True)
            )
        rounds, stated, increments, reading, update = arrays
        weights = stated - self.reference.explore / self.reference.actions
        errors = self._bound_entry_errors(stated, reading)
        floor, ceiling = np.log(np.maximum(weights - errors, 0)), np.log(np.abs(weights) + errors)
        increments = increments[:-1]
        lower, upper = increments + floor[:-1] - ceiling[1:], increments + ceiling[:-1] - floor[1:]
        tolerance = 2 * (reading[:-1] + reading[1:] + update[:-1])
        return _Transitions(
            rounds[1:], weights[:-1], stated[1:], increments, lower, upper, reading[:-1], tolerance
        )

    def _check_lemmas_from_strategies(self, steps: _Transitions) -> None:
        sizes = np.abs(steps.increments)
        mass, largest = np.einsum("ta,ta->t", steps.before, sizes), sizes.max(axis=1)
        # The right sides weigh w and w² by the stated strategy, which is itself rounded.
        weighing = (self.entry_error + self.sum_error) * largest + np.expm1(2 * steps.reading_error) * mass
        limits = compute_growth_limits(self.lemmas, steps.before, steps.increments)
        self._check_lemmas(
            steps.rounds, steps.lower.max(axis=1), limits, steps.tolerance + weighing * (1 + largest)
        )

    def _compare_reference(
        self, run: Run, expected: Expected, strategies: Array, indices: NDArray[np.intp], reach: Array
    ) -> Failure | None:
        """The strategies at `indices`. This tolerance grows with each update, but forgets nothing."""
        if len(indices):
            interval = _widen_log_odds(
                expected.weights[indices], expected.scores[indices], reach[indices, None]
            )
            low, high = map(self.reference.mix_exploration, interval)
            stated = run.strategies[indices]
            errors = self._bound_entry_errors(stated, expected.reading_error[indices])
            outside = np.maximum(low - stated, stated - high) - errors
            if (wrong := (outside > 0).any(axis=1)).any():
                index, action = indices[wrong.argmax()], int(outside[wrong.argmax()].argmax())
                last = (expected.scores[index - 1], expected.increments[index - 1]) if index else (None, None)
                sides = run.strategies[index], strategies[index]
                return self._build_failure(
                    Deviation(int(run.rounds[index]), action, *sides, expected.scores[index], *last)
                )
        self.checks["update-rule"].record_pass(int((reach < MAX_LOG_TOLERANCE).sum()))
        return None

    def _compare_last_round(self, steps: _Transitions) -> Failure | None:
        """One update at a time. This tolerance stays small, but sees only actions that still have weight."""
        wrong = steps.lower.max(axis=1) - steps.upper.min(axis=1) > 2 * steps.tolerance
        if not wrong.any():
            return None
        index = int(wrong.argmax())
        before = np.log(np.maximum(steps.before[index], 0))
        scores = before + steps.increments[index]
        scores -= scores.max()
        expected, stated = self.reference.mix_exploration(softmax(scores)), steps.after[index]
        suspects = (int(steps.lower[index].argmax()), int(steps.upper[index].argmin()))
        action = max(suspects, key=lambda each: abs(np.log(stated[each] / expected[each])))
        history = scores, before, steps.increments[index]
        return self._build_failure(Deviation(int(steps.rounds[index]), action, stated, expected, *history))

    def _build_failure(self, deviation: Deviation) -> Failure:
        sides = float(deviation.stated[deviation.action]), float(deviation.expected[deviation.action])
        actual, expected = format_distinct(*sides)
        detail = f"x[{deviation.action}] = {actual}, {self.reference.name} gives {expected}"
        return Failure(detail, explain_weights(deviation, self.reference), deviation.round, *sides)

    def _check_lemmas(self, rounds: Array, growth: Array, limits: GrowthLimits, tolerance: Array) -> None:
        for id, right in limits.by_lemma.items():
            # The share of the lemma's curvature term that was used, where that exceeds the rounding.
            curvature = right - limits.linear
            closeness = np.where(curvature > 1000 * tolerance, 1 + (growth - right) / curvature, -np.inf)
            is_tested = tolerance < MAX_LOG_TOLERANCE
            record_inequality(
                self.checks[id], rounds, growth, right, tolerance, is_tested, closeness, _LEMMA_DETAIL
            )


def _widen_log_odds(weights: Array, scores: Array, reach: Array) -> tuple[Array, Array]:
    """The least and most that each probability can be, if its log-odds are off by up to `reach`."""
    # From the scores, since a weight may have underflowed.
    logs, spacing = scores + np.log(weights.max(axis=1, keepdims=True)), 1e-15
    lower = logs - np.log(1 - weights + spacing) - reach
    upper = logs - np.log(np.maximum(1 - weights - spacing, 0)) + reach
    return 1 / (1 + np.exp(-lower)), 1 / (1 + np.exp(-upper))


def _prepend_row(first: Array, rest: Array) -> Array:
    joined = np.empty((len(rest) + 1, *rest.shape[1:]), order="F")
    joined[0], joined[1:] = first, rest
    return joined
