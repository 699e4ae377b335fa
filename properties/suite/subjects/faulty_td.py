"""One faulty subject for the lesson on each check of TD code. Its docstring names the fault."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import pad

Critic = Callable[[Tensor, Tensor, Tensor], Tensor]


def divide_by_decay(reward: Tensor, value: Tensor, next_value: Tensor, discount: float, lam: float) -> Tensor:
    """Sums TD errors weighted by (βλ)^t, and then divides by that weight, which may be 0."""
    decay = (discount * lam) ** torch.arange(value.shape[1], dtype=torch.float64)
    errors = reward + discount * next_value.double() - value
    return value + (decay * errors).flip(1).cumsum(1).flip(1) / decay


def store_in_reward_dtype(reward: Tensor, next_value: Tensor, discount: float, lam: float) -> Tensor:
    """Keeps the returns in a buffer like the rewards, which may be integers."""
    returns, following = torch.zeros_like(reward), next_value[:, -1]
    for t in reversed(range(reward.shape[1])):
        following = reward[:, t] + discount * ((1 - lam) * next_value[:, t] + lam * following)
        returns[:, t] = following
    return returns


def terminate_at_truncation(
    q: Tensor, next_q: Tensor, reward: Tensor, terminated: Tensor, truncated: Tensor, discount: float
) -> Tensor:
    """Drops the next value when time runs out, as if the task had ended."""
    target = reward + discount * (~(terminated | truncated) * next_q.detach())
    return (q - target).square().mean()


def omit_detach(q: Tensor, next_q: Tensor, reward: Tensor, terminated: Tensor, discount: float) -> Tensor:
    """Has the right value, but its gradient also moves the target."""
    target = reward + discount * (~terminated * next_q)
    return (q - target).square().mean()


def average_empty_trace() -> Critic:
    """Predicts the mean of the earlier rewards, which at the first step is 0/0."""
    return lambda state, action, reward: pad(reward, (1, -1)).cumsum(1) / torch.arange(reward.shape[1])


def retain_previous_batch() -> Critic:
    """Starts each batch from the last reward of the batch before."""
    memory = [0.0]

    def critic(state: Tensor, action: Tensor, reward: Tensor) -> Tensor:
        start, memory[0] = memory[0], float(reward[-1, -1])
        return pad(reward, (1, -1), value=start)

    return critic


def include_current_reward() -> Critic:
    """Predicts the mean of the rewards up to and including this step's."""
    return lambda state, action, reward: reward.cumsum(1) / torch.arange(1, reward.shape[1] + 1)


def read_next_reward() -> Critic:
    """Shifts the rewards the wrong way, so that each step sees the next one's."""
    return lambda state, action, reward: pad(reward, (-1, 1))


def average_across_tasks() -> Critic:
    """Averages the last step's reward over all the tasks in the batch."""
    return lambda state, action, reward: pad(reward, (1, -1)).mean(0).expand(reward.shape)


def predict_constant() -> Critic:
    """Ignores its trace, and predicts ½."""
    return lambda state, action, reward: torch.full_like(reward, 0.5)


class UnmaskedLossCritic:
    """Its loss adds the next value even after termination."""

    def __call__(self, state: Tensor, action: Tensor, reward: Tensor) -> Tensor:
        return pad(reward, (1, -1), value=0.5)

    def compute_loss(
        self, state: Tensor, action: Tensor, reward: Tensor, terminated: Tensor, discount: float
    ) -> Tensor:
        q = self(state, action, reward)
        return (q[:, :-1] - reward[:, :-1] - discount * q[:, 1:]).square().mean()
