"""One case: a program, and the parameters that the learner is built with."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from lemmacheck.properties.engine.claim import Case
from lemmacheck.properties.engine.options import MAX_HORIZON
from lemmacheck.properties.learners.phases import Action, Constant
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.setting import NoiseModel

SETUP_COST = 100
"""Building a learner and checking its run take about as long as this many rounds."""
MAX_BATCH = 64
ISOLATION_ROUNDS = 6

type Weights = Annotated[tuple[Annotated[float, Field(ge=1e-30, le=1e30)], ...], Field(min_length=1)]


def _build_optional_field(default: Any = None, **limits: Any) -> Any:
    return Field(default=default, exclude_if=lambda value: value == default, **limits)


class LearnerCase(Case):
    program: Program
    horizon: int = Field(ge=1, le=MAX_HORIZON)
    """What the learner is told. The program may end sooner."""
    step: float | None = _build_optional_field(gt=0, allow_inf_nan=False)
    explore: float | None = _build_optional_field(gt=0, le=1)
    weights: dict[str, Weights] = _build_optional_field({})
    """Each generated distribution, before it is repeated across the actions and normalised."""
    noise_model: NoiseModel | None = _build_optional_field()
    batch: int | None = _build_optional_field(ge=1, le=MAX_BATCH)
    seed: int = Field(default=0, ge=0, lt=2**32)
    comparator: int | None = _build_optional_field(ge=0)
    """Set if the case is about an expectation: the column of the regret, over seeds from `seed`."""
    swaps: tuple[Action, ...] | None = _build_optional_field()
    """The frozen map of a swap regret in expectation."""
    delay: int = _build_optional_field(0, ge=0)
    """On each of those seeds the program starts up to this many rounds late, and is cut to its length."""
    rotation: int = _build_optional_field(0, ge=0)
    """Added to each action that the learner draws. It is random where the start is."""
    is_isolation: bool = _build_optional_field(False)
    """Whether the case tests that instances share no state."""
    revision: int = 1
    """In revision 1, an action's index may exceed the number of actions, and is reduced modulo that."""

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        if self.program.length > self.horizon:
            raise ValueError("the program outlasts the horizon")
        indices = [self.comparator or 0, *(self.swaps or ())]
        is_reduced = self.revision == 1 or self.program == self.program.with_actions(self.actions)
        if max(indices) >= self.actions or not is_reduced or len(self.swaps or ()) not in (0, self.actions):
            raise ValueError(f"an action is not from 0 to {self.actions - 1}")
        if (
            self.revision == 1
            and self.seed == 0
            and self.program.phases == self.build_probe(self.program.length)
        ):
            object.__setattr__(self, "is_isolation", self.program.length <= ISOLATION_ROUNDS)
        return self

    @staticmethod
    def build_probe(length: int) -> tuple[Constant]:
        """The phases of the isolation test, by which a case of revision 1 is known to be one."""
        return (Constant(length=length, high=0.75),)

    @property
    def actions(self) -> int:
        return self.program.actions

    @property
    def numbers(self) -> dict[str, float]:
        """The sizes and the numeric parameters."""
        named = {"actions": self.actions, "horizon": self.horizon, "step": self.step, "explore": self.explore}
        return {name: value for name, value in named.items() if value is not None} | self.parameters

    @property
    def cost(self) -> int:
        return compute_cost(self.program.length, self.actions)

    def build_arguments(self) -> dict[str, Any]:
        """`numbers`, and each distribution as a new (A,) array."""
        weights = {name: np.resize(pattern, self.actions) for name, pattern in self.weights.items()}
        return self.numbers | {name: values / values.sum() for name, values in weights.items()}

    def copy_with(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def with_values(self, values: Mapping[str, float]) -> Self:
        """The case with these parameters changed."""
        rates = {name: value for name, value in values.items() if name in ("step", "explore")}
        others = {name: value for name, value in values.items() if name not in rates}
        return self.copy_with(**rates, parameters=self.parameters | others)

    def build_sample(self, seed: int) -> Self:
        """One run of a case that is about an expectation."""
        program = self.program
        if idle_count := seed % (self.delay + 1):
            phases = [Constant(length=idle_count, count=0), *program.phases]
            program = program.with_phases(phases).truncate(program.length)
        rotation = seed // (self.delay + 1) % self.actions if self.delay and self.revision > 1 else 0
        return self.copy_with(program=program, seed=seed, comparator=None, delay=0, rotation=rotation)

    def __str__(self) -> str:
        numbers = self.numbers | ({"batch": self.batch} if self.batch else {})
        delay = f", starting up to {self.delay:,} idle rounds late" if self.delay else ""
        lines = [" ".join(f"{name}={value:.7g}" for name, value in numbers.items())]
        for name, pattern in self.weights.items():
            weights = ", ".join(f"{weight:g}" for weight in pattern[: self.actions])
            lines.append(
                f"The {name} is proportional to ({weights}{', …' if self.actions > len(pattern) else ''})."
            )
        lines.append(f"Payoffs: {self.program}{delay}.")
        return "\n".join([*lines, *([f"The noise is {self.noise_model}."] if self.noise_model else [])])


def compute_cost(round_count: int, actions: int) -> int:
    """Effort is counted in rounds, not seconds, so that one seed gives one result. Wide rounds weigh more."""
    return SETUP_COST + round_count + round_count * actions // 64
