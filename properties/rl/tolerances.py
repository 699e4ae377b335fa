"""Bounds on the error of a float32 computation of a target or a loss."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from lemmacheck.properties.rl.batches import Array, Batch

UNIT_ROUNDOFF = 2.0**-24
"""The relative error of one float32 operation."""
ROUNDINGS_PER_STEP = 8
"""One step of the recursion rounds β, λ, 1 − λ, three products and two sums."""
THRESHOLD_ERROR = 72 * UNIT_ROUNDOFF
"""The relative error of a measured Huber threshold. It comes from two losses of 4 + 8 roundings each,
solving for it magnifies those by at most 1.5, and taking a short decimal for it may double that."""


def compute_step_sizes(batch: Batch) -> Array:
    """A (B,T) bound on every term of a step: the sum of the magnitudes of its inputs.

    It is at least 1, so that a guard such as +1e-8 is no fault.
    """
    magnitudes = [np.abs(array) for array in batch.arrays.values() if array.dtype != bool]
    return np.asarray(sum(each if each.ndim == 2 else each.max(axis=2) for each in magnitudes)).clip(min=1.0)


def compute_return_tolerance(batch: Batch, decay: float | None = None) -> float:
    """The error of a sum over a rollout whose weights are at most `decay`ᵏ, by default (βλ)ᵏ.

    Each step rounds a partial sum, and passes the error on with those weights. Convolutions and cumulative
    sums spread their error over a whole batch, so episode ends are ignored and the largest sum counts
    everywhere. Weights taken from a running product or logarithm add 2T roundings.
    """
    step_count = batch.shape[1]
    weights = (batch.discount * batch.lam if decay is None else decay) ** np.arange(step_count)
    # No row's sum exceeds the one in which its largest sizes meet the largest weights.
    largest_sum = (np.sort(compute_step_sizes(batch)) @ weights[::-1]).max()
    return float(UNIT_ROUNDOFF * (ROUNDINGS_PER_STEP * weights.sum() + 2 * step_count) * largest_sum)


@dataclass(frozen=True)
class LossForm:
    """Which of the allowed losses a subject computes: `factor` times a reduction of ½δ², or of Huber's."""

    factor: float = 2.0
    reduction: Literal["mean", "sum", "weighted mean"] = "mean"
    threshold: float = np.inf

    def __str__(self) -> str:
        if np.isinf(self.threshold):
            term = "δ²" if self.factor == 2 else "½δ²"
        else:
            times = "" if self.factor == 1 else f"{self.factor:g} × "
            term = f"{times}Huber's loss with threshold {self.threshold:g}"
        return f"the {self.reduction} of {term}"

    def _scale_weights(self, errors: Array, weight: Array | float) -> Array:
        weights = np.broadcast_to(weight, errors.shape)
        divisor = {"mean": errors.size, "sum": 1, "weighted mean": weights.sum()}[self.reduction]
        return np.asarray(self.factor / divisor * weights)

    def compute_slopes(self, errors: Array, weight: Array | float = 1.0) -> Array:
        """The derivative of the loss by each of the TD `errors`."""
        return self._scale_weights(errors, weight) * errors.clip(-self.threshold, self.threshold)

    def compute_loss(self, errors: Array, weight: Array | float = 1.0) -> float:
        """The loss of the TD `errors`, each with its `weight`."""
        inner = np.minimum(np.abs(errors), self.threshold)
        return float((self._scale_weights(errors, weight) * inner * (np.abs(errors) - inner / 2)).sum())

    def compute_tolerances(
        self, errors: Array, sizes: Array, weight: Array | float = 1.0
    ) -> tuple[float, Array]:
        """The tolerances of the loss and of each slope. `sizes` bounds the terms of each error.

        A δ may be off by one step's roundings. A square that is multiplied out, or taken from another,
        rounds at the size of its terms, not of δ. A sum or a running mean over N steps adds N roundings,
        forwards and backwards. Huber's loss by a clamp adds the threshold to a slope and takes it off again.
        """
        errors, step_error = np.abs(errors), ROUNDINGS_PER_STEP * UNIT_ROUNDOFF
        relative_error = step_error + errors.size * UNIT_ROUNDOFF * (1 + (self.reduction == "weighted mean"))
        slope_error = 2 * step_error * sizes
        if np.isfinite(self.threshold):
            relative_error += THRESHOLD_ERROR
            slope_error += step_error * self.threshold
        largest_loss = self.compute_loss(errors + step_error * sizes, weight)
        squares = replace(self, threshold=np.inf).compute_loss(sizes, weight)
        loss_error = largest_loss - self.compute_loss(errors, weight)
        loss_error += step_error * squares + relative_error * largest_loss
        slope_error += relative_error * errors.clip(max=self.threshold)
        return loss_error, self._scale_weights(errors, weight) * slope_error
