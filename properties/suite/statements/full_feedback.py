"""Regret when every payoff is seen. Each bound is checked after every round."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.feedback import Learner
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.leader import FollowTheLeader
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.simulation import play
from lemmacheck.properties.online.strategies import sizes
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.full import (
    ACTION_COUNTS,
    FullFeedbackCase,
    compare_regret,
    draw_full_cases,
    draw_programs,
)
from lemmacheck.properties.suite.online.rounding import bound_regret_error
from lemmacheck.theory.compiled import load_compiled

Build = Callable[..., Learner]


def compare_pathwise_bound(learner: Build, case: FullFeedbackCase) -> Iterator[Comparison]:
    run = case.play_learner(learner)
    sides = load_compiled("pathwise").running()
    regret, bound = sides(signals=run.payoffs, strategies=run.strategies, step=case.step)
    yield compare_regret(regret, bound, run, case.bound_error(run))


class DecayingScores(Hedge):
    """Decays its scores by a tenth each round. They stay small, so it never commits to the best action."""

    def update(self, payoffs: ArrayLike) -> None:
        self.scores *= 0.9
        super().update(payoffs)


def compare_full_bound(learner: Build, case: FullFeedbackCase) -> Iterator[Comparison]:
    run = case.play_learner(learner)
    sides = load_compiled("regret-full").running()
    regret, bound = sides(payoffs=run.payoffs, strategies=run.strategies, step=case.step)
    yield compare_regret(regret, bound, run, case.bound_error(run))


class SquaredPayoffs(Hedge):
    """Scores the size of each payoff, as for a squared error, so a loss of 1 looks as good as a gain of 1."""

    def update(self, payoffs: ArrayLike) -> None:
        super().update(np.asarray(payoffs) ** 2)


def compare_sharp_bound(learner: Build, case: FullFeedbackCase) -> Iterator[Comparison]:
    run = case.play_learner(learner)
    sides = load_compiled("regret-sharp").running()
    regret, bound = sides(payoffs=run.payoffs, strategies=run.strategies, step=case.step)
    yield compare_regret(regret, bound, run, case.bound_error(run))


class DoubleStep(Hedge):
    """Takes twice its step. It then overreacts to payoffs that alternate."""

    def update(self, payoffs: ArrayLike) -> None:
        super().update(2 * np.asarray(payoffs))


class HalfStep(Hedge):
    """Takes half its step. It then needs twice as long to find an action that always pays."""

    def update(self, payoffs: ArrayLike) -> None:
        super().update(np.asarray(payoffs) / 2)


def compare_leader_bound(learner: Build, program: Program) -> Iterator[Comparison]:
    run = play(learner(program.actions), program)
    sides = load_compiled("false-follow-leader").running()
    regret, bound = sides(payoffs=run.payoffs, strategies=run.strategies)
    yield compare_regret(regret, bound, run, bound_regret_error(run.rounds, program.actions, 1, 1))


_ANY_RANGE = draw_full_cases("regret-full", (-1, 1), (0, 1), (-50, 0), (-0.001, 0.001), (-1000, 1000))
_SIGNED, _UNIT = draw_full_cases("regret-full", (-1, 1)), draw_full_cases("regret-sharp", (0, 1))
_PROGRAMS = draw_programs(ACTION_COUNTS, sizes(1, 200))

PROPERTIES = [
    Property("pathwise", Hedge, _ANY_RANGE, compare_pathwise_bound, (DecayingScores,), case_count=60),
    Property("regret-full", Hedge, _SIGNED, compare_full_bound, (SquaredPayoffs,)),
    Property("regret-sharp", Hedge, _UNIT, compare_sharp_bound, (DoubleStep, HalfStep), case_count=120),
    Property("false-follow-leader", FollowTheLeader, _PROGRAMS, compare_leader_bound, case_count=300),
]
