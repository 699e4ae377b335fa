"""Hedge with a prior, with hints, with a varying step and with sharing."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.impl.adaptive import AdaHedge, AnytimeHedge
from lemmacheck.impl.fixed_share import FixedShare
from lemmacheck.impl.hedge import softmax
from lemmacheck.impl.optimistic import OptimisticHedge
from lemmacheck.impl.prior import PriorHedge
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.phased import PHASED_CASES, LearnerBuilder, PhasedCase
from lemmacheck.theory.compiled import load_compiled


def compare_prior_regret(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    (x,) = case.record_states(learner)
    evaluate = load_compiled("regret-prior", "pure").running()
    sides = evaluate(payoffs=case.payoffs, strategies=x[:-1], prior=case.prior, step=case.step)
    yield case.compare_sides("regret", *sides, ratio=True)


class IgnoresPrior(PriorHedge):
    """Starts from uniform play, so it pays log A even for an action that the prior favours."""

    def __init__(self, actions: int, step: float, prior: ArrayLike) -> None:
        super().__init__(actions, step, np.ones_like(prior))


def compare_optimistic_step(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    x, y, hints = (states[:-1] for states in case.record_states(learner, "scores", "hint"))
    errors = case.step * (case.payoffs - hints)
    sides = load_compiled("one-step-optimistic").sides(
        scores=y,
        increment=case.step * case.payoffs,
        strategy=x,
        low=errors.min(axis=1),
        high=errors.max(axis=1),
    )
    yield case.compare_sides("Φ(y + w) =", *sides)


def compare_optimistic_regret(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    x, hints = (states[:-1] for states in case.record_states(learner, "hint"))
    evaluate = load_compiled("regret-optimistic", "range").running()
    sides = evaluate(payoffs=case.payoffs, strategies=x, hints=hints, step=case.step)
    yield case.compare_sides("regret", *sides, ratio=True)


class SubtractsHint(OptimisticHedge):
    """Subtracts its hint, as a learner of losses would, so it plays two rounds late."""

    def strategy(self) -> Array:
        return softmax(self.scores - self.step * self.hint)


def compare_anytime_regret(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    x, steps = (states[:-1] for states in case.record_states(learner, "step"))
    sides = load_compiled("regret-anytime").running()(payoffs=case.payoffs, strategies=x, steps=steps)
    yield case.compare_sides("regret", *sides, ratio=True)


class ScalesEachRound(AnytimeHedge):
    """Applies each step to that round's payoffs alone, so early rounds outweigh later ones for ever."""

    def strategy(self) -> Array:
        return softmax(self.totals)

    def update(self, payoffs: ArrayLike) -> None:
        super().update(self.step * np.asarray(payoffs))


def record_tuning(learner: LearnerBuilder, case: PhasedCase) -> tuple[Array, Array, Array, Array]:
    """Return AdaHedge's strategies, totals, steps and greedy flags, before each round and after all."""
    x, totals, gap_totals = case.record_states(learner, "totals", "gap_total")
    greedy = gap_totals == 0
    return x, totals, np.log(len(case.prior)) / (gap_totals + greedy), greedy.astype(np.float64)


def compare_adahedge_step(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    x, totals, steps, greedy = record_tuning(learner, case)
    state = {"totals": totals[:-1], "step": steps[:-1], "greedy": greedy[:-1]}
    for part in ("gap-nonnegative", "gap-at-most-one", "variance"):
        sides = load_compiled("one-step-adahedge", part).sides(**state, payoffs=case.payoffs, strategy=x[:-1])
        yield case.compare_sides(f"in the part {part}, the left side", *sides)
    yield case.compare_sides("a total", *load_compiled("one-step-adahedge", "end").sides(**state))
    retuning = state | {"totals": totals[1:], "next_step": steps[1:], "next_greedy": greedy[1:]}
    yield case.compare_sides("M'(S) =", *load_compiled("one-step-adahedge", "retuning").sides(**retuning))


def compare_adahedge_regret(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    x, totals, steps, greedy = (states[:-1] for states in record_tuning(learner, case))
    run = {"payoffs": case.payoffs, "strategies": x, "totals": totals, "steps": steps, "greedy": greedy}
    yield case.compare_sides("regret", *load_compiled("regret-adahedge", "gap").running()(**run), ratio=True)
    yield case.compare_sides("2Δ =", *load_compiled("regret-adahedge", "variance").running()(**run))


class SquaresWeights(AdaHedge):
    """Plays at twice the step for which it measures its gaps."""

    def strategy(self) -> Array:
        weights = self.compute_weights() ** 2
        return np.asarray(weights / weights.sum())


class AddsWorstCaseGap(AdaHedge):
    """Adds Hoeffding's bound γ/8 in place of the gap, so its step shrinks on easy data too."""

    def update(self, payoffs: ArrayLike) -> None:
        self.totals += np.asarray(payoffs)
        self.gap_total += self.log_actions / (8 * self.gap_total) if self.gap_total else 1.0


def compare_share_step(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    (x,) = case.record_states(learner)
    state = {"strategy": x[:-1], "payoffs": case.payoffs, "step": case.step}
    yield case.compare_sides("γ times a regret", *load_compiled("one-step-share", "update").sides(**state))
    for part in ("stay", "switch"):
        sides = load_compiled("one-step-share", part).sides(**state, share=case.share, next_strategy=x[1:])
        yield case.compare_sides(f"in the part {part}, the left side", *sides)


def compare_share_regret(learner: LearnerBuilder, case: PhasedCase) -> Iterator[Comparison]:
    """The comparator plays the best action of each phase."""
    (x,) = case.record_states(learner)
    sequence = np.concatenate([np.full(rounds, cycle.sum(axis=0).argmax()) for rounds, cycle in case.phases])
    switches = np.count_nonzero(np.diff(sequence))
    sides = load_compiled("regret-fixed-share").running()(
        payoffs=case.payoffs,
        strategies=x[:-1],
        comparators=sequence,
        switches=switches,
        step=case.step,
        share=case.share,
    )
    yield case.compare_sides("regret", *sides, ratio=True)


class SharesOnlyInPlay(FixedShare):
    """Mixes the strategy that it plays and not its weights, so an action that fell behind stays behind."""

    def strategy(self) -> Array:
        return (1 - self.share) * softmax(self.scores) + self.share / len(self.scores)

    def update(self, payoffs: ArrayLike) -> None:
        self.scores += self.step * np.asarray(payoffs)


PROPERTIES = [
    Property(statement, learner, PHASED_CASES, compare, (faulty,), case_count=25, shrink_budget=15)
    for statement, learner, compare, faulty in [
        ("regret-prior", PriorHedge, compare_prior_regret, IgnoresPrior),
        ("one-step-optimistic", OptimisticHedge, compare_optimistic_step, SubtractsHint),
        ("regret-optimistic", OptimisticHedge, compare_optimistic_regret, SubtractsHint),
        ("regret-anytime", AnytimeHedge, compare_anytime_regret, ScalesEachRound),
        ("one-step-adahedge", AdaHedge, compare_adahedge_step, SquaresWeights),
        ("regret-adahedge", AdaHedge, compare_adahedge_regret, AddsWorstCaseGap),
        ("one-step-share", FixedShare, compare_share_step, SharesOnlyInPlay),
        ("regret-fixed-share", FixedShare, compare_share_regret, SharesOnlyInPlay),
    ]
]
