"""Cases with full feedback: an adversary's program, and the learner's step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
from hypothesis import strategies as st

from lemmacheck.impl.feedback import Learner, full
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.engine.numbers import round_to_two_digits
from lemmacheck.properties.learners.phases import Constant, Loop, Phase, Punish
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.simulation import play
from lemmacheck.properties.online.strategies import programs, sizes
from lemmacheck.properties.online.trajectory import Trajectory
from lemmacheck.properties.suite.online.rounding import bound_regret_error, sum_norms
from lemmacheck.theory.compiled import load_compiled

ACTION_COUNTS = st.sampled_from([2, 2, 3, 5, 16])
TUNING_FACTORS = st.sampled_from([1.0, 1.0, 1.0, 0.5, 2.0, 0.3, 3.0])
"""Factors on a tuned parameter. The bounds hold for any, but are trivial far from 1."""
_BINARY_PHASES: list[Phase] = [Constant(length=1), Constant(length=1, action=1), Loop(length=1)]


def draw_programs(
    actions: st.SearchStrategy[int], horizon: st.SearchStrategy[int], *, adaptive: bool = True
) -> st.SearchStrategy[Program]:
    """Return a strategy for any program, half of which pay 0 or 1: few others approach a bound."""

    def build_program(parts: list[tuple[Phase, int]], action_count: int, length: int) -> Program:
        phases, shares = zip(*parts, strict=True)
        return Program(actions=action_count, phases=phases).with_lengths(shares).stretch(length)

    phases = st.sampled_from([*_BINARY_PHASES, Punish(length=1)] if adaptive else _BINARY_PHASES)
    parts = st.lists(st.tuples(phases, st.sampled_from([1, 2, 4, 10, 30])), min_size=1, max_size=2)
    binary = st.builds(build_program, parts, actions, horizon)
    return binary | programs(actions=actions, horizon=horizon, adaptive=adaptive)


@cache
def tune_parameters(statement_id: str, actions: int, horizon: int, factor: float = 1.0) -> dict[str, float]:
    """Return the parameters that minimise a statement's bound, times `factor` and within their domains."""
    compiled = load_compiled(statement_id)
    best, ceilings = compiled.best(actions=actions, horizon=horizon), compiled.tuned_ceilings
    names = [name for name in best if name in compiled.inputs]
    return {name: round_to_two_digits(min(factor * best[name], ceilings[name])) for name in names}


def compute_worst_regret(payoffs: Array) -> Array:
    """Return the regret (..., T) of playing each round's worst action on `payoffs` (..., T, A)."""
    return np.asarray((payoffs - payoffs.min(axis=-1, keepdims=True)).cumsum(axis=-2).max(axis=-1))


def compare_regret(regret: Array, bound: Array, run: Trajectory, tolerance: Array) -> Comparison:
    """Return the comparison of `regret` with `bound` after each round of `run`. All have shape (T,)."""
    trivial = compute_worst_regret(run.payoffs)
    index = np.where(bound < trivial, regret / bound, -np.inf).argmax()
    measures = {"round": float(index + 1), "regret": float(regret[index]), "bound": float(bound[index])}
    return Comparison(
        "regret", regret, bound, tolerance, ratio=True, measures=measures, trivial=trivial, rounds=len(run)
    )


@dataclass(frozen=True)
class FullFeedbackCase:
    """The program's payoffs of 0 and 1 stand for `low` and `high`."""

    program: Program
    step: float
    low: float = 0.0
    high: float = 1.0

    def rescale_payoffs(self, payoffs: Array) -> Array:
        """Return the program's `payoffs` on the scale from `low` to `high`."""
        return self.low + (self.high - self.low) * payoffs

    def play_learner(self, build: Callable[[int, float], Learner]) -> Trajectory:
        """Return the run of the learner `build(actions, step)`, with rescaled payoffs."""
        learner = build(self.program.actions, self.step)
        adapter = SimpleNamespace(
            strategy=learner.strategy, update=lambda v: full(learner, self.rescale_payoffs(v))
        )
        run = play(adapter, self.program)
        return Trajectory(run.strategies, self.rescale_payoffs(run.payoffs))

    def bound_error(self, run: Trajectory) -> Array:
        """Return the rounding error (T,) in Hedge's regret less its bound, after each round of `run`."""
        return bound_regret_error(run.rounds, self.program.actions, self.step, sum_norms(run.payoffs))

    def __str__(self) -> str:
        text = f"with {self.program.actions} actions and step {self.step:g}, {self.program}"
        if (self.low, self.high) == (0, 1):
            return text
        return f"{text} (where 0 stands for {self.low:g} and 1 for {self.high:g})"


def draw_full_cases(statement_id: str, *ranges: tuple[float, float]) -> st.SearchStrategy[FullFeedbackCase]:
    """Return a strategy with payoffs in one of `ranges`, and a step near the statement's best, or large."""

    def build_case(
        program: Program, ends: tuple[float, float], factor: float, is_large: bool
    ) -> FullFeedbackCase:
        step = tune_parameters(statement_id, program.actions, program.length, factor)["step"]
        return FullFeedbackCase(
            program, round_to_two_digits((2 if is_large else step) / sum_norms(ends)), *ends
        )

    adversaries, is_large = (
        draw_programs(ACTION_COUNTS, sizes(4, 1000)),
        st.sampled_from([False] * 7 + [True]),
    )
    return st.builds(build_case, adversaries, st.sampled_from(ranges), TUNING_FACTORS, is_large)
