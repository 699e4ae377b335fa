"""Tests that each strategy is a probability distribution, or a point of the ball."""

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.diagnosis import LOG_SPACE
from lemmacheck.properties.online.rounding import Precision
from lemmacheck.properties.online.trajectory import Trajectory


def count_feasible_rounds(run: Trajectory, radius: float, precision: Precision) -> tuple[int, Failure | None]:
    """How many leading points lie in the Euclidean ball of this `radius`, and what is wrong with the next."""
    norms = np.linalg.norm(run.strategies, axis=1)
    feasible = norms <= radius * (1 + (run.strategies.shape[1] + 4) * precision.probability)
    if feasible.all():
        return len(run), None
    index = int(feasible.argmin())
    cause = "the point is not projected. Divide it by max(1, its Euclidean norm) after each step."
    detail = f"the point has norm {norms[index]:.8g}, outside the ball of radius {radius:g}"
    return index, Failure(detail, cause, int(run.rounds[index]), float(norms[index]), radius)


def count_usable_rounds(run: Trajectory, totals: Array, precision: Precision) -> tuple[int, Failure | None]:
    """How many leading strategies can be normalised, and what is wrong with the next."""
    lowest = -precision.bound_entry_error(run.strategies.shape[1])
    usable = (run.strategies.min(axis=1) >= lowest) & (totals > 0) & (totals < np.inf)
    if usable.all():
        return len(run), None
    index = int(usable.argmin())
    strategy, round = run.strategies[index], int(run.rounds[index])
    if not np.isfinite(strategy).all():
        action = int(np.isfinite(strategy).argmin())
        cause = "exp overflowed, or every weight underflowed. " + LOG_SPACE
        if round <= 2:
            cause = "a division by zero, or the log of zero, in the first rounds."
        return index, Failure(f"x[{action}] is {strategy[action]}", cause, round)
    if strategy.min() < lowest:
        action = int(strategy.argmin())
        cause = "a weight went negative. Multiply by exp(step · payoff), not by a linear term."
        return index, Failure(
            f"x[{action}] = {strategy[action]:.6g} is negative", cause, round, -strategy[action], 0
        )
    cause = "every weight underflowed, or their sum overflowed. " + LOG_SPACE
    return index, Failure(
        f"the probabilities sum to {totals[index]:g}", cause, round, float(totals[index]), 1
    )


def check_totals(check: CheckState, run: Trajectory, totals: Array, tolerance: Array) -> None:
    wrong = np.abs(totals - 1) > tolerance
    if not wrong.any():
        check.record_pass(len(run))
        return
    index = int(wrong.argmax())
    total, round = float(totals[index]), int(run.rounds[index])
    cause = "the normaliser is not the weights' sum: look for a floor, an added constant, rounding or a clip."
    if round == 1:
        cause = "the weights are not normalised before the first update, or are changed after normalising."
    check.failure = Failure(f"the probabilities sum to {total:.8g}", cause, round, total, 1)
