"""Exercise 2. In exact arithmetic this is Hedge, and for hundreds of rounds it is in floating point too.

    lemmacheck check examples/exercises/e2_no_way_back.py:Learner --claim hedge

Read the counterexample's payoffs. What has become of the second action's weight when it starts to pay?
"""

import numpy as np


class Learner:
    def __init__(self, actions: int, step: float) -> None:
        self.step, self.weights = step, np.full(actions, 1 / actions)

    def strategy(self) -> np.ndarray:
        return self.weights

    def update(self, payoffs: np.ndarray) -> None:
        weights = self.weights * np.exp(self.step * payoffs)
        self.weights = weights / weights.sum()
