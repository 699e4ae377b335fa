"""Pseudo-regret when the payoffs are seen through noise and bias."""

from collections.abc import Callable, Iterator

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from lemmacheck.impl.feedback import Learner
from lemmacheck.impl.hedge import Hedge
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.expectations import compare_pseudo_regret
from lemmacheck.properties.suite.online.noisy import NoisyCase, draw_noisy_cases
from lemmacheck.properties.suite.online.signals import NO_NOISE, bias_schedules, noise_laws
from lemmacheck.theory.compiled import load_compiled

Build = Callable[..., Learner]


def compare_general_bound(learner: Build, case: NoisyCase) -> Iterator[Comparison]:
    terms = load_compiled("regret-general").right_terms(**case.bound_inputs, moment_bounds=case.moment_bounds)
    yield compare_pseudo_regret(terms, learner, case)


class LatestOnly(Hedge):
    """Sets its scores to the latest signal and never adds it, so the noise cannot average out."""

    def update(self, payoffs: ArrayLike) -> None:
        self.scores[...] = self.step * np.asarray(payoffs)


def compare_noise_bound(learner: Build, case: NoisyCase) -> Iterator[Comparison]:
    sigma = np.full(case.program.length, case.noise.deviation)
    terms = load_compiled("regret-noisy").right_terms(**case.bound_inputs, noise_bounds=sigma)
    yield compare_pseudo_regret(terms, learner, case)


class LossMinimiser(Hedge):
    """Was written for losses, and moves away from the actions that pay."""

    def update(self, payoffs: ArrayLike) -> None:
        super().update(-np.asarray(payoffs))


def compare_single_bias_bound(learner: Build, case: NoisyCase) -> Iterator[Comparison]:
    terms = load_compiled("false-bias-once").right_terms(
        **case.bound_inputs, moment_bounds=case.moment_bounds
    )
    yield compare_pseudo_regret(terms, learner, case)


_NOISY = draw_noisy_cases(noise_laws(), bias_schedules(), 5, 9, 30, 100, 200, 300)
# Noise only widens a bound, so the bias term is tested best without any.
_BIASED = draw_noisy_cases(st.just(NO_NOISE), bias_schedules(steady=True), 100, 300)

PROPERTIES = [
    Property("regret-general", Hedge, _NOISY | _BIASED, compare_general_bound, (LatestOnly,), case_count=80),
    Property("regret-noisy", Hedge, _NOISY, compare_noise_bound, (LossMinimiser,), case_count=70),
    Property("false-bias-once", Hedge, _BIASED, compare_single_bias_bound, case_count=800),
]
