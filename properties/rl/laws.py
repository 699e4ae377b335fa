"""The exact law of what a critic sees on a finite family of tasks. Nothing here is sampled."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.tasks import TaskFamily
from lemmacheck.theory.compiled import load_compiled

Indices = NDArray[np.int64]
Triple = tuple[int, int, int]
"""A state, an action, and the index of a reward."""
Pair = tuple[int, tuple[Triple, ...], int, int]
"""A task, a trace, a state and an action."""


class Histories:
    """Every sequence of `steps` one-step episodes of one task, as (H, T) arrays, with its probability."""

    def __init__(self, family: TaskFamily, steps: int) -> None:
        self.family, self.steps = family, steps
        one_step = family.start[..., None, None] * family.policy[..., None] * family.reward_probabilities
        by_task = family.prior[:, None]
        for _ in range(steps - 1):
            by_task = np.einsum("kh,ksar->khsar", by_task, one_step).reshape(len(by_task), -1)
        self.probabilities: Array = (by_task.T @ one_step.reshape(len(by_task), -1)).ravel()
        self._kinds = one_step[0].size
        triples = np.indices((self._kinds,) * steps).reshape(steps, -1).T
        self.state, self.action, reward_index = np.unravel_index(triples, one_step.shape[1:])
        self.reward: Array = family.rewards[reward_index]

    def compute_losses(self, predictions: Array) -> Array:
        """The exact expected loss at each step."""
        return np.asarray(self.probabilities @ (predictions - self.reward) ** 2)

    @cached_property
    def means(self) -> Array:
        """Each step's mean reward, given its state and action and all the steps before."""
        columns = []
        for length in range(self.steps):
            by_trace = load_compiled("td-blind-floor", "gap").value("mean_rewards", **self.get_law(length)).T
            columns.append(by_trace.ravel().repeat(len(self.probabilities) // by_trace.size))
        return np.stack(columns, axis=1)

    def compute_floors(self) -> Array:
        """`td-floor` at each step, where the trace holds all the steps before."""
        return np.array([self._compute_floor("floor", length) for length in range(self.steps)])

    def blind_floor(self) -> float:
        return self._compute_floor("blind_floor", self.steps - 1)

    def _compute_floor(self, name: str, length: int) -> float:
        return float(load_compiled("td-blind-floor", "gap").value(name, **self.get_law(length)))

    def get_law(self, length: int) -> dict[str, Array]:
        """The step that follows a trace of this length, under the names that `td-blind-floor` uses."""
        outcomes = len(self.family.rewards)
        joint = self.probabilities.reshape(self._kinds**length, self._kinds // outcomes, outcomes, -1).sum(
            axis=-1
        )
        joint = joint.transpose(1, 0, 2)
        return {
            "weights": joint.sum(axis=(1, 2)),
            "trace_chances": _normalise_rows(joint.sum(axis=2)),
            "chances": _normalise_rows(joint),
            "rewards": np.broadcast_to(self.family.rewards, joint.shape),
        }


def enumerate_rollouts(family: TaskFamily, max_count: int, max_steps: int) -> tuple[Array, Array, Array]:
    """List every rollout of every task, at the greatest length that keeps them to `max_count`.

    An episode that terminates is followed by a new one of the same task. The length is at least 2, unless
    `max_steps` is 1. The last step's reward and flag are 0, since no TD error reads them.

    Returns:
        The (4, H, T) states, actions, rewards and `terminated` flags; Q^π at each step, (H, T); and the
        probabilities, (H,).
    """
    initial = family.prior[:, None, None] * family.start[..., None] * family.policy
    restart = family.ends[..., None] * family.start[:, None, None]
    next_state = np.stack([family.kernel, restart], axis=3)
    outcomes = np.einsum("ksar,ksaen,knb->ksarenb", family.reward_probabilities, next_state, family.policy)
    task, state, action = np.nonzero(initial)
    probabilities, steps = (
        initial[task, state, action],
        np.array([state, action, 0 * state, 0 * state], float)[..., None],
    )
    while steps.shape[2] < max_steps:
        joint = probabilities[:, None, None, None, None] * outcomes[task, state, action]
        if steps.shape[2] > 1 and np.count_nonzero(joint) > max_count:
            break
        row, reward_index, terminated, state, action = np.nonzero(joint)
        task, probabilities, steps = (
            task[row],
            joint[joint > 0],
            np.pad(steps[:, row], ((0, 0), (0, 0), (0, 1))),
        )
        steps[2:, :, -2], steps[:2, :, -1] = (family.rewards[reward_index], terminated), (state, action)
    values = family.action_values(family.policy)[task[:, None], *steps[:2].astype(int)]
    return steps, values, probabilities


def _normalise_rows(weights: Array) -> Array:
    total = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(total > 0, total, 1)


class Chain:
    """A family as one finite task, whose pairs hold the task and the last `window` steps as well.

    An outcome is a reward, and then either the next state and action or, last, termination. After that the
    same task starts again with its trace or, as often, a new task starts with none.
    """

    def __init__(self, family: TaskFamily, window: int) -> None:
        self.family, self.window = family, window
        self.pairs: list[Pair] = []
        self._pair_indices: dict[Pair, int] = {}
        self._restarts: list[tuple[int, int, float]] = []
        starts = family.start[..., None] * family.policy
        for task, state, action in np.argwhere(starts).tolist():
            self._add_pair((task, (), state, action))
        self._initial_law = (family.prior[:, None, None] * starts)[starts > 0]
        continuation = (family.kernel[..., None] * family.policy[:, None, None]).reshape(
            *family.ends.shape, -1
        )
        after = np.concatenate([continuation, family.ends[..., None]], axis=-1)
        joint = family.reward_probabilities[..., None] * after[..., None, :]
        # The list of pairs grows as they are reached.
        successors = [self._find_successors(pair, joint, starts[pair[0]]) for pair in self.pairs]
        tasks, _, states, actions = zip(*self.pairs, strict=True)
        self.tasks, self.states, self.actions = map(np.array, (tasks, states, actions))
        self.probabilities: Array = joint[tasks, states, actions].reshape(len(tasks), -1)
        self.successors: Indices = np.array(successors)
        """The pair that each outcome leads to, or −1."""
        self.rewards: Array = np.broadcast_to(
            family.rewards.repeat(after.shape[-1]), self.probabilities.shape
        )
        self.values: Array = family.action_values(family.policy)[tasks, states, actions]
        """Q^π. The trace does not change a task, so this is the task's own."""

    def _add_pair(self, pair: Pair) -> int:
        if pair not in self._pair_indices:
            self._pair_indices[pair] = len(self.pairs)
            self.pairs.append(pair)
        return self._pair_indices[pair]

    def _find_successors(self, pair: Pair, joint: Array, starts: Array) -> Indices:
        task, trace, state, action = pair
        probability = joint[task, state, action]
        successor = np.full(probability.shape, -1)
        for reward_index, following in np.argwhere(probability).tolist():
            longer = (*trace, (state, action, reward_index))[-self.window :]
            if following < starts.size:
                next_state, next_action = divmod(following, starts.shape[1])
                successor[reward_index, following] = self._add_pair((task, longer, next_state, next_action))
                continue
            for start, first_action in np.argwhere(starts).tolist():
                again = self._add_pair((task, longer, start, first_action))
                self._restarts.append(
                    (
                        self._pair_indices[pair],
                        again,
                        probability[reward_index, -1] * starts[start, first_action],
                    )
                )
        return successor.ravel()

    @cached_property
    def _links(self) -> Array:
        return np.eye(len(self.pairs) + 1)[self.successors, :-1]

    @cached_property
    def weights(self) -> Array:
        """A stationary μ: each pair's share of the long run."""
        initial_law = np.pad(self._initial_law, (0, len(self.pairs) - len(self._initial_law)))
        ending = (self.probabilities * (self.successors < 0)).sum(axis=1)
        step = np.einsum("io,ioj->ij", self.probabilities, self._links) + np.outer(ending, initial_law) / 2
        for pair, again, probability in self._restarts:
            step[pair, again] += probability / 2
        # Standing still half the time keeps the limit and removes any period.
        step = (np.eye(len(initial_law)) + step) / 2
        for _ in range(48):
            step = _normalise_rows(step @ step)
            step[step < 1e-100] = 0
        weights: Array = initial_law @ step
        return weights

    def get_quantities(self) -> dict[str, Any]:
        """The task under the names that the statements use."""
        return {
            "weights": self.weights,
            "chances": self.probabilities,
            "rewards": self.rewards,
            "successors": self._links,
            "discount": self.family.discount,
        }
