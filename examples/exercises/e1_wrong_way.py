"""Exercise 1. This Hedge was copied from a textbook, and it learns to play the worst action.

    lemmacheck check examples/exercises/e1_wrong_way.py:Learner --claim hedge

Which row breaks first, and in which round? `lemmacheck explain pathwise` has the update that the proof needs.
"""

import numpy as np


class Learner:
    def __init__(self, actions: int, step: float) -> None:
        self.step, self.totals = step, np.zeros(actions)

    def strategy(self) -> np.ndarray:
        scores = -self.step * self.totals
        weights = np.exp(scores - scores.max())
        return weights / weights.sum()

    def update(self, payoffs: np.ndarray) -> None:
        self.totals += payoffs
