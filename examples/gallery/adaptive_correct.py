"""Correct learners for the claims beyond Hedge and EXP3, in the styles that people write. Each must hold."""

import math
import random

import numpy as np

import lemmacheck
from examples.gallery.bandit_correct import TUNED, Exp3, softmax
from examples.gallery.entry import Entry
from examples.gallery.full_correct import Plain, RegretMatching

LOSSES = {"losses": True}
FIRST_ORDER = {"losses": True, "bound": "2*sqrt(best_loss*log(A)) + 16/3*log(A) + 2"}
NOISY = {"feedback": "noisy", "bound": "log(A)/step + 2*bias*T + step*T*(1 + bias + noise)**2/2"}
IID = {"feedback": "bandit", "environment": "iid", "bound": "sum(8*log(T)/gap + (1+pi**2/3)*gap)"}
TSALLIS = {"feedback": "bandit", "losses": True, "bound": "4*sqrt(A*T)+1"}
SWAP = {"comparator": "swap", "bound": "A*log(A)/step + step*T/8"}
PATH_LENGTH = {"bound": "log(A)/step + step*path_length/2"}
SWITCHING = {
    "comparator": "switching",
    "bound": "(log(A) + switches*log(A/share) - (T-1)*log(1-share))/step + step*T/8",
}


class Prior(Plain):
    def __init__(self, prior, eta):
        self.step, self.scores = eta, np.log(prior)


class PriorFloat32:
    def __init__(self, n_experts, lr, prior):
        self.lr, self.log_prior, self.losses = lr, np.log(prior).astype("f"), np.zeros(n_experts, "f")

    def predict(self):
        return softmax(self.log_prior - self.lr * self.losses)

    def observe(self, losses):
        self.losses += losses


class Optimistic:
    dtype = np.float64

    def __init__(self, actions, step):
        self.step, self.totals, self.hint = step, np.zeros(actions, self.dtype), np.zeros(actions, self.dtype)

    def strategy(self):
        return softmax(self.step * (self.totals + self.hint))

    def update(self, payoffs):
        self.totals += payoffs
        self.hint[:] = payoffs


class OptimisticFloat32(Optimistic):
    dtype = np.float32


class AdaHedge:
    """On losses, with the mixability gap as a difference of cumulative mix losses."""

    dtype = np.float64

    def __init__(self, K):
        self.losses, self.gap = np.zeros(K, self.dtype), self.dtype(0)

    def mix(self):
        lowest = self.losses.min()
        if self.gap == 0:
            weights = (self.losses == lowest).astype(self.dtype)
            return weights / weights.sum(), lowest
        temperature = self.gap / math.log(len(self.losses))
        weights = np.exp((lowest - self.losses) / temperature)
        total = weights.sum()
        return weights / total, lowest - temperature * np.log(total / len(weights))

    def predict(self):
        self.played, self.mix_loss = self.mix()
        return self.played

    def compute_gap(self, losses):
        return max(0, self.played @ losses - (self.mix()[1] - self.mix_loss))

    def update(self, losses):
        losses = losses.astype(self.dtype)
        self.losses += losses
        self.gap += self.compute_gap(losses)


class AdaHedgeFloat32(AdaHedge):
    dtype = np.float32


class FixedShare:
    dtype = np.float64

    def __init__(self, actions, step, alpha):
        self.step, self.share, self.weights = step, alpha, np.full(actions, 1 / actions, self.dtype)

    def strategy(self):
        return self.weights

    def update(self, payoffs):
        weights = self.weights * np.exp(self.step * payoffs.astype(self.dtype))
        self.weights = self.mix(weights / weights.sum())

    def mix(self, weights):
        return (1 - self.share) * weights + self.share / len(weights)


class FixedShareFloat32(FixedShare):
    dtype = np.float32


class MatchingFloat32(RegretMatching):
    def __init__(self, actions):
        self.regrets = np.zeros(actions, np.float32)


class MatchingPlus:
    """Python lists, as in a poker solver."""

    def __init__(self, num_actions):
        self.regrets = [0.0] * num_actions

    def get_strategy(self):
        total = sum(self.regrets)
        return [regret / total if total > 0 else 1 / len(self.regrets) for regret in self.regrets]

    def observe_utility(self, utilities):
        utilities = utilities.tolist()
        value = math.sumprod(self.get_strategy(), utilities)
        self.regrets = [max(0.0, r + u - value) for r, u in zip(self.regrets, utilities, strict=True)]


class Descent:
    """On the unit ball in float32, from a point of its own."""

    def __init__(self, dim, learning_rate):
        self.rate, self.point = learning_rate, np.full(dim, 0.5 / math.sqrt(dim), np.float32)

    def predict(self):
        return self.point

    def update(self, gradient):
        self.point = self.project_point(self.point - self.rate * gradient.astype(np.float32))

    def project_point(self, point):
        return point / max(1, math.sqrt(point @ point))


def project_onto_simplex(point):
    ordered = np.sort(point)[::-1]
    return np.maximum(point - ((ordered.cumsum() - 1) / np.arange(1, len(point) + 1)).max(), 0)


simplex_ascent = lemmacheck.make_learner(
    init=lambda actions: np.eye(actions)[0],
    predict=lambda point: point,
    update=lambda point, payoffs, step: project_onto_simplex(point + step * payoffs),
)


class Ucb1:
    def __init__(self, n_arms):
        self.counts, self.totals, self.round = [0] * n_arms, [0.0] * n_arms, 0

    def compute_bonus(self, count):
        return math.sqrt(2 * math.log(self.round) / count)

    def select_arm(self):
        if self.round < len(self.counts):
            return self.round
        indices = [
            total / n + self.compute_bonus(n) for total, n in zip(self.totals, self.counts, strict=True)
        ]
        return indices.index(max(indices))

    def update(self, arm, reward):
        self.counts[arm] += 1
        self.totals[arm] += reward
        self.round += 1


class TsallisInf:
    def __init__(self, n_arms):
        self.losses, self.round, self.offset = np.zeros(n_arms), 1, math.sqrt(n_arms)

    def predict(self):
        """Newton's method for the normaliser, from the last round's."""
        gaps = (self.losses - self.losses.min()) / math.sqrt(self.round)
        while True:
            roots = 1 / (gaps + self.offset)
            weights = roots * roots
            if abs((total := weights.sum()) - 1) < 1e-4:
                self.played = weights / total
                return self.played
            self.offset = max(1, self.offset + (total - 1) / (2 * weights @ roots))

    def compute_weight(self, arm):
        return 1 / self.played[arm]

    def update(self, arm, loss):
        self.losses[arm] += loss * self.compute_weight(arm)
        self.round += 1


class BlumMansour:
    """One Hedge for each action. It plays the stationary distribution of their strategies."""

    def __init__(self, actions, step):
        self.step, self.scores, self.identity = step, np.zeros((actions, actions)), np.eye(actions)

    def strategy(self):
        weights = np.exp(self.scores - self.scores.max(axis=1, keepdims=True)) + 1e-12
        system = (weights / weights.sum(axis=1, keepdims=True) - self.identity).T
        system[-1] = 1
        played = np.maximum(np.linalg.solve(system, self.identity[-1]), 0)
        self.played = played / played.sum()
        return self.played

    def update(self, payoffs):
        self.scores += self.step * self.played[:, None] * payoffs


class Exp3PlusPlus:
    """EXP3 with a falling step, mixed with an exploration rate that the step only bounds."""

    dtype = np.float64

    def __init__(self, n_arms):
        self.losses, self.round = np.zeros(n_arms, self.dtype), 1

    def compute_rates(self):
        count = len(self.losses)
        step = 0.5 * math.sqrt(math.log(count) / (self.round * count))
        return step, min(0.5 / count, step)

    def strategy(self):
        step, explore = self.compute_rates()
        self.played = (1 - len(self.losses) * explore) * softmax(-step * self.losses) + explore
        return self.played

    def update(self, arm, reward):
        self.losses[arm] += (1 - reward) / self.played[arm]
        self.round += 1


class Exp3PlusPlusFloat32(Exp3PlusPlus):
    dtype = np.float32


class Batched:
    def __init__(self, actions, step, batch):
        self.step, self.scores = step, np.zeros((batch, actions))

    def strategy(self):
        weights = np.exp(self.scores - self.scores.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def update(self, payoffs):
        self.scores += self.step * payoffs


class FixedSeed:
    """Tuned EXP3 that only acts, from a generator with a fixed seed."""

    def __init__(self, actions, horizon):
        self.inner = Exp3(actions, math.sqrt(2 * math.log(actions) / (actions * horizon)))
        self.rng, self.update = random.Random(42), self.inner.update

    def act(self):
        strategy = self.inner.strategy().tolist()
        return self.rng.choices(range(len(strategy)), strategy)[0]


CORRECT = [
    Entry(Prior, "hedge-prior"),
    Entry(PriorFloat32, "hedge-prior", LOSSES),
    Entry(Optimistic, "optimistic-hedge"),
    Entry(OptimisticFloat32, "optimistic-hedge", {"payoff_range": "-1:1"}),
    *(Entry(each, "adahedge", LOSSES) for each in (AdaHedge, AdaHedgeFloat32)),
    *(Entry(each, "fixed-share") for each in (FixedShare, FixedShareFloat32)),
    *(Entry(each, "regret-matching") for each in (RegretMatching, MatchingFloat32)),
    Entry(MatchingPlus, "regret-matching-plus"),
    Entry(Descent, "ogd", LOSSES),
    Entry(simplex_ascent, "ogd", {"domain": "simplex"}),
    Entry(Batched, "hedge"),
    Entry(Prior, "reference", {"reference": Prior}),
    Entry(OptimisticFloat32, "reference", {"reference": Optimistic}),
    Entry(FixedShareFloat32, "reference", {"reference": FixedShare}),
    Entry(MatchingFloat32, "reference", {"reference": RegretMatching}),
    Entry(Exp3PlusPlusFloat32, "reference", {"reference": Exp3PlusPlus, "feedback": "bandit"}),
    Entry(Plain, "hedge", {"feedback": "noisy"}),
    Entry(Plain, "regret", NOISY),
    Entry(AdaHedge, "regret", FIRST_ORDER),
    Entry(Optimistic, "regret", PATH_LENGTH),
    Entry(FixedShare, "regret", SWITCHING),
    Entry(BlumMansour, "regret", SWAP),
    Entry(Ucb1, "regret", IID),
    Entry(TsallisInf, "regret", TSALLIS),
    Entry(FixedSeed, "regret", TUNED),
]
