"""Regret matching and its plus variant. Actions are the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.streams import Array, allocate_zeros, sum_entries


class RegretMatching:
    """Plays in proportion to the positive parts of the regrets R, and uniformly if none is positive.

    `batch` is a number of streams.
    """

    def __init__(self, actions: int, batch: int | None = None) -> None:
        self.regrets = allocate_zeros(actions, batch)

    def strategy(self) -> Array:
        weights: Array = np.maximum(self.regrets, 0)
        weights += sum_entries(weights) == 0
        return weights / sum_entries(weights)

    def update(self, payoffs: ArrayLike) -> None:
        vector = np.asarray(payoffs)
        self.regrets += vector - sum_entries(self.strategy() * vector)


class RegretMatchingPlus(RegretMatching):
    """Regret matching that resets each negative regret to 0."""

    def update(self, payoffs: ArrayLike) -> None:
        super().update(payoffs)
        self.regrets = np.maximum(self.regrets, 0)
