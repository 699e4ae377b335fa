"""Generates batches. A short recipe names the patterns, and NumPy expands it to any size."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from math import prod

import numpy as np
from numpy.random import Generator

from lemmacheck.properties.rl.batches import MAX_MAGNITUDE, NUMBER_NAMES, Array, Batch, Mask
from lemmacheck.properties.rl.targets import Input

Shape = tuple[int, int]
Span = tuple[float, float]

SCALES = (1.0, MAX_MAGNITUDE, 4.0, 100.0, 0.01)
COMMON_RATES = (0.9, 0.99, 0.95, 0.5, 0.999, 0.9999, 0.1, 0.01, 0.001)
_NUMBER_INPUTS = tuple(map(Input, NUMBER_NAMES))


def _select_entry(rng: Generator, shape: tuple[int, ...]) -> Mask:
    return np.equal(np.arange(prod(shape)).reshape(shape), rng.integers(prod(shape)))


def _select_column(shape: Shape, step: int) -> Mask:
    return np.broadcast_to(np.arange(shape[1]) == step, shape)


def _draw_signs(rng: Generator, shape: tuple[int, ...]) -> Array:
    return np.copysign(1.0, rng.random(shape) - 0.5)


END_PATTERNS: dict[str, Callable[[Generator, Shape], Mask]] = {
    "nowhere": lambda rng, shape: np.zeros(shape, dtype=bool),
    "often": lambda rng, shape: rng.random(shape) < 0.4,
    "seldom": lambda rng, shape: rng.random(shape) < min(0.2, 3 / shape[1]),
    "once": _select_entry,
    "last": lambda rng, shape: _select_column(shape, shape[1] - 1),
    "late": lambda rng, shape: _select_column(shape, shape[1] * 7 // 8),
    "together": lambda rng, shape: _select_column(shape, int(rng.integers(shape[1]))),
    "everywhere": lambda rng, shape: np.ones(shape, dtype=bool),
}
"""The steps at which episodes end."""
END_KINDS = {"any": (1, 3), "terminated": (1, 1), "truncated": (2, 2), "either": (1, 2), "both": (3, 3)}
"""The range of the flags at those steps: bit 1 is `terminated`, and bit 2 `truncated`."""
MASK_PATTERNS: dict[str, Callable[[Generator, Shape], Mask]] = {
    "none": END_PATTERNS["nowhere"],
    "scattered": lambda rng, shape: rng.random(shape) < 0.3,
    "right": lambda rng, shape: np.arange(shape[1]) > rng.integers(shape[1], size=(shape[0], 1)),
    "left": lambda rng, shape: np.arange(shape[1]) < rng.integers(shape[1], size=(shape[0], 1)),
}
"""The steps that are masked."""
NUMBER_PATTERNS: dict[str, Callable[[Generator, tuple[int, ...]], Array]] = {
    "distinct": lambda rng, shape: 2 * rng.random(shape) - 1,
    "positive": lambda rng, shape: rng.uniform(0.5, 1, shape),
    "negative": lambda rng, shape: rng.uniform(-1, -0.5, shape),
    "signs": _draw_signs,
    "ties": lambda rng, shape: rng.integers(-4, 5, shape) / 4,
    "ones": lambda rng, shape: np.ones(shape),
    "zeros": lambda rng, shape: np.zeros(shape),
    "spike": lambda rng, shape: _select_entry(rng, shape) * 1.0,
    "clustered": lambda rng, shape: 1 - rng.random(shape) / 1000,
    "log-uniform": lambda rng, shape: _draw_signs(rng, shape) * 10 ** rng.uniform(-5, 0, shape),
}


@dataclass(frozen=True)
class Recipe:
    shape: Shape
    scalars: Mapping[str, float]
    ends: str = "often"
    end_kind: str = "any"
    scale: float = 4.0
    patterns: Sequence[str] = ("distinct",)
    """Of the arrays of numbers, in turn: the reward, the value, the next value and the target's inputs."""
    mask: str = "scattered"
    integer_rewards: bool = False

    def build_batch(
        self, rng: Generator, inputs: Sequence[Input] = (), width: int = 1, is_masked: bool = False
    ) -> Batch:
        """Expand the recipe, with `inputs` beside the standard arrays. The result is not normalised."""
        arrays: dict[str, Array | Mask] = {}
        for each, pattern in zip((*_NUMBER_INPUTS, *inputs), cycle(self.patterns), strict=False):
            sample = NUMBER_PATTERNS[pattern](rng, (*self.shape, width) if each.is_vector else self.shape)
            is_integer = self.integer_rewards and each.name == "reward"
            arrays[each.name] = each.scale_sample(sample, max(self.scale, 3 * is_integer))
        low, high = END_KINDS[self.end_kind]
        bits = END_PATTERNS[self.ends](rng, self.shape) * rng.integers(low, high + 1, self.shape)
        arrays |= {"terminated": bits & 1 > 0, "truncated": bits > 1}
        if is_masked:
            arrays["masked"] = MASK_PATTERNS[self.mask](rng, self.shape)
        return Batch(**arrays, **self.scalars, integer_rewards=self.integer_rewards)


def round_numbers(batch: Batch) -> Batch:
    """Round every array of numbers to float32, and integer rewards to integers."""
    batch = batch.map_arrays(lambda array: array if array.dtype == bool else np.float64(np.float32(array)))
    if batch.integer_rewards:
        batch.reward = batch.reward.round()
    return batch
