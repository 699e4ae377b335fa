"""The specification of an RL target: its inputs, its scalars and its reference, in the canonical layout."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.rl.batches import MAX_MAGNITUDE, Array, Batch

Formula = Callable[[Batch], Array]
Mistake = tuple[str, Formula]
"""A likely cause, and the wrong formula that it computes. Role names in backticks become the subject's."""
InputKind = Literal["real", "ratio", "weight", "count", "probabilities"]

MAX_LOG_RATIO = 3.0
MAX_COUNT = 10


@dataclass(frozen=True)
class Input:
    """An array that a target reads besides `reward`, `value`, `next_value`, `terminated` and `truncated`.

    Args:
        name: Its role, and its attribute on a `Batch`.
        synonyms: Other argument names that bind to it without `--bind`.
        kind: `real`; `ratio`, from e⁻³ to e³; `weight`, from 0 to 2; `count`, an integer from 1 to 10; or
            `probabilities`, which sum to 1 over the last axis.
        is_vector: Whether it has shape (B,T,K), where K is the target's `width`, and not (B,T).
        default: Its value if the subject does not take it. Without one, the subject must take it.
    """

    name: str
    synonyms: Sequence[str] = ()
    _: KW_ONLY
    kind: InputKind = "real"
    is_vector: bool = False
    default: float | None = None

    def scale_sample(self, sample: Array, scale: float) -> Array:
        """Map a `sample` from [−1,1] onto the domain of `kind`."""
        if self.kind == "ratio":
            return np.exp(MAX_LOG_RATIO * sample)
        return sample * {"real": scale, "count": MAX_COUNT}.get(self.kind, 2)

    def normalize_array(self, array: Array) -> Array:
        """The nearest array in the domain of `kind`. Zeros, which shrinking prefers, become neutral."""
        match self.kind:
            case "real":
                return array.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
            case "ratio":
                return np.where(array <= 0, 1, array).clip(np.exp(-MAX_LOG_RATIO), np.exp(MAX_LOG_RATIO))
            case "count":
                return np.abs(array).round().clip(1, MAX_COUNT)
            case "weight":
                return np.abs(array).clip(max=2) if np.abs(array).max() >= 0.25 else np.ones_like(array)
        mass = np.abs(array)
        mass[..., 0] += ~mass.any(axis=-1)
        total = mass.sum(axis=-1, keepdims=True)
        return np.where(np.abs(total - 1) < 2.0**-24, mass, mass / total)


@dataclass(frozen=True)
class Scalar:
    """A number that the search varies from `low` to `high`, ends included, and that `--set` pins.

    Args:
        name: Its role, and its attribute on a `Batch`.
        typical: A value that hides no fault. If it is an `int`, so is every value.
        synonyms: Other argument names that bind to it without `--bind`.
        default: Its value if the subject does not take it. Without one, the user must then pin it.
        domain: The values that a pin may take, if they are more than `low` to `high`.
    """

    name: str
    low: float
    high: float
    typical: float
    synonyms: Sequence[str] = ()
    _: KW_ONLY
    default: float | None = None
    domain: tuple[float, float] | None = None

    @property
    def is_integer(self) -> bool:
        return isinstance(self.typical, int)

    def select_value(self, preferred: float) -> float:
        """`preferred` if the range allows it, and otherwise a value inside the range."""
        value = preferred if self.low <= preferred <= self.high else self.low + 0.7 * (self.high - self.low)
        return round(value) if self.is_integer else float(value)


@dataclass(frozen=True)
class Role:
    """An argument that is computed from a batch, such as `log_ratio` from `ratio`.

    Args:
        name: The name that `--bind` takes.
        synonyms: Other argument names that bind to it without `--bind`.
        provides: The inputs and scalars that a subject learns from it.
        derive: Computes it from a batch: a scalar, or an array of shape (B,T), (B,T,K), (B,1) for one
            entry per row, or (K,).
    """

    name: str
    synonyms: Sequence[str]
    provides: Sequence[str]
    derive: Callable[[Batch], NDArray[Any] | float]


DISCOUNT = Scalar("discount", 0, 1, 0.9, ("gamma", "discount_factor", "discount_rate", "γ"))
_LAM_NAMES = "gae_lambda gae_lam lambda_ lmbda lambd lamda td_lambda lambda_coefficient tau gae_tau λ"
LAM = Scalar("lam", 0, 1, 0.8, _LAM_NAMES.split())


@dataclass(frozen=True, kw_only=True)
class Target:
    """What an RL function must compute.

    Args:
        name: How a failure refers to the result, such as "the λ-return".
        reference: The expected result for a batch, in float64: shape (B,T), or (B,T,K).
        is_sequential: Whether each row is a rollout. If not, the subject takes N unrelated transitions.
        values: Which of `value` and `next_value` the reference reads.
        has_advantage: Whether a returned pair is the target and the target less `value`.
        inputs: Further arrays.
        scalars: Every scalar, `DISCOUNT` included.
        width: The length K of the last axis of vector inputs.
        roles: Further arguments that are computed from the inputs and scalars.
        tolerance: The allowed error for a batch. The default suits sums of the inputs whose weights are at
            most 1, and in a rollout at most `discount` to the power of the distance.
        normalize: Maps a batch to a valid one, for constraints between inputs.
        may_raise: Whether a subject may refuse a batch by raising. If it does not, it must be right.
        mistakes: Generates known wrong formulas. Those that misread the standard inputs are built in.
    """

    name: str
    reference: Formula
    is_sequential: bool = True
    values: Sequence[str] = ("value", "next_value")
    has_advantage: bool = False
    inputs: Sequence[Input] = ()
    scalars: Sequence[Scalar] = (DISCOUNT,)
    width: Scalar | None = None
    roles: Sequence[Role] = ()
    tolerance: Callable[[Batch], Array | float] | None = None
    normalize: Callable[[Batch], Batch] | None = None
    may_raise: Callable[[Batch], bool] = lambda batch: False
    mistakes: Callable[[], Iterable[Mistake]] = tuple

    @property
    def all_scalars(self) -> list[Scalar]:
        return [*self.scalars, self.width] if self.width else list(self.scalars)
