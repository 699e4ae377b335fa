"""Cases with bandit feedback. The adversary may react to the strategy where the action tree is small."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from lemmacheck.impl.feedback import BanditLearner, bandit
from lemmacheck.impl.streams import Array
from lemmacheck.properties.learners.phases import Adaptive
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.suite.online.expectations import Outcomes, Runs, enumerate_outcomes
from lemmacheck.properties.suite.online.full import TUNING_FACTORS, draw_programs, tune_parameters
from lemmacheck.properties.suite.online.rounding import bound_regret_error

_TREE_SHAPES = [(2, 1), (2, 3), (3, 3), (2, 6), (3, 5), (4, 4), (2, 8), (2, 9), (2, 9)]
TREE_PROGRAMS = st.sampled_from([draw_programs(*map(st.just, shape)) for shape in _TREE_SHAPES]).flatmap(
    lambda each: each
)
"""Programs whose action trees are small enough to enumerate."""


@dataclass(frozen=True)
class BanditCase:
    program: Program
    rates: dict[str, float]
    """The learner's `step`, its `explore`, or both."""
    seed: int = 0

    @property
    def branch_count(self) -> int:
        return self.program.actions

    @property
    def bound_inputs(self) -> dict[str, float]:
        """The keywords of every bandit bound."""
        return {"actions": self.program.actions, "horizon": self.program.length, **self.rates}

    @property
    def tolerance(self) -> float:
        """The errors are linear in the estimates' sizes, whose mean is at most A."""
        actions = self.program.actions
        step = self.rates.get("step") or self.rates["explore"] / actions
        return float(bound_regret_error(self.program.length, actions, step, actions))

    @np.errstate(all="ignore")  # The tree holds draws of probability 0 too.
    def enumerate_runs(self, build: Callable[..., BanditLearner]) -> Runs:
        """Return one run for each sequence of actions."""
        drawn, actions = enumerate_outcomes(self), self.program.actions
        learner = build(actions, **self.rates, batch=len(drawn))
        payoffs, strategies = np.empty((2, *drawn.shape, actions))
        rounds = [(phase, index) for phase in self.program.phases for index in range(phase.length)]
        for t, (phase, index) in enumerate(rounds):
            strategies[:, t] = learner.strategy()
            if isinstance(phase, Adaptive):
                # Runs with the same history are adjacent, and get one response.
                respond, stride = phase.build_responder(actions, ()), actions ** (len(rounds) - t)
                payoffs[:, t] = np.repeat([respond(x) for x in strategies[::stride, t]], stride, axis=0)
            else:
                payoffs[:, t] = phase.build_payoffs(range(index, index + 1), actions)
            bandit(learner, payoffs[:, t], drawn[:, t])
        return Runs(payoffs, strategies, compute_path_probabilities(strategies, drawn), drawn)

    def sample_runs(self, build: Callable[..., BanditLearner], count: int, rng: np.random.Generator) -> Runs:
        """Return `count` runs in which the learner draws its own actions."""
        learner = build(self.program.actions, **self.rates, seed=int(rng.integers(2**63)), batch=count)
        payoffs, drawn = self.program.payoffs(), np.empty((self.program.length, count), dtype=np.intp)
        strategies = np.empty((*payoffs.shape, count)).swapaxes(1, 2)
        for t, rows in enumerate(np.broadcast_to(payoffs[:, None], strategies.shape)):
            strategies[t], drawn[t] = learner.strategy(), learner.act()
            bandit(learner, rows, drawn[t])
        return Runs(payoffs, strategies.swapaxes(0, 1), np.full(count, 1 / count), drawn.T)

    def __str__(self) -> str:
        rates = " and ".join(f"{name} {value:g}" for name, value in self.rates.items())
        return f"with {self.program.actions} actions and {rates}, {self.program}"


def compute_path_probabilities(strategies: Array, drawn: Outcomes) -> Array:
    """Return the probability (N,) of each row of `drawn` (N, T) under `strategies` (N, T, A)."""
    factors = np.take_along_axis(strategies, drawn[..., None], axis=-1)[..., 0]
    return np.where((factors == 0).any(axis=1), 0, factors.prod(axis=1))


def draw_oblivious_programs(*horizons: int) -> st.SearchStrategy[Program]:
    """Return a strategy for programs of one of the `horizons`, with payoffs fixed in advance."""
    return draw_programs(st.sampled_from([2, 2, 2, 3, 4]), st.sampled_from(horizons), adaptive=False)


def draw_bandit_cases(
    statement_id: str, programs: st.SearchStrategy[Program]
) -> st.SearchStrategy[BanditCase]:
    """Return a strategy for cases of `programs`, with rates near the best ones for the statement."""

    def build_case(program: Program, factor: float, seed: int) -> BanditCase:
        return BanditCase(
            program, tune_parameters(statement_id, program.actions, program.length, factor), seed
        )

    return st.builds(build_case, programs, TUNING_FACTORS, st.integers(0, 99))
