"""Collectors with their buffers, for the `rollout` claim, correct and faulty."""

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from examples.gallery.entry import Entry
from examples.gallery.td_targets import skips_the_first_flag, stops_at_any_rows_end
from lemmacheck.impl.collector import collect_rollout


def compute_values(observations):
    return np.tanh(observations @ np.array([0.5, -1.0, 0.25, 0.75], np.float32)) + 0.5


def collect_steps(make_environment, environment_count, step_count, mode=AutoresetMode.SAME_STEP):
    """Returns (B,T) arrays of observations, rewards, final-aware next values, and both flags."""
    environments = SyncVectorEnv([make_environment] * environment_count, autoreset_mode=mode)
    observation, steps = environments.reset()[0], []
    for _ in range(step_count):
        next_observation, reward, terminated, truncated, info = environments.step([0] * environment_count)
        successor = next_observation.copy()
        for row in np.flatnonzero(info.get("_final_obs", [])):
            successor[row] = info["final_obs"][row]
        steps.append((observation, reward, compute_values(successor), terminated, truncated))
        observation = next_observation
    return [np.stack(column, axis=1) for column in zip(*steps, strict=True)]


def compute_returns(reward, next_value, terminated, truncated, discount, lam):
    returns = reward + discount * ~terminated * next_value
    for t in reversed(range(reward.shape[1] - 1)):
        continues = ~(terminated | truncated)[:, t]
        returns[:, t] += discount * lam * continues * (returns[:, t + 1] - next_value[:, t])
    return returns


def same_step_collector(make_environment, environment_count, step_count, discount, lam):
    observations, *steps = collect_steps(make_environment, environment_count, step_count)
    return observations, compute_returns(*steps, discount, lam), compute_values


def next_step_collector(make_environment, environment_count, step_count, discount, lam, drops_resets=True):
    observations, *steps = collect_steps(
        make_environment, environment_count, step_count, AutoresetMode.NEXT_STEP
    )
    is_reset = np.pad((steps[2] | steps[3])[:, :-1], ((0, 0), (1, 0))) & drops_resets
    return observations[~is_reset], compute_returns(*steps, discount, lam)[~is_reset], compute_values


def stores_the_reset_step(make_environment, environment_count, step_count, discount, lam):
    return next_step_collector(
        make_environment, environment_count, step_count, discount, lam, drops_resets=False
    )


def reads_done_one_step_late(make_environment, environment_count, step_count, discount, lam):
    """The collector stores `done` at t, and the buffer reads it at t + 1, as if it marked a start."""
    observations, reward, next_value, *flags = collect_steps(make_environment, environment_count, step_count)
    next_value[:, :-1] = compute_values(observations[:, 1:])
    late = [np.hstack([flag[:, 1:], flag[:, -1:]]) for flag in flags]
    return observations, compute_returns(reward, next_value, *late, discount, lam), compute_values


def bootstraps_from_the_reset(make_environment, environment_count, step_count, discount, lam):
    observations, reward, next_value, *flags = collect_steps(make_environment, environment_count, step_count)
    next_value[:, :-1] = compute_values(observations[:, 1:])
    return observations, compute_returns(reward, next_value, *flags, discount, lam), compute_values


def collect_n_step(estimate, make_environment, environment_count, step_count, gamma, n):
    observations, reward, next_value, terminated, truncated = collect_steps(
        make_environment, environment_count, step_count
    )
    reward += gamma * next_value * (truncated & ~terminated)
    return observations, estimate(reward, next_value, terminated | truncated, gamma, n), compute_values


def buffer_skips_the_first_flag(make_environment, environment_count, step_count, gamma, n):
    return collect_n_step(skips_the_first_flag, make_environment, environment_count, step_count, gamma, n)


def buffer_stops_at_any_end(make_environment, environment_count, step_count, gamma, n):
    return collect_n_step(stops_at_any_rows_end, make_environment, environment_count, step_count, gamma, n)


CORRECT = [
    Entry(subject, "rollout") for subject in (same_step_collector, next_step_collector, collect_rollout)
]
FAULTY = [
    Entry(stores_the_reset_step, "rollout", breaks="final-observation"),
    Entry(reads_done_one_step_late, "rollout", breaks="rollout"),
    Entry(bootstraps_from_the_reset, "rollout", breaks="rollout"),
    Entry(buffer_skips_the_first_flag, "rollout", breaks="rollout"),
    Entry(buffer_stops_at_any_end, "rollout", breaks="rollout"),
]
