"""Sequential tasks with discrete actions, played in a Gymnasium vector environment."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import Tensor

from lemmacheck.impl.metacritic.actors import Actors
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.family import (
    Family,
    Fit,
    Learner,
    Objective,
    Policy,
    TrialResult,
    require_shape,
    use_random_stream,
)
from lemmacheck.impl.metacritic.games import Environment, EnvironmentRunner, History, sample_step_indices
from lemmacheck.impl.metacritic.goals import check_mean_goal, check_sample_efficiency
from lemmacheck.impl.metacritic.probe import fit_probe
from lemmacheck.impl.metacritic.results import Goal, Probe, Recipe
from lemmacheck.impl.metacritic.teachers import (
    FrozenCritic,
    TaskCritics,
    embed_steps,
    mix_with_uniform,
    policy_gradient,
)
from lemmacheck.impl.metacritic.traces import Rollout, Transitions, build_transitions, gather_rows

TEST_GAMES = 10
WARM_UP = 60
"""The random steps that a cohort takes before its first batch."""
PROBE_TASKS = 500
PROBE_STEPS = 200
PROBE_TRACES = 64


@dataclass(frozen=True, kw_only=True)
class Control(Family):
    environment: Callable[[Tensor], Environment]
    """A new vector environment with one row for each of the given tasks, and next-step resets."""
    horizon: int = 200
    """The most steps in a game."""
    signal: Callable[[Rollout], Tensor] = lambda steps: steps.reward
    """The reward that is learnt from. Scores count the environment's own."""
    target: float | None = None
    """The score that counts as solved."""
    parameter: str | None = None
    """The name of the tasks' first parameter, if z is to be probed for it."""
    budgets: tuple[int, ...] = (0, 1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100)
    discount: float = 0.98
    test_tasks: int = 100
    explore: float = 0.6
    points: int = 3
    """The past steps that each task adds to a batch."""

    measure = "mean return of 10 games"
    unit = "games"
    first_order = True
    least_budget = 0
    default_recipes: ClassVar[Mapping[str, Recipe]] = {
        "meta-critic": Recipe(steps=18_000, rate=0.003, cohort=300, actor_rate=0.005),
        "blind-critic": Recipe(steps=18_000, rate=0.003, cohort=300, actor_rate=0.005),
        "pretrained": Recipe(steps=200, rate=0.01, cohort=5),
        "maml": Recipe(steps=200, rate=0.01, cohort=5, actor_rate=0.1, inner_steps=1),
    }
    default_fits: ClassVar[Mapping[str, Fit]] = {
        # At 0.01 most actors learn sooner, but a rare one saturates on one action and never recovers.
        "meta-critic": Fit(0.003, 20),
        "blind-critic": Fit(0.003, 20),
        "scratch": Fit(0.001, 20, critic_rate=0.01),
        "pretrained": Fit(0.001, 1),
        "maml": Fit(0.1, 1, plain=True),
    }

    def validate_tasks(self, tasks: Tensor) -> None:
        self.require_counts("horizon", "points")
        environment = self.environment(tasks)
        if not isinstance(environment, VectorEnv):
            raise MetaCriticError("environment(tasks) must return a Gymnasium vector environment.")
        if environment.num_envs != len(tasks):
            raise MetaCriticError(
                f"environment(tasks) has {environment.num_envs} rows for {len(tasks)} tasks. Give one each."
            )
        if not isinstance(space := environment.single_observation_space, Box | MultiBinary | MultiDiscrete):
            raise MetaCriticError(
                f"Observations must be flat arrays, not {space}. Wrap each environment in FlattenObservation."
            )
        if environment.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP) != AutoresetMode.NEXT_STEP:
            raise MetaCriticError("The environment must reset on the step after an ending (NEXT_STEP).")
        if self.design.head != "discrete" or environment.single_action_space != Discrete(self.design.actions):
            raise MetaCriticError(
                f'A control family needs head="discrete" and actions from Discrete({self.design.actions}), '
                f"not head={self.design.head!r} and {environment.single_action_space}."
            )
        require_shape(
            "The environment",
            EnvironmentRunner(environment, len(tasks)).state,
            len(tasks),
            self.design.states,
        )

    def create_runner(self, tasks: Tensor, copies: int = 1) -> EnvironmentRunner:
        return EnvironmentRunner(self.environment(tasks.repeat_interleave(copies, dim=0)), len(tasks))

    def apply_signal(self, steps: Rollout) -> Rollout:
        """`signal` is given one step to a row, whether or not `steps` has an axis of time."""
        flat = Rollout(*(part.flatten(0, steps.reward.ndim - 1) for part in steps))
        require_shape("signal(steps)", signal := self.signal(flat), len(flat.reward))
        return steps._replace(reward=signal.view_as(steps.reward))

    def collect_random_steps(self, runner: EnvironmentRunner, policy: Policy, steps: int) -> History:
        history = History(runner.tasks, self.design)
        for _ in range(steps):
            history.append_step(self.apply_signal(runner.take_step(policy, explore=1.0)))
        return history

    def create_cohort(self, tasks: Tensor, rate: float = 0.01) -> tuple[Actors, Iterator[Transitions]]:
        actors = self.create_actors(len(tasks), rate)
        runner = self.create_runner(tasks)
        history = self.collect_random_steps(runner, actors, WARM_UP)

        @torch.no_grad()
        def sample_batch() -> Transitions:
            history.append_step(self.apply_signal(runner.take_step(actors, self.explore)))
            t = sample_step_indices(history.length, self.points)
            # The actor's probabilities stand for a′, so the target is the mean over its next action.
            next_action = mix_with_uniform(actors(gather_rows(history.rollout.next_state, t)), self.explore)
            return build_transitions(history.rollout, t, next_action, self.design.trace)

        return actors, iter(sample_batch, None)

    def sample_objective(self, tasks: Tensor, policy: Policy, *, large_sample: bool) -> Objective:
        game, played = self.create_runner(tasks).play_game(policy, self.horizon)
        gradient = policy_gradient(self.apply_signal(game), played, self.discount, pooled=large_sample)
        return lambda policy: (game.reward * played).sum(dim=1) + gradient(policy)

    def create_teacher(self, tasks: int, learner: Learner) -> Callable[[Rollout, Tensor], Objective]:
        if learner.critic is not None:
            return FrozenCritic(learner.critic, tasks)
        if learner.fit.critic_rate:
            return TaskCritics(self.design, tasks, learner.fit.critic_rate, self.discount, self.explore)
        return partial(policy_gradient, discount=self.discount)

    def run_trial(self, tasks: Tensor, learner: Learner, budgets: Sequence[int]) -> TrialResult:
        actors = self.create_task_actors(len(tasks), learner)
        teacher = self.create_teacher(len(tasks), learner)
        runner, test_runner = self.create_runner(tasks), self.create_runner(tasks, TEST_GAMES)
        scores = []
        for games in range(max(budgets) + 1):
            if games:
                game, played = runner.play_game(actors, self.horizon)
                objective = teacher(self.apply_signal(game), played)
                for _ in range(learner.fit.steps):
                    actors.take_ascent_step(objective(actors))
            if games in budgets:
                # Tests draw from a stream of their own, so a score does not depend on the other budgets.
                with use_random_stream(torch.initial_seed(), games, device=str(tasks.device)):
                    game, played = test_runner.play_game(actors, self.horizon)
                scores.append((game.reward * played).sum(dim=1).view(len(tasks), -1).mean(dim=1))
        return TrialResult(torch.stack(scores, dim=1))

    @torch.no_grad()
    def run_probe(self, tasks: Tensor, critic: MetaCritic) -> Probe | None:
        if self.parameter is None:
            return None
        # Play is random, so that no actor's habits can give the task away.
        tasks = torch.cat([self.sample(PROBE_TASKS), tasks])
        history = self.collect_random_steps(self.create_runner(tasks), self.create_actors(1), PROBE_STEPS)
        t = sample_step_indices(history.length, PROBE_TRACES, first=critic.design.trace)
        z, untrained_z = (
            embed_steps(each, history.rollout, t) for each in (critic, MetaCritic(critic.design))
        )
        return fit_probe(self.parameter, tasks[:, 0], z, untrained_z, PROBE_TASKS)

    def check_goals(self, scores: Mapping[str, Tensor], budgets: Sequence[int]) -> list[Goal]:
        if self.target is None or "meta-critic" not in scores:
            return []
        critic_scores = scores["meta-critic"]
        target = check_mean_goal(
            "target", f"after {budgets[-1]} games", critic_scores[:, -1], self.target, at_least=True
        )
        # The target is set for the whole budget, so a shorter run cannot miss it.
        if target.verdict == "refuted" and budgets[-1] < max(self.budgets):
            target = target.model_copy(update={"verdict": "inconclusive"})
        if "scratch" not in scores:
            return [target]
        return [target, check_sample_efficiency(critic_scores, scores["scratch"], budgets, self.target)]
