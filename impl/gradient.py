"""Online gradient ascent on the unit ball and on the simplex. Coordinates are the last axis."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.streams import Array, allocate_zeros, find_largest, sum_entries


class GradientAscent(ABC):
    """Plays the point x and moves to Π(x + γv), starting from Π(0).

    `actions` is the dimension, and `batch` a number of streams.
    """

    def __init__(self, actions: int, step: float, batch: int | None = None) -> None:
        if not 0 < step < math.inf:
            raise ValueError(f"step must be positive and finite, not {step}.")
        self.step = step
        self.point = self.project_point(allocate_zeros(actions, batch))

    @abstractmethod
    def project_point(self, point: Array) -> Array:
        """Return Π(`point`), the nearest point of the convex set, in the same shape."""

    def strategy(self) -> Array:
        return self.point.copy()

    def update(self, payoffs: ArrayLike) -> None:
        self.point = self.project_point(self.point + self.step * np.asarray(payoffs))


class BallGradientAscent(GradientAscent):
    """Gradient ascent on the unit ball, from its centre."""

    def project_point(self, point: Array) -> Array:
        return np.asarray(point / np.maximum(np.sqrt(sum_entries(point**2)), 1))


class SimplexGradientAscent(GradientAscent):
    """Gradient ascent on the mixed strategies, from the uniform one."""

    def project_point(self, point: Array) -> Array:
        """Lower every entry by the threshold at which the positive parts sum to 1."""
        point = point - find_largest(point)
        top_sums = np.cumsum(-np.sort(-point), axis=-1)
        threshold = find_largest((top_sums - 1) / np.arange(1, point.shape[-1] + 1))
        return np.maximum(point - threshold, 0)
