"""One actor for each of M tasks, as one batched computation. States are (M, N, states)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.metacritic.critic import Design, MetaCritic

ACTOR_WIDTH = 40
RIDGE = 1e-3
"""The penalty on the change of a last layer that is solved for."""


class Actors(Protocol):
    def __call__(self, state: Tensor) -> Tensor:
        """Each actor's action or, if actions are discrete, its probabilities: (M, N, actions)."""

    def improve_policy(self, critic: MetaCritic, state: Tensor, z: Tensor) -> None:
        """Take one step towards a higher Q. The critic is left as it is."""


def sample_actions(probabilities: Tensor, explore: float = 0.0) -> Tensor:
    """One-hot actions from (1 − ε) x + ε / A."""
    actions = probabilities.shape[-1]
    mixed = (1 - explore) * probabilities + explore / actions
    below = mixed.cumsum(dim=-1)[..., :-1] <= torch.rand_like(mixed[..., :1])
    return torch.eye(actions, dtype=mixed.dtype, device=mixed.device)[below.sum(dim=-1)]


def run_layers(layers: Sequence[Tensor], inputs: Tensor) -> Tensor:
    """An MLP whose weights and biases alternate in `layers`, with or without a leading axis of tasks."""
    for index in range(0, len(layers), 2):
        inputs = (silu(inputs) if index else inputs) @ layers[index] + layers[index + 1]
    return inputs


def initialize_layers(tasks: int, sizes: Sequence[int]) -> list[Tensor]:
    """Weights and biases for `run_layers`, drawn as torch draws a linear layer's."""
    return [
        torch.empty(tasks, rows, outputs).uniform_(-1, 1) / inputs**0.5
        for inputs, outputs in pairwise(sizes)
        for rows in (inputs, 1)
    ]


class NetworkActors(nn.Module):
    """M separate MLPs. Adam works entry by entry, so one optimiser keeps them independent."""

    state_scale: Tensor

    def __init__(self, tasks: int, design: Design, rate: float = 0.01, width: int = ACTOR_WIDTH) -> None:
        super().__init__()
        self.design = design
        self.register_buffer("state_scale", torch.tensor(design.state_scale), persistent=False)
        self.layers = nn.ParameterList(
            initialize_layers(tasks, (design.states, width, width, design.actions))
        )
        self.optimiser: torch.optim.Optimizer = torch.optim.Adam(
            self.layers, rate, betas=(0.9, 0.99), fused=True
        )

    def compute_outputs(self, state: Tensor) -> Tensor:
        return run_layers(list(self.parameters()), state / self.state_scale)

    def improve_policy(self, critic: MetaCritic, state: Tensor, z: Tensor) -> None:
        self.take_ascent_step(critic(state, self(state), z).mean(dim=1))

    def take_ascent_step(self, objective: Tensor) -> None:
        """One step up `objective`, which has an entry for each task."""
        self.optimiser.zero_grad()
        (-objective.sum()).backward(inputs=list(self.parameters()))
        self.optimiser.step()


class ContinuousActors(NetworkActors):
    """Deterministic actions, which climb ∂Q/∂a."""

    def forward(self, state: Tensor) -> Tensor:
        return self.design.action_scale * self.compute_outputs(state)

    @torch.no_grad()
    def solve_last_layer(self, state: Tensor, peak: Tensor) -> None:
        """Move the last layer to the maximum of a Q that is a parabola around `peak`, (M, N, actions)."""
        *layers, weight, bias = self.parameters()
        features = pad(silu(run_layers(layers, state / self.state_scale)), (0, 1), value=1.0).double()
        residual = (peak - self(state)).double() / self.design.action_scale
        gram = features.mT @ features + RIDGE * torch.eye(features.shape[-1], device=state.device)
        change = torch.linalg.solve(gram, features.mT @ residual)
        weight.add_(change[:, :-1])
        bias.add_(change[:, -1:])


class DiscreteActors(NetworkActors):
    """Softmax policies, which climb Σ_a x_a Q(s, a, z): the exact policy gradient, with no sampled action."""

    def forward(self, state: Tensor) -> Tensor:
        return self.compute_outputs(state).softmax(dim=-1)


class HedgeActors:
    """One Hedge for each task and one-hot state, with the critic's values as its signal."""

    def __init__(self, tasks: int, design: Design, step: float) -> None:
        self.shape = tasks, design.states, design.actions
        self.hedge = Hedge(design.actions, step, batch=tasks * design.states)

    def get_policy(self) -> Tensor:
        """x for every task and state: (M, states, actions), in float64."""
        return torch.as_tensor(self.hedge.strategy()).reshape(self.shape)

    def __call__(self, state: Tensor) -> Tensor:
        return state @ self.get_policy().to(state)

    @torch.no_grad()
    def improve_policy(self, critic: MetaCritic, state: Tensor, z: Tensor) -> None:
        """Every state's Hedge receives Q(s, ·, z), visited or not, under each task's last z."""
        tasks, states, _ = self.shape
        every_state = torch.eye(states).to(state).expand(tasks, -1, -1)
        self.hedge.update(critic.compute_values(every_state, z[:, -1:]).flatten(0, 1).cpu().numpy())
