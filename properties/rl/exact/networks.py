"""The real networks in float64, at the weights that a case asks for."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from hypothesis import strategies as st
from numpy.typing import ArrayLike
from torch import Tensor

from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.traces import Transitions
from lemmacheck.properties.engine.seeding import seed_globals
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.families import SEEDS

Head = Literal["discrete", "continuous", "quadratic"]
HEADS: tuple[Head, ...] = ("discrete", "continuous", "quadratic")
ROUNDING = 2.0**-53 * 4096
"""How far float64 can move a value, relative to its terms: no path here has 4,096 operations."""


def to_tensor(values: ArrayLike) -> Tensor:
    return torch.tensor(np.asarray(values))


@dataclass(frozen=True)
class Network:
    """A small critic at random weights or, if `trained` is given, a copy of that one."""

    head: Head = "discrete"
    seed: int = 0
    blind: bool = False
    trained: MetaCritic | None = None

    def __str__(self) -> str:
        if self.trained is not None:
            return "a trained critic"
        return f"a {'blind ' * self.blind}critic with a {self.head} head"

    def build_critic(self, states: int, actions: int, kind: type[MetaCritic] = MetaCritic) -> EncodedCritic:
        seed_globals(self.seed)
        if self.trained is None:
            outputs = actions if self.head == "discrete" else 1
            design = Design(
                states, outputs, self.head, embedding=4, memory=8, reader=8, width=24, blind=self.blind
            )
            critic = kind(design)
        else:
            design, critic = self.trained.design, kind(self.trained.design)
            critic.load_state_dict(self.trained.state_dict())
        state = torch.eye(states) if design.states == states else torch.randn(states, design.states)
        if design.head == "discrete":
            action = torch.eye(design.actions)[:actions]
        else:
            action = torch.linspace(-1, 1, actions)[:, None].expand(-1, design.actions)
        return EncodedCritic(critic.double(), state.double(), action.double())


def network_specs(*heads: Head, blind: bool = False) -> st.SearchStrategy[Network]:
    return st.builds(Network, st.sampled_from(heads or HEADS), SEEDS, st.just(blind))


@dataclass(frozen=True)
class EncodedCritic:
    """A critic, and the vectors that stand for a finite task's states and actions."""

    critic: MetaCritic
    state: Tensor
    action: Tensor


@torch.no_grad()
def compute_features(critic: MetaCritic, batch: Transitions) -> Array:
    """f(s, a, z) of each transition."""
    return critic.compute_features(batch.state, batch.action, critic.encode(batch.trace)).numpy()


def last_layer(critic: MetaCritic) -> dict[Tensor, Tensor]:
    """The parameters that make up θ, each with the places of its entries in θ."""
    with torch.enable_grad():
        theta, parameters = critic.get_theta(), [each for each in critic.parameters() if each.requires_grad]
        places = torch.autograd.grad(theta, parameters, torch.arange(len(theta)).to(theta), allow_unused=True)
    return {each: place.long() for each, place in zip(parameters, places, strict=True) if place is not None}


def fit_last_layer(critic: MetaCritic, features: Array, targets: ArrayLike, weights: ArrayLike = 1.0) -> None:
    """Weighted least squares: the end of all training that leaves the other layers alone."""
    roots = np.sqrt(np.broadcast_to(weights, features.shape[:-1]))
    table = (roots[..., None] * features).reshape(roots.size, -1)
    # Leaving out the flattest directions keeps θ, and so the rounding, small.
    theta = to_tensor(np.linalg.lstsq(table, (roots * targets).ravel(), rcond=1e-6)[0])
    with torch.no_grad():
        for parameter, places in last_layer(critic).items():
            parameter.copy_(theta[places])


def bound_error_rounding(critic: MetaCritic, features: Array, *others: ArrayLike) -> float:
    """How far rounding can move one TD error, given its features and its other terms."""
    terms = np.abs(features) @ critic.get_theta().detach().abs().numpy()
    return float(
        ROUNDING * (1 + 2 * terms.max() + sum(np.abs(np.asarray(each, float)).max() for each in others))
    )


def bound_loss_rounding(loss: float, rounding_error: float) -> float:
    """How far two mean squares can part if each error moves by `blur` in both."""
    return float(2 * rounding_error * (2 * np.sqrt(abs(loss)) + rounding_error))


def create_adam(critic: MetaCritic, rate: float = 0.03) -> torch.optim.Adam:
    return torch.optim.Adam(critic.parameters(), rate, betas=(0.9, 0.99), fused=True)
