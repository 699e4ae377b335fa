"""The phases that an adversary's program is made of. Each expands to payoffs in [0, 1].

Action numbers wrap around, so that a phase stays valid when a case shrinks to fewer actions.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lemmacheck.properties.engine.results import Record

Array = NDArray[np.float64]
Payoff = Annotated[float, Field(ge=0, le=1)]
Action = Annotated[int, Field(ge=0)]
Responder = Callable[[Array], Array]
"""From this round's strategy to this round's payoffs."""

FORCING_FLOOR = 1e-6
"""The checker never forces an action that is less likely than this."""


class _Phase(Record):
    length: int = Field(ge=1)
    force: Action | Literal["each"] | None = None
    """Under bandit feedback, the action that the checker draws if it may: one, or each in turn."""


class Constant(_Phase):
    """`count` actions from `action` on pay `high`, and the rest `low`: a lead, a tie or a tiny gap."""

    kind: Literal["constant"] = "constant"
    action: Action = 0
    count: int = Field(default=1, ge=0)
    high: Payoff = 1.0
    low: Payoff = 0.0

    def build_payoffs(self, rounds: range, actions: int) -> Array:
        return np.where((np.arange(actions) - self.action) % actions < self.count, self.high, self.low)

    def describe_payoffs(self, actions: int) -> str:
        if not 0 < self.count < actions:
            return f"every action pays {self.high if self.count else self.low:.10g}"
        first = self.action % actions
        subject = f"action {first} pays" if self.count == 1 else f"{self.count} actions from {first} on pay"
        return f"{subject} {self.high:.10g}{_describe_rest(self.low)}"


class Loop(_Phase):
    """The actions fall into `groups` blocks, which pay in turn for `period` rounds each."""

    kind: Literal["loop"] = "loop"
    groups: int = Field(default=2, ge=2)
    period: int = Field(default=1, ge=1)
    high: Payoff = 1.0
    low: Payoff = 0.0

    def build_payoffs(self, rounds: range, actions: int) -> Array:
        groups = min(self.groups, actions)
        turn = np.arange(rounds.start, rounds.stop) // self.period % groups
        return np.where(np.arange(actions) * groups // actions == turn[:, None], self.high, self.low)

    def describe_payoffs(self, actions: int) -> str:
        blocks = "the two halves" if self.groups == 2 else f"{self.groups} blocks"
        subject = "the actions" if self.groups >= actions else f"{blocks} of the actions"
        period = "" if self.period == 1 else f" ({self.period:,} rounds each)"
        return f"{subject} pay {self.high:.10g} in turn{period}{_describe_rest(self.low)}"


class Noise(_Phase):
    """Seeded random payoffs with a `mean`, which is `gap` higher for `action`: coin flips, or uniform."""

    kind: Literal["noise"] = "noise"
    seed: int = Field(default=0, ge=0)
    coins: bool = True
    mean: Payoff = 0.5
    action: Action = 0
    gap: Payoff = 0.0

    def build_payoffs(self, rounds: range, actions: int) -> Array:
        # A stream of its own: a learner may seed its generator with the same small number.
        rng = np.random.Generator(np.random.PCG64([self.seed, 2]).advance(rounds.start * actions))
        uniform = rng.random((len(rounds), actions))
        means = np.minimum(1, self.mean + self.gap * (np.arange(actions) == self.action % actions))
        if self.coins:
            return np.asarray(uniform < means, dtype=np.float64)
        return np.asarray(means + (2 * uniform - 1) * np.minimum(means, 1 - means))

    def describe_payoffs(self, actions: int) -> str:
        lead = f", {self.gap:g} more for action {self.action % actions}" if self.gap else ""
        return (
            f"{'coin flips' if self.coins else 'uniform noise'} (mean {self.mean:g}{lead}, seed {self.seed})"
        )


class Rounds(_Phase):
    """A few literal rounds, repeated. A short row is repeated across the actions."""

    kind: Literal["rounds"] = "rounds"
    rows: tuple[Annotated[tuple[Payoff, ...], Field(min_length=1)], ...] = Field(min_length=1)

    def build_payoffs(self, rounds: range, actions: int) -> Array:
        table = np.array([np.resize(row, actions) for row in self.rows], dtype=np.float64)
        return table.take(np.arange(rounds.start, rounds.stop) % len(table), axis=0)

    def describe_payoffs(self, actions: int) -> str:
        rows = [
            ", ".join(f"{payoff:.10g}" for payoff in np.resize(row, min(actions, max(len(row), 4))))
            + (", …" if actions > max(len(row), 4) else "")
            for row in self.rows[: self.length]
        ]
        return f"the actions pay ({'), ('.join(rows)}){' in turn' if len(rows) > 1 else ''}"


class Wave(_Phase):
    """Sinusoids around 0.5, shifted for each action: slow drift, or a vector that rotates."""

    kind: Literal["wave"] = "wave"
    period: int = Field(default=100, ge=2)
    amplitude: float = Field(default=0.5, ge=0, le=0.5)

    def build_payoffs(self, rounds: range, actions: int) -> Array:
        turns = np.arange(rounds.start, rounds.stop)[:, None] / self.period
        return 0.5 + self.amplitude * np.cos(2 * np.pi * (turns - np.arange(actions) / max(actions, 3)))

    def describe_payoffs(self, actions: int) -> str:
        return f"shifted sinusoids (amplitude {self.amplitude:g} around 0.5, period {self.period:,})"


class Law(Record):
    """A distribution on [0, 1]: Beta, or two points. Those are 0 and 1 at a `spread` of 1, and meet at 0."""

    mean: Payoff
    spread: Payoff = 1.0
    is_beta: bool = False

    def draw_samples(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        if self.is_beta and 0 < self.mean < 1 and self.spread:
            return rng.beta(self.mean / self.spread, (1 - self.mean) / self.spread, shape)
        return self.mean * (1 - self.spread) + self.spread * (rng.random(shape) < self.mean)

    def __str__(self) -> str:
        if not self.spread or self.mean in (0, 1):
            return f"{self.mean:g}"
        if self.is_beta:
            return f"Beta({self.mean / self.spread:.3g}, {(1 - self.mean) / self.spread:.3g})"
        low = self.mean * (1 - self.spread)
        return f"{low:.3g} or {low + self.spread:.3g} (mean {self.mean:g})"


class Independent(_Phase):
    """Independent draws from the case's seed. The `laws` start at `action`, and the last one is repeated."""

    kind: Literal["independent"] = "independent"
    laws: tuple[Law, ...] = Field(min_length=1)
    action: Action = 0

    def _assign_laws(self, actions: int) -> NDArray[np.int64]:
        return np.minimum((np.arange(actions) - self.action) % actions, len(self.laws) - 1)

    def build_payoffs(self, rounds: range, actions: int) -> Array:
        """The means."""
        return np.array([law.mean for law in self.laws])[self._assign_laws(actions)]

    def draw_samples(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Payoffs of this `shape`, whose last axis is the actions."""
        samples, indices = np.empty(shape), self._assign_laws(shape[-1])
        for index, law in enumerate(self.laws):
            samples[..., indices == index] = law.draw_samples(
                rng, (*shape[:-1], int((indices == index).sum()))
            )
        return samples

    def describe_payoffs(self, actions: int) -> str:
        *first, last = self.laws[:actions]
        own = "".join(
            f"action {(self.action + index) % actions} pays {law}, " for index, law in enumerate(first)
        )
        return f"{own}{'any other' if first else 'every'} action pays {last}, independently"


class Punish(_Phase):
    """Reads the strategy. Its likeliest actions pay 0 and the others 1."""

    kind: Literal["punish"] = "punish"
    aim: Literal["favourite", "half", "all-but-one", "cycle"] = "favourite"
    """Under "cycle", only the action after the likeliest pays, which drives the strategy round a cycle."""

    def build_responder(self, actions: int, drawn: Sequence[int]) -> Responder:
        def compute_payoffs(strategy: Array) -> Array:
            if self.aim in ("all-but-one", "cycle"):
                payoffs = np.zeros(actions)
                payoffs[(strategy.argmax() + 1) % actions if self.aim == "cycle" else strategy.argmin()] = 1
                return payoffs
            payoffs = ones.copy()
            if self.aim == "favourite":
                payoffs[strategy.argmax()] = 0
            else:
                order = (-strategy).argsort(kind="stable")
                payoffs[order[: np.add.accumulate(strategy[order]).searchsorted(0.499) + 1]] = 0
            return payoffs

        ones = np.ones(actions)
        return compute_payoffs

    def describe_payoffs(self, actions: int) -> str:
        return {
            "favourite": "the learner's favourite pays 0 and the rest 1",
            "half": "the learner's likelier half pays 0 and the rest 1",
            "all-but-one": "only the learner's least likely action pays 1",
            "cycle": "only the action after the learner's favourite pays 1",
        }[self.aim]


class Tease(_Phase):
    """Reads the strategy. Each action loses `scale` times its probability, up to 1.

    An importance-weighted loss is then `scale` however unlikely the draw, so its effect stays in view.
    """

    kind: Literal["tease"] = "tease"
    scale: float = Field(default=1.0, gt=0, allow_inf_nan=False)

    def build_responder(self, actions: int, drawn: Sequence[int]) -> Responder:
        return lambda strategy: np.maximum(0, 1 - self.scale * np.abs(strategy))

    def describe_payoffs(self, actions: int) -> str:
        return f"each action pays 1 less {self.scale:.4g} times its probability (at least 0)"


class Predict(_Phase):
    """Reads past draws only. The action that it expects pays 0 and the others 1."""

    kind: Literal["predict"] = "predict"
    expects: Literal["successor", "least-drawn"] = "successor"

    def build_responder(self, actions: int, drawn: Sequence[int]) -> Responder:
        counts, successor, processed_count = np.zeros(actions), list(range(actions)), 0

        def compute_payoffs(_: Array) -> Array:
            nonlocal processed_count
            for index in range(processed_count, len(drawn)):
                counts[drawn[index]] += 1
                successor[drawn[max(index - 1, 0)]] = drawn[index]
            processed_count = len(drawn)
            if self.expects == "least-drawn":
                return np.asarray(np.sign(counts - counts[counts.argmin()]))
            payoffs = np.ones(actions)
            payoffs[successor[drawn[-1]] if drawn else 0] = 0
            return payoffs

        return compute_payoffs

    def describe_payoffs(self, actions: int) -> str:
        return {
            "successor": "the action that last followed the latest draw pays 0 and the rest 1",
            "least-drawn": "the least drawn actions pay 0 and the rest 1",
        }[self.expects]


Oblivious = Constant | Loop | Noise | Rounds | Wave | Independent
Adaptive = Punish | Tease | Predict
Phase = Annotated[Oblivious | Adaptive, Field(discriminator="kind")]


def _describe_rest(low: float) -> str:
    return f" and the rest {low:.10g}" if low else ""
