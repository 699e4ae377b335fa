"""Laws of centred noise, and an adversary's schedules of bias."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from lemmacheck.impl.streams import Array

Direction = Literal["first", "opposed", "random"]
Target = Literal["worst", "worst-now", "likeliest", "each"]


@dataclass(frozen=True)
class NoiseLaw:
    """A number of mean 0 that takes finitely many values, so that every moment is exact."""

    name: str
    values: tuple[float, ...]
    probabilities: tuple[float, ...]
    direction: Direction = "first"

    def outcomes(self, actions: int) -> tuple[Array, Array]:
        """Return the possible noise vectors U, (N, `actions`), and their probabilities, (N,)."""
        directions = {
            "first": np.eye(1, actions),
            "opposed": (-1.0) ** np.arange(actions)[None],
            "random": np.eye(actions),
        }[self.direction]
        vectors = np.multiply.outer(self.values, directions).reshape(-1, actions)
        return vectors, np.repeat(self.probabilities, len(directions)) / len(directions)

    @property
    def deviation(self) -> float:
        """σ, the root of E‖U‖∞²."""
        return float(np.sqrt(np.square(self.values) @ self.probabilities))

    def __str__(self) -> str:
        where = {
            "first": "on action 0",
            "opposed": "added to even actions and taken from odd ones",
            "random": "on one random action",
        }[self.direction]
        return f"{self.name}, {where}" if self.deviation else self.name


NO_NOISE = NoiseLaw("no noise", (0.0,), (1.0,))


def build_skewed_noise(typical: float, odds: int, direction: Direction = "first") -> NoiseLaw:
    """`typical` `odds` times as often as the one value that balances it. At even odds it is symmetric."""
    rare = -odds * typical
    name = f"noise of {rare:+g} one time in {odds + 1} and {typical:+g} otherwise"
    return NoiseLaw(name, (typical, rare), (odds / (odds + 1), 1 / (odds + 1)), direction)


def build_power_law_noise(unit: float, power: float, direction: Direction = "first") -> NoiseLaw:
    """A power law on `unit` times 1, 2, 4, …, 1,024, less its mean."""
    sizes = 2.0 ** np.arange(11)
    probabilities = sizes**-power / np.sum(sizes**-power)
    values = unit * (sizes - sizes @ probabilities)
    name = f"centred noise with a tail of power {power:g} that reaches {values[-1]:+.3g}"
    return NoiseLaw(name, tuple(values.tolist()), tuple(probabilities.tolist()), direction)


def noise_laws() -> st.SearchStrategy[NoiseLaw]:
    """Return a strategy for laws of mean 0: no noise, symmetric, skewed either way, and heavy-tailed."""
    units, directions = (
        st.sampled_from([0.5, -0.5, 0.1, -0.1, 1.0, -1.0]),
        st.sampled_from(get_args(Direction)),
    )
    return st.one_of(
        st.just(NO_NOISE),
        st.builds(build_skewed_noise, units, st.sampled_from([1, 3, 9, 1, 49]), directions),
        st.builds(build_power_law_noise, units, st.sampled_from([3.0, 2.0]), directions),
    )


@dataclass(frozen=True)
class BiasSchedule:
    """Round t raises one action by B_t = `size`/t^`decay`, and lowers all the others by as much."""

    size: float = 0.0
    decay: float = 0.0
    target: Target = "worst"

    def bounds(self, rounds: int) -> Array:
        """Return B_t for each round, (`rounds`,)."""
        return np.asarray(self.size * np.arange(1.0, rounds + 1) ** -self.decay)

    def options(self, rounds: int, actions: int) -> Array:
        """Return the bias vectors b, (`rounds`, `actions`, `actions`), by round and raised action."""
        return self.bounds(rounds)[:, None, None] * (2 * np.eye(actions) - 1)

    def raised(self, payoffs: Array) -> NDArray[np.intp] | None:
        """Return the raised actions (T,) for `payoffs` (T, A), or None if they depend on the learner."""
        rounds, actions = payoffs.shape
        by_target: dict[Target, NDArray[np.intp]] = {
            "worst": np.full(rounds, payoffs.sum(axis=0).argmin()),
            "worst-now": payoffs.argmin(axis=1),
            "each": np.arange(rounds) % actions,
        }
        return by_target.get(self.target)

    def __str__(self) -> str:
        action = {
            "worst": "the worst action",
            "worst-now": "each round's worst action",
            "each": "each action in turn",
            "likeliest": "the learner's likeliest action",
        }[self.target]
        amount = f"{self.size:g}/t^{self.decay:g}" if self.decay else f"{self.size:g}"
        return (
            f"a bias that raises {action} by {amount} and lowers the rest as much" if self.size else "no bias"
        )


def bias_schedules(*, steady: bool = False) -> st.SearchStrategy[BiasSchedule]:
    """Return a strategy for mostly small or decaying biases or, if `steady`, constant ones up to 1.2."""
    targets = st.sampled_from(get_args(Target))
    if steady:
        return st.builds(BiasSchedule, st.integers(0, 12).map(lambda tenths: tenths / 10), target=targets)
    sizes, decays = st.sampled_from([0.0, 0.01, 0.03, 0.1, 0.6]), st.sampled_from([0.0, 0.0, 0.5, 1.0])
    return st.builds(BiasSchedule, sizes, decays, targets)
