"""Hedge actors on a real critic's values, with the critic's exact loss and error in every round."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from hypothesis import strategies as st
from torch import Tensor

from lemmacheck.impl.metacritic import td, traces
from lemmacheck.impl.metacritic.actors import HedgeActors
from lemmacheck.impl.metacritic.traces import Trace, Transitions
from lemmacheck.properties.rl.batches import Array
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
from lemmacheck.properties.rl.tasks import TaskFamily
from lemmacheck.theory.compiled import load_compiled

Stage = Literal["fitted", "frozen", "training"]
_STAGES: dict[Stage, str] = {
    "fitted": "whose last layer is fitted to the true values",
    "frozen": "which stays as it is",
    "training": "which takes a step of training in each round",
}
PULLS = 8
"""The steps in each task's trace."""


@dataclass(frozen=True)
class Case:
    family: TaskFamily
    network: Network
    stage: Stage
    rounds: int = 1
    step: float = 1.0

    def __str__(self) -> str:
        play = f"; T = {self.rounds}, step {self.step:g}" * (self.rounds > 1)
        return f"{self.family}; {self.network}, {_STAGES[self.stage]}{play}"


def cases(families: st.SearchStrategy[TaskFamily], rounds: tuple[int, ...]) -> st.SearchStrategy[Case]:
    stages = st.sampled_from(["fitted", *_STAGES])
    steps = st.sampled_from([0.5, 0.1, 2.0])
    return st.builds(Case, families, network_specs("discrete"), stages, st.sampled_from(rounds), steps)


class Record(NamedTuple):
    """Tasks come first, then rounds."""

    critic: Array  # (K, T, S, A)
    policies: Array  # (K, T, S, A)
    values: Array  # (K, T, S, A): Q^π of that round's policy
    losses: Array  # (K, T)
    rounding_error: float


class Bridge:
    """A case, built. Each task keeps one trace, and its loss weighs all states and actions alike."""

    def __init__(self, case: Case) -> None:
        self.case, self.family = case, case.family
        family = case.family
        encoded = case.network.build_critic(family.states, family.actions)
        self.critic, self._encoded = encoded.critic, encoded
        self._rng = np.random.default_rng(case.network.seed)
        self.states = encoded.state.expand(family.tasks, -1, -1)
        self.trace = self._sampled_trace()
        after = np.concatenate([family.kernel, family.ends[..., None]], axis=-1)
        joint = family.reward_probabilities[..., None] * after[..., None, :]
        self._steps = np.nonzero(joint.any(axis=0))
        self.probabilities: Array = joint[:, joint.any(axis=0)] / (family.states * family.actions)
        """(K, N): each task's law of its state, action, reward and next state or end."""
        self._optimiser = create_adam(self.critic) if case.stage == "training" else None
        state, action = np.indices((family.states, family.actions)).reshape(2, -1)
        each_pair = (
            self._for_each_task(encoded.state[torch.as_tensor(state)]),
            self._for_each_task(encoded.action[torch.as_tensor(action)]),
        )
        self._pairs = traces.one_step_transitions(self.trace, *each_pair, each_pair[0][..., 0])

    def _for_each_task(self, steps: Tensor) -> Tensor:
        return steps.expand(self.family.tasks, *steps.shape)

    def _sampled_trace(self) -> Trace:
        family, encoded = self.family, self._encoded
        state, action = np.divmod(np.arange(PULLS) % (family.states * family.actions), family.actions)
        reward = self._rng.multinomial(1, family.reward_probabilities[:, state, action]) @ family.rewards
        history = (
            self._for_each_task(encoded.state[torch.as_tensor(state)]),
            self._for_each_task(encoded.action[torch.as_tensor(action)]),
        )
        return traces.build_trace(*history, to_tensor(reward), torch.full((family.tasks, 1), PULLS), PULLS)

    def build_batch(self, policy: Tensor) -> Transitions:
        """Every transition. The next action is the policy's probabilities, which gives Q's mean under it."""
        state, action, reward_index, following = self._steps
        ended, following = following == self.family.states, following % self.family.states
        encoded, each = self._encoded, self._for_each_task
        return Transitions(
            trace=self.trace,
            state=each(encoded.state[torch.as_tensor(state)]),
            action=each(encoded.action[torch.as_tensor(action)]),
            reward=each(to_tensor(self.family.rewards[reward_index])),
            next_trace=self.trace,
            next_state=each(encoded.state[following]),
            next_action=policy[:, following],
            terminated=each(to_tensor(ended)),
            truncated=each(to_tensor(np.zeros_like(ended))),
        )

    def play_rounds(self, kind: Callable[..., HedgeActors], samples: int | None = None) -> Record:
        """With `samples`, training sees only that many draws from each task in a round."""
        family, case = self.family, self.case
        actors = kind(family.tasks, self.critic.design, case.step)
        fixed = compute_features(self.critic, self._pairs)
        rounds = []
        for t in range(case.rounds):
            policy = actors.get_policy()
            batch, values = self.build_batch(policy), family.action_values(policy.numpy())
            if case.stage == "fitted" and (t == 0 or family.discount > 0):
                fit_last_layer(self.critic, fixed, values.reshape(family.tasks, -1))
            elif self._optimiser is not None:
                seen = (
                    self._rng.multinomial(samples, self.probabilities) / samples
                    if samples
                    else self.probabilities
                )
                weight = to_tensor(seen / family.tasks)
                td.train_step(
                    self.critic, self._optimiser, batch, family.discount, gradient="semi", weight=weight
                )
            with torch.no_grad():
                errors, z = td.critic_errors(self.critic, batch, family.discount, gradient="semi")
                losses = list(map(td.td_loss, errors, to_tensor(self.probabilities), strict=False))
                table = self.critic(self._pairs.state, self._pairs.action, z).reshape(values.shape)
            rounds.append((table.numpy(), policy.numpy(), values, np.array(losses)))
            actors.improve_policy(self.critic, self.states, z)
        critic, policies, true_values, exact = (np.stack(each, axis=1) for each in zip(*rounds, strict=True))
        solved = true_values / (1 - family.discount)
        rounding = bound_error_rounding(
            self.critic, compute_features(self.critic, self._pairs), family.rewards, solved, critic
        )
        return Record(critic, policies, true_values, exact, rounding)

    def one_step_tasks(self) -> dict[str, Array]:
        """Each task under the names that the statements use, with an axis for rounds."""
        family = self.family
        probabilities = family.reward_probabilities.reshape(family.tasks, 1, -1, len(family.rewards))
        return {
            "chances": probabilities,
            "rewards": np.broadcast_to(family.rewards, probabilities.shape),
            "weights": np.full(probabilities.shape[2], 1 / probabilities.shape[2]),
        }

    def bound_errors(self, record: Record) -> tuple[Array, Array]:
        """For one-step tasks: the critic's (K, T) errors, and the bounds that follow from its losses."""
        losses = record.losses + bound_loss_rounding(float(record.losses.max()), record.rounding_error)
        critic = record.critic.reshape(*losses.shape, -1)
        return load_compiled("critic-regret", "error").sides(
            loss=losses, critic=critic, **self.one_step_tasks()
        )

    def by_state(self, record: Record) -> dict[str, Array]:
        """For one-step tasks: what each state's Hedge earned, played and was told, as (K, S, T, A)."""
        tables = {"payoffs": record.values, "strategies": record.policies, "critic": record.critic}
        return {name: table.swapaxes(1, 2) for name, table in tables.items()}
