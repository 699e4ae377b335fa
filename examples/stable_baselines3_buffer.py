"""stable-baselines3's rollout buffer, as a subject of `td-return`.

lemmacheck check examples/stable_baselines3_buffer.py:rollout_buffer --claim td-return
"""

import torch
from gymnasium.spaces import Discrete
from stable_baselines3.common.buffers import RolloutBuffer

SPACE = Discrete(1)


def rollout_buffer(reward, value, next_value, terminated, truncated, discount, lam):
    rows, steps = reward.shape
    done = (terminated | truncated).numpy()
    buffer = RolloutBuffer(steps, SPACE, SPACE, "cpu", gae_lambda=lam, gamma=discount, n_envs=rows)
    # The buffer knows one kind of end. Its caller adds the next value to a truncated step's reward.
    buffer.rewards[:] = (reward + discount * next_value * (truncated & ~terminated)).T.numpy()
    buffer.values[:] = value.T.numpy()
    buffer.episode_starts[1:] = done.T[:-1]
    buffer.compute_returns_and_advantage(last_values=next_value[:, -1], dones=done[:, -1])
    return torch.from_numpy(buffer.returns.T)
