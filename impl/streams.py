"""The few operations over actions that let one piece of code serve one stream and a batch of them.

Actions are the last axis. On one short vector NumPy's reductions cost more to start than all the rest of a
round, so there each operation takes a cheaper route.
"""

from bisect import bisect
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Action = int | NDArray[np.intp]
Number = float | Array
"""One action or number for each stream."""

SHORT = 32


def allocate_zeros(actions: int, batch: int | None) -> Array:
    """The longer axis is the contiguous one, since NumPy pays for each pass that it starts."""
    if batch is None:
        return np.zeros(actions)
    return np.zeros((batch, actions), order="F" if batch > actions else "C")


def find_largest(values: Array) -> Number:
    """The largest entry, shaped to broadcast against `values`."""
    return values[values.argmax(), ...] if values.ndim == 1 else values.max(axis=-1, keepdims=True)


def sum_entries(values: Array) -> Number:
    """The sum of the entries, shaped to broadcast against `values`."""
    if values.ndim == 1 and len(values) < SHORT:
        return float(sum(values.tolist()))
    return np.asarray(values.sum(axis=-1, keepdims=True))


def index_actions(action: Action) -> Any:
    """The index of each stream's entry for its own action."""
    return (np.arange(len(action)), action) if isinstance(action, np.ndarray) else action


def create_sampler(seed: int | None, batch: int | None) -> Callable[[], Number]:
    """Each call gives every stream a uniform number in [0, 1)."""
    rng = np.random.default_rng(seed)
    if batch is None:
        return partial(Random.random, Random(int(rng.bit_generator.random_raw())))
    return partial(np.random.Generator.random, rng, batch)


def draw_action(strategy: Array, uniform: Number) -> Action:
    """Cut [0, 1) into the actions' shares, in order, and return the one in which `uniform` falls."""
    if strategy.ndim == 1 and len(strategy) < SHORT:
        ends = list(accumulate(strategy.tolist()))
        return bisect(ends, uniform * ends[-1])
    shares = strategy.T
    table = np.add.accumulate(shares) if strategy.flags.c_contiguous else np.array(list(accumulate(shares)))
    passed: Action = np.add.reduce(table <= uniform * table[-1], dtype=np.int32)
    return passed
