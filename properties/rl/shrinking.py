"""Shrinks a stack of (B,T) arrays: fewer rows and steps, then zeros, then short decimals.

A search draws recipes, and no recipe says "one reward of 1 and nothing else". So this works on the arrays.
"""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from lemmacheck.properties.rl.batches import Array

_BUDGET = 300_000
"""Entries of all candidates together. Counting them, not seconds, gives one result for one seed."""
_CALL_COST = 150
_MAX_BLOCK_COUNT = 8


def generate_blocks(count: int) -> Iterator[slice]:
    """Parts of a sequence to do without, largest first. Of many small parts, only the outer two."""
    for power in reversed(range(count.bit_length())):
        size = 2**power
        starts = [count - size, *range(0, count - size, size)]
        for start in starts if len(starts) <= _MAX_BLOCK_COUNT else starts[:2]:
            yield slice(start, start + size)


def _delete_blocks(stack: Array) -> Iterator[Array]:
    for axes in ((1,), (2,), (1, 2)):
        count = min(stack.shape[axis] for axis in axes)
        for block in generate_blocks(count):
            if block.stop - block.start < count:
                candidate = stack
                for axis in axes:
                    candidate = np.delete(candidate, block, axis)
                yield candidate


def _zero_entries(stack: Array, index: int) -> Iterator[Array]:
    indices = np.flatnonzero(stack[index])
    for block in (slice(None), *generate_blocks(len(indices))):
        candidate = stack.copy()
        candidate[index].flat[indices[block]] = 0
        yield candidate


def _simplify_entries(stack: Array, index: int) -> Iterator[Array]:
    plane = stack[index]
    indices = np.flatnonzero(plane)
    for chosen in (indices, *indices[: _MAX_BLOCK_COUNT * (len(indices) <= _MAX_BLOCK_COUNT), None]):
        old = plane.flat[chosen]
        unit = 10 ** np.floor(np.log10(np.abs(old)))
        leading = np.trunc(old / unit)
        for new in (
            np.ones_like(old),
            np.sign(old),
            np.sign(old) * 0.5,
            np.trunc(old / 10),
            np.sign(old) * unit,
            np.trunc(leading / 2) * unit,
            leading * unit,
            old.round(),
            old.round(2),
        ):
            candidate = stack.copy()
            candidate[index].flat[chosen] = new
            yield candidate


def _measure_complexity(stack: Array) -> tuple[float, ...]:
    nonzero = stack[stack != 0]
    digits = sum(
        np.count_nonzero(np.abs(nonzero - nonzero.round(decimals)) > 1e-6) for decimals in range(-3, 4)
    )
    return stack.size, nonzero.size, int((nonzero != 1).sum()), float(np.abs(nonzero).clip(1).sum() + digits)


def shrink_arrays(
    stack: Array,
    is_failing: Callable[[Array], bool],
    normalize: Callable[[Array], Array],
    call_count: int = 1,
) -> None:
    """Pass ever simpler versions of `stack`, of shape (planes,B,T), to `is_failing`.

    `is_failing` calls the subject `call_count` times. `normalize` maps any edited stack to a valid one.
    """
    budget = _BUDGET
    tried: set[tuple[tuple[int, ...], int]] = set()

    def adopt_first(candidates: Iterator[Array]) -> bool:
        nonlocal stack, budget
        complexity = _measure_complexity(stack)
        for candidate in map(normalize, candidates):
            key = candidate.shape, hash(candidate.tobytes())
            if budget > 0 and key not in tried and _measure_complexity(candidate) < complexity:
                tried.add(key)
                budget -= call_count * (candidate[0].size + _CALL_COST)
                if is_failing(candidate):
                    stack = candidate
                    return True
        return False

    # Large cases use the budget up soon, so the edits that gain most come first.
    for index in reversed(range(len(stack))):
        adopt_first(islice(_zero_entries(stack, index), 1))
    before = None
    while before is not stack:
        before = stack
        while adopt_first(_delete_blocks(stack)):
            pass
        for edit in (_zero_entries, _simplify_entries):
            for index in reversed(range(len(stack))):
                while adopt_first(edit(stack, index)):
                    pass
