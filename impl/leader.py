"""Following the leader, the tempting rule that Hedge's smoothing repairs."""

import numpy as np

from lemmacheck.impl.streams import Array


class FollowTheLeader:
    """Plays the action whose total so far is largest, the first one in a tie."""

    def __init__(self, actions: int) -> None:
        self.scores = np.zeros(actions)

    def strategy(self) -> Array:
        strategy = np.zeros_like(self.scores)
        strategy[self.scores.argmax()] = 1
        return strategy

    def update(self, payoffs: Array) -> None:
        self.scores += payoffs
