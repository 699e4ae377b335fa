"""Hedge with a prior. Actions are the last axis."""

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.hedge import Hedge


class PriorHedge(Hedge):
    """Hedge from the scores y = log π. `prior` is π: positive weights of shape (actions,), in any scale."""

    def __init__(self, actions: int, step: float, prior: ArrayLike, batch: int | None = None) -> None:
        super().__init__(actions, step, batch)
        weights = np.asarray(prior, dtype=np.float64)
        if weights.shape[-1:] != (actions,) or not np.all((weights > 0) & (weights < np.inf)):
            raise ValueError(f"prior must hold {actions} positive, finite weights, not {weights}.")
        self.scores += np.log(weights)
