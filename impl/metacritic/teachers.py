"""Three ways to turn games into something that an actor can climb. Each takes one game of every task."""

import torch
from torch import Tensor

from lemmacheck.impl.metacritic.actors import NetworkActors
from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.family import Objective, Policy
from lemmacheck.impl.metacritic.games import History, sample_step_indices
from lemmacheck.impl.metacritic.td import td_error
from lemmacheck.impl.metacritic.traces import Rollout, build_trace, gather_rows

BATCH = 32
"""The states behind one step of a new actor."""


def mean_value(probabilities: Tensor, values: Tensor) -> Tensor:
    return (probabilities * values).sum(dim=-1)


def mix_with_uniform(probabilities: Tensor, explore: float) -> Tensor:
    return (1 - explore) * probabilities + explore / probabilities.shape[-1]


@torch.no_grad()
def embed_steps(critic: MetaCritic, steps: Rollout, t: Tensor) -> Tensor:
    return critic.encode(build_trace(steps.state, steps.action, steps.reward, t, critic.design.trace))


def policy_gradient(game: Rollout, played: Tensor, discount: float, *, pooled: bool = False) -> Objective:
    """REINFORCE with standardised returns. Only its gradient means anything: its value is 0.

    A return is set against the rest of its game or, if `pooled`, against the same step of the other tasks.
    """
    returns = game.reward * played
    for t in reversed(range(played.shape[1] - 1)):
        returns[:, t] += discount * returns[:, t + 1]

    def mean(values: Tensor, dim: int | tuple[int, int]) -> Tensor:
        return (played * values).sum(dim, keepdim=True) / played.sum(dim, keepdim=True).clamp(min=1)

    advantage = returns - mean(returns, 0 if pooled else 1)
    spread = mean(advantage.square(), (0, 1) if pooled else 1).sqrt() + 1e-6
    weight = played * advantage / (spread * played.sum(dim=1, keepdim=True))

    def compute_objective(policy: Policy) -> Tensor:
        log_probability = (mean_value(policy(game.state), game.action) + 1e-8).log()
        return (weight * (log_probability - log_probability.detach())).sum(dim=1)

    return compute_objective


class FrozenCritic:
    """The critic judges some steps of each game once. The actor then learns from all that it has judged."""

    def __init__(self, critic: MetaCritic, tasks: int) -> None:
        self.critic = critic
        self.states = torch.empty(tasks, 0, critic.design.states)
        self.values = torch.empty(tasks, 0, critic.design.actions)

    @torch.no_grad()
    def __call__(self, game: Rollout, played: Tensor) -> Objective:
        t = sample_step_indices(played.sum(dim=1), BATCH, first=self.critic.design.trace)
        state = gather_rows(game.state, t)
        self.states = torch.cat([self.states, state], dim=1)
        self.values = torch.cat(
            [self.values, self.critic.compute_values(state, embed_steps(self.critic, game, t))], dim=1
        )
        return self.compute_objective

    def compute_objective(self, policy: Policy) -> Tensor:
        batch = torch.randint(self.states.shape[1], (BATCH,))
        return mean_value(policy(self.states[:, batch]), self.values[:, batch]).mean(dim=1)


class TaskCritics:
    """Actor-critic from scratch: each task learns its own Q, by the same TD error, from all its games."""

    def __init__(self, design: Design, tasks: int, rate: float, discount: float, explore: float) -> None:
        self.networks = NetworkActors(tasks, design, rate)
        self.discount, self.explore = discount, explore
        self.history = History(tasks, design)

    def __call__(self, game: Rollout, played: Tensor) -> Objective:
        self.history.append_steps(game, played.sum(dim=1))
        return self.compute_objective

    def compute_objective(self, policy: Policy) -> Tensor:
        """Each call also takes one step of the critics, so that they keep pace with the actors."""
        t = sample_step_indices(self.history.length, BATCH)
        steps = Rollout(*(gather_rows(part, t) for part in self.history.rollout))
        values = self.networks.compute_outputs(steps.state)
        with torch.no_grad():
            next_action = mix_with_uniform(policy(steps.next_state), self.explore)
            next_q = mean_value(next_action, self.networks.compute_outputs(steps.next_state))
        q = mean_value(steps.action, values)
        error = td_error(
            q, next_q, steps.reward, steps.terminated, steps.truncated, self.discount, gradient="semi"
        )
        self.networks.take_ascent_step(-error.square().mean(dim=1))
        return mean_value(policy(steps.state), values.detach()).mean(dim=1)
