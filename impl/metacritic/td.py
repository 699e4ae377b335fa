"""The one-step TD loss, and the step of meta-training that descends it."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from lemmacheck.impl.metacritic.actors import Actors
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.traces import Transitions

Gradient = Literal["semi", "residual"]
"""Whether the gradient flows through Q(s, a, z) alone, or through the target as well."""


def get_continuation_mask(terminated: Tensor, truncated: Tensor) -> Tensor:
    """Where the next value counts. A truncated episode would have gone on, so only termination masks."""
    return ~terminated


def td_error(
    q: Tensor,
    next_q: Tensor,
    reward: Tensor,
    terminated: Tensor,
    truncated: Tensor,
    discount: float,
    *,
    gradient: Gradient,
) -> Tensor:
    """δ = Q(s, a, z) − r − β Q(s′, a′, z′), with no last term after termination."""
    assert q.shape == next_q.shape == reward.shape == terminated.shape == truncated.shape
    next_q = {"semi": next_q.detach(), "residual": next_q}[gradient]
    # A float times a boolean mask is float32 in torch, which would round the discount.
    target = reward + discount * (get_continuation_mask(terminated, truncated) * next_q)
    return q - target


def td_loss(error: Tensor, weight: Tensor | None = None, huber: float | None = None) -> Tensor:
    """L = E δ², under the probabilities `weight` or else evenly. Beyond `huber` the square turns linear."""
    if huber is None:
        penalty = error.square()
    else:
        penalty = 2 * huber_loss(error, torch.zeros_like(error), reduction="none", delta=huber)
    if weight is None:
        return penalty.mean()
    assert weight.shape == error.shape
    return (weight * penalty).sum()


def compute_embeddings(critic: MetaCritic, batch: Transitions, gradient: Gradient) -> tuple[Tensor, Tensor]:
    """z_t and z_{t+1}."""
    z = critic.encode(batch.trace)
    if batch.next_trace is batch.trace:
        return z, z
    with torch.set_grad_enabled(gradient == "residual" and torch.is_grad_enabled()):
        return z, critic.encode(batch.next_trace)


def critic_errors(
    critic: MetaCritic, batch: Transitions, discount: float, *, gradient: Gradient
) -> tuple[Tensor, Tensor]:
    """δ for each transition, and the z_t behind it."""
    z, next_z = compute_embeddings(critic, batch, gradient)
    q = critic(batch.state, batch.action, z)
    next_q = critic(batch.next_state, batch.next_action, next_z) if discount > 0 else torch.zeros_like(q)
    return td_error(
        q, next_q, batch.reward, batch.terminated, batch.truncated, discount, gradient=gradient
    ), z


def critic_loss(
    critic: MetaCritic,
    batch: Transitions,
    discount: float,
    *,
    gradient: Gradient,
    weight: Tensor | None = None,
) -> Tensor:
    """L(Q) on a batch."""
    error, _ = critic_errors(critic, batch, discount, gradient=gradient)
    return td_loss(error, weight)


def train_step(
    critic: MetaCritic,
    optimiser: torch.optim.Optimizer,
    batch: Transitions,
    discount: float,
    *,
    gradient: Gradient,
    actors: Actors | None = None,
    weight: Tensor | None = None,
    huber: float | None = None,
    clip: float | None = None,
) -> float:
    """The critic's two networks descend the TD loss, and each actor ascends Q. Returns L before the step."""
    error, z = critic_errors(critic, batch, discount, gradient=gradient)
    optimiser.zero_grad()
    td_loss(error, weight, huber).backward()
    if clip is not None:
        torch.nn.utils.clip_grad_norm_(critic.parameters(), clip, foreach=True)
    optimiser.step()
    if actors is not None:
        actors.improve_policy(critic, batch.state, z.detach())
    return td_loss(error.detach(), weight).item()
