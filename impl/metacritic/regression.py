"""Few-shot regression as a one-step task: s = x, a = ŷ and r = −‖ŷ − y‖²."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from typing import ClassVar

import torch
from torch import Tensor

from lemmacheck.impl.metacritic.actors import ACTOR_WIDTH, Actors, ContinuousActors
from lemmacheck.impl.metacritic.critic import MetaCritic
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
from lemmacheck.impl.metacritic.gaussian_process import predict_gaussian_process
from lemmacheck.impl.metacritic.goals import check_mean_goal
from lemmacheck.impl.metacritic.guard import predict_guarded
from lemmacheck.impl.metacritic.results import Curves, Goal, Recipe
from lemmacheck.impl.metacritic.traces import (
    Trace,
    Transitions,
    build_trace,
    gather_rows,
    one_step_transitions,
)

LABELLED_ONLY, GUARDED, GAUSSIAN_PROCESS = "meta-critic-labelled", "guarded-critic", "gaussian-process"
TEST_POINTS = 100
ACTOR_BATCH = 16
LARGE_SAMPLE_SIZE = 24
CURVE_COUNT = 3


def compute_reward(action: Tensor, label: Tensor) -> Tensor:
    return -(action - label).square().sum(dim=-1)


def build_labelled_trace(x: Tensor, y: Tensor) -> Trace:
    """A labelled pair is a step whose action was the label. Pairs have no order, so they are put in one."""
    tasks, shots, _ = x.shape
    order = x[..., 0].argsort(dim=1)
    x, y = gather_rows(x, order), gather_rows(y, order)
    return build_trace(x, y, compute_reward(y, y), torch.full((tasks, 1), shots), shots)


@dataclass(frozen=True, kw_only=True)
class Regression(Family):
    inputs: Callable[[Tensor, int], Tensor]
    """(tasks, N) to N random inputs for each task: (M, N, states)."""
    label: Callable[[Tensor, Tensor], Tensor]
    """(tasks, inputs) to the true outputs: (M, N, actions)."""
    budgets: tuple[int, ...] = (4, 6, 8)
    fits_at: Mapping[int, Mapping[str, Fit]] = field(default_factory=dict)
    """By number of shots, the fits that replace `fits` there. Few points call for an early stop."""
    targets: Mapping[int, float] = field(default_factory=dict)
    guarded_targets: Mapping[int, float] = field(default_factory=dict)
    """The highest acceptable MSE of `meta-critic` and of `guarded-critic`, by number of shots."""
    huber: float | None = 2.0
    points: int = 8
    """The steps that each task adds to a batch."""
    unlabelled: int = 256
    """The unlabelled inputs that a new actor gets."""
    spread: float = 1.0
    """The noise on actions in meta-training, in units of the action scale."""

    measure = "mean squared error"
    unit = "shots"
    higher_is_better = False
    default_recipes: ClassVar[Mapping[str, Recipe]] = {
        "meta-critic": Recipe(steps=15_000, rate=0.005, tasks=128, cohort=5, actor_rate=0.03),
        "blind-critic": Recipe(steps=2_000, rate=0.005, tasks=128, cohort=5, actor_rate=0.03),
        "pretrained": Recipe(steps=3_000, rate=0.005),
        "maml": Recipe(steps=12_000, rate=0.015, tasks=32, actor_rate=0.1, inner_steps=3),
    }
    default_fits: ClassVar[Mapping[str, Fit]] = {
        "meta-critic": Fit(0.03, 300),
        GUARDED: Fit(0.0, 0),
        LABELLED_ONLY: Fit(0.01, 300),
        "blind-critic": Fit(0.01, 100),
        "scratch": Fit(0.01, 300),
        "pretrained": Fit(0.01, 300),
        "maml": Fit(0.1, 300, plain=True),
        GAUSSIAN_PROCESS: Fit(0.0, 0),
    }

    def validate_tasks(self, tasks: Tensor) -> None:
        self.require_counts("points")
        self.require_counts("unlabelled", least=0)
        for fits in self.fits_at.values():
            self.require_methods(fits, self.default_fits)
        if self.design.head == "discrete":
            raise MetaCriticError('A regression family needs a design with head="quadratic" or "continuous".')
        x = self.inputs(tasks, 5)
        require_shape(f"inputs(tasks, 5) for {len(tasks)} tasks", x, len(tasks), 5, self.design.states)
        require_shape("label(tasks, inputs)", self.label(tasks, x), len(tasks), 5, self.design.actions)

    def sample_labelled(self, tasks: Tensor, count: int | None = None) -> tuple[Tensor, Tensor]:
        """`count` labelled points for each task, or a number within the budgets: mostly few, as is hard."""
        count = count or int(torch.randint(min(self.budgets), max(self.budgets) + 1, (3,)).min())
        x = self.inputs(tasks, count)
        return x, self.label(tasks, x)

    def create_cohort(self, tasks: Tensor, rate: float = 0.01) -> tuple[Actors, Iterator[Transitions]]:
        actors = self.create_actors(len(tasks), rate)

        @torch.no_grad()
        def sample_batch() -> Transitions:
            x, y = self.sample_labelled(tasks, self.points)
            action = actors(x) + self.spread * self.design.action_scale * torch.randn_like(y)
            return one_step_transitions(
                build_labelled_trace(*self.sample_labelled(tasks)), x, action, compute_reward(action, y)
            )

        return actors, iter(sample_batch, None)

    def sample_objective(self, tasks: Tensor, policy: Policy, *, large_sample: bool) -> Objective:
        return self.build_supervised_objective(
            *self.sample_labelled(tasks, LARGE_SAMPLE_SIZE if large_sample else None)
        )

    def build_supervised_objective(self, x: Tensor, y: Tensor) -> Objective:
        return lambda policy: compute_reward(policy(x), y).mean(dim=1) / self.design.action_scale**2

    def predict_labels(
        self, learner: Learner, x: Tensor, y: Tensor, unlabelled: Tensor, query: Tensor
    ) -> tuple[Tensor, Tensor | None]:
        """Fit one method to each of M new tasks.

        Args:
            learner: The method.
            x: The labelled inputs, (M, shots, states).
            y: Their labels, (M, shots, actions).
            unlabelled: Further inputs for a critic's actor, (M, N, states).
            query: The inputs to predict at, (M, Q, states).

        Returns:
            The predictions, (M, Q, actions), and for the guard whether the critic lost its weight, (M,).
        """
        critic, fit = learner.critic, self.fits_at.get(x.shape[1], {}).get(learner.method, learner.fit)
        if learner.method == GAUSSIAN_PROCESS:
            return predict_gaussian_process(x, y, query), None
        if critic is not None and learner.method == GUARDED:
            guarded = predict_guarded(partial(predict_with_critic, critic), x, y, query)
            return guarded.values, guarded.critic_lost_weight
        states = x if learner.method == LABELLED_ONLY else torch.cat([x, unlabelled], dim=1)
        actors = self.create_task_actors(len(x), learner._replace(fit=fit))
        if critic is None:
            maximize_objective(actors, self.build_supervised_objective(x, y), fit)
        else:
            maximize_objective(
                actors, build_critic_objective(critic, build_labelled_trace(x, y), states), fit
            )
            # With fewer inputs than the last layer has weights, its exact maximum would overfit.
            if critic.design.head == "quadratic" and states.shape[1] > 2 * ACTOR_WIDTH:
                assert isinstance(actors, ContinuousActors)
                actors.solve_last_layer(states, predict_with_critic(critic, x, y, states))
        return actors(query).detach(), None

    def run_trial(self, tasks: Tensor, learner: Learner, budgets: Sequence[int]) -> TrialResult:
        # All data is drawn first, so that every method gets the same.
        x, y = self.sample_labelled(tasks, max(self.budgets))
        unlabelled = self.inputs(tasks, self.unlabelled)
        test_x, test_y = self.sample_labelled(tasks, TEST_POINTS)
        scores, curves, lost_weights = [], [], []
        for shots in budgets:
            labelled = x[:, :shots], y[:, :shots]
            predicted, lost_weight = self.predict_labels(learner, *labelled, unlabelled, test_x)
            scores.append((predicted - test_y).square().mean(dim=(1, 2)))
            if lost_weight is not None:
                lost_weights.append(int(lost_weight.sum()))
            if shots == min(budgets) and self.design.states == self.design.actions == 1:
                curves = build_curves(
                    learner.method, torch.cat(labelled, -1), torch.cat([test_x, test_y, predicted], -1)
                )
        return TrialResult(torch.stack(scores, dim=1), tuple(curves), tuple(lost_weights))

    def check_goals(self, scores: Mapping[str, Tensor], budgets: Sequence[int]) -> list[Goal]:
        goals = []
        for column, shots in enumerate(budgets):
            errors = {method: table[:, column] for method, table in scores.items()}
            for method, targets, prefix in (
                ("meta-critic", self.targets, "target"),
                (GUARDED, self.guarded_targets, "target-guarded"),
            ):
                if method in errors and shots in targets:
                    goal_id = f"{prefix}-{shots}"
                    goals.append(
                        check_mean_goal(goal_id, "MSE", errors[method], targets[shots], at_least=False)
                    )
            for baseline in ("scratch", "maml"):
                # Outside the family that it was trained on, the critic is not claimed to lead.
                if {"meta-critic", baseline} <= errors.keys() and self.trained_on is None:
                    lead = errors[baseline] - errors["meta-critic"]
                    goals.append(
                        check_mean_goal(f"beats-{baseline}-{shots}", "lead in MSE", lead, 0, at_least=True)
                    )
        return goals


def build_critic_objective(critic: MetaCritic, trace: Trace, states: Tensor) -> Objective:
    """The critic's mean Q on the next batch of `states`. No label is behind it but those in the trace."""
    with torch.no_grad():
        z = critic.encode(trace)
        parts = states.tensor_split(max(1, states.shape[1] // ACTOR_BATCH), dim=1)
        batches = cycle([(state, critic.bind_state(state, z)) for state in parts])

    def compute_objective(policy: Policy) -> Tensor:
        state, q = next(batches)
        return q(policy(state)).mean(dim=1)

    return compute_objective


@torch.no_grad()
def predict_with_critic(critic: MetaCritic, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
    """The action with the highest Q at each of the (M, Q, states) queries, given the labelled points."""
    return critic.find_best_action(query, critic.encode(build_labelled_trace(x, y)))


def build_curves(method: str, points: Tensor, tested: Tensor) -> list[Curves]:
    """The first tasks' fits, from rows of (x, y) and of (x, y, ŷ)."""
    curves = []
    for labelled, rows in zip(points[:CURVE_COUNT], tested, strict=False):
        x, truth, predicted = rows[rows[:, 0].argsort()].double().round(decimals=3).T.tolist()
        curves.append(
            Curves(
                budget=len(labelled), points=labelled.tolist(), x=x, truth=truth, methods={method: predicted}
            )
        )
    return curves
