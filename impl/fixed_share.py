"""Fixed-Share, which tracks a best action that changes. Actions are the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.hedge import Hedge, softmax


class FixedShare(Hedge):
    """After each of Hedge's updates, spreads the fraction `share` of the probability evenly."""

    def __init__(self, actions: int, step: float, share: float, batch: int | None = None) -> None:
        super().__init__(actions, step, batch)
        if not 0 <= share <= 1:
            raise ValueError(f"share must lie in [0, 1], not {share}.")
        self.share = share

    def update(self, payoffs: ArrayLike) -> None:
        super().update(payoffs)
        # At share = 0 this is Hedge, whose scores must not pass through probabilities that can underflow.
        if self.share:
            posterior = softmax(self.scores)
            self.scores = np.log((1 - self.share) * posterior + self.share / posterior.shape[-1])
