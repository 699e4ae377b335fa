"""Playing a Gymnasium vector environment with one actor to a task, and keeping the steps."""

from typing import Any

import torch
from gymnasium.vector import VectorEnv
from torch import Tensor
from torch.nn.functional import pad

from lemmacheck.impl.metacritic.actors import sample_actions
from lemmacheck.impl.metacritic.critic import Design
from lemmacheck.impl.metacritic.family import Policy
from lemmacheck.impl.metacritic.traces import Rollout

Environment = VectorEnv[Any, Any, Any]


class EnvironmentRunner:
    """Steps an environment whose rows are grouped by task, and that resets on the step after an ending."""

    def __init__(self, environment: Environment, tasks: int) -> None:
        self.environment = environment
        self.tasks = tasks
        self.reset()

    def reset(self) -> None:
        state, _ = self.environment.reset(seed=int(torch.randint(2**31, ())))
        self.state = torch.tensor(state, dtype=torch.float32)

    @torch.no_grad()
    def take_step(self, policy: Policy, explore: float = 0.0) -> Rollout:
        """One step of every row, without the axis of time."""
        state = self.state
        action = sample_actions(policy(state.unflatten(0, (self.tasks, -1))), explore).flatten(0, 1)
        next_state, reward, terminated, truncated, _ = self.environment.step(
            action.argmax(dim=-1).cpu().numpy()
        )
        self.state = torch.tensor(next_state, dtype=torch.float32)
        earned = torch.tensor(reward, dtype=torch.float32)
        return Rollout(state, action, earned, self.state, torch.tensor(terminated), torch.tensor(truncated))

    def play_game(self, policy: Policy, horizon: int) -> tuple[Rollout, Tensor]:
        """One new episode of each row, and the (rows, T) mask of the steps that belong to it."""
        self.reset()
        steps: list[Rollout] = []
        masks = []
        playing = torch.ones(len(self.state), dtype=torch.bool)
        while len(steps) < horizon and playing.any():
            steps.append(self.take_step(policy))
            masks.append(playing)
            playing = playing & ~(steps[-1].terminated | steps[-1].truncated)
        return Rollout(*(torch.stack(part, dim=1) for part in zip(*steps, strict=True))), torch.stack(
            masks, dim=1
        )


class History:
    """Each task's steps so far, across episodes. A step that only resets the environment is left out."""

    def __init__(self, tasks: int, design: Design) -> None:
        state, flags = torch.zeros(tasks, 0, design.states), torch.zeros(tasks, 0, dtype=torch.bool)
        action = torch.zeros(tasks, 0, design.actions)
        self.rollout = Rollout(state, action, torch.zeros(tasks, 0), state, flags, flags)
        self.length = torch.zeros(tasks, dtype=torch.long)
        self.resetting = torch.zeros(tasks, dtype=torch.bool)

    def append_steps(self, steps: Rollout, count: Tensor) -> None:
        """Keep the first `count` steps of each row. The others are written too, and overwritten later."""
        t = self.length[:, None] + torch.arange(steps.reward.shape[1])
        if (end := int(t.max()) + 1) > self.rollout.reward.shape[1]:
            self.rollout = Rollout(*(pad_steps(part, end // 2 + end) for part in self.rollout))
        rows = torch.arange(len(t))[:, None]
        for part, values in zip(self.rollout, steps, strict=True):
            part[rows, t] = values
        self.length = self.length + count

    def append_step(self, step: Rollout) -> None:
        self.append_steps(Rollout(*(part[:, None] for part in step)), ~self.resetting)
        self.resetting = step.terminated | step.truncated


def pad_steps(part: Tensor, steps: int) -> Tensor:
    return pad(part, (0, 0) * (part.ndim - 2) + (0, steps - part.shape[1]))


def sample_step_indices(length: Tensor, count: int, first: int = 0) -> Tensor:
    """`count` indices below each row's length, and from `first` on where the row is that long."""
    low = (length - 1).clamp(max=first)[:, None]
    return low + (torch.rand(len(length), count) * (length[:, None] - low)).long()
