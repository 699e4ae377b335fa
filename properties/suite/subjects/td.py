"""Adapters from the TD code in `impl` to the signatures that the claims call."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.td import td_error, td_loss
from lemmacheck.impl.metacritic.traces import build_trace


def compute_semi_gradient_loss(
    q: Tensor, next_q: Tensor, reward: Tensor, terminated: Tensor, truncated: Tensor, discount: float
) -> Tensor:
    return td_loss(td_error(q, next_q, reward, terminated, truncated, discount, gradient="semi"))


def build_meta_critic(states: int, actions: int) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """A small Meta-Critic at random weights. What it may see does not depend on training."""
    critic = MetaCritic(Design(states, actions, trace=4, embedding=4, memory=8, reader=8, width=16))

    def predict(state: Tensor, action: Tensor, reward: Tensor) -> Tensor:
        state, action = one_hot(state, states).float(), one_hot(action, actions).float()
        every_step = torch.arange(reward.shape[1]).expand(reward.shape)
        trace = build_trace(state, action, reward.float(), every_step, critic.design.trace)
        return critic.forward(state, action, critic.encode(trace))

    return predict
