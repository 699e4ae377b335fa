"""The value targets follow their definitions at every step of every row, off-policy and with defaults too."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from lemmacheck.impl import targets
from lemmacheck.properties.suite.statements.value_targets import STEP_COUNT, TOLERANCE
from lemmacheck.theory.compiled import load_compiled

ROW_COUNT = 12


def sample_batch(seed, discount, lam, n, step_count):
    rng, shape = np.random.default_rng(seed), (ROW_COUNT, step_count)
    reward, value, next_value = rng.uniform(-1, 1, (3, *shape))
    terminated, truncated = rng.random((2, *shape)) < 0.2
    return SimpleNamespace(
        **{"reward": reward, "value": value, "next_value": next_value, "ratio": rng.uniform(0, 2.5, shape)},
        **{"terminated": terminated, "truncated": truncated, "discount": discount, "lam": lam, "n": n},
        last=terminated | truncated | (np.arange(step_count) == step_count - 1),
        shape=shape,
        probabilities=rng.dirichlet(np.ones(STEP_COUNT), ROW_COUNT),
    )


def generate_batches(test):
    fractions, counts = st.sampled_from([0.9, 0.3, 1.0, 0.0]), st.integers(1, STEP_COUNT)
    batches = st.builds(sample_batch, st.integers(0, 999), fractions, fractions, counts, counts)
    for step_count in (1, 4, 5):
        test = example(b=sample_batch(0, 0.9, 0.7, 3, step_count))(test)
    seeded = settings(max_examples=10, derandomize=True, database=None, deadline=None)
    return seeded(given(b=batches)(test))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE, strict=True)


def compute_n_step_reference(b, row, t, n):
    if n == 1 or b.last[row, t]:
        return b.reward[row, t] + b.discount * ~b.terminated[row, t] * b.next_value[row, t]
    return b.reward[row, t] + b.discount * compute_n_step_reference(b, row, t + 1, n - 1)


@generate_batches
def test_n_step_return(b):
    actual = targets.compute_n_step_return(b.reward, b.next_value, b.terminated, b.truncated, b.discount, b.n)
    assert_close(actual.ravel(), [compute_n_step_reference(b, row, t, b.n) for row, t in np.ndindex(b.shape)])


@generate_batches
def test_masked_return_skips_the_masked_steps(b):
    actual = targets.compute_masked_return(b.reward, b.value, ~b.truncated, b.discount, b.lam)
    for row in range(ROW_COUNT):
        continuation = 0
        for t in np.flatnonzero(~b.truncated[row])[::-1]:
            assert_close(actual[row, t], b.reward[row, t] + b.discount * continuation)
            continuation = (1 - b.lam) * b.value[row, t] + b.lam * actual[row, t]


@pytest.mark.parametrize("options", [{}, {"lam": 0.7, "rho_clip": 1.5, "c_clip": 0.8}])
@generate_batches
def test_v_trace_off_policy(options, b):
    arrays = (b.reward, b.value, b.next_value, b.terminated, b.truncated, b.ratio)
    expected = load_compiled("v-trace").unroll(
        "corrections",
        **{"rewards": b.reward, "values": b.value, "next_values": b.next_value, "ratios": b.ratio},
        **{"terminated": b.terminated, "last": b.last, "discount": b.discount},
        **{"lam": 1.0, "rho_clip": 1.0, "c_clip": 1.0} | options,
    )
    assert_close(targets.compute_v_trace(*arrays, b.discount, **options) - b.value, expected[:, : b.shape[1]])


@pytest.mark.parametrize("options", [{}, {"n": 3}])
@generate_batches
def test_max_double_and_soft_targets(options, b):
    """The steps of a row serve as the actions."""
    reward, terminated = b.reward[:, 0], b.terminated[:, 0]
    q1, q2, log_prob = b.value[:, 0], b.next_value[:, 0], -b.ratio[:, 0]
    double, soft = (load_compiled("q-target", part) for part in ("double", "soft"))
    step = {"rewards": reward, "terminated": terminated, "discount": b.discount, "n": 1} | options
    assert_close(
        targets.compute_max_target(reward, b.next_value, terminated, b.discount, **options),
        double.value("max_target", **step, next_q=b.next_value),
    )
    assert_close(
        targets.compute_double_target(reward, b.next_value, b.value, terminated, b.discount, **options),
        double.value("double_target", **step, next_q=b.next_value, selected=b.value.argmax(axis=1)),
    )
    assert_close(
        targets.compute_soft_target(reward, q1, q2, log_prob, terminated, b.discount, 0.2, **options),
        soft.value("soft_target", **step, next_q1=q1, next_q2=q2, next_log_prob=log_prob, temperature=0.2),
    )


@generate_batches
def test_categorical_target_interpolates_each_atom(b):
    support, probabilities = np.linspace(-0.7, 0.9, STEP_COUNT), b.probabilities
    reward, terminated = b.reward[:, 0], b.terminated[:, 0]
    atoms = reward[:, None] + b.discount * np.outer(~terminated, support)
    shares = np.array([np.interp(atoms, support, indicator) for indicator in np.eye(STEP_COUNT)])
    actual = targets.compute_categorical_target(reward, probabilities, support, terminated, b.discount)
    assert_close(actual, (shares * probabilities).sum(axis=2).T)


@generate_batches
def test_the_collector_returns_the_n_step_returns_of_the_logged_transitions(b):
    pytest.importorskip("gymnasium")
    from lemmacheck.impl.collector import collect_rollout
    from lemmacheck.properties.rl.rollouts.environment import ScriptedEnvironment

    environments = [ScriptedEnvironment(b, row) for row in range(ROW_COUNT)]
    observations, returns, compute_values = collect_rollout(
        iter(environments).__next__, *b.shape, b.discount, b.n
    )
    logged_observations, next_observations = (
        np.array(
            [[each.observations[getattr(step, name)] for step in each.transitions] for each in environments]
        )
        for name in ("observation", "next_observation")
    )
    assert_close(observations, logged_observations)
    # The collector calls `compute_values` in float32.
    logged = SimpleNamespace(**vars(b) | {"next_value": compute_values(next_observations)})
    expected = [compute_n_step_reference(logged, row, t, b.n) for row, t in np.ndindex(b.shape)]
    np.testing.assert_allclose(returns.ravel(), expected, rtol=0, atol=2.0**-20)
