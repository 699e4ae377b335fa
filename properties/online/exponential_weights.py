"""What exponential weights does on the subject's own run, and how far rounding lets the subject deviate."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.trajectory import Run
from lemmacheck.theory.compiled import load_compiled


@dataclass(frozen=True)
class GrowthLimits:
    """The right side of each one-step lemma, as a bound on Φ(y + w) − Φ(y)."""

    by_lemma: dict[str, Array]
    linear: Array
    """⟨x, w⟩, the term that they share."""


def compute_growth_limits(lemmas: Mapping[str, str], strategies: Array, increments: Array) -> GrowthLimits:
    """`lemmas` maps each id to its part. The arrays are (T, A)."""
    limits = {}
    for id, part in lemmas.items():
        lemma, inputs = load_compiled(id, part), {"strategy": strategies, "increment": increments}
        if "low" in lemma.keywords:
            inputs |= {"low": increments.min(axis=1), "high": increments.max(axis=1)}
        limits[id] = lemma.right(potential=0.0, **inputs)
    return GrowthLimits(limits, np.einsum("ta,ta->t", strategies, increments))


@dataclass(frozen=True)
class Expected:
    """The reference over one chunk of rounds. Each array has a row for each round."""

    increments: Array
    """w_t = γ v̂_t."""
    scores: Array
    """y_t, less its largest entry."""
    weights: Array
    """Λ(y_t), before any mixing."""
    growth: Array
    """Φ(y_{t+1}) − Φ(y_t)."""
    lead: Array
    """Φ(y_{t+1}) − max y_{t+1}."""
    size: Array
    """No correct learner holds a larger score, whether it keeps gains, losses or differences."""
    reading_error: Array
    update_error: Array
    drift: Array
    """The errors in a log-weight: from reading it, from this round's update, and from all updates so far."""


class Reference:
    """Written apart from `impl`, so that a fault there cannot hide in both."""

    def __init__(self, name: str, run: Run, step: float, explore: float, prior: Array | None) -> None:
        self.name, self.step, self.explore = name, step, explore
        self.actions, self.is_bandit = run.actions, run.setting.is_bandit
        self.scores = np.zeros(run.actions) if prior is None else np.log(prior)
        self.initial_size = math.log(run.actions) - self.scores.min()

    def mix_exploration(self, weights: Array) -> Array:
        return (1 - self.explore) * weights + self.explore / self.actions if self.explore else weights

    def process_chunk(self, stated: Run, signals: Array) -> Expected:
        """`stated` holds the strategies as stated, and `signals` the (T, A) v̂."""
        precision, magnitude, increments = stated.precision, stated.setting.magnitude, self.step * signals
        largest = np.abs(increments).max(axis=1)
        scores = np.empty((len(stated) + 1, self.actions), order="F")
        scores[0], scores[1:] = self.scores, increments
        np.cumsum(scores, axis=0, out=scores)
        self.scores = scores[-1].copy()

        if self.is_bandit:
            size = self.initial_size + self.step * magnitude * stated.rounds + np.abs(scores[1:]).max(axis=1)
            divisor, excess = (
                stated.select_drawn(stated.strategies),
                np.abs(stated.strategies.sum(axis=1) - 1),
            )
            signal_error = precision.bound_estimate_error(self.step, largest, divisor, excess, magnitude)
        else:
            # A learner that keeps losses adds low + high − v̂, which noise can make larger than v̂.
            sizes = np.maximum(largest, self.step * magnitude)
            if stated.observed is not None:
                sizes += self.step * magnitude
            size = self.initial_size + stated.accumulate_rows("score size", sizes)
            # A signal that is derived from the payoffs may combine those of two rounds, as 2v − v' does.
            signal_error = np.asarray(self.step * precision.payoff * (1 if signals is stated.signals else 3))
        update_error = precision.bound_update_error(size, largest) + signal_error
        drift = stated.accumulate_rows("drift", update_error)

        top = scores.max(axis=1)
        scores -= top[:, None]
        weights = np.exp(scores)
        normaliser = weights.sum(axis=1)
        weights /= normaliser[:, None]
        lead = np.log(normaliser)
        growth = (top[1:] - top[:-1]) + (lead[1:] - lead[:-1])
        reading_error = precision.bound_log_error(size, self.actions)
        return Expected(
            increments, scores[:-1], weights[:-1], growth, lead[1:], size, reading_error, update_error, drift
        )
