"""Cases with noisy feedback: payoffs fixed in advance, seen through a noise law and a bias schedule."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from hypothesis import strategies as st

from lemmacheck.impl.feedback import Learner, noisy
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.numbers import round_to_two_digits
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.suite.online.expectations import Outcomes, Runs, enumerate_outcomes
from lemmacheck.properties.suite.online.full import (
    TUNING_FACTORS,
    FullFeedbackCase,
    draw_programs,
    tune_parameters,
)
from lemmacheck.properties.suite.online.rounding import UNIT, bound_regret_error, sum_norms
from lemmacheck.properties.suite.online.signals import NO_NOISE, BiasSchedule, NoiseLaw


@dataclass(frozen=True)
class NoisyCase(FullFeedbackCase):
    noise: NoiseLaw = NO_NOISE
    bias: BiasSchedule = field(default_factory=BiasSchedule)
    seed: int = 0

    @cached_property
    def payoffs(self) -> Array:
        return self.rescale_payoffs(self.program.payoffs())

    @cached_property
    def noise_outcomes(self) -> tuple[Array, Array]:
        return self.noise.outcomes(self.program.actions)

    @property
    def branch_count(self) -> int:
        return len(self.noise_outcomes[1])

    @cached_property
    def tolerance(self) -> float:
        """Centring the noise in floats leaves a bias of one rounding for each of its values."""
        round_count, action_count = self.payoffs.shape
        signal = sum_norms(self.payoffs, self.noise.values, self.bias.size)
        centring_error = 2 * round_count * UNIT * self.branch_count * signal
        return float(bound_regret_error(round_count, action_count, self.step, signal) + centring_error)

    @property
    def bound_inputs(self) -> dict[str, Array | float]:
        """The keywords of every bound for noisy signals: γ, A and B_t."""
        bounds = self.bias.bounds(self.program.length)
        return {"step": self.step, "actions": self.program.actions, "bias_bounds": bounds}

    @cached_property
    def moment_bounds(self) -> Array:
        """M_t: the root of E‖v + U + b‖∞², at its largest over the biases that round t can have."""
        (vectors, probabilities), biases = self.noise_outcomes, self.bias.options(*self.payoffs.shape)
        if (raised := self.bias.raised(self.payoffs)) is not None:
            biases = biases[np.arange(len(raised)), raised, None]
        centres = self.payoffs[:, None] + biases
        norms = np.abs(centres.T[..., None] + vectors.T[:, None, None]).max(axis=0)
        return np.asarray(np.sqrt((norms**2 @ probabilities).max(axis=0)))

    def enumerate_runs(self, build: Callable[..., Learner]) -> Runs:
        """Return one run for each sequence of noise vectors."""
        outcomes = enumerate_outcomes(self)
        return self._simulate_runs(build, outcomes, self.noise_outcomes[1][outcomes].prod(axis=1))

    def sample_runs(self, build: Callable[..., Learner], count: int, rng: np.random.Generator) -> Runs:
        """Return `count` runs with independent noise."""
        outcomes = rng.choice(self.branch_count, (count, self.program.length), p=self.noise_outcomes[1])
        return self._simulate_runs(build, outcomes, np.full(count, 1 / count))

    def _simulate_runs(self, build: Callable[..., Learner], outcomes: Outcomes, probabilities: Array) -> Runs:
        learner = build(self.program.actions, self.step, batch=len(outcomes))
        noise = self.noise_outcomes[0][outcomes.T]
        biases, raised = self.bias.options(*self.payoffs.shape), self.bias.raised(self.payoffs)
        strategies = np.empty_like(noise)
        for t, payoffs in enumerate(self.payoffs):
            strategies[t] = learner.strategy()
            bias = biases[t, strategies[t].argmax(axis=1) if raised is None else raised[t]]
            noisy(learner, payoffs, noise[t], bias)
        return Runs(self.payoffs, strategies.swapaxes(0, 1), probabilities)

    def __str__(self) -> str:
        return f"{super().__str__()}; the learner sees this with {self.noise}, and {self.bias}"


def _build_case(
    program: Program, low: float, noise: NoiseLaw, bias: BiasSchedule, factor: float, seed: int
) -> NoisyCase:
    case = NoisyCase(program, 1.0, low, noise=noise, bias=bias, seed=seed)
    signal = max(0.1, float(np.sqrt(np.mean(case.moment_bounds**2))))
    step = tune_parameters("regret-full", program.actions, program.length, factor)["step"] / signal
    return replace(case, step=round_to_two_digits(step))


def draw_noisy_cases(
    noises: st.SearchStrategy[NoiseLaw], biases: st.SearchStrategy[BiasSchedule], *horizons: int
) -> st.SearchStrategy[NoisyCase]:
    """Return a strategy with payoffs in [0, 1] or [−1, 1], and a step near the best for the signals' size."""
    programs = draw_programs(st.sampled_from([2, 2, 3, 5]), st.sampled_from(horizons), adaptive=False)
    lows = st.sampled_from([0.0, -1.0, -1.0])
    return st.builds(_build_case, programs, lows, noises, biases, TUNING_FACTORS, st.integers(0, 99))
