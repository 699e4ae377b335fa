"""What every task family provides, and how a new actor is fitted to one of its tasks."""

import math
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from numbers import Integral
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lemmacheck.impl.metacritic.actors import Actors, ContinuousActors, DiscreteActors, NetworkActors
from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.results import Curves, Goal, Probe, Recipe
from lemmacheck.impl.metacritic.traces import Transitions

MAX_GRADIENT = 1.0
MAX_BUDGET = 10_000
MAX_COUNT = 100_000
SIZES = {
    "states": (1, 10_000),
    "actions": (1, 10_000),
    "trace": (1, MAX_BUDGET),
    "embedding": (1, 2048),
    "memory": (1, 2048),
    "reader": (0, 2048),
    "width": (1, 2048),
    "depth": (1, 16),
}

Policy = Callable[[Tensor], Tensor]
Objective = Callable[[Policy], Tensor]
"""How well each task's policy does on data already gathered. The baselines ascend it, with no critic."""


class Fit(NamedTuple):
    """How a new actor learns: by Adam on a cosine schedule or, as MAML does, by plain gradient steps."""

    rate: float
    steps: int
    plain: bool = False
    critic_rate: float = 0.0
    """In a control task: if positive, the actor learns a critic of its own at this rate."""


class Learner(NamedTuple):
    """A method, ready for new tasks. Its actors learn from `critic` if it has one, and begin at `start`."""

    method: str
    fit: Fit
    critic: MetaCritic | None = None
    start: NetworkActors | None = None


class TrialResult(NamedTuple):
    """What one method did on a set of new tasks."""

    scores: Tensor  # (M, budgets)
    curves: tuple[Curves, ...] = ()
    lost_weight_counts: tuple[int, ...] = ()
    """For the guard: at each budget, the tasks on which the critic lost its weight."""


@dataclass(frozen=True, kw_only=True)
class Family(ABC):
    """A distribution of tasks. `Regression`, `Bandits` and `Control` are the kinds to build one from."""

    name: str
    sample: Callable[[int], Tensor]
    """M new tasks, as an (M, parameters) tensor. Neither actor nor critic sees it."""
    design: Design
    budgets: tuple[int, ...]
    """The amounts of data that a new task is scored at."""
    recipes: Mapping[str, Recipe] = field(default_factory=dict)
    fits: Mapping[str, Fit] = field(default_factory=dict)
    """By method, where they differ from the kind's defaults."""
    discount: float = 0.0
    huber: float | None = None
    """The TD error beyond which the loss turns linear, in units of the squared action scale."""
    test_tasks: int = 1000
    trained_on: str | None = None
    """The name of another family, whose checkpoints this one is scored with."""

    measure: ClassVar[str]
    unit: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    default_recipes: ClassVar[Mapping[str, Recipe]]
    default_fits: ClassVar[Mapping[str, Fit]]
    """Its keys are the kind's methods."""
    first_order: ClassVar[bool] = False
    least_budget: ClassVar[int] = 1

    def get_recipe(self, method: str) -> Recipe:
        return {**self.default_recipes, **self.recipes}[method]

    def get_fit(self, method: str) -> Fit:
        return {**self.default_fits, **self.fits}[method]

    def create_actors(self, tasks: int, rate: float = 0.01) -> NetworkActors:
        kind = DiscreteActors if self.design.head == "discrete" else ContinuousActors
        return kind(tasks, self.design, rate)

    def create_task_actors(self, tasks: int, learner: Learner) -> NetworkActors:
        actors = self.create_actors(tasks, learner.fit.rate)
        if learner.start is not None:
            shared = learner.start.state_dict()
            actors.load_state_dict({name: layer.expand(tasks, -1, -1) for name, layer in shared.items()})
        if learner.fit.plain:
            actors.optimiser = torch.optim.SGD(actors.parameters(), learner.fit.rate)
            for layer in actors.parameters():
                layer.register_hook(clip_gradient)
        return actors

    def run_probe(self, tasks: Tensor, critic: MetaCritic) -> Probe | None:
        return None

    def validate(self) -> None:
        """Raise `MetaCriticError` unless the family's parts fit together."""
        if not (isinstance(self.name, str) and re.fullmatch(r"\w[\w .+-]{0,99}", self.name)):
            raise MetaCriticError(f"The name {self.name!r} names files too: use letters, digits, - and _.")
        self.require_methods(self.fits, self.default_fits)
        self.require_methods(self.recipes, self.default_recipes)
        if not self.budgets or not all(
            is_integer_between(each, self.least_budget, MAX_BUDGET) for each in self.budgets
        ):
            raise MetaCriticError(
                f"budgets must be whole numbers of {self.unit}, from {self.least_budget} to {MAX_BUDGET:,}."
            )
        if not 0 <= self.discount < 1:
            raise MetaCriticError(f"discount must be at least 0 and below 1, not {self.discount}.")
        validate_design(self.design, "The family's design")
        tasks = self.sample(7)
        require_shape(
            "sample(7)", tasks, 7, tasks.shape[-1] if isinstance(tasks, Tensor) and tasks.ndim > 1 else 1
        )
        self.validate_tasks(tasks)

    @staticmethod
    def require_methods(given: Mapping[str, object], known: Mapping[str, object]) -> None:
        for method in given.keys() - known:
            raise MetaCriticError(f"The family has a fit or a recipe for {method!r}, which takes none.")

    def require_counts(self, *fields: str, least: int = 1) -> None:
        for name in fields:
            if not is_integer_between(count := getattr(self, name), least, MAX_COUNT):
                raise MetaCriticError(
                    f"{name} must be a whole number from {least} to {MAX_COUNT:,}, not {count!r}."
                )

    @abstractmethod
    def validate_tasks(self, tasks: Tensor) -> None:
        """The checks that are particular to the kind."""

    @abstractmethod
    def create_cohort(self, tasks: Tensor, rate: float = 0.01) -> tuple[Actors, Iterator[Transitions]]:
        """Fresh actors for `tasks`, and the endless batches that they produce as they are trained."""

    @abstractmethod
    def sample_objective(self, tasks: Tensor, policy: Policy, *, large_sample: bool) -> Objective:
        """Data for the baselines' meta-training: what a new task would get, or `plenty`."""

    @abstractmethod
    def run_trial(self, tasks: Tensor, learner: Learner, budgets: Sequence[int]) -> TrialResult:
        """Train a new actor for each task, with any critic frozen, and score it on fresh data."""

    @abstractmethod
    def check_goals(self, scores: Mapping[str, Tensor], budgets: Sequence[int]) -> list[Goal]:
        """Judge each method's (M, budgets) scores."""


def clip_gradient(gradient: Tensor) -> Tensor:
    """Plain gradient steps on a rare steep task would otherwise diverge."""
    return gradient.clamp(-MAX_GRADIENT, MAX_GRADIENT)


def compute_cosine_decay(step: int, steps: int) -> float:
    return (1 + math.cos(math.pi * step / steps)) / 2


def maximize_objective(actors: NetworkActors, objective: Objective, fit: Fit) -> None:
    for step in range(fit.steps):
        actors.optimiser.param_groups[0]["lr"] = fit.rate * (
            1 if fit.plain else compute_cosine_decay(step, fit.steps)
        )
        actors.take_ascent_step(objective(actors))


def is_integer_between(value: object, low: int, high: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high


def validate_design(design: Design, source: str) -> None:
    for name, (low, high) in SIZES.items():
        if not is_integer_between(size := getattr(design, name), low, high):
            raise MetaCriticError(
                f"{source} has {name}={size!r}. Give a whole number from {low} to {high:,}."
            )
    if design.head not in ("discrete", "continuous", "quadratic"):
        raise MetaCriticError(f"{source} has head={design.head!r}. Give discrete, continuous or quadratic.")
    for name, optional_length in (("state_scale", 1), ("change_scale", 0)):
        scale = getattr(design, name)
        if not isinstance(scale, tuple) or len(scale) not in (optional_length, design.states):
            raise MetaCriticError(f"{source} needs a tuple of {design.states} numbers as its {name}.")
    if not all(
        0 < scale < math.inf for scale in (*design.state_scale, *design.change_scale, design.action_scale)
    ):
        raise MetaCriticError(f"{source} has a scale that is not a positive number.")


def require_shape(source: str, value: object, *shape: int) -> None:
    if not isinstance(value, Tensor):
        raise MetaCriticError(f"{source} must return a torch tensor, not {type(value).__name__}.")
    if value.shape != shape:
        raise MetaCriticError(f"{source} returned shape {tuple(value.shape)}, where {shape} is needed.")
    if value.dtype != torch.float32:
        raise MetaCriticError(f"{source} returned {value.dtype}. Return float32: add `.float()`.")
    if not value.isfinite().all():
        raise MetaCriticError(f"{source} returned numbers that are not finite.")


@contextmanager
def use_random_stream(*key: int, device: str = "cpu") -> Iterator[None]:
    """Make tensors on `device`, from a random stream of `key`'s own. The caller's stream is put back."""
    torch_device = torch.device(device)
    on_cpu = torch_device.type == "cpu"
    seed = int(np.random.SeedSequence(key).generate_state(1, np.uint64)[0])
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        # A default device slows every torch call, so the CPU goes without.
        with (
            torch.random.fork_rng([] if on_cpu else [torch_device], device_type=torch_device.type),
            nullcontext() if on_cpu else torch_device,
        ):
            # A user's family may draw from any of the three.
            (torch.default_generator.manual_seed if on_cpu else torch.manual_seed)(seed)
            random.seed(seed)
            np.random.seed(seed >> 32)  # noqa: NPY002
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
