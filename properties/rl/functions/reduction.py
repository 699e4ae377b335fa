"""Shrinks a failing batch: its flags, its scalars, the width of its vectors, and then its arrays."""

from copy import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.engine.shrinking import Shrinker
from lemmacheck.properties.rl.batches import Batch, BatchCase
from lemmacheck.properties.rl.functions.checker import Checker
from lemmacheck.properties.rl.shrinking import generate_blocks, shrink_arrays
from lemmacheck.properties.rl.targets import Scalar

_MAX_PASS_COUNT = 3


def shrink_case(shrinker: Shrinker[BatchCase]) -> None:
    """Replace the shrinker's case by ever simpler ones that still fail."""
    checker: Checker = shrinker.subject
    for pass_index in range(_MAX_PASS_COUNT):
        before = shrinker.case.batch
        _try_changes(shrinker, terminated=before.done, truncated=np.zeros(before.shape, bool))
        for scalar in checker.scalars.values():
            is_width = checker.target.width and scalar.name == checker.target.width.name
            (_shrink_width if is_width else _shrink_scalar)(shrinker, scalar)
        if pass_index and shrinker.case.batch is before:
            break
        shrink_arrays(
            shrinker.case.batch.to_stack(),
            lambda stack: _try_batch(shrinker, shrinker.case.batch.with_stack(stack)),
            lambda stack: checker.normalize_batch(shrinker.case.batch.with_stack(stack)).to_stack(),
        )
    # People set λ to an end of its range far more often than the discount, so try the same value there.
    batch, typical = shrinker.case.batch, checker.get_typical_scalars()
    if "lam" in typical and batch.lam == typical["lam"] and batch.discount != typical.get("discount"):
        lam = checker.scalars["lam"].select_value(batch.discount)
        _try_changes(shrinker, discount=typical["discount"], lam=lam)


def _try_batch(shrinker: Shrinker[BatchCase], batch: Batch) -> bool:
    checker: Checker = shrinker.subject
    if checker.length_range and batch.shape[1] < checker.length_range[0]:
        return False
    return shrinker.try_case(BatchCase(batch=checker.normalize_batch(batch)))


def _try_changes(shrinker: Shrinker[BatchCase], **changes: Any) -> bool:
    batch = shrinker.case.batch
    is_unchanged = all(np.array_equal(getattr(batch, name), value) for name, value in changes.items())
    return is_unchanged or _try_batch(shrinker, replace(batch, **changes))


def _shrink_scalar(shrinker: Shrinker[BatchCase], scalar: Scalar) -> None:
    """Lower an integer. Move any other scalar to its typical value, or to a short decimal."""
    value = getattr(shrinker.case.batch, scalar.name)
    decimals = (scalar.select_value(scalar.typical), 0.5, 1.0, 0.0, round(value, 1), round(value, 2))
    for candidate in range(int(scalar.low), value) if scalar.is_integer else decimals:
        if scalar.low <= candidate <= scalar.high and _try_changes(shrinker, **{scalar.name: candidate}):
            return


def _shrink_width(shrinker: Shrinker[BatchCase], scalar: Scalar) -> None:
    def delete_columns(block: slice, array: NDArray[Any]) -> NDArray[Any]:
        return np.delete(array, block, axis=2) if array.ndim == 3 else array

    def try_deletion(block: slice) -> bool:
        batch = shrinker.case.batch
        is_allowed = getattr(batch, scalar.name) - (block.stop - block.start) >= scalar.low
        return is_allowed and _try_batch(shrinker, batch.map_arrays(partial(delete_columns, block)))

    while any(map(try_deletion, generate_blocks(getattr(shrinker.case.batch, scalar.name)))):
        pass
