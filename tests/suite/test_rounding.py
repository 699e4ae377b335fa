"""Each derived tolerance covers the real error, measured with 60 digits, and is not far above it."""

import mpmath
import numpy as np
import pytest

from lemmacheck.impl.hedge import Hedge, hessian, potential, softmax
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.suite.online.rounding import (
    bound_hessian_error,
    bound_potential_error,
    bound_regret_error,
    bound_strategy_error,
    sum_norms,
)
from lemmacheck.properties.suite.online.vectors import SCORES

precise, exp = np.vectorize(mpmath.mpf), np.vectorize(mpmath.exp)


@pytest.fixture(autouse=True)
def _use_60_digits():
    with mpmath.workdps(60):
        yield


def test_one_round():
    used = []
    for case in generate_examples(SCORES, 60, seed=0):
        weights, actions = exp(precise(case.y)), len(case.y)
        x = weights / weights.sum()
        errors = [
            abs(softmax(case.y) - x).sum() / bound_strategy_error(actions),
            abs(float(potential(case.y)) - mpmath.log(weights.sum()))
            / bound_potential_error(actions, sum_norms(case.y)),
            abs(hessian(case.y) - (np.diag(x) - np.outer(x, x))).sum() / bound_hessian_error(actions),
        ]
        used.append(errors)
    assert all(0.01 < share <= 1 for share in np.max(used, axis=0))


@pytest.mark.parametrize(("step", "signal"), [(0.01, 1), (1.7, 1), (0.003, 1000)])
def test_a_run(step, signal):
    payoffs = signal * (0.9 + 0.1 * np.random.default_rng(0).random((300, 2)))
    hedge, scores, error = Hedge(2, step), precise([0.0, 0.0]), 0
    for v in payoffs:
        error += (exp(scores) / exp(scores).sum() - hedge.strategy()) @ v
        scores += step * precise(v)
        hedge.update(v)
    assert abs(error) <= bound_regret_error(300, 2, step, signal) < 1e-9 * signal
