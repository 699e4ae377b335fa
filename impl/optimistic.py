"""Optimistic Hedge. Actions are the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.hedge import Hedge, softmax
from lemmacheck.impl.streams import Array


class OptimisticHedge(Hedge):
    """Plays x = Λ(y + γm), where the hint m is the last payoff vector, and 0 in the first round."""

    def __init__(self, actions: int, step: float, batch: int | None = None) -> None:
        super().__init__(actions, step, batch)
        self.hint = np.zeros_like(self.scores)

    def strategy(self) -> Array:
        return softmax(self.scores + self.step * self.hint)

    def update(self, payoffs: ArrayLike) -> None:
        super().update(payoffs)
        self.hint[...] = payoffs
