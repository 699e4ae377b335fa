"""Hedge with a step that needs no horizon: a schedule, or AdaHedge's tuning. Actions are the last axis."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.hedge import softmax
from lemmacheck.impl.streams import Array, Number, allocate_zeros, find_largest, sum_entries


class AnytimeHedge:
    """Plays x = Λ(γ_t S) on the total payoffs S, with γ_t = 2 √(log A / t). `batch` counts streams."""

    def __init__(self, actions: int, batch: int | None = None) -> None:
        self.totals = allocate_zeros(actions, batch)
        self.log_actions = math.log(actions)
        self.round_number = 1

    @property
    def step(self) -> float:
        return 2 * math.sqrt(self.log_actions / self.round_number)

    def strategy(self) -> Array:
        return softmax(self.step * self.totals)

    def update(self, payoffs: ArrayLike) -> None:
        self.totals += np.asarray(payoffs)
        self.round_number += 1


class AdaHedge:
    """Plays x = Λ(γS) with γ = log A / Δ, where Δ is the total mixability gap so far.

    While Δ = 0 the step is infinite, and x is uniform over the actions whose total S is largest. `batch` is a
    number of streams.
    """

    def __init__(self, actions: int, batch: int | None = None) -> None:
        self.totals = allocate_zeros(actions, batch)
        self.gap_total: Number = 0.0
        # With one action every gap is 0, so any positive number serves.
        self.log_actions = math.log(max(actions, 2))

    def compute_weights(self) -> Array:
        """Return exp(γ(S − max S)), shaped like S. An infinite step gives 1 to a leader and 0 to the rest."""
        deficits = self.totals - find_largest(self.totals)
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            return np.where(deficits < 0, np.exp(deficits * self.log_actions / self.gap_total), 1.0)

    def compute_mix_payoff(self) -> Number:
        """Return Φ(γS)/γ for each stream, which is max S at an infinite step."""
        temperature = self.gap_total / self.log_actions
        return find_largest(self.totals) + temperature * np.log(sum_entries(self.compute_weights()))

    def strategy(self) -> Array:
        weights = self.compute_weights()
        return weights / sum_entries(weights)

    def update(self, payoffs: ArrayLike) -> None:
        # A common shift changes nothing, and this one makes the gap of equal payoffs exactly 0.
        shifted = np.asarray(payoffs, dtype=np.float64)
        shifted = shifted - find_largest(shifted)
        earned, mix_payoff = sum_entries(self.strategy() * shifted), self.compute_mix_payoff()
        self.totals += shifted
        gap = self.compute_mix_payoff() - mix_payoff - earned
        self.gap_total = self.gap_total + np.maximum(gap, 0)
        self.totals -= find_largest(self.totals)
