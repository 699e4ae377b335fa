"""What evaluating one case gives: comparisons and failures."""

import math
from dataclasses import KW_ONLY, dataclass

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Comparison:
    """The assertion `left <= right + tolerance`, entry by entry. A NaN fails it.

    Args:
        check: The id of the check that it belongs to.
        left: A number or an array, usually computed from the subject's output.
        right: A number, or an array of the same shape as `left`.
        tolerance: The most that rounding can add to `left - right`. It broadcasts.
        equal: Assert `|left - right| <= tolerance` instead.
        label: What `left` is, such as "regret", for the failure message.
        ratio: Report the largest `left / right` as the result's tightness.
        measures: Figures to report if this comparison is the tightest.
        trivial: The most that `left` can be for any subject. A `right` that large tests nothing.
        interval: A 95% interval, where `left` is a mean over seeds.
        settled: False if an excess may be sampling error. It then neither holds nor refutes.
        rounds: How many rounds were played for it.
    """

    check: str
    left: ArrayLike
    right: ArrayLike
    tolerance: ArrayLike
    _: KW_ONLY
    equal: bool = False
    label: str = ""
    ratio: bool = False
    measures: dict[str, float] | None = None
    trivial: ArrayLike | None = None
    interval: tuple[float, float] | None = None
    settled: bool = True
    rounds: int = 0


@dataclass(frozen=True)
class Failure:
    """How one check failed on one case.

    Args:
        detail: What was observed.
        cause: The likely cause, and its fix.
        round: The round at which it failed.
        left: The left side there.
        right: The right side there.
        excess: The error in units of the tolerance. Shrinking keeps it large, so that the case replays.
    """

    detail: str
    cause: str = ""
    round: int | None = None
    left: float | None = None
    right: float | None = None
    excess: float = math.inf
