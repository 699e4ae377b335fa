"""stable-baselines3's PPO collector and buffer, as a subject of `rollout`.

lemmacheck check examples/stable_baselines3_ppo.py:collect_rollout --claim rollout
"""

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv


def collect_rollout(make_environment, environment_count, step_count, discount, lam):
    environments = DummyVecEnv([make_environment] * environment_count)
    model = PPO("MlpPolicy", environments, n_steps=step_count, gamma=discount, gae_lambda=lam, device="cpu")
    model.train = lambda: None  # learn() then only collects, and the network stays as it was.
    buffer = model.learn(environment_count * step_count).rollout_buffer
    return buffer.observations, buffer.returns, lambda x: model.policy.predict_values(torch.from_numpy(x))
