"""Exercise 4. This EXP3 explores as it should, but its estimates are biased.

    lemmacheck check examples/exercises/e4_biased_estimate.py:Learner --claim exp3-explore

`lemmacheck explain estimator` shows why an estimate is unbiased. Which probability has to cancel?
"""

import numpy as np

from lemmacheck.impl.hedge import softmax


class Learner:
    def __init__(self, actions: int, explore: float) -> None:
        self.actions, self.explore, self.scores = actions, explore, np.zeros(actions)

    def strategy(self) -> np.ndarray:
        return (1 - self.explore) * softmax(self.scores) + self.explore / self.actions

    def update(self, action: int, payoff: float) -> None:
        estimate = payoff / softmax(self.scores)[action]
        self.scores[action] += self.explore / self.actions * estimate
