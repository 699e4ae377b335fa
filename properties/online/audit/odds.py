"""Tells a log of exponential weights that lacks rounds from the log of a faulty update."""

from dataclasses import replace

import numpy as np

from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.audit.log import Log
from lemmacheck.properties.online.audit.playback import Playback, build_chunk
from lemmacheck.properties.online.potential import ExponentialWeights
from lemmacheck.properties.online.theorem import evaluate_function

_MAX_ROUNDS = 2000
_MIN_STRIDE = 4.5
"""On constant payoffs, every n-th round equals a step n times too large. A small n is taken for a fault."""


class OddsChanges:
    """For each row but the last, how the log-odds of its two likeliest actions change, in payoff ranges."""

    def __init__(self, log: Log, playback: Playback, rule: ExponentialWeights) -> None:
        setting, (probability_error, payoff_error) = playback.theorem.setting, playback.errors
        checker = playback.check_log(log.select_rounds(slice(1)), playback.errors, playback.variants[0])
        run = replace(checker.build_run(build_chunk(log, checker, 0, _MAX_ROUNDS)), state={})
        step, explore = evaluate_function(rule.rates, run, run.parameters)
        signals = evaluate_function(rule.signals, run, run.parameters) / setting.width
        self.pairs = np.sort(np.argpartition(run.strategies[:-1], -2)[:, -2:])
        weights, step = run.strategies - explore / run.actions, step * setting.width
        smallest = np.minimum(self._select_pairs(weights[:-1]), self._select_pairs(weights[1:])).min(axis=1)
        relative_error = probability_error / np.maximum(smallest - probability_error, 0) + 1e-5
        # An importance weight has heavy tails, so a bandit's rows are scaled to bound it by 1.
        self.scale = self._select_pairs(run.strategies[:-1]).min(axis=1) if setting.is_bandit else 1.0
        self.odds = self._subtract_pairs(np.log(weights[:-1])) / step
        self.changes = self._subtract_pairs(np.log(weights[1:])) / step - self.odds
        self.errors = (
            relative_error * (4 * self.scale / step + 2 * setting.is_bandit)
            + 6 * payoff_error / setting.width
        )
        self.signals, self.next_signals = (
            self._subtract_pairs(signals[:-1]),
            self._subtract_pairs(signals[1:]),
        )

    def _select_pairs(self, values: Array) -> Array:
        return np.take_along_axis(values, self.pairs, axis=1)

    def _subtract_pairs(self, values: Array) -> Array:
        return self.scale * np.diff(self._select_pairs(values))[:, 0]

    def is_consistent(self) -> bool:
        """Whether every change is one update, whatever the first strategy was."""
        # The first signal may depend on an earlier round.
        return not (abs(self.changes - self.signals) > self.errors)[len(self.changes) > 1 :].any()

    def is_subsampled(self) -> bool:
        """Whether the changes look like sums of several updates, of which the log shows the first."""
        series = np.array([self.changes, self.signals, self.next_signals, self.odds, self.errors])
        changes, before, after, odds, errors = series[
            :, np.isfinite(series).all(axis=0) & (self.errors < 0.5)
        ]
        if len(changes) < 4:
            return False
        factor = np.median(changes[before != 0] / before[before != 0]) if before.any() else 0
        tolerance = 2 * max(abs(factor), 1) * errors
        if (abs(changes - factor * before) <= tolerance).all():
            # The step is off by this factor, unless the payoffs change too slowly to tell.
            return bool(factor > _MIN_STRIDE and (abs(factor * (after - before)) <= 4 * tolerance).all())
        # A rare jump, such as a reset or a batched update, is no sum of several rounds in every row.
        is_spread = np.mean(abs(changes) > errors) >= 0.5 * np.mean(before != 0)
        return bool(is_spread) and _is_sum_of_signals(changes - before, before, after, odds)


def _is_sum_of_signals(excess: Array, before: Array, after: Array, odds: Array) -> bool:
    """Whether `excess` may be the sum of unrecorded signals between the recorded `before` and `after`.

    Such a sum depends on both ends alike, where a faulty update depends on `before` alone or shrinks the
    `odds`. The rest of it is uncorrelated from row to row, where noise in the strategies is anticorrelated
    and a dependence on the history is persistent. All arguments have shape (N,).
    """
    count, energy = len(excess), excess @ excess
    if energy <= 0.4 * (before @ before) or np.array_equal(before, after):
        return False
    features = np.column_stack([before + after, before - after, odds])
    covariance = np.linalg.pinv(features.T @ features)
    coefficients = covariance @ features.T @ excess
    residuals = excess - features @ coefficients
    residual_energy = residuals @ residuals
    margins = 0.1 + 4 * np.sqrt(covariance.diagonal() * residual_energy / (count - 3))
    # A drifting mean payoff adds some positive correlation.
    correlation, margin = residuals[1:] @ residuals[:-1] / residual_energy, 3 / count**0.5
    is_uncorrelated = -0.15 - margin < correlation < 0.4 + margin
    is_symmetric = (coefficients > -margins).all() and coefficients[1] < margins[1]
    return bool(is_symmetric and (is_uncorrelated or residual_energy < 0.05 * energy))
