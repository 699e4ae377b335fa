"""One repair for each exercise."""

import math
from typing import Any

import numpy as np

from lemmacheck.impl.hedge import Hedge, softmax


class RightWay:
    """1. The textbook had losses. Payoffs are gains, so the scores go up with them.

    2. Scores, the weights' logarithms, can come back from any depth. A weight that is 0 cannot.
    """

    def __init__(self, actions: int, step: float) -> None:
        self.step, self.totals = step, np.zeros(actions)

    def strategy(self) -> np.ndarray:
        return softmax(self.step * self.totals)

    def update(self, payoffs: np.ndarray) -> None:
        self.totals += payoffs


class RightStep(Hedge):
    """3. The step was the best for payoffs in [−1, 1]. Half that range allows twice the step."""

    def __init__(self, actions: int, horizon: int) -> None:
        super().__init__(actions, step=math.sqrt(8 * math.log(actions) / horizon))


class Unbiased:
    """4. Divide by the probability that the action was drawn with, exploration included."""

    def __init__(self, actions: int, explore: float) -> None:
        self.actions, self.explore, self.scores = actions, explore, np.zeros(actions)

    def strategy(self) -> np.ndarray:
        return (1 - self.explore) * softmax(self.scores) + self.explore / self.actions

    def update(self, action: int, payoff: float) -> None:
        estimate = payoff / self.strategy()[action]
        self.scores[action] += self.explore / self.actions * estimate


def loss(q: Any, next_q: Any, reward: Any, terminated: Any, truncated: Any, discount: float) -> Any:
    """5. Only termination masks the next value, and a semi-gradient does not pass through the target."""
    target = reward + discount * (~terminated * next_q.detach())
    return (q - target).square().mean()
