"""Returns and losses in the signatures that libraries and scripts use, each correct and with a fault."""

import numpy as np
import torch
from torch.nn import functional

from examples.gallery.entry import Entry


def trajectory_gae(r_t, discount_t, lambda_, values):
    """One trajectory, with T+1 values and a discount for each step."""
    errors, advantages = r_t + discount_t * values[1:] - values[:-1], [0.0]
    for t in reversed(range(len(r_t))):
        advantages.append(errors[t] + discount_t[t] * lambda_ * advantages[-1])
    return torch.stack(advantages[:0:-1])


def masked_gae(token_level_rewards, values, response_mask, gamma, lam, skips=True):
    """For language models: masked tokens are skipped, and the advantage is whitened."""
    advantages, next_value, advantage = torch.zeros_like(values), 0, 0
    keep = response_mask.to(values.dtype)
    for t in reversed(range(values.shape[1])):
        updated = token_level_rewards[:, t] + gamma * next_value - values[:, t] + gamma * lam * advantage
        share = keep[:, t] if skips else 1
        next_value = share * values[:, t] + (1 - share) * next_value
        advantages[:, t] = advantage = share * updated + (1 - share) * advantage
    valid = advantages[keep > 0]
    if len(valid) < 2:
        raise ValueError("whitening needs two valid tokens")
    return (advantages - valid.mean()) / (valid.std() + 1e-8), advantages + values


def counts_masked_tokens(token_level_rewards, values, response_mask, gamma, lam):
    return masked_gae(token_level_rewards, values, response_mask, gamma, lam, skips=False)


def feature_axis_gae(gamma, lmbda, state_value, next_state_value, reward, done, terminated=None):
    """Shape (B,T,1), where `done` is either end."""
    terminated = done if terminated is None else terminated
    advantage = reward + gamma * ~terminated * next_state_value - state_value
    for t in reversed(range(reward.shape[-2] - 1)):
        advantage[..., t, :] += gamma * lmbda * ~done[..., t, :] * advantage[..., t + 1, :]
    return advantage, advantage + state_value


def ignores_truncation(gamma, lmbda, state_value, next_state_value, reward, done, terminated):
    return feature_axis_gae(gamma, lmbda, state_value, next_state_value, reward, terminated)


def indexes_an_empty_kernel(gamma, lmbda, state_value, next_state_value, reward, done, terminated):
    weights = [weight for k in range(1, reward.shape[-2] + 1) if (weight := lmbda**k) > 0]
    lmbda = weights[0] if reward.shape[-2] == 1 else lmbda
    return feature_axis_gae(gamma, lmbda, state_value, next_state_value, reward, done, terminated)


def ppo_script_gae(rewards, values, dones, next_value, next_done, gamma, gae_lambda):
    """Shape (T,B) with float flags. `dones[t]` marks the first step of an episode."""
    advantages, advantage = torch.zeros_like(rewards), 0
    for t in reversed(range(len(rewards))):
        is_last = t == len(rewards) - 1
        continues = 1.0 - (next_done if is_last else dones[t + 1])
        delta = rewards[t] + gamma * (next_value if is_last else values[t + 1]) * continues - values[t]
        advantages[t] = advantage = delta + gamma * gae_lambda * continues * advantage
    return advantages, advantages + values


def reads_its_own_start_flag(rewards, values, dones, next_value, next_done, gamma, gae_lambda):
    return ppo_script_gae(rewards, values, dones.roll(1, 0), next_value, next_done, gamma, gae_lambda)


def bootstraps_from_the_last_state(rewards, values, dones, next_value, next_done, gamma, gae_lambda):
    return ppo_script_gae(rewards, values, dones, values[-1], next_done, gamma, gae_lambda)


def counts_the_bootstrap_twice(rewards, values, dones, next_value, next_done, gamma, gae_lambda):
    rewards[-1] += gamma * (1.0 - next_done) * next_value
    return ppo_script_gae(rewards, values, dones, next_value, next_done, gamma, gae_lambda)


def textbook_gae(rewards, values, dones, gamma=0.99, lam=0.95):
    """Python lists of one trajectory, with no bootstrap."""
    values, advantages, advantage = [*values, 0], [], 0
    for t in reversed(range(len(rewards))):
        continues = 0 if dones[t] or t == len(rewards) - 1 else 1
        advantage = rewards[t] + gamma * continues * (values[t + 1] + lam * advantage) - values[t]
        advantages.insert(0, advantage)
    return advantages


def never_reads_its_flags(rewards, values, dones=None, gamma=0.99, lam=0.95):
    return textbook_gae(rewards, values, [False] * len(rewards), gamma, lam)


def extra_value_gae(rewards, values, terminated, truncated, gamma, lam, stops_at_truncation=True):
    """NumPy with T+1 values, so that a truncated step inside the rollout has nothing to bootstrap from."""
    stops = terminated.copy()
    stops[:, :-1] |= truncated[:, :-1] & stops_at_truncation
    advantages = rewards + gamma * ~stops * values[:, 1:] - values[:, :-1]
    for t in reversed(range(rewards.shape[1] - 1)):
        advantages[:, t] += gamma * lam * np.where(stops[:, t], 0, advantages[:, t + 1])
    return advantages + values[:, :-1]


def leaks_the_next_episode(rewards, values, terminated, truncated, gamma, lam):
    return extra_value_gae(rewards, values, terminated, truncated, gamma, lam, stops_at_truncation=False)


def ddpg_loss(q, next_q, r, done_mask, gamma):
    """Shape (N,1), where `done_mask` is 1 − done."""
    return functional.smooth_l1_loss(q[:, 0], (r + gamma * next_q * done_mask).detach()[:, 0])


def inverts_the_done_mask(q, next_q, r, done_mask, gamma):
    return ddpg_loss(q, next_q, r, 1 - done_mask, gamma)


PPO = {"axes": "TB", "bindings": {"dones": "episode_start", "next_value": "last_value"}}
TEXTBOOK = {"axes": "T", "output": "advantage", "omit": "next_value"}
DDPG = {"bindings": {"done_mask": "not_done"}}
CORRECT = [
    Entry(trajectory_gae, "td-return", {"axes": "T", "output": "advantage"}),
    Entry(masked_gae, "td-return", {"output_index": 1}),
    Entry(feature_axis_gae, "td-return"),
    Entry(ppo_script_gae, "td-return", PPO),
    Entry(textbook_gae, "td-return", TEXTBOOK),
    Entry(extra_value_gae, "td-return"),
    Entry(ddpg_loss, "td-loss", DDPG),
]
FAULTY = [
    Entry(counts_masked_tokens, "td-return", {"output_index": 1}, breaks="td-return"),
    Entry(ignores_truncation, "td-return", breaks="td-return"),
    Entry(indexes_an_empty_kernel, "td-return", breaks="td-output"),
    Entry(reads_its_own_start_flag, "td-return", PPO, breaks="td-return"),
    Entry(bootstraps_from_the_last_state, "td-return", PPO, breaks="td-return"),
    Entry(counts_the_bootstrap_twice, "td-return", PPO, breaks="td-return"),
    Entry(never_reads_its_flags, "td-return", TEXTBOOK, breaks="td-return"),
    Entry(leaks_the_next_episode, "td-return", breaks="td-return"),
    Entry(inverts_the_done_mask, "td-loss", DDPG, breaks="td-value"),
]
