"""Short runs of any full-feedback learner, on payoffs that repeat a cycle in each of two phases."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.suite.online.rounding import UNIT
from lemmacheck.properties.suite.online.vectors import format_vector

type LearnerBuilder = Callable[..., Any]


@dataclass(frozen=True)
class PhasedCase:
    """Each phase has a number of rounds and a cycle of payoff vectors, of shape (length, actions)."""

    phases: tuple[tuple[int, Array], ...]
    step: float
    share: float
    prior: Array

    @property
    def payoffs(self) -> Array:
        return np.vstack([np.resize(cycle, (rounds, len(self.prior))) for rounds, cycle in self.phases])

    def record_states(self, build_learner: LearnerBuilder, *attributes: str) -> list[Array]:
        """Return the strategies, then each of the learner's `attributes`, before each round and after all."""
        offered = {"step": self.step, "share": self.share, "prior": self.prior}
        parameters = offered.keys() & inspect.signature(build_learner).parameters
        learner, states = build_learner(len(self.prior), **{name: offered[name] for name in parameters}), []
        for payoffs in [*self.payoffs, np.zeros_like(self.prior)]:
            states.append([learner.strategy(), *(np.array(getattr(learner, name)) for name in attributes)])
            learner.update(payoffs)
        return [np.array(values) for values in zip(*states, strict=True)]

    def compare_sides(self, label: str, left: Array, right: Array, *, ratio: bool = False) -> Comparison:
        """Return `left <= right`, to within the rounding of the whole run.

        Each proof applies to the computed states, with a round's rounding errors as a change of its payoffs.
        A round and its evaluation take at most 16(A + 4) operations, to first order. No value exceeds the
        squared norm A·m² or, scaled, (γ + 1/γ)·m, where m bounds the totals, log(1/π) and log(A/α).
        """
        rounds, actions = sum(rounds for rounds, _ in self.phases), len(self.prior)
        size = rounds - np.log(self.prior.min() * self.share / actions)
        tolerance = 16 * (actions + 4) * rounds * UNIT * size * (actions * size + self.step + 1 / self.step)
        return Comparison(label, left, right, tolerance, ratio=ratio, rounds=rounds)

    def __str__(self) -> str:
        phases = ", then ".join(
            f"{' and '.join(map(format_vector, cycle))}{' in turn' * (len(cycle) > 1)} for {rounds} rounds"
            for rounds, cycle in self.phases
        )
        parameters = f"step {self.step:g}, share {self.share:g}, prior {format_vector(self.prior)}"
        return f"the payoffs are {phases}. Where the learner takes them: {parameters}"


def _build_case(
    actions: int, cycles: Sequence[ArrayLike], lengths: Sequence[int], step: float, share: float, skew: float
) -> PhasedCase:
    prior = skew ** np.arange(actions)
    arrays = (np.array(cycle, dtype=np.float64)[:, :actions] for cycle in cycles)
    return PhasedCase(tuple(zip(lengths, arrays, strict=True)), step, share, prior / prior.sum())


_FIRST, _SECOND, _REST = (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 1)
_CYCLES = [
    [_FIRST],
    [_SECOND],
    [_FIRST, _SECOND],
    [(0.5, 0.5, 0.5, 0.5)],
    [_SECOND, _REST, _FIRST],
    [(0.25, 0.75, 1, 0.5), (1, 0.625, 0, 0.5)],
]
PHASED_CASES = st.builds(
    _build_case,
    st.sampled_from([2, 3, 4]),
    st.sampled_from(list(permutations(_CYCLES, 2))),
    st.tuples(st.sampled_from([15, 1, 4, 30]), st.sampled_from([30, 1, 4, 15])),
    st.sampled_from([1.0, 0.25, 4.0]),
    st.sampled_from([0.05, 0.001, 0.5]),
    st.sampled_from([0.1, 1.0, 10.0]),
)
"""The simplest case changes its best action once."""
