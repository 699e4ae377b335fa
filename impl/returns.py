"""The λ-return of a batch of rollouts."""

import torch
from torch import Tensor


def lambda_return(
    reward: Tensor, next_value: Tensor, terminated: Tensor, truncated: Tensor, discount: float, lam: float
) -> Tensor:
    """G_t = r_t + β(1 − terminated_t)((1 − λ_t)V′_t + λ_t G_{t+1}), with time as the last axis.

    λ_t is 0 at the last step of an episode or of the rollout, and λ elsewhere.
    """
    returns: list[Tensor] = []
    for t in reversed(range(reward.shape[-1])):
        ahead = next_value[..., t]
        if returns:
            ahead = torch.where(truncated[..., t], ahead, (1 - lam) * ahead + lam * returns[-1])
        returns.append(reward[..., t] + discount * torch.where(terminated[..., t], 0, ahead))
    return torch.stack(returns[::-1], dim=-1)
