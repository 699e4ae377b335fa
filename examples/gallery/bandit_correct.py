"""Correct bandit learners, in the styles that people write. Each must hold."""

import math
import random

import numpy as np

from examples.gallery.entry import Entry

TUNED = {"feedback": "bandit", "bound": "sqrt(2*A*T*log(A))"}


def softmax(scores):
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


class Exp3:
    """Leaves the draw to the checker."""

    def __init__(self, actions, step):
        self.step, self.scores = step, np.zeros(actions)

    def strategy(self):
        self.played = softmax(self.scores)
        return self.played

    def update(self, action, payoff):
        self.scores[action] -= self.step * (1 - payoff) / self.played[action]


class Exp3Draws(Exp3):
    def __init__(self, actions, step, seed):
        super().__init__(actions, step)
        self.rng = np.random.default_rng(seed)

    def act(self):
        return self.played.cumsum()[:-1].searchsorted(self.rng.random(), "right")


class Exp3Float32(Exp3):
    def __init__(self, actions, step):
        self.step, self.scores = np.float32(step), np.zeros(actions, np.float32)


class Exp3Gains(Exp3):
    """Credits every action with 1, less the estimated loss."""

    def update(self, action, payoff):
        self.scores += self.step
        super().update(action, payoff)


class Explore:
    def __init__(self, actions, explore):
        self.actions, self.explore, self.scores = actions, explore, np.zeros(actions)

    def strategy(self):
        self.played = (1 - self.explore) * softmax(self.scores) + self.explore / self.actions
        return self.played

    def update(self, action, payoff):
        self.scores[action] += self.explore / self.actions * payoff / self.played[action]


class ExploreFloat32(Explore):
    def __init__(self, actions, explore):
        self.actions, self.explore, self.scores = actions, explore, np.zeros(actions, np.float32)


class ExploreLists:
    """Draws from the global generator in two stages: first whether to explore."""

    def __init__(self, actions, explore):
        self.explore, self.arms, self.logs = explore, range(actions), [0.0] * actions

    def strategy(self):
        top = max(self.logs)
        self.weights = [math.exp(each - top) for each in self.logs]
        scale, floor = (1 - self.explore) / sum(self.weights), self.explore / len(self.arms)
        self.played = [scale * weight + floor for weight in self.weights]
        return self.played

    def act(self):
        if random.random() < self.explore:
            return random.choice(self.arms)
        return random.choices(self.arms, self.weights)[0]

    def update(self, action, payoff):
        self.logs[action] += self.explore * payoff / self.played[action] / len(self.arms)


def tuned(actions, horizon):
    return Exp3(actions, math.sqrt(2 * math.log(actions) / (actions * horizon)))


class OnlyActs:
    """Tuned EXP3 that keeps its strategy to itself, and draws by Gumbel noise from an unseeded generator."""

    def __init__(self, actions, horizon):
        self.inner, self.rng = tuned(actions, horizon), np.random.default_rng()

    def act(self):
        self.inner.strategy()
        return (self.inner.scores + self.rng.gumbel(size=len(self.inner.scores))).argmax()

    def update(self, action, payoff):
        self.inner.update(action, payoff)


class Anytime:
    def __init__(self, actions):
        self.losses, self.round = np.zeros(actions), 1

    def strategy(self):
        actions = len(self.losses)
        self.played = softmax(-math.sqrt(math.log(actions) / (actions * self.round)) * self.losses)
        return self.played

    def update(self, action, payoff):
        self.losses[action] += (1 - payoff) / self.played[action]
        self.round += 1


CORRECT = [
    *(Entry(each, "exp3") for each in (Exp3, Exp3Draws, Exp3Float32, Exp3Gains)),
    *(Entry(each, "exp3-explore") for each in (Explore, ExploreFloat32, ExploreLists)),
    Entry(tuned, "regret", TUNED),
    Entry(OnlyActs, "regret", TUNED),
    Entry(Anytime, "regret", {"feedback": "bandit", "bound": "2*sqrt(A*T*log(A))"}),
]
