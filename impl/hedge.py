"""Hedge: exponential weights, for one stream or a batch of them. Actions are the last axis."""

import math

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.streams import (
    Action,
    Array,
    Number,
    allocate_zeros,
    find_largest,
    index_actions,
    sum_entries,
)


def potential(scores: Array) -> Array:
    """Φ(y) = log Σ exp(y). Taking out the top score keeps `exp` from overflowing."""
    top = find_largest(scores)
    return np.reshape(top + np.log(sum_entries(np.exp(scores - top))), scores.shape[:-1])


def softmax(scores: Array) -> Array:
    """Λ(y) = exp(y) / Σ exp(y), which is ∇Φ(y). Taking out the top score keeps `exp` from overflowing."""
    weights: Array = np.exp(scores - find_largest(scores))
    weights /= sum_entries(weights)
    return weights


def hessian(scores: Array) -> Array:
    """∇²Φ(y) = diag(x) − xxᵀ, with x = Λ(y)."""
    x = softmax(scores)
    return x[..., :, None] * (np.eye(x.shape[-1]) - x[..., None, :])


class Hedge:
    """Plays x = Λ(y) and adds `step` times each signal to the scores y. `batch` is a number of streams."""

    def __init__(self, actions: int, step: float, batch: int | None = None) -> None:
        if not 0 < step < math.inf:
            raise ValueError(f"The step must be positive and finite, not {step}.")
        self.step = step
        self.scores = allocate_zeros(actions, batch)

    def strategy(self) -> Array:
        return softmax(self.scores)

    def update(self, payoffs: ArrayLike) -> None:
        self.scores += self.step * np.asarray(payoffs)

    def update_one(self, action: Action, signal: Number) -> None:
        """`update` with a signal that is 0 for every other action."""
        self.scores[index_actions(action)] += self.step * signal
