"""Faulty learners for the claims beyond Hedge and EXP3. Each must be refuted at the check that it names."""

import math

import numpy as np

import lemmacheck
from examples.gallery import adaptive_correct as correct
from examples.gallery.bandit_correct import Exp3, Exp3Draws, softmax
from examples.gallery.entry import Entry
from examples.gallery.full_correct import Plain, RegretMatching
from examples.gallery.full_faulty import Underflows


class ScalesThePrior(correct.Prior):
    def __init__(self, prior, eta):
        self.step, self.scores = eta, eta * np.log(prior)


class PadsThePrior(correct.Prior):
    def __init__(self, prior, eta):
        super().__init__(prior + 1e-8, eta)


class AveragesHints(correct.Optimistic):
    def update(self, payoffs):
        self.totals += payoffs
        self.hint = 0.99 * payoffs + 0.01 * self.hint


class KeepsHints(correct.Optimistic):
    def update(self, payoffs):
        self.totals += payoffs + self.hint
        self.hint = payoffs


class HoeffdingGap(correct.AdaHedge):
    """Adds Hoeffding's bound on the mixability gap, step / 8, in place of the gap."""

    def compute_gap(self, losses):
        return min(1, math.log(len(losses)) / (8 * self.gap)) if self.gap else 1.0


class StartsAboveZero(correct.AdaHedge):
    def __init__(self, K):
        super().__init__(K)
        self.gap = 1e-3


class ForgetsGaps(correct.AdaHedge):
    def compute_gap(self, losses):
        return super().compute_gap(losses) - 1e-4 * self.gap


class CapsItsGap(correct.AdaHedge):
    """Its step stops falling at 0.05, after a thousand rounds or more."""

    def compute_gap(self, losses):
        return min(super().compute_gap(losses), math.log(len(losses)) / 0.05 - self.gap)


class FloorsTinyProbabilities(correct.FixedShare):
    def mix(self, weights):
        floored = np.maximum(super().mix(weights), 1e-5)
        return floored / floored.sum()


class SharesWithOthers(correct.FixedShare):
    def mix(self, weights):
        return (1 - self.share) * weights + self.share * (1 - weights) / (len(weights) - 1)


class FloorsInsteadOfSharing(correct.FixedShare):
    def mix(self, weights):
        floored = np.maximum(weights, self.share / len(weights))
        return floored / floored.sum()


class SmoothsRegrets(RegretMatching):
    def strategy(self):
        positive = np.maximum(self.regrets, 0) + 1e-3
        self.played = positive / positive.sum()
        return self.played


class ClipsRegrets(RegretMatching):
    def update(self, payoffs):
        super().update(payoffs)
        self.regrets = np.maximum(self.regrets, -100)


class ClipsIncrements(RegretMatching):
    def update(self, payoffs):
        self.regrets += np.maximum(payoffs - payoffs @ self.played, 0)


class ProjectsOntoTheCube(correct.Descent):
    def project_point(self, point):
        return point.clip(-1, 1)


class DividesBySquaredNorm(correct.Descent):
    def project_point(self, point):
        return point / max(1, point @ point)


class ProjectsLazily(correct.Descent):
    def predict(self):
        return self.project_point(self.point)

    def update(self, gradient):
        self.point = self.point - self.rate * gradient


def clip_and_normalise(point):
    return np.maximum(point, 0) / np.maximum(point, 0).sum()


renormalises = lemmacheck.make_learner(
    init=lambda actions: np.full(actions, 1 / actions),
    predict=lambda point: point,
    update=lambda point, payoffs, step: clip_and_normalise(point + step * payoffs),
)


class ClipsSignals(Plain):
    def update(self, payoffs):
        super().update(payoffs.clip(0, 1))


class ClipsTheImportanceWeight(correct.TsallisInf):
    def compute_weight(self, arm):
        return min(10, super().compute_weight(arm))


class LogarithmOfTheCount(correct.Ucb1):
    def compute_bonus(self, count):
        return math.sqrt(2 * math.log(count) / count)


class MixesWithTheStep(correct.Exp3PlusPlus):
    def compute_rates(self):
        step, _ = super().compute_rates()
        return step, step


class SharesItsMaximum(correct.Batched):
    """Subtracts the largest score of the whole batch, so the other runs' weights can underflow."""

    def strategy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum(axis=1, keepdims=True)


class UsesTheFirstRun(correct.Batched):
    def update(self, payoffs):
        super().update(payoffs[0])


class TinyPadding(Exp3):
    def update(self, action, payoff):
        self.scores[action] -= self.step * (1 - payoff) / (self.played[action] + 1e-6)


class MisdrawsAtOneSize(Exp3Draws):
    def act(self):
        return self.rng.integers(37) if len(self.played) == 37 else super().act()


class CachesItsStep(Plain):
    steps_by_size = {}  # noqa: RUF012

    def __init__(self, actions, step):
        super().__init__(actions, self.steps_by_size.setdefault(actions, step))


class NeverLearns(Exp3):
    def __init__(self, actions):
        self.played = softmax(np.zeros(actions))

    def strategy(self):
        return self.played

    def update(self, action, payoff):
        pass


_RULE = "update-rule"
FAULTY = [
    *(Entry(each, "hedge-prior", breaks=_RULE) for each in (ScalesThePrior, PadsThePrior)),
    *(Entry(each, "optimistic-hedge", breaks=_RULE) for each in (AveragesHints, KeepsHints)),
    Entry(Plain, "optimistic-hedge", breaks="one-step-optimistic"),
    *(
        Entry(each, "adahedge", correct.LOSSES, _RULE)
        for each in (HoeffdingGap, StartsAboveZero, ForgetsGaps, CapsItsGap)
    ),
    Entry(HoeffdingGap, "regret", correct.FIRST_ORDER, "regret"),
    *(Entry(each, "fixed-share", breaks=_RULE) for each in (SharesWithOthers, FloorsTinyProbabilities)),
    Entry(FloorsInsteadOfSharing, "fixed-share", breaks="one-step-share"),
    *(Entry(each, "regret-matching", breaks=_RULE) for each in (SmoothsRegrets, ClipsRegrets)),
    Entry(RegretMatching, "regret-matching-plus", breaks="one-step-matching"),
    Entry(ClipsIncrements, "regret-matching-plus", breaks="regret-matching"),
    Entry(ProjectsOntoTheCube, "ogd", correct.LOSSES, "feasibility"),
    Entry(DividesBySquaredNorm, "ogd", correct.LOSSES, _RULE),
    Entry(ProjectsLazily, "ogd", correct.LOSSES, _RULE),
    Entry(renormalises, "ogd", {"domain": "simplex"}, "one-step-ogd"),
    Entry(ClipsSignals, "hedge", {"feedback": "noisy"}, "regret-noisy"),
    Entry(Underflows, "regret", correct.NOISY, "pseudo-regret"),
    Entry(ClipsSignals, "regret", correct.NOISY, "pseudo-regret"),
    Entry(ClipsTheImportanceWeight, "regret", correct.TSALLIS, "pseudo-regret"),
    Entry(LogarithmOfTheCount, "regret", correct.IID, "pseudo-regret"),
    Entry(MixesWithTheStep, "reference", {"reference": correct.Exp3PlusPlus, "feedback": "bandit"}, _RULE),
    Entry(AveragesHints, "reference", {"reference": correct.Optimistic}, _RULE),
    Entry(Plain, "regret", correct.SWAP, "regret"),
    Entry(Plain, "regret", correct.PATH_LENGTH, "regret"),
    Entry(
        Plain, "regret", {"comparator": "switching", "bound": "(1 + switches)*10/step + step*T/8"}, "regret"
    ),
    Entry(SharesItsMaximum, "hedge", breaks="distribution"),
    Entry(UsesTheFirstRun, "hedge", breaks=_RULE),
    Entry(TinyPadding, "exp3", breaks=_RULE),
    Entry(MisdrawsAtOneSize, "exp3", breaks="draws"),
    Entry(CachesItsStep, "hedge", breaks="isolation"),
    Entry(
        NeverLearns,
        "regret",
        {"feedback": "bandit", "bound": "20*sqrt(T*A*log(A))", "effort": "quick"},
        "pseudo-regret",
    ),
]
