"""Wrong formulas that apply to every target. The one that gives a subject's numbers is the likely cause."""

from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from lemmacheck.properties.rl.batches import Array, Batch, shift_steps
from lemmacheck.properties.rl.targets import Formula, Mistake, Target

Misreading = tuple[str, Callable[[Batch], dict[str, Any]]]
"""A cause, and the fields of a batch as the subject in effect reads them."""

LIMITS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
"""Values at which people clip."""
_CONSTANTS = (0.0, 1.0, 0.5, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995, 0.997, 0.999, 0.9999)


def _set_flags(batch: Batch, terminated: Any, truncated: Any) -> dict[str, Any]:
    return {
        "terminated": terminated | np.zeros(batch.shape, bool),
        "truncated": truncated | np.zeros(batch.shape, bool),
    }


def _shift_flags(offset: int, fill: str, keeps_last: bool, batch: Batch) -> dict[str, Any]:
    fills = {"zero": 0, "start": ~batch.done[:, -1], "wrap": batch.done[:, 0 if offset == 1 else -1]}
    flags = {
        "terminated": shift_steps(batch.terminated, offset, fills[fill]),
        "truncated": shift_steps(batch.truncated, offset),
    }
    for name, array in flags.items() if keeps_last else ():
        array[:, -1] = getattr(batch, name)[:, -1]
    return flags


def _shift_values(batch: Batch) -> Array:
    """The value of the observation after each step, which is a reset's after an episode's end."""
    return shift_steps(batch.value, 1, batch.next_value[:, -1])


def _get_following_values(batch: Batch) -> Array:
    """As `_shift_values`, but a collector's log also has the reset after the rollout's last step."""
    return getattr(batch, "following_value", _shift_values(batch))


_NEXT_VALUE_READINGS: tuple[Formula, ...] = (
    lambda batch: batch.next_value,
    _shift_values,
    _get_following_values,
)


def _replace_bootstrap(batch: Batch, values: Array | float, where: Any = None) -> dict[str, Any]:
    """Change `next_value` at the steps `where`, by default the rollout's last."""
    is_final = np.arange(batch.shape[1]) == batch.shape[1] - 1
    return {"next_value": np.where(is_final if where is None else where, values, batch.next_value)}


def _change_field(name: str, change: Callable[[Any], Any], batch: Batch) -> dict[str, Any]:
    return {name: change(getattr(batch, name))}


_FLAG_MISREADINGS: list[Misreading] = [
    (
        "truncation is treated as termination. A truncated step still bootstraps: only termination "
        "removes the next value. If your caller adds that bootstrap to the reward, declare --omit truncated",
        lambda b: _set_flags(b, b.done, False),
    ),
    (
        "a terminated step still bootstraps. Remove the next value where `terminated` marks a termination",
        lambda b: _set_flags(b, False, b.done),
    ),
    (
        "when both flags are set, the step bootstraps. Termination must win",
        lambda b: _set_flags(b, b.terminated & ~b.truncated, b.truncated),
    ),
    ("`terminated` and `truncated` are swapped", lambda b: _set_flags(b, b.truncated, b.terminated)),
    (
        "`terminated` is inverted: the next value is kept only after termination. If the argument means the "
        "opposite, say so with --bind and the role done or not_done",
        lambda b: _set_flags(b, ~b.terminated, b.truncated),
    ),
]
_ROLLOUT_MISREADINGS: list[Misreading] = [
    *(
        (
            "truncation is ignored: the return runs on into the next episode. Stop it at either flag",
            lambda b, get=get: _set_flags(b, b.terminated, False) | {"next_value": get(b)},
        )
        for get in _NEXT_VALUE_READINGS
    ),
    *(
        (
            "episode ends are ignored: the return runs on into the next episode",
            lambda b, get=get: _set_flags(b, False, False) | {"next_value": get(b)},
        )
        for get in _NEXT_VALUE_READINGS
    ),
    *(
        (
            "a truncated step bootstraps from the next episode's first value. Use the final observation's",
            lambda b, get=get: {"next_value": get(b)},
        )
        for get in (_shift_values, _get_following_values)
    ),
    ("the rollout's last step does not bootstrap from `next_value`", lambda b: _replace_bootstrap(b, 0.0)),
    (
        "the rollout's last step bootstraps from the last state's value, and not the next state's",
        lambda b: _replace_bootstrap(b, b.value),
    ),
    (
        "a truncated step bootstraps from the last state's value, and not the next state's",
        lambda b: _replace_bootstrap(b, b.value, b.truncated),
    ),
    (
        "the rollout's last step bootstraps even if it terminated",
        lambda b: _set_flags(b, b.terminated & (np.arange(b.shape[1]) < b.shape[1] - 1), b.truncated),
    ),
    *(
        (
            "the bootstrap is counted twice. Add the value after the last step once",
            lambda b, factor=factor, where=where: _replace_bootstrap(b, factor(b) * b.next_value, where(b)),
        )
        for factor in (lambda b: 2, lambda b: 1 + getattr(b, "lam", 1))
        for where in (lambda b: None, lambda b: b.truncated, lambda b: b.last)
    ),
]
_NUMBER_MISREADINGS: list[Misreading] = [
    ("the next value is never used", lambda b: {"next_value": 0 * b.next_value}),
    ("it bootstraps from this state's value, and not the next state's", lambda b: {"next_value": b.value}),
    ("the next value has the wrong sign", lambda b: {"next_value": -b.next_value}),
    ("the reward is left out", lambda b: {"reward": 0 * b.reward}),
    ("the reward has the wrong sign", lambda b: {"reward": -b.reward}),
    ("the reward is discounted too", lambda b: {"reward": b.discount * b.reward}),
    (
        "the mask is on the wrong term: termination removes the reward too. Mask the next value alone",
        lambda b: {"reward": b.reward * ~b.terminated},
    ),
    ("the discount is applied twice", lambda b: {"discount": b.discount**2}),
    (
        "the discount is cast to the rewards' integer type",
        lambda b: {"discount": float(int(b.discount)) if b.integer_rewards else b.discount},
    ),
    ("rewards are cast to integers", lambda b: {"reward": np.trunc(b.reward)}),
    (
        "the values are cast to the rewards' integer type",
        lambda b: {"value": np.trunc(b.value), "next_value": np.trunc(b.next_value)},
    ),
]


def _generate_misreadings(target: Target) -> Iterator[Misreading]:
    yield from _FLAG_MISREADINGS
    yield from _ROLLOUT_MISREADINGS if target.is_sequential else ()
    for offset, fill, keeps_last, get in product(
        (1, -1), ("zero", "start", "wrap"), (False, True), _NEXT_VALUE_READINGS
    ):
        shift = partial(_shift_flags, offset, fill, keeps_last)
        yield (
            f"`done` is shifted by one step: each step reads the {'next' if offset == 1 else 'previous'} "
            "step's flags. Check whether a flag marks an episode's last step or the next one's first",
            lambda b, shift=shift, get=get: shift(b) | {"next_value": get(b)},  # type: ignore[misc]
        )
    yield from _NUMBER_MISREADINGS
    for scalar in target.scalars:
        for constant in (1,) if scalar.is_integer else _CONSTANTS:
            change = partial(_change_field, scalar.name, partial(lambda value, _: value, constant))
            yield f"`{scalar.name}` is taken to be {constant:g}, not what was passed", change
    for each in target.inputs:
        if each.kind in ("ratio", "weight"):
            yield f"`{each.name}` is ignored", partial(_change_field, each.name, np.ones_like)
    for limit, name in product(LIMITS, ("reward", "next_value")):
        clip = partial(np.clip, min=-limit, max=limit)
        yield f"`{name}` is clipped to ±{limit:,}", partial(_change_field, name, clip)


def generate_misread_formulas(target: Target, formula: Formula) -> Iterator[Mistake]:
    """The mistakes that amount to `formula`, a correct one, on misread inputs of `target`."""
    for cause, misread in _generate_misreadings(target):
        yield cause, lambda batch, misread=misread: formula(replace(batch, **misread(batch)))  # type: ignore[misc]


def _drop_truncated_steps(reference: Formula, batch: Batch) -> Array:
    reward = np.where(batch.truncated, batch.value, batch.reward)
    return reference(replace(batch, reward=reward, terminated=batch.done))


def generate_mistakes(target: Target) -> Iterator[Mistake]:
    """Every known wrong formula for `target`."""
    reference = target.reference
    yield from generate_misread_formulas(target, reference)
    yield from target.mistakes()
    if target.is_sequential:
        yield "it returns the advantage, not the return. Add `value` to it", lambda b: reference(b) - b.value
        yield "it adds `value` once too often", lambda b: reference(b) + b.value
        yield (
            "it adds `next_value` to the advantage, not `value`",
            lambda b: reference(b) - b.value + b.next_value,
        )
        yield (
            "a truncated step's advantage is set to 0, which drops the step. If that is meant, declare "
            "--omit truncated",
            lambda b: _drop_truncated_steps(reference, b),
        )
        yield "the result is in reverse order", lambda b: reference(b)[:, ::-1]
        yield (
            "it discounts along the batch axis. Declare the time axis with --axes",
            lambda b: reference(b.map_arrays(lambda array: array.swapaxes(0, 1))).T,
        )
        yield (
            "an episode's end in one row cuts the returns of the other rows. Keep each row's flags apart",
            lambda b: reference(replace(b, truncated=b.truncated | b.done.any(axis=0))),
        )
    cause = "the result is truncated to integers, as in `zeros_like(reward)`. Use a floating type"
    yield cause, lambda b: np.trunc(reference(b))
    if target.is_sequential:
        yield cause, lambda b: np.trunc(reference(b) - b.value) + b.value
    for limit in LIMITS:
        yield f"the result is clipped to ±{limit:,}", lambda b, limit=limit: reference(b).clip(-limit, limit)  # type: ignore[misc]
