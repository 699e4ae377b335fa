"""The independent parts of an online problem: feedback, environment, comparator, domain and payoff scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from lemmacheck.properties.engine.results import Record
from lemmacheck.properties.learners.phases import Action, Array


@dataclass(frozen=True, kw_only=True)
class Setting:
    """What a theorem is about. The options of the same names set the rest.

    Payoffs are gains from `low` to `high`. With `losses`, `update` receives low + high − payoff.
    """

    feedback: Literal["full", "noisy", "bandit"] = "full"
    comparator: Literal["fixed", "switching", "swap"] = "fixed"
    domain: Literal["simplex", "ball"] = "simplex"
    environment: Literal["adversarial", "iid"] = "adversarial"
    low: float = 0.0
    high: float = 1.0
    losses: bool = False
    in_expectation: bool = False
    """Whether the bound is on a mean over runs. `learner_claim` derives it from the other fields."""

    @property
    def is_bandit(self) -> bool:
        return self.feedback == "bandit"

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def magnitude(self) -> float:
        """The largest absolute value of a payoff, or of a difference of two."""
        return max(-self.low, self.high, self.width)

    def describe_scale(self) -> str:
        """A line for a case's description, if the learner does not receive the program's own payoffs."""
        scale = (
            [f"are mapped from [0, 1] to [{self.low:g}, {self.high:g}]"]
            if (self.low, self.high) != (0, 1)
            else []
        )
        parts = [*scale, *(["reach update() as losses"] if self.losses else [])]
        return f"\nThese payoffs {', and '.join(parts)}." if parts else ""

    def scale_payoffs(self, unit_payoffs: Array) -> Array:
        """Map an adversary's payoffs from [0, 1] to [low, high]."""
        return unit_payoffs if (self.low, self.high) == (0, 1) else self.low + self.width * unit_payoffs

    def encode_signals(self, signals: Array) -> Array:
        """A new array of what `update` receives. On the ball a shift changes the regret, so a loss is −v."""
        if not self.losses:
            return signals.copy()
        return (0.0 if self.domain == "ball" else self.low + self.high) - signals


class NoiseModel(Record):
    """Centred two-point noise with E‖U‖∞² = σ², and a bias of B for `action` and −B for the others.

    The noise is large with this `probability`: downwards for `action`, and upwards for the others. One coin
    serves all actions, except at a probability of 0.5, where each has its own.
    """

    probability: float = Field(gt=0, le=0.5)
    action: Action

    def draw_errors(
        self, rng: np.random.Generator, shape: tuple[int, ...], noise: float, bias: float
    ) -> Array:
        """Noise plus bias, of this `shape`, whose last axis is the actions."""
        signs = np.where(np.arange(shape[-1]) == self.action % shape[-1], -1.0, 1.0)
        is_large = rng.random(shape if self.probability == 0.5 else (*shape[:-1], 1)) < self.probability
        odds = np.sqrt(1 / self.probability - 1)
        return np.asarray(signs * (noise * np.where(is_large, odds, -1 / odds) - bias))

    def __str__(self) -> str:
        return (
            f"two-point, and large with probability {self.probability:g}: downwards for action "
            f"{self.action}, which the bias favours, and upwards for the rest"
        )
