"""A finite family of tasks, with an exact solver."""

from dataclasses import dataclass

import numpy as np

from lemmacheck.properties.rl.batches import Array


@dataclass(frozen=True)
class TaskFamily:
    """K tasks over S states and A actions, each with a fixed policy. Rewards take one of R values."""

    prior: Array  # (K,)
    start: Array  # (K, S)
    policy: Array  # (K, S, A)
    rewards: Array  # (R,)
    reward_probabilities: Array  # (K, S, A, R)
    moves: Array  # (K, S, A, S): the next state, given that the episode goes on
    ends: Array  # (K, S, A): the chance of termination
    discount: float
    description: str = "a family of tasks"

    def __str__(self) -> str:
        tasks, states, actions = self.policy.shape
        return f"{self.description} (tasks {tasks}, states {states}, actions {actions})"

    @classmethod
    def bandits(cls, means: Array) -> TaskFamily:
        """Equally likely one-step tasks that pay 1 with the (K, S, A) chances `means`, played evenly."""
        tasks, states, actions = means.shape
        return cls(
            prior=np.full(tasks, 1 / tasks),
            start=np.full((tasks, states), 1 / states),
            policy=np.full(means.shape, 1 / actions),
            rewards=np.array([0.0, 1.0]),
            reward_probabilities=np.stack([1 - means, means], axis=-1),
            moves=np.full((*means.shape, states), 1 / states),
            ends=np.ones(means.shape),
            discount=0.0,
            description="Bernoulli bandits",
        )

    @property
    def tasks(self) -> int:
        return len(self.prior)

    @property
    def states(self) -> int:
        return self.policy.shape[1]  # type: ignore[no-any-return]

    @property
    def actions(self) -> int:
        return self.policy.shape[2]  # type: ignore[no-any-return]

    @property
    def mean_rewards(self) -> Array:
        return np.asarray(self.reward_probabilities @ self.rewards)

    @property
    def kernel(self) -> Array:
        """(K, S, A, S): the chance of going on to each state."""
        return (1 - self.ends[..., None]) * self.moves

    def action_values(self, policy: Array) -> Array:
        """Q^π for policies of shape (..., K, S, A)."""
        among_states = np.einsum("...ksa,ksan->...ksn", policy, self.kernel)
        reward_index = (policy * self.mean_rewards).sum(axis=-1, keepdims=True)
        values = np.linalg.solve(np.eye(self.states) - self.discount * among_states, reward_index)[..., 0]
        following: Array = np.einsum("ksan,...kn->...ksa", self.kernel, values)
        return self.mean_rewards + self.discount * following

    def best_values(self) -> Array:
        """V*, of shape (K, S), by policy iteration."""
        policy = self.policy
        while True:
            q = self.action_values(policy)
            values: Array = (policy * q).sum(axis=-1)
            if (q.max(axis=-1) - values).max() <= 1e-12 * np.abs(q).max(initial=1.0):
                return values
            policy = np.eye(self.actions)[q.argmax(axis=-1)]
