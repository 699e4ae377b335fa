"""The claim that a function is the λ-return."""

from collections.abc import Callable, Iterator
from copy import replace
from functools import partial

import numpy as np

from lemmacheck.properties.rl.api import (
    DISCOUNT,
    LAM,
    Array,
    Batch,
    Mistake,
    Target,
    compute_return_tolerance,
    generate_misread_formulas,
    make_target_claim,
    shift_steps,
)
from lemmacheck.theory.compiled import load_compiled


def compute_lambda_return(batch: Batch) -> Array:
    """The (B,T) returns that the statement `td-return` defines."""
    return load_compiled("td-return").unroll(
        "returns",
        rewards=batch.reward,
        next_values=batch.next_value,
        terminated=batch.terminated,
        last=batch.last,
        discount=batch.discount,
        lam=batch.lam,
    )


def _accumulate_errors(batch: Batch, get_carry: Callable[[Batch], Array] | None = None) -> Array:
    """The return as GAE plus the value. A step takes over the share `get_carry` of the next advantage."""
    advantage = batch.reward + batch.discount * ~batch.terminated * batch.next_value - batch.value
    carry = get_carry(batch) if get_carry else batch.discount * batch.lam * ~batch.done
    for t in reversed(range(batch.shape[1] - 1)):
        advantage[:, t] += carry[:, t] * advantage[:, t + 1]
    return np.asarray(advantage + batch.value)


def _normalize_advantages(ddof: int, batch: Batch) -> Array:
    """NumPy's standard deviation divides by N, and torch's by N − 1."""
    advantage = compute_lambda_return(batch) - batch.value
    if advantage.size > ddof:
        advantage = (advantage - advantage.mean()) / (advantage.std(ddof=ddof) + 1e-8)
    return np.asarray(advantage + batch.value)


def _generate_mistakes() -> Iterator[Mistake]:
    yield from generate_misread_formulas(TARGET, _accumulate_errors)
    yield (
        "`discount` and `lam` are swapped",
        lambda b: _accumulate_errors(replace(b, discount=b.lam, lam=b.discount)),
    )
    yield "`lam` stands where 1 − `lam` should", lambda b: _accumulate_errors(replace(b, lam=1 - b.lam))
    shifted = "the mask that stops the advantage at an episode's end is shifted by one step"
    continuations: list[tuple[str, Callable[[Batch], Array]]] = [
        (
            "the advantage is carried across the end of an episode. Stop it at either flag",
            lambda b: np.ones(b.shape),
        ),
        (
            "the advantage is carried across a termination. Stop it at either flag",
            lambda b: 1.0 - b.truncated,
        ),
        (
            "the flags are combined by arithmetic or xor, which fails when both are set. Use `|`",
            lambda b: 1.0 - b.terminated - b.truncated,
        ),
        (
            "a step with both flags set does not end its episode. Combine the flags with `|`",
            lambda b: 1.0 - (b.terminated ^ b.truncated),
        ),
        (shifted, lambda b: 1.0 - shift_steps(b.done, 1)),
        (shifted, lambda b: 1.0 - shift_steps(b.done, -1)),
    ]
    for cause, continues in continuations:
        yield cause, partial(_accumulate_errors, get_carry=lambda b, f=continues: b.discount * b.lam * f(b))  # type: ignore[misc]
    yield (
        "later errors are weighted by λᵏ, not (βλ)ᵏ",
        lambda b: _accumulate_errors(b, lambda b: b.lam * ~b.done),
    )
    yield (
        "the rows are concatenated, so each one continues into the next",
        lambda b: _accumulate_errors(b.map_arrays(lambda array: array.reshape(1, -1))).reshape(b.shape),
    )
    yield (
        "it discounts along the batch axis. Declare the time axis with --axes",
        lambda b: _accumulate_errors(b.map_arrays(np.transpose)).T,
    )
    yield (
        "it accumulates forwards in time. Start from the last step",
        lambda b: _accumulate_errors(b.map_arrays(np.fliplr))[:, ::-1],
    )
    for ddof in (0, 1):
        cause = "the advantages are normalised before the value is added back. Normalise them afterwards"
        yield cause, partial(_normalize_advantages, ddof)


TARGET = Target(
    name="the λ-return",
    reference=compute_lambda_return,
    has_advantage=True,
    scalars=[DISCOUNT, LAM],
    tolerance=compute_return_tolerance,
    mistakes=_generate_mistakes,
)
CLAIM = make_target_claim(
    "td-return", TARGET, summary="I am the λ-return: the generalised advantage estimate plus the value."
)
