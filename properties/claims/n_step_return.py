"""The claim that a function is the n-step return."""

from collections.abc import Iterator
from copy import replace
from functools import partial

import numpy as np

from lemmacheck.properties.rl.api import (
    DISCOUNT,
    Array,
    Batch,
    Mask,
    Mistake,
    Scalar,
    Target,
    find_next_index,
    make_target_claim,
)
from lemmacheck.theory.compiled import load_compiled


def compute_n_step_return(batch: Batch, ignores_first_end: bool = False) -> Array:
    """The (B,T) returns that the statement `n-step-return` defines, on a window of n steps from each step."""
    step_count = batch.shape[1]
    steps = np.minimum(np.arange(step_count)[:, None] + np.arange(min(batch.n, step_count)), step_count - 1)
    last, terminated = batch.last[:, steps], batch.terminated[:, steps]
    if ignores_first_end and steps.shape[1] > 1:
        last[:, :-1, 0] = terminated[:, :-1, 0] = False
    last[..., -1] = True
    return load_compiled("n-step-return", "rewards").unroll(
        "returns",
        rewards=batch.reward[:, steps],
        next_values=batch.next_value[:, steps],
        terminated=terminated,
        last=last,
        discount=batch.discount,
    )[..., 0]


def _discount_bootstrap(batch: Batch, exponent: Array | int) -> Array:
    """The bootstrap has the weight β^exponent, however long its window is."""
    ends = np.minimum(find_next_index(batch.last), np.arange(batch.shape[1]) + batch.n - 1)
    bootstrap = np.take_along_axis(batch.next_value * ~batch.terminated, ends, 1)
    rewards = compute_n_step_return(replace(batch, next_value=np.zeros(batch.shape)))
    return np.asarray(rewards + batch.discount**exponent * bootstrap)


def _mask_by_first_step(batch: Batch) -> Array:
    """The bootstrap is removed if the window's first step terminated, and not its last."""
    unmasked = replace(batch, terminated=np.zeros(batch.shape, bool), truncated=batch.done)
    return np.where(batch.terminated, batch.reward, compute_n_step_return(unmasked))


def _cut_at_any_end(batch: Batch, ignores_first_end: bool) -> Array:
    """A window stops at the first step at which any row ends."""
    is_any_end: Mask = np.broadcast_to(batch.done.any(axis=0), batch.shape)
    return compute_n_step_return(replace(batch, truncated=is_any_end), ignores_first_end)


def _generate_mistakes() -> Iterator[Mistake]:
    yield "the discount of the bootstrap is not raised to n", lambda b: _discount_bootstrap(b, 1)
    yield (
        "the bootstrap is discounted by βⁿ even where the window is cut short. Use the window's length",
        lambda b: _discount_bootstrap(b, b.n),
    )
    yield "the bootstrap is masked by the flag of the window's first step. Use its last", _mask_by_first_step
    yield "the window is one step too long", lambda b: compute_n_step_return(replace(b, n=b.n + 1))
    yield "the window is one step too short", lambda b: compute_n_step_return(replace(b, n=max(1, b.n - 1)))
    yield (
        "`n` is ignored: the window runs to the episode's end",
        lambda b: compute_n_step_return(replace(b, n=b.shape[1])),
    )
    yield (
        "a window whose first step ends its episode runs on into the next episode. Test that step's flag too",
        partial(compute_n_step_return, ignores_first_end=True),
    )
    for ignores_first_end in (False, True):
        yield (
            "an episode's end in one environment, or row, cuts the windows of the others",
            partial(_cut_at_any_end, ignores_first_end=ignores_first_end),
        )


TARGET = Target(
    name="the n-step return",
    reference=compute_n_step_return,
    has_advantage=True,
    scalars=[DISCOUNT, Scalar("n", 1, 20, 3, ["n_step", "n_steps", "nstep", "multi_step"], domain=(1, 1000))],
    mistakes=_generate_mistakes,
)
CLAIM = make_target_claim(
    "n-step-return", TARGET, summary="I am the n-step return, cut at each episode's end."
)
