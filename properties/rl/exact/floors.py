"""One-step tasks with nothing sampled: every history of a small family, put to the real loss code."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from hypothesis import strategies as st

from lemmacheck.impl.metacritic import td, traces
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.traces import Trace, Transitions, one_step_transitions
from lemmacheck.properties.rl.exact.networks import (
    Network,
    bound_error_rounding,
    bound_loss_rounding,
    compute_features,
    create_adam,
    fit_last_layer,
    network_specs,
    to_tensor,
)
from lemmacheck.properties.rl.families import bandit_families
from lemmacheck.properties.rl.laws import Histories
from lemmacheck.properties.rl.tasks import TaskFamily
from lemmacheck.theory.catalogue import statement


@dataclass(frozen=True)
class Case:
    family: TaskFamily
    network: Network
    steps: int
    fitted: bool = False
    """Whether the last layer is the best one for the exact loss."""
    updates: int = 0
    """Steps of training before that."""

    def __str__(self) -> str:
        weights = "with the best last layer" if self.fitted else f"after {self.updates} steps of training"
        return f"{self.family}, every history of length {self.steps}; {self.network}, {weights}"


def cases(blind: bool = False) -> st.SearchStrategy[Case]:
    return st.builds(
        Case,
        bandit_families(tasks=(1, 4), arms=(2, 3)),
        network_specs(blind=blind),
        st.integers(1, 3),
        st.sampled_from([True, True, False]),
        st.sampled_from([0, 0, 3]),
    )


def on_two_arms(network: Network, steps: int) -> Case:
    """The family `bandit-2`: means (p, 1 − p) for a uniform p, which quadrature integrates exactly."""
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    means = np.stack([1 + nodes, 1 - nodes], axis=1)[:, None] / 2
    return Case(replace(TaskFamily.bandits(means), prior=weights / 2), network, steps)


class Bandit:
    """A case, built. The loss is the mean over a history's steps, each with all earlier ones as its trace."""

    def __init__(
        self,
        case: Case,
        build_trace: Callable[..., Trace] | None = None,
        kind: type[MetaCritic] = MetaCritic,
    ) -> None:
        family = case.family
        self.histories = histories = Histories(family, case.steps)
        encoded = case.network.build_critic(family.states, family.actions, kind)
        self.critic = encoded.critic
        steps = (
            encoded.state[torch.as_tensor(histories.state)],
            encoded.action[torch.as_tensor(histories.action)],
            to_tensor(histories.reward),
        )
        every_step = torch.arange(case.steps).expand(len(histories.probabilities), -1)
        trace = (build_trace or traces.build_trace)(*steps, every_step, max(1, case.steps - 1))
        self.batch: Transitions = one_step_transitions(trace, *steps)
        self.weight = to_tensor(np.outer(histories.probabilities, np.full(case.steps, 1 / case.steps)))
        if case.updates:
            optimiser = create_adam(self.critic)
            for _ in range(case.updates):
                td.train_step(self.critic, optimiser, self.batch, 0.0, gradient="semi", weight=self.weight)
        if case.fitted:
            fit_last_layer(
                self.critic, compute_features(self.critic, self.batch), histories.reward, self.weight
            )

    @torch.no_grad()
    def compute_loss(self) -> float:
        """L(Q), as the loss code gives it."""
        return float(td.critic_loss(self.critic, self.batch, 0.0, gradient="semi", weight=self.weight))

    @torch.no_grad()
    def compute_error(self) -> float:
        """‖Q − v‖, where v is the mean reward given the state, the action and the trace."""
        q = self.critic(self.batch.state, self.batch.action, self.critic.encode(self.batch.trace))
        given = {"critic": q.numpy(), "values": self.histories.means, "weights": self.weight.numpy()}
        return float(
            statement("td-ceiling").value("error", **{name: each.ravel() for name, each in given.items()})
        )

    def compute_gain(self) -> float:
        """The share of the distance from `td-blind-floor` to `td-floor` that the loss has covered."""
        blind = self.histories.blind_floor()
        return float((blind - self.compute_loss()) / (blind - self.histories.compute_floors().mean()))

    def compute_tolerance(self) -> float:
        return bound_loss_rounding(
            self.compute_loss(),
            bound_error_rounding(
                self.critic, compute_features(self.critic, self.batch), self.histories.reward
            ),
        )
