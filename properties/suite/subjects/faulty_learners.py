"""One faulty learner for the lesson on each interface check. Its docstring names the fault."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.exp3 import Exp3
from lemmacheck.impl.hedge import Hedge, softmax
from lemmacheck.impl.streams import Array


class Overflowing(Hedge):
    """Exponentiates the scores without subtracting the largest."""

    def strategy(self) -> Array:
        weights = np.array([math.exp(score) for score in self.scores])
        weights /= weights.max()
        return np.asarray(weights / weights.sum())


class SharedScores(Hedge):
    """Keeps its scores in the class, where every instance finds them."""

    shared: ClassVar[dict[int, Array]] = {}

    def __init__(self, actions: int, step: float) -> None:
        self.step = step
        self.scores = self.shared.setdefault(actions, np.zeros(actions))


class Unnormalised(Hedge):
    """Returns the weights without dividing by their sum."""

    def strategy(self) -> Array:
        return np.asarray(np.exp(self.scores - self.scores.max()))


class Greedy(Exp3):
    """States a mixed strategy, and then plays its likeliest action."""

    def act(self) -> int:
        return int(self.played.argmax())


class Linearised(Hedge):
    """Multiplies each weight by 1 + γv, which is only close to exp(γv)."""

    def update(self, payoffs: ArrayLike) -> None:
        self.scores += np.log1p(self.step * np.asarray(payoffs, dtype=np.float64))


class FixedLargeStep(Hedge):
    """Takes the same large step at every horizon."""

    def __init__(self, actions: int) -> None:
        super().__init__(actions, step=5.0)


class Unweighted:
    """Adds the observed payoff, without dividing by the probability of the drawn action."""

    def __init__(self, actions: int) -> None:
        self.scores = np.zeros(actions)

    def strategy(self) -> Array:
        return softmax(self.scores)

    def update(self, action: int, payoff: float) -> None:
        self.scores[action] += payoff
