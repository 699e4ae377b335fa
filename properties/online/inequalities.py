"""Records an inequality that is claimed in every round of a run."""

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.numbers import format_distinct
from lemmacheck.properties.learners.phases import Array


def record_inequality(
    check: CheckState,
    rounds: Array,
    left: Array,
    right: Array,
    tolerance: Array,
    is_tested: NDArray[np.bool],
    closeness: Array,
    detail: str,
) -> None:
    """Record the first round with `left` > `right` + `tolerance`, or else the rounds that could have failed.

    The arrays are (T,). `closeness` ranks the rounds that pass, and `detail` formats a failure.
    """
    if check.failure:
        return
    if (wrong := left - right > tolerance).any():
        index = int(wrong.argmax())
        sides, round = (float(left[index]), float(right[index])), int(rounds[index])
        check.failure = Failure(format_detail(detail, *sides, round), "", round, *sides)
    elif count := int(np.count_nonzero(is_tested)):
        closeness = np.where(is_tested, closeness, -np.inf)
        index = int(closeness.argmax())
        closest = (float(left[index]), float(right[index])) if closeness[index] > -np.inf else None
        check.record_pass(count, closest, float(closeness[index]))


def format_detail(detail: str, left: float, right: float, round: int) -> str:
    """Fill the fields `left`, `right` and `rounds` of `detail`."""
    left_text, right_text = format_distinct(left, right)
    return detail.format(
        left=left_text, right=right_text, rounds=f"{round:,} round{'s' if round > 1 else ''}"
    )
