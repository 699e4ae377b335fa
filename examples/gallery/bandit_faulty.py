"""Faulty bandit learners. Each must be refuted, at the check that its entry names."""

import math

import numpy as np

from examples.gallery.bandit_correct import TUNED, Exp3, Exp3Draws, Explore, softmax, tuned
from examples.gallery.entry import Entry

# Not the algorithm that they claim to be.


class NoImportanceWeight(Exp3):
    def update(self, action, payoff):
        self.scores[action] -= self.step * (1 - payoff)


class GainsWithoutMixing(Exp3):
    def update(self, action, payoff):
        self.scores[action] += self.step * payoff / self.played[action]


class ClipsTheWeight(Exp3):
    def update(self, action, payoff):
        self.scores[action] -= self.step * (1 - payoff) / max(self.played[action], 1e-3)


class CapsTheEstimate(Exp3):
    """Shows only some 10,000 rounds after a very unlikely draw."""

    def update(self, action, payoff):
        self.scores[action] -= self.step * min((1 - payoff) / self.played[action], 1e4)


class PadsTheDivisor(Exp3):
    def update(self, action, payoff):
        self.scores[action] -= self.step * (1 - payoff) / (self.played[action] + 1e-5)


class WeightsUnderflow:
    def __init__(self, actions, step):
        self.step, self.weights = step, np.full(actions, 1 / actions)

    def strategy(self):
        return self.weights

    def update(self, action, payoff):
        self.weights[action] *= math.exp(-self.step * (1 - payoff) / self.weights[action])
        self.weights /= self.weights.sum()


class ExploresOneArm(Explore):
    def strategy(self):
        self.played = (1 - self.explore) * softmax(self.scores)
        self.played[-1] += self.explore
        return self.played


class DividesByUnmixed(Explore):
    def update(self, action, payoff):
        self.scores[action] += self.explore / self.actions * payoff / softmax(self.scores)[action]


class IndexOffByOne(Explore):
    def update(self, action, payoff):
        super().update(action - 1, payoff)


class SkipsLastArm(Explore):
    def update(self, action, payoff):
        if action < max(self.actions - 1, 20):
            super().update(action, payoff)


class StepNotDivided(Explore):
    def update(self, action, payoff):
        self.scores[action] += self.explore * payoff / self.played[action]


class WeightsOverflow(Explore):
    def strategy(self):
        weights = np.array([math.exp(score) for score in self.scores])
        self.played = (1 - self.explore) * weights / weights.sum() + self.explore / self.actions
        return self.played


class ExploreUnderflows(Explore):
    def update(self, action, payoff):
        super().update(action, payoff)
        self.scores = np.log(softmax(self.scores))


# Draws that do not follow the stated strategy.


class DrawsUnmixed(Explore):
    def __init__(self, actions, explore, seed):
        super().__init__(actions, explore)
        self.rng = np.random.default_rng(seed)

    def act(self):
        return softmax(self.scores).cumsum()[:-1].searchsorted(self.rng.random(), "right")


class DrawsGreedily(Exp3Draws):
    def act(self):
        return self.played.argmax()


class SometimesDrawsFirst(Exp3Draws):
    def act(self):
        return 0 if self.rng.random() < 0.02 else super().act()


# Black boxes that miss their bound.


class UpperConfidence:
    """A deterministic index policy, which an adaptive adversary can predict."""

    def __init__(self, actions):
        self.pulls, self.totals = np.zeros(actions), np.zeros(actions)

    def act(self):
        if not self.pulls.all():
            return self.pulls.argmin()
        return (self.totals / self.pulls + np.sqrt(2 * math.log(self.pulls.sum()) / self.pulls)).argmax()

    def update(self, action, payoff):
        self.pulls[action] += 1
        self.totals[action] += payoff


class EpsilonGreedy:
    def __init__(self, actions):
        self.pulls, self.totals = np.ones(actions), np.zeros(actions)

    def strategy(self):
        played = np.full(len(self.pulls), 0.1 / len(self.pulls))
        played[(self.totals / self.pulls).argmax()] += 0.9
        return played

    update = UpperConfidence.update


class Thompson(UpperConfidence):
    def __init__(self, actions, seed):
        super().__init__(actions)
        self.rng = np.random.default_rng(seed)

    def act(self):
        return self.rng.beta(1 + self.totals, 1 + self.pulls - self.totals).argmax()


def tiny_step(actions, horizon):
    return Exp3(actions, tuned(actions, horizon).step / 5)


def unweighted(actions, horizon):
    return NoImportanceWeight(actions, tuned(actions, horizon).step)


_NOT_EXP3 = (NoImportanceWeight, GainsWithoutMixing, ClipsTheWeight, CapsTheEstimate, PadsTheDivisor)
_NOT_EXPLORE = (
    ExploresOneArm,
    DividesByUnmixed,
    IndexOffByOne,
    SkipsLastArm,
    StepNotDivided,
    ExploreUnderflows,
)
FAULTY = [
    *(Entry(each, "exp3", breaks="update-rule") for each in (*_NOT_EXP3, WeightsUnderflow)),
    *(Entry(each, "exp3-explore", breaks="update-rule") for each in _NOT_EXPLORE),
    Entry(WeightsOverflow, "exp3-explore", breaks="runs"),
    Entry(DrawsUnmixed, "exp3-explore", breaks="draws"),
    *(Entry(each, "exp3", breaks="draws") for each in (DrawsGreedily, SometimesDrawsFirst)),
    *(
        Entry(each, "regret", TUNED, "pseudo-regret")
        for each in (UpperConfidence, EpsilonGreedy, Thompson, tiny_step, unweighted)
    ),
]
