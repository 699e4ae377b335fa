"""Bernoulli bandits as one-step tasks with a single state. A task is its arms' means."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from lemmacheck.impl.metacritic.actors import Actors, HedgeActors, sample_actions
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.family import (
    Family,
    Fit,
    Learner,
    Objective,
    Policy,
    TrialResult,
    maximize_objective,
    require_shape,
)
from lemmacheck.impl.metacritic.goals import check_mean_goal
from lemmacheck.impl.metacritic.results import Goal, Recipe
from lemmacheck.impl.metacritic.traces import Trace, Transitions, build_trace, one_step_transitions

PRIOR_DRAWS = 50_000


def make_single_state(tasks: Tensor, count: int = 1) -> Tensor:
    return torch.ones(len(tasks), count, 1)


def sample_rewards(means: Tensor, action: Tensor) -> Tensor:
    return torch.bernoulli((action * means[:, None]).sum(dim=-1))


def pull_round_robin(means: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each arm in turn."""
    tasks, arms = means.shape
    action = torch.eye(arms)[torch.arange(count) % arms].expand(tasks, -1, -1)
    return action, sample_rewards(means, action)


def build_pull_trace(action: Tensor, reward: Tensor, count: int) -> Trace:
    """The first `count` pulls."""
    state = make_single_state(action, action.shape[1])
    return build_trace(state, action, reward, torch.full((len(action), 1), count), max(count, 1))


def build_empirical_objective(action: Tensor, reward: Tensor) -> Objective:
    """A policy's payoff if each arm's mean were its average so far."""
    averages = (action * reward[..., None]).sum(dim=1) / action.sum(dim=1).clamp(min=1)
    return lambda policy: (policy(make_single_state(action))[:, 0] * averages).sum(dim=-1)


def posterior_means(prior: Tensor, action: Tensor, reward: Tensor) -> Tensor:
    """E[means | pulls], by weighting draws from the prior with their likelihood."""
    counts = torch.cat([(action * outcome[..., None]).sum(dim=1) for outcome in (reward, 1 - reward)], dim=1)
    log_probabilities = torch.cat([prior, 1 - prior], dim=1).clamp(min=1e-30).log()
    return (counts @ log_probabilities.T).softmax(dim=1) @ prior


@dataclass(frozen=True, kw_only=True)
class Bandits(Family):
    tolerance: float = 0.01
    """The largest shortfall from the Bayes rule that is good enough."""
    explore: float = 0.7
    points: int = 32
    """The pulls that each task adds to a batch. The first one joins its trace."""

    measure = "mean payoff of the final policy"
    unit = "pulls"
    default_recipes: ClassVar[Mapping[str, Recipe]] = {
        "meta-critic": Recipe(steps=6_000, rate=0.005, tasks=128, actor_rate=1.0),
        "blind-critic": Recipe(steps=500, rate=0.005, actor_rate=1.0),
        "pretrained": Recipe(steps=500, rate=0.001),
        "maml": Recipe(steps=1_000, rate=0.003, actor_rate=1.0, inner_steps=1),
    }
    default_fits: ClassVar[Mapping[str, Fit]] = {
        "meta-critic": Fit(10.0, 100),
        "blind-critic": Fit(10.0, 100),
        "scratch": Fit(0.03, 30),
        "pretrained": Fit(0.03, 30),
        "maml": Fit(1.0, 30, plain=True),
        "bayes": Fit(0.0, 0),
    }

    def get_recipe(self, method: str) -> Recipe:
        # A cohort has to last until its traces reach the largest budget.
        return super().get_recipe(method).model_copy(update={"cohort": max(self.budgets) + 1})

    def validate_tasks(self, tasks: Tensor) -> None:
        self.require_counts("points")
        if self.design.head != "discrete" or self.design.states != 1:
            raise MetaCriticError('A bandit family needs a design with states=1 and head="discrete".')
        require_shape(f"sample({len(tasks)})", tasks, len(tasks), self.design.actions)
        if tasks.min() < 0 or tasks.max() > 1:
            raise MetaCriticError("sample must return the arms' means, each between 0 and 1.")

    def create_cohort(self, tasks: Tensor, rate: float = 1.0) -> tuple[Actors, Iterator[Transitions]]:
        actors = HedgeActors(len(tasks), self.design, step=rate)
        state = make_single_state(tasks)
        longest = max(self.budgets)

        def iterate_batches() -> Iterator[Transitions]:
            actions, rewards = (
                torch.zeros(len(tasks), longest + 1, tasks.shape[1]),
                torch.zeros(len(tasks), longest + 1),
            )
            while True:
                for t in range(longest + 1):
                    action = sample_actions(actors(state).expand(-1, self.points, -1), self.explore)
                    reward = sample_rewards(tasks, action)
                    actions[:, t], rewards[:, t] = action[:, 0], reward[:, 0]
                    yield one_step_transitions(build_pull_trace(actions, rewards, t), state, action, reward)
                # What the actors know must be in the trace, or their choices would give the task away.
                actors.hedge.scores[:] = 0

        return actors, iterate_batches()

    def sample_objective(self, tasks: Tensor, policy: Policy, *, large_sample: bool) -> Objective:
        count = (
            8 * max(self.budgets) if large_sample else self.budgets[int(torch.randint(len(self.budgets), ()))]
        )
        return build_empirical_objective(*pull_round_robin(tasks, count))

    def run_trial(self, tasks: Tensor, learner: Learner, budgets: Sequence[int]) -> TrialResult:
        action, reward = pull_round_robin(tasks, max(self.budgets))
        policies = [self.fit_final_policy(learner, action[:, :count], reward[:, :count]) for count in budgets]
        return TrialResult(torch.stack([(policy * tasks).sum(dim=-1) for policy in policies], dim=1))

    def fit_final_policy(self, learner: Learner, action: Tensor, reward: Tensor) -> Tensor:
        tasks, count, arms = action.shape
        state = make_single_state(action)
        if learner.method == "bayes":
            return torch.eye(arms)[posterior_means(self.sample(PRIOR_DRAWS), action, reward).argmax(dim=1)]
        if learner.critic is None:
            actors = self.create_task_actors(tasks, learner)
            maximize_objective(actors, build_empirical_objective(action, reward), learner.fit)
            return actors(state).detach().squeeze(1)  # type: ignore[no-any-return]
        hedge = HedgeActors(tasks, self.design, learner.fit.rate)
        z = learner.critic.encode(build_pull_trace(action, reward, count))
        for _ in range(learner.fit.steps):
            hedge.improve_policy(learner.critic, state, z)
        return hedge(state).squeeze(1)

    def check_goals(self, scores: Mapping[str, Tensor], budgets: Sequence[int]) -> list[Goal]:
        if not {"bayes", "meta-critic"} <= scores.keys():
            return []
        shortfalls = (scores["bayes"] - scores["meta-critic"]).T
        return [
            check_mean_goal(f"near-bayes-{count}", "shortfall", shortfall, self.tolerance, at_least=False)
            for count, shortfall in zip(budgets, shortfalls, strict=True)
        ]
