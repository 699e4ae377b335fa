"""A trained Meta-Critic as a subject of the claim `meta-critic`, through its own trace and loss code."""

from dataclasses import dataclass

import torch
from torch import Tensor

from lemmacheck.impl.metacritic import td, traces
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.family import Family, use_random_stream

_TASK_COUNT = 16


class CheckpointSubject:
    """Builds critics on integer states and actions, which stand for vectors drawn from the family."""

    def __init__(self, family: Family, critic: MetaCritic) -> None:
        with use_random_stream(0):
            batch = next(family.create_cohort(family.sample(_TASK_COUNT))[1])
        self._critic, self._states = critic, batch.state.flatten(0, 1)
        is_discrete = critic.design.head == "discrete"
        self._actions = torch.eye(critic.design.actions) if is_discrete else batch.action.flatten(0, 1)

    def __call__(self, states: int, actions: int) -> IndexedCritic:
        state_table = self._states[torch.randint(len(self._states), (states,))]
        return IndexedCritic(
            self._critic, state_table, self._actions[torch.arange(actions) % len(self._actions)]
        )


@dataclass(frozen=True)
class IndexedCritic:
    critic: MetaCritic
    state_table: Tensor
    action_table: Tensor

    def __call__(self, state: Tensor, action: Tensor, reward: Tensor) -> Tensor:
        state, action = self.state_table[state], self.action_table[action]
        t = torch.arange(reward.shape[1]).expand_as(reward)
        trace = traces.build_trace(state, action, reward, t, min(self.critic.design.trace, reward.shape[1]))
        q: Tensor = self.critic(state, action, self.critic.encode(trace))
        return q

    def compute_loss(
        self, state: Tensor, action: Tensor, reward: Tensor, terminated: Tensor, discount: float
    ) -> Tensor:
        state, action = self.state_table[state], self.action_table[action]
        rollout = traces.Rollout(
            state, action, reward, state.roll(-1, 1), terminated, torch.zeros_like(terminated)
        )
        t = torch.arange(reward.shape[1] - 1).expand(len(reward), -1)
        batch = traces.build_transitions(
            rollout, t, action[:, 1:], min(self.critic.design.trace, reward.shape[1])
        )
        return td.critic_loss(self.critic, batch, discount, gradient="semi")
