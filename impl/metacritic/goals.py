"""Intervals over tasks, and the verdicts that they allow."""

import math
from collections.abc import Sequence

from scipy.special import stdtrit
from torch import Tensor

from lemmacheck.impl.metacritic.results import Goal, Interval, Verdict

MIN_TASK_COUNT = 30
"""Scores are skewed, so with fewer tasks Student's interval is too narrow to decide anything."""


def compute_interval(scores: Tensor) -> Interval:
    """Student's 95% interval for the mean."""
    scores = scores.double()
    half = stdtrit(len(scores) - 1, 0.975) * scores.std().item() / len(scores) ** 0.5
    return scores.mean().item() - float(half), scores.mean().item() + float(half)


def decide_lower_bound(bounds: Interval, level: float, tasks: int) -> Verdict:
    if tasks < MIN_TASK_COUNT:
        return "inconclusive"
    return "holds" if bounds[0] >= level else "refuted" if bounds[1] < level else "inconclusive"


def check_mean_goal(name: str, what: str, scores: Tensor, level: float, *, at_least: bool) -> Goal:
    """The mean of `scores` is to be at least `level`, or else at most."""
    low, high = compute_interval(scores)
    sign, side = (1, "at least") if at_least else (-1, "at most")
    return Goal(
        id=name,
        verdict=decide_lower_bound(compute_interval(sign * scores), sign * level, len(scores)),
        detail=f"{what} {scores.mean():.4g} ({low:.4g} to {high:.4g}); the goal is {side} {level:g}",
    )


def check_sample_efficiency(
    critic_scores: Tensor, scratch: Tensor, budgets: Sequence[int], target: float
) -> Goal:
    """Our learning curve is to reach `target` in at most half the games that the scratch actor's takes."""

    def bound_games_needed(curve: Tensor) -> tuple[float, float]:
        """The fewest and the most that the intervals and the gaps between budgets leave possible."""
        minimum, maximum, possible = 0.0, math.inf, False
        for games, scores in zip(budgets, curve.T, strict=True):
            verdict = decide_lower_bound(compute_interval(scores), target, len(scores))
            possible = possible or verdict != "refuted"
            minimum = minimum if possible else games + 1
            maximum = min(maximum, games) if verdict == "holds" else maximum
        return minimum, maximum

    def format_range(minimum: float, maximum: float) -> str:
        return f"at least {minimum:g}" if maximum == math.inf else f"{minimum:g} to {maximum:g}"

    (critic_minimum, critic_maximum), (scratch_minimum, scratch_maximum) = (
        bound_games_needed(critic_scores),
        bound_games_needed(scratch),
    )
    return Goal(
        id="half-the-games",
        verdict="holds"
        if 2 * critic_maximum <= scratch_minimum
        else "refuted"
        if 2 * critic_minimum > scratch_maximum
        else "inconclusive",
        detail=f"games to reach {target:g}: {format_range(critic_minimum, critic_maximum)}, "
        f"against {format_range(scratch_minimum, scratch_maximum)} from scratch",
    )
