"""Correct full-feedback learners, in the styles that people write. Each must hold."""

import math

import numpy as np
from scipy.special import softmax

from examples.gallery.entry import Entry

TUNED_BOUND = "sqrt(T*log(A)/2)"


class Plain:
    def __init__(self, actions, step):
        self.step, self.scores = step, np.zeros(actions)

    def strategy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores += self.step * payoffs


class Losses:
    """Keeps total losses, and turns the array that it is given into losses in place."""

    def __init__(self, actions, step):
        self.step, self.losses = step, np.zeros(actions)

    def strategy(self):
        return softmax(-self.step * self.losses)

    def update(self, payoffs):
        np.subtract(1, payoffs, out=payoffs)
        self.losses += payoffs


class Lists:
    def __init__(self, actions, step):
        self.step, self.totals = step, [0.0] * actions

    def strategy(self):
        best = max(self.totals)
        weights = [math.exp(self.step * (total - best)) for total in self.totals]
        normaliser = sum(weights)
        return [weight / normaliser for weight in weights]

    def update(self, payoffs):
        self.totals = [total + payoff for total, payoff in zip(self.totals, payoffs.tolist(), strict=True)]


class Float32(Plain):
    def __init__(self, actions, step):
        self.step, self.scores = np.float32(step), np.zeros(actions, np.float32)

    def update(self, payoffs):
        self.scores += self.step * payoffs.astype(np.float32)


class Float32Inside(Float32):
    """Returns float64, which hides the precision inside, and normalises in log space at the scores' size."""

    def strategy(self):
        return np.exp(self.scores - np.logaddexp.reduce(self.scores)).astype(np.float64)


class LogProbabilities:
    """Renormalises after each update, and hands out its own buffer."""

    def __init__(self, actions, step):
        self.step, self.logs, self.buffer = step, np.full(actions, -math.log(actions)), np.empty(actions)

    def strategy(self):
        return np.exp(self.logs, out=self.buffer)

    def update(self, payoffs):
        self.logs += self.step * payoffs
        self.logs -= np.logaddexp.reduce(self.logs)


class Torch:
    def __init__(self, actions, step):
        import torch

        self.step, self.logits = step, torch.zeros(actions)

    def strategy(self):
        return self.logits.softmax(0)

    def update(self, payoffs):
        self.logits.add_(self.logits.new_tensor(payoffs), alpha=self.step)


def tuned(actions, horizon):
    return Plain(actions, math.sqrt(8 * math.log(actions) / horizon))


class DecreasingStep:
    def __init__(self, actions):
        self.totals, self.round = np.zeros(actions), 1

    def strategy(self):
        scores = 2 * math.sqrt(math.log(len(self.totals)) / self.round) * self.totals
        weights = np.exp(scores - scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.totals += payoffs
        self.round += 1


class RegretMatching:
    def __init__(self, actions):
        self.regrets = np.zeros(actions)

    def strategy(self):
        positive = np.maximum(self.regrets, 0)
        total = positive.sum()
        self.played = positive / total if total > 0 else np.full(len(positive), 1 / len(positive))
        return self.played

    def update(self, payoffs):
        self.regrets += payoffs - payoffs @ self.played


CORRECT = [
    *(
        Entry(each, "hedge")
        for each in (Plain, Losses, Lists, Float32, Float32Inside, LogProbabilities, Torch)
    ),
    Entry(tuned, "regret", {"bound": TUNED_BOUND}),
    Entry(DecreasingStep, "regret", {"bound": "sqrt(T*log(A))"}),
    Entry(RegretMatching, "regret", {"bound": "sqrt(T*A)"}),
]
