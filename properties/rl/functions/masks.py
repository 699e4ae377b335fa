"""Masked rollouts: a target is that of the subsequence whose `mask` is 1."""

from collections.abc import Iterator
from copy import replace

import numpy as np

from lemmacheck.properties.rl.batches import Array, Batch, shift_steps
from lemmacheck.properties.rl.targets import Formula, Mistake


def skip_masked_steps(formula: Formula, batch: Batch) -> Array:
    """Evaluate `formula` on each row's unmasked steps. The result is arbitrary at masked steps."""
    if not hasattr(batch, "masked"):
        return formula(batch)
    rows, order = np.arange(batch.shape[0])[:, None], np.argsort(batch.masked, axis=1, kind="stable")
    packed = batch.map_arrays(lambda array: array[rows, order])
    packed.truncated |= shift_steps(packed.masked, 1)
    for name in ("reward", "value", "next_value"):
        getattr(packed, name)[packed.masked] = 0
    return formula(packed)[rows, np.argsort(order, axis=1)]


def generate_mask_mistakes(reference: Formula) -> Iterator[Mistake]:
    """Wrong formulas that treat masked steps as steps of the episode."""

    def evaluate_unskipped(batch: Batch, **changes: Array) -> Array:
        batch = replace(batch, **changes)
        return reference(replace(batch, masked=np.zeros(batch.shape, bool)).chain_values())

    fix = "Skip them: carry the next value and the advantage across each step whose `mask` is 0"
    yield (
        f"masked steps count as steps: their rewards, values and discounts reach the result. {fix}",
        evaluate_unskipped,
    )
    yield (
        f"masked steps count as steps: they are zeroed, but still discount and replace the next value. {fix}",
        lambda batch: evaluate_unskipped(
            batch, reward=batch.reward * ~batch.masked, value=batch.value * ~batch.masked
        ),
    )
    yield (
        f"masked steps count as steps that end the episode. {fix}",
        lambda batch: evaluate_unskipped(batch, terminated=batch.terminated | shift_steps(batch.masked, 1)),
    )
