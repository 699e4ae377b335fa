"""The critic's real last layer, trained online against rewards that an adversary chooses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from hypothesis import strategies as st
from scipy.linalg import eigh

from lemmacheck.impl.metacritic import traces
from lemmacheck.impl.metacritic.td import Gradient
from lemmacheck.impl.metacritic.traces import Rollout, Trace, Transitions
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.exact.networks import (
    ROUNDING,
    Network,
    compute_features,
    last_layer,
    network_specs,
    to_tensor,
)
from lemmacheck.properties.rl.strategies import rate_strategy
from lemmacheck.theory.catalogue import statement
from lemmacheck.theory.compiled import CompiledPart

STATES, ACTIONS, WINDOW = 3, 2, 2
MIN_INFORMATIVE_ROUNDS, MIN_INFORMATIVE_SHARE = 8, 0.5
"""One round, or a vanishing rate, makes the bound an equality. Tightness counts from these up."""


@dataclass(frozen=True)
class Case:
    network: Network
    rounds: int
    tasks: int
    discount: float
    share: float
    """ηΨ², which must be below 1."""
    adversarial: bool
    """Whether the rewards are the worst for residual descent, or noise."""
    ends: float
    """The probability of each flag."""

    def __str__(self) -> str:
        return (
            f"{self.network}; T = {self.rounds}, M = {self.tasks}, discount {self.discount:g}, "
            f"ηΨ² = {self.share:g}, {'adversarial' if self.adversarial else 'random'} rewards"
        )


def cases() -> st.SearchStrategy[Case]:
    return st.builds(
        Case,
        network_specs(),
        st.sampled_from([2, 8, 16]),
        st.sampled_from([1, 1, 2, 3]),
        rate_strategy(),
        st.sampled_from([0.5, 0.9, 0.1]),
        st.sampled_from([True, True, False]),
        st.sampled_from([0.0, 0.3]),
    )


class Stream:
    """A case, built: T batches of M tasks, and their features, which training leaves as they are."""

    def __init__(self, case: Case) -> None:
        self.case, trained = case, case.network.trained
        actions = trained.design.actions if trained and trained.design.head == "discrete" else ACTIONS
        encoded = case.network.build_critic(STATES, actions)
        self.critic = critic = encoded.critic
        rng, shape = np.random.default_rng(case.network.seed), (case.tasks, case.rounds + 1)
        state, action = (
            each[torch.as_tensor(rng.integers(len(each), size=shape))]
            for each in (encoded.state, encoded.action)
        )
        flags = to_tensor(rng.random((2, *shape)) < case.ends)
        rollout = Rollout(state, action, to_tensor(rng.normal(size=shape)), state.roll(-1, 1), *flags)
        every_round = torch.arange(case.rounds).expand(case.tasks, -1)
        self.batch = batch = traces.build_transitions(rollout, every_round, action[:, 1:], WINDOW)
        following = batch._replace(trace=batch.next_trace, state=batch.next_state, action=batch.next_action)
        self.given: dict[str, Any] = {
            "features": compute_features(critic, batch).swapaxes(0, 1),
            "next_features": compute_features(critic, following).swapaxes(0, 1),
            "terminated": batch.terminated.numpy().T,
            "discount": case.discount,
        }
        self.start = critic.get_theta().detach().numpy()
        differences = statement("td-online").value("differences", **self.given)
        self._psi = differences.reshape(case.rounds * case.tasks, -1)
        # Any larger radius will do, and this one keeps the rate finite where every ψ is 0.
        self.radius = max(0.1, float(np.linalg.norm(self._psi, axis=1).max()))
        self.rate = case.share / self.radius**2
        self._kernel = self.rate / case.tasks * self._psi @ self._psi.T
        self._ridge = (1 - case.share) * np.eye(len(self._psi)) + self._kernel
        errors = self._worst_errors() if case.adversarial else rng.normal(size=len(self._psi))
        self.rewards = (self._psi @ self.start - errors).reshape(case.rounds, case.tasks)

    def _worst_errors(self) -> Array:
        """The first layer's TD errors. Both sides are quadratic in them, so the worst is an eigenvector."""
        rounds = np.arange(len(self._psi)) // self.case.tasks
        learning = np.eye(len(rounds)) + self._kernel * (rounds[:, None] > rounds)
        worst: Array = learning @ eigh(learning.T @ np.linalg.solve(self._ridge, learning))[1][:, 0]
        return worst

    def find_best_reference(self) -> Array:
        """The u with the lowest bound, by ridge regression."""
        errors = self._psi @ self.start - self.rewards.ravel()
        pull = self.rate / self.case.tasks * self._psi.T @ np.linalg.solve(self._ridge, errors)
        reference: Array = self.start - pull
        return reference

    def train(self, train_step: Callable[..., float], gradient: Gradient) -> tuple[Array, Array]:
        """Each round's loss as `train_step` reports it, and θ before each round and after the last."""
        layer = list(last_layer(self.critic))
        self.critic.requires_grad_(False)
        # η is the rate on half the loss.
        optimiser = torch.optim.SGD([each.requires_grad_() for each in layer], self.rate / 2)
        batch = self.batch._replace(reward=to_tensor(self.rewards.T))
        losses, layers = [], [self.start]
        for t in range(self.case.rounds):
            losses.append(
                train_step(
                    self.critic, optimiser, _slice_round(batch, t), self.case.discount, gradient=gradient
                )
            )
            layers.append(self.critic.get_theta().detach().numpy())
        return np.array(losses), np.array(layers)

    def compare_with_bound(self, bound: CompiledPart, losses: Array) -> Comparison:
        """Every round can pass on the rounding of all before it, magnified by at most 1/c."""
        left, right = bound.sides(
            **self.given,
            rewards=self.rewards,
            losses=losses,
            initial=self.start,
            reference=self.find_best_reference(),
            rate=self.rate,
            radius=self.radius,
        )
        size = 1 + (np.abs(self.given["features"]) @ np.abs(self.start)).max()
        tolerance = ROUNDING * self.case.rounds**2 * size * (1 + right) / (1 - self.case.share)
        is_informative = (
            self.case.rounds >= MIN_INFORMATIVE_ROUNDS and self.case.share >= MIN_INFORMATIVE_SHARE
        )
        return Comparison("the total loss", left, right, tolerance, ratio=is_informative)


def _slice_round(batch: Transitions, t: int) -> Transitions:
    def cut(part: Any) -> Any:
        return Trace(*map(cut, part)) if isinstance(part, Trace) else part[:, t : t + 1]

    return Transitions(*map(cut, batch))
