"""Regret matching and gradient ascent, whose proofs follow a squared Euclidean norm."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.gradient import SimplexGradientAscent
from lemmacheck.impl.regret_matching import RegretMatching, RegretMatchingPlus
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.phased import PHASED_CASES, LearnerBuilder, PhasedCase
from lemmacheck.theory.compiled import load_compiled


def compare_matching_step(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    x, regrets = (states[:-1] for states in case.record_states(learner, "regrets"))
    sides = load_compiled("one-step-matching", "growth").sides(
        regrets=regrets, strategy=x, payoffs=case.payoffs
    )
    yield case.compare_sides("‖(R + r)₊‖² =", *sides)


def compare_matching_regret(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    (x,) = case.record_states(learner)
    run = {"payoffs": case.payoffs, "strategies": x[:-1]}
    yield case.compare_sides("regret", *load_compiled("regret-matching", "plus").running()(**run), ratio=True)
    yield case.compare_sides("the bound", *load_compiled("regret-matching", "worst-case").running()(**run))


class SmoothsRegrets(RegretMatching):
    """Adds 1 to each positive part to avoid dividing by 0, so it plays actions that it does not regret."""

    def strategy(self) -> Array:
        weights = np.maximum(self.regrets, 0) + 1
        return np.asarray(weights / weights.sum())


class AccumulatesPayoffs(RegretMatchingPlus):
    """Does not subtract what it earned, so it plays in proportion to the total payoffs."""

    def update(self, payoffs: ArrayLike) -> None:
        self.regrets += np.asarray(payoffs)


def compare_gradient_step(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    """The comparators are the vertices of the simplex, on a leading axis."""
    (x,), vertices = case.record_states(learner), np.eye(len(case.prior))[:, None]
    sides = load_compiled("one-step-ogd").sides(
        point=x[:-1], next_point=x[1:], payoffs=case.payoffs, comparator_point=vertices, step=case.step
    )
    yield case.compare_sides("the round's regret", *sides)


def compare_gradient_regret(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    """The comparators are the vertices of the simplex, on a leading axis."""
    (x,), vertices = case.record_states(learner), np.eye(len(case.prior))
    sides = load_compiled("regret-ogd").running()(
        points=x[:-1], initial=x[0], payoffs=case.payoffs, comparator_point=vertices, step=case.step
    )
    yield case.compare_sides("regret", *sides, ratio=True)


class DividesBySum(SimplexGradientAscent):
    """Normalises in place of projecting. That can move a point away from the comparator."""

    def project_point(self, point: Array) -> Array:
        return point / point.sum() if point.any() else super().project_point(point)


class Descends(SimplexGradientAscent):
    """Treats the payoffs as gradients of a loss, and steps against them."""

    def update(self, payoffs: ArrayLike) -> None:
        super().update(-np.asarray(payoffs))


PROPERTIES = [
    Property(statement, learner, PHASED_CASES, compare, (faulty,), case_count=25, shrink_budget=15)
    for statement, learner, compare, faulty in [
        ("one-step-matching", RegretMatching, compare_matching_step, SmoothsRegrets),
        ("regret-matching", RegretMatchingPlus, compare_matching_regret, AccumulatesPayoffs),
        ("one-step-ogd", SimplexGradientAscent, compare_gradient_step, DividesBySum),
        ("regret-ogd", SimplexGradientAscent, compare_gradient_regret, Descends),
    ]
]
