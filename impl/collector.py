"""Collects a rollout from Gymnasium environments, and computes its n-step returns."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np

from lemmacheck.impl.targets import Array, compute_n_step_return


def compute_values(observations: Array) -> Array:
    """A fixed value function, from shape (..., D) to (...)."""
    return np.asarray(np.tanh(observations.sum(axis=-1)))


def collect_rollout(
    make_environment: Callable[[], gymnasium.Env[Any, Any]],
    environment_count: int,
    step_count: int,
    discount: float,
    n: int,
) -> tuple[Array, Array, Callable[[Array], Array]]:
    """Take `step_count` random actions in each of `environment_count` environments.

    Returns the (B,T,D) observations, their (B,T) n-step returns, and the value function that those use.
    """
    rows = []
    for environment in (make_environment() for _ in range(environment_count)):
        observation, steps = environment.reset()[0], []
        for _ in range(step_count):
            successor, reward, terminated, truncated, _ = environment.step(environment.action_space.sample())
            # The next value is that of the final observation, and not of the reset that follows it.
            steps.append((observation, reward, compute_values(successor), terminated, truncated))
            observation = environment.reset()[0] if terminated or truncated else successor
        rows.append(zip(*steps, strict=True))
    observations, rewards, next_values, terminations, truncations = map(np.array, zip(*rows, strict=True))
    returns = compute_n_step_return(rewards, next_values, terminations, truncations, discount, n)
    return observations, returns, compute_values
