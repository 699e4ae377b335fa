"""Faulty full-feedback learners. Each must be refuted, at the check that its entry names."""

import math

import numpy as np

from examples.gallery.entry import Entry
from examples.gallery.full_correct import TUNED_BOUND, Plain, RegretMatching

# Wrong formulas.


class WrongSign(Plain):
    def update(self, payoffs):
        self.scores -= self.step * payoffs


class StepOffByATenthPercent(Plain):
    def update(self, payoffs):
        self.scores += 1.001 * self.step * payoffs


class Linearised(Plain):
    def update(self, payoffs):
        self.scores += np.log1p(self.step * payoffs)


class SquaredPayoffs(Plain):
    """Right on payoffs of 0 and 1."""

    def update(self, payoffs):
        self.scores += self.step * payoffs**2


class RoundLate(Plain):
    pending = 0.0

    def update(self, payoffs):
        super().update(self.pending)
        self.pending = payoffs


class SlowlyForgets(Plain):
    def update(self, payoffs):
        self.scores = 0.99999 * self.scores + self.step * payoffs


class IgnoresSmallGaps(Plain):
    def update(self, payoffs):
        if np.ptp(payoffs) > 1e-3:
            super().update(payoffs)


class CapsTheStep(Plain):
    def __init__(self, actions, step):
        super().__init__(actions, min(step, 1.0))


# Faults that need thousands of rounds, or many actions.


class ResetsLate(Plain):
    round = 0

    def update(self, payoffs):
        super().update(payoffs)
        self.round += 1
        if self.round % 15_000 == 0:
            self.scores[:] = 0


class Window(Plain):
    """Remembers the last 5,000 rounds."""

    def __init__(self, actions, step):
        super().__init__(actions, step)
        self.history = []

    def update(self, payoffs):
        self.history.append(payoffs)
        super().update(payoffs - (self.history[-5001] if len(self.history) > 5000 else 0))


class FirstHundredActions(Plain):
    def update(self, payoffs):
        self.scores[:100] += self.step * payoffs[:100]


class DropsOddTail(Plain):
    """Updates in blocks of 16 once there are more than 32 actions, and forgets the remainder."""

    def update(self, payoffs):
        end = len(payoffs) if len(payoffs) <= 32 else len(payoffs) // 16 * 16
        self.scores[:end] += self.step * payoffs[:end]


# Numerical faults.


class Overflows(Plain):
    def strategy(self):
        weights = np.exp(self.scores)
        return weights / weights.sum()


class Underflows:
    """Multiplies and renormalises weights, so one that reaches zero never comes back."""

    def __init__(self, actions, step):
        self.step, self.weights = step, np.full(actions, 1 / actions)

    def strategy(self):
        return self.weights

    def update(self, payoffs):
        self.weights = self.weights * np.exp(self.step * payoffs)
        self.weights /= self.weights.sum()


class UnnormalisedAtFirst(Underflows):
    def __init__(self, actions, step):
        self.step, self.weights = step, np.ones(actions)


class FloorOnNormaliser(Plain):
    def strategy(self):
        weights = np.exp(self.scores)
        return weights / max(weights.sum(), 1e-12)

    def update(self, payoffs):
        self.scores -= self.step * (1 - payoffs)


class ClipsScoreGaps(Plain):
    def update(self, payoffs):
        super().update(payoffs)
        self.scores = np.maximum(self.scores, self.scores.max() - 700)


class FloorOnProbabilities(Plain):
    def strategy(self):
        floored = np.maximum(super().strategy(), 1e-6)
        return floored / floored.sum()


class HalfPrecision(Plain):
    def update(self, payoffs):
        self.scores = (self.scores + self.step * payoffs).astype(np.float16).astype(np.float64)


class IntegerTotals(Plain):
    def __init__(self, actions, step):
        super().__init__(actions, step)
        self.totals = np.zeros(actions, dtype=int)

    def update(self, payoffs):
        self.totals[:] = self.totals + payoffs
        self.scores = self.step * self.totals


# Faults of the interface.


class SharedScores(Plain):
    shared = {}  # noqa: RUF012

    def __init__(self, actions, step):
        self.step, self.scores = step, self.shared.setdefault(actions, np.zeros(actions))


class Column(Plain):
    def strategy(self):
        return super().strategy()[:, None]


class DividesBySpread(Plain):
    def update(self, payoffs):
        spread = float(np.ptp(payoffs))
        super().update(payoffs * (spread / spread))


# Black boxes that miss their bound.


class FollowTheLeader:
    def __init__(self, actions):
        self.totals = np.zeros(actions)

    def strategy(self):
        return np.arange(len(self.totals)) == self.totals.argmax()

    def update(self, payoffs):
        self.totals += payoffs


def half_the_step(actions, horizon):
    return Plain(actions, 0.5 * math.sqrt(8 * math.log(actions) / horizon))


def half_as_much_step_again(actions, horizon):
    return Plain(actions, 1.5 * math.sqrt(8 * math.log(actions) / horizon))


def constant_step(actions):
    """Within its bound for the first few thousand rounds."""
    return Plain(actions, 0.15)


class MatchesLastRegret(RegretMatching):
    def update(self, payoffs):
        self.regrets = 0.99 * self.regrets + payoffs - payoffs @ self.played


_NOT_HEDGE = (
    *(WrongSign, StepOffByATenthPercent, Linearised, SquaredPayoffs, RoundLate, SlowlyForgets),
    *(IgnoresSmallGaps, CapsTheStep, ResetsLate, Window, FirstHundredActions, DropsOddTail),
    *(ClipsScoreGaps, FloorOnProbabilities, HalfPrecision, IntegerTotals),
)
FAULTY = [
    *(Entry(each, "hedge", breaks="update-rule") for each in _NOT_HEDGE),
    *(Entry(each, "hedge", breaks="distribution") for each in (Overflows, UnnormalisedAtFirst, Column)),
    Entry(FloorOnNormaliser, "hedge", breaks="distribution"),
    Entry(Underflows, "hedge", breaks="regret-sharp"),
    Entry(SharedScores, "hedge", breaks="isolation"),
    Entry(DividesBySpread, "hedge", breaks="runs"),
    Entry(FollowTheLeader, "regret", {"bound": "sqrt(T*A)"}, "regret"),
    Entry(half_the_step, "regret", {"bound": TUNED_BOUND}, "regret"),
    Entry(half_as_much_step_again, "regret", {"bound": TUNED_BOUND}, "regret"),
    Entry(constant_step, "regret", {"bound": "sqrt(T*A)"}, "regret"),
    Entry(MatchesLastRegret, "regret", {"bound": "sqrt(T*A)"}, "regret"),
]
