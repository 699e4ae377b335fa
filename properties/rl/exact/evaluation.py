"""Policy evaluation with nothing sampled: every transition of a small family, put to the real loss code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from hypothesis import strategies as st
from torch import Tensor

from lemmacheck.impl.metacritic import td, traces
from lemmacheck.impl.metacritic.traces import Rollout, Trace, Transitions
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.exact.networks import (
    Network,
    bound_error_rounding,
    create_adam,
    fit_last_layer,
    network_specs,
    to_tensor,
)
from lemmacheck.properties.rl.families import mdp_families
from lemmacheck.properties.rl.laws import Chain
from lemmacheck.properties.rl.tasks import TaskFamily

OffsetPattern = Literal["even", "alternating"]
MAX_PAIRS = 100
MIN_INFORMATIVE_DISCOUNT = 0.5
"""At discount 0, or if every step terminates, the bounds are equalities. Tightness counts from here up."""


@dataclass(frozen=True)
class Case:
    family: TaskFamily
    network: Network
    updates: int = 0
    """Steps of training."""
    offset: float | None = None
    """If given, the last layer is then fitted to the true values plus this much."""
    offset_pattern: OffsetPattern = "even"
    """Whether the offset is the same in all states, or changes sign from each to the next."""

    def __str__(self) -> str:
        weights = f"after {self.updates} steps of training" if self.updates else "as it was built"
        if self.offset is not None:
            sign = "±" if self.offset_pattern == "alternating" else "+"
            weights = "fitted to the true values" + f" {sign} {self.offset:g}" * bool(self.offset)
        return f"{self.family}; {self.network}, {weights}"

    @property
    def is_informative(self) -> bool:
        return bool(self.family.discount >= MIN_INFORMATIVE_DISCOUNT and self.family.ends.max() < 1)


def cases(offset_pattern: OffsetPattern = "even") -> st.SearchStrategy[Case]:
    """Critics at random weights, in training and fitted; and errors that never wash out, as an adversary."""
    small = mdp_families(tasks=(1, 2), states=(1, 2), actions=(1, 2))
    endless = mdp_families(
        tasks=(1, 2), states=(2, 2), actions=(1, 2), discount=(0.5, 0.99), moves=["cycle"], ends=[0.0]
    )
    return st.one_of(
        st.builds(Case, small, network_specs(), st.sampled_from([0, 0, 3])),
        st.builds(Case, small, network_specs(), offset=st.sampled_from([0.0, 0.0, 1.0, 0.1])),
        st.builds(
            Case,
            endless,
            network_specs(),
            offset=st.sampled_from([1.0, 1000.0]),
            offset_pattern=st.just(offset_pattern),
        ),
    )


def choose_window(family: TaskFamily) -> int:
    """The longest trace, from 1 to 3, that keeps the pairs few."""
    pairs, triples = family.policy.size, np.count_nonzero(family.reward_probabilities[0])
    fitting = (k for k in (3, 2) if pairs * sum(triples**n for n in range(k + 1)) <= MAX_PAIRS)
    return next(fitting, 1)


class Evaluation:
    """A case, built. `batch` comes from the real trace builder, and `table` does not."""

    def __init__(self, case: Case) -> None:
        family = case.family
        self.chain = chain = Chain(family, choose_window(family))
        self.discount = family.discount
        self._encoded = case.network.build_critic(family.states, family.actions)
        self.critic = critic = self._encoded.critic
        self._pair, self._outcome = np.nonzero(chain.probabilities)
        self._probabilities = chain.probabilities[self._pair, self._outcome]
        self.weight = to_tensor(chain.weights[self._pair] * self._probabilities)[:, None]
        self.batch = self._build_transitions(np.random.default_rng(case.network.seed))
        if case.updates:
            optimiser = create_adam(critic)
            for _ in range(case.updates):
                td.train_step(
                    critic, optimiser, self.batch, self.discount, gradient="semi", weight=self.weight
                )
        if case.offset is not None:
            signs = (-1.0) ** chain.states if case.offset_pattern == "alternating" else 1.0
            fit_last_layer(
                critic, self._evaluate_pairs(critic.compute_features), chain.values + case.offset * signs
            )

    def _evaluate_pairs(self, reader: Callable[[Tensor, Tensor, Tensor], Tensor]) -> Array:
        """A function of (s, a, z) at every pair, on traces that are laid out here."""
        chain, encoded = self.chain, self._encoded
        lengths = [len(trace) for _, trace, _, _ in chain.pairs]
        blank = ((0, 0, 0),) * chain.window
        steps = np.array([(*trace, *blank)[: chain.window] for _, trace, _, _ in chain.pairs])
        reward = to_tensor(chain.family.rewards[steps[..., 2:]])
        triples = torch.cat(
            [
                encoded.state[torch.as_tensor(steps[..., 0])],
                encoded.action[torch.as_tensor(steps[..., 1])],
                reward,
            ],
            dim=-1,
        )
        with torch.no_grad():
            z = self.critic.encode(Trace(triples[None], to_tensor([lengths])))
            return reader(encoded.state[chain.states][None], encoded.action[chain.actions][None], z)[
                0
            ].numpy()

    def _build_transitions(self, rng: np.random.Generator) -> Transitions:
        """One row to a transition. Whatever the critic must not use is noise: other steps, and truncation."""
        chain, encoded, family = self.chain, self._encoded, self.chain.family
        kinds = family.states, family.actions, len(family.rewards)
        steps = rng.integers(kinds, size=(len(chain.pairs), chain.window + 3, 3))
        now = np.empty(len(chain.pairs), dtype=np.int64)
        for index, (_, trace, state, action) in enumerate(chain.pairs):
            now[index] = t = len(trace) + (len(trace) == chain.window)
            steps[index, t - len(trace) : t + 1] = [*trace, (state, action, 0)]
        steps, now, rows = steps[self._pair], now[self._pair], np.arange(len(self._pair))
        steps[rows, now, 2] = self._outcome // (chain.probabilities.shape[1] // len(family.rewards))
        following = chain.successors[self._pair, self._outcome]
        next_state = rng.integers(family.states, size=steps.shape[:2])
        terminated, truncated = rng.random((2, *steps.shape[:2])) < 0.5
        next_state[rows, now], terminated[rows, now] = chain.states[following], following < 0
        rollout = Rollout(
            state=encoded.state[torch.as_tensor(steps[..., 0])],
            action=encoded.action[torch.as_tensor(steps[..., 1])],
            reward=to_tensor(family.rewards[steps[..., 2]]),
            next_state=encoded.state[next_state],
            terminated=to_tensor(terminated),
            truncated=to_tensor(truncated),
        )
        next_action = encoded.action[chain.actions[following]][:, None]
        return traces.build_transitions(rollout, to_tensor(now)[:, None], next_action, chain.window)

    def compute_table(self) -> Array:
        """Q at every pair."""
        return self._evaluate_pairs(self.critic)

    def bound_error_rounding(self) -> float:
        """Solving for Q^π magnifies its rounding by up to 1/(1 − β)."""
        solved = self.chain.values / (1 - self.discount)
        return bound_error_rounding(
            self.critic, self._evaluate_pairs(self.critic.compute_features), self.chain.rewards, solved
        )

    @torch.no_grad()
    def compute_loss(self, critic_loss: Callable[..., Tensor]) -> float:
        """L(Q), as the loss code gives it."""
        return float(critic_loss(self.critic, self.batch, self.discount, gradient="semi", weight=self.weight))

    @torch.no_grad()
    def compute_residuals(self, critic_errors: Callable[..., tuple[Tensor, Tensor]]) -> Array:
        """Q − 𝒯Q at every pair: the mean of the TD errors that the loss code gives."""
        errors, _ = critic_errors(self.critic, self.batch, self.discount, gradient="semi")
        return np.bincount(self._pair, self._probabilities * errors.numpy()[:, 0]).astype(np.float64)

    def get_quantities(self, *names: str) -> dict[str, Any]:
        """By the names that the statements use, from the exact solver and `table`."""
        known = self.chain.get_quantities() | {"values": self.chain.values, "critic": self.compute_table()}
        return {name: known[name] for name in names}
