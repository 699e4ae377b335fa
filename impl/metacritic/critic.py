"""The Meta-Critic: an LSTM turns a trace into z, and an MLP gives Q(s, a, z)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from lemmacheck.impl.metacritic.traces import Trace, gather_rows

ASCENT_STEPS = 40
MAX_ACTION = 8.0
"""In units of the action scale."""


@dataclass(frozen=True)
class Design:
    """The shape of a critic."""

    states: int
    actions: int
    """The size of a state vector, and of an action vector (one-hot if discrete)."""
    head: Literal["discrete", "continuous", "quadratic"] = "discrete"
    """One output per action; the action as one more input; or a parabola in the action."""
    trace: int = 8
    """k, the most steps that a trace holds."""
    embedding: int = 16
    """The size of z."""
    memory: int = 32
    """The size of the LSTM."""
    reader: int = 32
    """The width of the MLP that reads each triple before the LSTM; 0 for none."""
    width: int = 64
    depth: int = 2
    blind: bool = False
    """The ablation: no encoder, and z = 0."""
    state_scale: tuple[float, ...] = (1.0,)
    action_scale: float = 1.0
    """Typical sizes. Inputs are divided by them."""
    change_scale: tuple[float, ...] = ()
    """The typical change of a state in one step. If given, the encoder reads that change and its cause."""


def build_hidden_layers(inputs: int, width: int, depth: int) -> nn.Sequential:
    layers = nn.Sequential()
    for size in [inputs] + [width] * (depth - 1):
        layers.extend([nn.Linear(size, width), nn.SiLU()])
    return layers


class Encoder(nn.Module):
    """The task-actor encoder."""

    scale: Tensor
    change_scale: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        triple = design.states + design.actions + 1
        scale = torch.ones(triple)
        scale[: design.states] = torch.tensor(design.state_scale)
        scale[design.states : -1] = design.action_scale
        self.register_buffer("scale", scale, persistent=False)
        self.register_buffer("change_scale", torch.tensor(design.change_scale), persistent=False)
        inputs = triple + (design.states + design.actions if design.change_scale else 0)
        self.read = build_hidden_layers(inputs, design.reader, 2) if design.reader else nn.Identity()
        self.lstm = nn.LSTM(design.reader or inputs, design.memory, batch_first=True)
        self.embed = nn.Linear(design.memory, design.embedding)

    def forward(self, trace: Trace) -> Tensor:
        memories, _ = self.lstm(self.read(self.build_inputs(trace.triples.flatten(0, -3))))
        # Entry n is the memory after n triples, so padding never reaches z.
        memory = gather_rows(pad(memories, (0, 0, 1, 0)), trace.length.flatten())
        z: Tensor = self.embed(memory).unflatten(0, trace.length.shape)
        return z

    def build_inputs(self, triples: Tensor) -> Tensor:
        scaled = triples / self.scale
        if not self.design.change_scale:
            return scaled
        states = self.design.states
        # tanh tames the jump at a reset.
        change = (triples[..., :states].diff(dim=1) / self.change_scale).tanh()
        arrival = torch.cat([change, scaled[:, :-1, states:-1]], dim=-1)
        return torch.cat([scaled, pad(arrival, (0, 0, 1, 0))], dim=-1)


class MetaCritic(nn.Module):
    """Q(s, a, z) = ⟨θ, f(s, a, z)⟩, where θ is the last layer."""

    state_scale: Tensor

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.register_buffer("state_scale", torch.tensor(design.state_scale), persistent=False)
        self.encoder = None if design.blind else Encoder(design)
        inputs = design.states + design.embedding + (design.actions if design.head == "continuous" else 0)
        self.body = build_hidden_layers(inputs, design.width, design.depth)
        self.last = nn.Linear(design.width, design.actions if design.head == "discrete" else 1)
        if design.head == "quadratic":
            self.peak = nn.Linear(design.width, design.actions)
            # One curvature for all states: where it could vary, rare traces made Q convex, with no top.
            self.curvature = nn.Parameter(torch.ones(design.actions))

    def encode(self, trace: Trace) -> Tensor:
        """z, of shape (M, N, embedding)."""
        if self.encoder is None:
            return trace.triples.new_zeros(*trace.length.shape, self.design.embedding)
        z: Tensor = self.encoder(trace)
        return z

    def forward(self, state: Tensor, action: Tensor, z: Tensor) -> Tensor:
        """Q, of shape (M, N). Given probabilities for a discrete action, it is the mean of Q under them."""
        return self.bind_state(state, z, action)(action)

    def bind_state(
        self, state: Tensor, z: Tensor, action: Tensor | None = None
    ) -> Callable[[Tensor], Tensor]:
        """Q as a function of the action, with the work that does not depend on it done once."""
        if self.design.head == "continuous" and action is None:
            return lambda action: self(state, action, z)
        hidden = self.compute_hidden(state, action, z)
        outputs: Tensor = self.last(hidden)
        if self.design.head == "quadratic":
            parabola = self.build_parabola(hidden)
            return lambda action: outputs[..., 0] + parabola(action) @ self.curvature
        return lambda action: (outputs * self.get_output_weights(action)).sum(dim=-1)

    def compute_values(self, state: Tensor, z: Tensor) -> Tensor:
        """Q of every discrete action, of shape (M, N, actions)."""
        q: Tensor = self.last(self.compute_hidden(state, None, z))
        return q

    def find_best_action(self, state: Tensor, z: Tensor) -> Tensor:
        """The continuous action with the highest Q, of shape (M, N, actions)."""
        if self.design.head == "quadratic":
            peak: Tensor = self.design.action_scale * self.peak(self.compute_hidden(state, None, z))
            return peak
        action = state.new_zeros(*state.shape[:-1], self.design.actions).requires_grad_()
        optimiser = torch.optim.Rprop([action], self.design.action_scale / 4, maximize=True)
        with torch.enable_grad():
            for _ in range(ASCENT_STEPS):
                optimiser.zero_grad()
                self(state, action, z).sum().backward(inputs=[action])
                optimiser.step()
                # Training shows the critic no action this far out, so Q need not fall there.
                action.data.clamp_(
                    -MAX_ACTION * self.design.action_scale, MAX_ACTION * self.design.action_scale
                )
        return action.detach()

    def compute_features(self, state: Tensor, action: Tensor, z: Tensor) -> Tensor:
        """f(s, a, z), such that Q = features @ get_theta()."""
        hidden = self.compute_hidden(state, action, z)
        with_bias = pad(hidden, (0, 1), value=1.0)
        features = (self.get_output_weights(action)[..., None] * with_bias[..., None, :]).flatten(-2)
        if self.design.head == "quadratic":
            return torch.cat([features, self.build_parabola(hidden)(action)], dim=-1)
        return features

    def get_theta(self) -> Tensor:
        """The last layer, as one vector."""
        theta = torch.cat([self.last.weight, self.last.bias[:, None]], dim=1).flatten()
        return torch.cat([theta, self.curvature]) if self.design.head == "quadratic" else theta

    def compute_hidden(self, state: Tensor, action: Tensor | None, z: Tensor) -> Tensor:
        inputs = [state / self.state_scale, z.expand(*state.shape[:-1], -1)]
        if self.design.head == "continuous":
            assert action is not None, "continuous actions cannot be listed"
            inputs.append(action / self.design.action_scale)
        hidden: Tensor = self.body(torch.cat(inputs, dim=-1))
        return hidden

    def get_output_weights(self, action: Tensor) -> Tensor:
        """A discrete action selects its own output of the last layer. Otherwise there is only one."""
        return action if self.design.head == "discrete" else torch.ones_like(action[..., :1])

    def build_parabola(self, hidden: Tensor) -> Callable[[Tensor], Tensor]:
        peak = self.design.action_scale * self.peak(hidden)
        return lambda action: -(action - peak).square()
