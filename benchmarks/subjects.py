"""Plain subjects, as a user would write them, that both the last release and the checkout accept."""

import math

import numpy as np


class Hedge:
    def __init__(self, actions, step):
        self.step, self.scores = step, np.zeros(actions)

    def strategy(self):
        weights = np.exp(self.scores - self.scores.max())
        self.probabilities = weights / weights.sum()
        return self.probabilities

    def update(self, payoffs):
        self.scores += self.step * payoffs


class Exp3(Hedge):
    def update(self, action, payoff):
        self.scores[action] -= self.step * (1 - payoff) / self.probabilities[action]


class Exp3Explore(Hedge):
    def __init__(self, actions, explore):
        super().__init__(actions, explore / actions)
        self.explore = explore

    def strategy(self):
        self.probabilities = (1 - self.explore) * super().strategy() + self.step
        return self.probabilities

    def update(self, action, payoff):
        self.scores[action] += self.step * payoff / self.probabilities[action]


class UnderflowingHedge:
    def __init__(self, actions, step):
        self.step, self.weights = step, np.full(actions, 1 / actions)

    def strategy(self):
        return self.weights

    def update(self, payoffs):
        self.weights *= np.exp(self.step * payoffs)
        self.weights /= self.weights.sum()


def build_tuned_hedge(actions, horizon):
    return Hedge(actions, math.sqrt(8 * math.log(actions) / horizon))


def compute_return(reward, value, next_value, terminated, truncated, discount, lam):
    """Runs on NumPy arrays and on tensors. The release passes tensors."""
    errors = reward + discount * ~terminated * next_value - value
    for t in reversed(range(reward.shape[1] - 1)):
        errors[:, t] += errors[:, t + 1] * ~(terminated[:, t] | truncated[:, t]) * discount * lam
    return errors + value


def compute_loss(q, next_q, reward, terminated, discount):
    return (q - reward - next_q.detach() * ~terminated * discount).square().mean()


def build_critic():
    import torch

    return lambda state, action, reward: (reward.cumsum(1) - reward + 1) / (torch.arange(reward.shape[1]) + 2)
