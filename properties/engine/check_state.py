"""The evidence on one check, from one case or from a whole search."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.engine.comparison import Comparison, Failure
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.numbers import format_distinct
from lemmacheck.properties.engine.results import Step, Witness

MIN_NONTRIVIAL_SHARE = 0.1
"""A check is inconclusive unless its bound is below the trivial one in this share of its comparisons."""


@dataclass(frozen=True)
class Tightness:
    """The largest left side over right side of a comparison."""

    ratio: float
    interval: tuple[float, float] | None
    measures: dict[str, float]

    @property
    def rank(self) -> float:
        """The largest of many noisy means is biased upwards, so means compete by their lower ends."""
        return self.interval[0] if self.interval else self.ratio


def _find_mismatch(left: NDArray[Any], right: NDArray[Any], equal: bool) -> str:
    """Return why two sides cannot be compared, or "". In an inequality, one side may broadcast."""
    if any(np.iscomplexobj(side) and side.imag.any() for side in (left, right)):
        return "has a complex value"
    if left.shape == right.shape or not left.ndim or not right.ndim:
        return ""
    with suppress(ValueError):
        if not equal and np.broadcast_shapes(left.shape, right.shape) in (left.shape, right.shape):
            return ""
    return f"has shape {left.shape}, not {right.shape}"


@dataclass
class CheckState:
    checks: int = 0
    """Evaluations that could have failed. A check without any is inconclusive."""
    closest: tuple[float, float] | None = None
    closeness: float = -math.inf
    failure: Failure | None = None
    witness: Witness | None = None
    inconclusive_reason: str = ""
    """Why the check is inconclusive, whatever its evaluations say."""
    remark: str = ""
    """Shown beside a check that is not refuted."""
    vacuous: bool = False
    """Whether some case left it untested, because its bound was more than any run can reach."""
    tightness: Tightness | None = None
    bounded_count: int = 0
    nontrivial_count: int = 0
    """Of the `bounded_count` comparisons that have a trivial bound, those whose own bound was below it."""

    def record_pass(
        self, checks: int = 1, sides: tuple[float, float] | None = None, closeness: float | None = None
    ) -> None:
        """Count evaluations that held. `sides` is their closest (left, right), by default by left - right."""
        self.checks += checks
        if sides:
            closeness = sides[0] - sides[1] if closeness is None else closeness
            if not self.closest or closeness > self.closeness:
                self.closest, self.closeness = sides, closeness

    def record_comparison(self, comparison: Comparison) -> None:
        """Evaluate a comparison. The first failure stands."""
        label = f"{comparison.label} " if comparison.label else ""
        left, right = np.asarray(comparison.left), np.asarray(comparison.right)
        if mismatch := _find_mismatch(left, right, comparison.equal):
            self.failure = self.failure or Failure(label + mismatch)
            return
        # Integers above 2⁵³ differ by more than their floats do.
        is_exact = left.dtype.kind in "iuO" and right.dtype.kind in "iuO"
        exact_difference = (
            left.astype(object) - right.astype(object)
            if is_exact and None not in (*left.flat, *right.flat)
            else None
        )
        left, right = np.asarray(left.real, dtype=np.float64), np.asarray(right.real, dtype=np.float64)
        difference = (
            left - right if exact_difference is None else np.asarray(exact_difference, dtype=np.float64)
        )
        trivial = np.inf if comparison.trivial is None else comparison.trivial
        left, right, difference, tolerance, trivial = np.broadcast_arrays(
            left, right, difference, comparison.tolerance, trivial
        )
        if not left.size:
            return
        if (tolerance < 0).any():
            raise SetupError(f"The check {comparison.check!r} has a negative tolerance, {tolerance.min():g}.")
        difference = np.where(np.isinf(left) & (left == right), 0, difference)
        error = np.abs(difference) if comparison.equal else difference
        # A NaN fails. An infinite error within an infinite tolerance passes, and must not hide a failure.
        margin = np.where(
            error <= tolerance, np.fmax(error - tolerance, -np.inf), np.fmin(error - tolerance, np.inf)
        )
        worst = np.unravel_index(margin.argmax(), left.shape)
        sides = float(left[worst]), float(right[worst])
        if not error[worst] <= tolerance[worst]:
            detail = label + (" ≠ " if comparison.equal else " > ").join(format_distinct(*sides))
            detail += f" at index {', '.join(map(str, worst))}" if left.size > 1 else ""
            if not comparison.settled:
                self.inconclusive_reason = f"{detail}, which may be sampling error"
            elif self.failure is None:
                excess = float(np.nan_to_num(error[worst] / tolerance[worst], nan=math.inf))
                self.failure = Failure(detail, left=sides[0], right=sides[1], excess=excess)
            return
        is_nontrivial = (right < trivial) & (tolerance < np.inf)
        if comparison.trivial is not None:
            self.bounded_count += 1
            self.nontrivial_count += bool(is_nontrivial.any())
        self.record_pass(int(is_nontrivial.sum()), None if comparison.equal else sides)
        if comparison.ratio and (is_measurable := is_nontrivial & (right > 100 * tolerance)).any():
            interval = comparison.interval and (
                comparison.interval[0] / sides[1],
                comparison.interval[1] / sides[1],
            )
            ratio = float((left[is_measurable] / right[is_measurable]).max())
            self._keep_tightest(Tightness(ratio, interval, comparison.measures or {}))

    def _keep_tightest(self, tightness: Tightness | None) -> None:
        if tightness and (self.tightness is None or tightness.rank > self.tightness.rank):
            self.tightness = tightness

    def merge(self, other: CheckState) -> None:
        """Add the evidence of another case or search. The first failure stands."""
        if other.remark and (not self.remark or (other.checks and not self.checks)):
            self.remark = other.remark
        self.record_pass(other.checks, other.closest, other.closeness)
        self.inconclusive_reason = self.inconclusive_reason or other.inconclusive_reason
        self.vacuous |= other.vacuous
        self.bounded_count += other.bounded_count
        self.nontrivial_count += other.nontrivial_count
        self._keep_tightest(other.tightness)
        if self.failure is None and (other.failure or self.witness is None):
            self.failure, self.witness = other.failure, other.witness

    def build_step(self, check: str, description: str, stop_reason: str) -> Step:
        """Return the stored form. Unless it is refuted, a check with a `stop_reason` is inconclusive."""
        remark = self.remark
        reason = self.inconclusive_reason or stop_reason
        if self.bounded_count > 1 or self.bounded_count > self.nontrivial_count:
            counts = f"{self.nontrivial_count:,} of {self.bounded_count:,}"
            remark = f"the bound was below the trivial one in {counts} cases"
            if self.nontrivial_count < MIN_NONTRIVIAL_SHARE * self.bounded_count:
                reason = reason or remark
        if not self.checks:
            vacuous = "vacuous: the bound is above any possible regret wherever the search looked"
            reason = reason or remark or (vacuous if self.vacuous else "no case could test it")
        failure = self.failure
        left, right = (failure.left, failure.right) if failure else self.closest or (None, None)
        return Step(
            id=check,
            verdict="refuted" if failure else "inconclusive" if reason else "holds",
            detail=failure.detail if failure else reason or remark,
            cause=failure.cause if failure else "",
            round=failure.round if failure else None,
            left=left,
            right=right,
            slack=None if left is None or right is None else right - left,
            checks=self.checks,
            description=description,
        )
