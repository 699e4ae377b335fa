"""The claim that a function is the target of Q-learning, of Double Q-learning or of soft Q-learning."""

from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from typing import Any

import numpy as np

from lemmacheck.properties.rl.api import (
    DISCOUNT,
    UNIT_ROUNDOFF,
    Array,
    Batch,
    Formula,
    Input,
    Mistake,
    Scalar,
    Target,
    compute_step_sizes,
    make_target_claim,
)
from lemmacheck.theory.compiled import load_compiled


def _evaluate_target(part: str, name: str, batch: Batch, **values: Any) -> Array:
    return load_compiled("q-target", part).value(
        name, rewards=batch.reward, terminated=batch.terminated, discount=batch.discount, n=batch.n, **values
    )


def compute_max_target(batch: Batch) -> Array:
    return _evaluate_target("double", "max_target", batch, next_q=batch.next_q)


def compute_double_target(batch: Batch) -> Array:
    selected = batch.next_q_online.argmax(axis=-1)
    return _evaluate_target("double", "double_target", batch, next_q=batch.next_q, selected=selected)


def compute_soft_target(batch: Batch) -> Array:
    critics = {"next_q1": batch.next_q, "next_q2": batch.next_q2}
    entropy = {"next_log_prob": batch.next_log_prob, "temperature": batch.temperature}
    return _evaluate_target("soft", "soft_target", batch, **critics, **entropy)


def _compute_tolerance(batch: Batch) -> Array:
    """8 roundings for the sum, and 2n for βⁿ. A temperature above 1 magnifies one term."""
    sizes = compute_step_sizes(batch) * max(1.0, getattr(batch, "temperature", 1.0))
    return np.asarray((8 + 2 * batch.n) * UNIT_ROUNDOFF * sizes)


def _equalize_ties(batch: Batch) -> Batch:
    """Any argmax of `next_q_online` is allowed, so `next_q` is made equal at all of them."""
    online = batch.next_q_online.astype(np.float32)
    first = np.take_along_axis(batch.next_q, online.argmax(axis=-1, keepdims=True), -1)
    return replace(batch, next_q=np.where(online == online.max(axis=-1, keepdims=True), first, batch.next_q))


def _sum_ties(batch: Batch, selector: Array) -> dict[str, Any]:
    is_maximum = selector == selector.max(axis=-1, keepdims=True)
    return {"next_q": batch.next_q * 0 + (batch.next_q * is_maximum).sum(axis=-1, keepdims=True)}


_TIES = "the values of tied actions are summed. Select one action"
_Changes = dict[str, Callable[[Batch], dict[str, Any]]]
_SHARED_MISTAKES: _Changes = {
    "the discount is not raised to `n`": lambda b: {"n": 1},
    "the discount is raised to `n` − 1": lambda b: {"n": b.n - 1},
    "the discount is raised to `n` + 1": lambda b: {"n": b.n + 1},
}
_MAX_MISTAKES: _Changes = {
    _TIES: lambda b: _sum_ties(b, b.next_q),
    "it takes the mean over the actions, not the maximum": lambda b: {
        "next_q": b.next_q.mean(-1, keepdims=True)
    },
    "it takes the minimum over the actions": lambda b: {"next_q": b.next_q.min(-1, keepdims=True)},
    "the maximum is over the whole batch. Name the action axis": lambda b: {
        "next_q": 0 * b.next_q + b.next_q.max()
    },
    "the maximum starts from 0, so it misses negative values": lambda b: {"next_q": b.next_q.clip(min=0)},
}
_DOUBLE_MISTAKES: _Changes = {
    _TIES: lambda b: _sum_ties(b, b.next_q_online),
    "the argmax comes from the target network, as in plain DQN. Take it from `next_q_online`": lambda b: {
        "next_q_online": b.next_q
    },
    "the value comes from the online network. Take it from `next_q`": lambda b: {"next_q": b.next_q_online},
    "the online and target networks are swapped": lambda b: {
        "next_q": b.next_q_online,
        "next_q_online": b.next_q,
    },
}
_SOFT_MISTAKES: _Changes = {
    "the entropy term has the wrong sign": lambda b: {"temperature": -b.temperature},
    "`next_q2` is ignored. Take the minimum of both critics": lambda b: {"next_q2": b.next_q},
    "it takes the larger critic, not the smaller": lambda b: dict.fromkeys(
        ("next_q", "next_q2"), np.maximum(b.next_q, b.next_q2)
    ),
    "it takes the critics' mean, not their minimum": lambda b: dict.fromkeys(
        ("next_q", "next_q2"), (b.next_q + b.next_q2) / 2
    ),
    "termination does not remove the entropy term": lambda b: {
        "reward": b.reward - b.discount**b.n * b.temperature * b.next_log_prob,
        "temperature": 0.0,
    },
    "the entropy term is outside the discount and the mask": lambda b: {
        "reward": b.reward - b.temperature * b.next_log_prob,
        "temperature": 0.0,
    },
}


def _generate_mistakes(reference: Formula, changes: _Changes) -> Iterator[Mistake]:
    for cause, change in (changes | _SHARED_MISTAKES).items():
        yield cause, lambda batch, change=change: reference(replace(batch, **change(batch)))  # type: ignore[misc]


def _build_target(name: str, reference: Formula, mistakes: _Changes, *inputs: Input, **fields: Any) -> Target:
    return Target(
        name=name,
        reference=reference,
        is_sequential=False,
        values=(),
        inputs=[
            *inputs,
            Input("n", ["n_step", "n_steps", "nstep", "effective_n_steps"], kind="count", default=1),
        ],
        tolerance=_compute_tolerance,
        mistakes=partial(_generate_mistakes, reference, mistakes),
        **fields,
    )


_NEXT_Q_NAMES = [
    "next_q_values",
    "next_q_target",
    "target_next_q",
    "q_next",
    "q_next_target",
    "q_t",
    "q_t_value",
]
_NEXT_Q = Input("next_q", _NEXT_Q_NAMES, is_vector=True)
_ACTIONS = Scalar("actions", 2, 18, 3, ["action_count", "n_actions", "num_actions"], domain=(2, 1000))
TARGETS = {
    "max": _build_target("the max target", compute_max_target, _MAX_MISTAKES, _NEXT_Q, width=_ACTIONS),
    "double": _build_target(
        "the double target",
        compute_double_target,
        _DOUBLE_MISTAKES,
        _NEXT_Q,
        Input("next_q_online", ["online_next_q", "q_next_online", "q_t_selector"], is_vector=True),
        width=_ACTIONS,
        normalize=_equalize_ties,
    ),
    "soft": _build_target(
        "the soft target",
        compute_soft_target,
        _SOFT_MISTAKES,
        Input("next_q", [*_NEXT_Q_NAMES, "next_q1", "q1_next", "qf1_next_target"]),
        Input("next_q2", ["q2_next", "qf2_next_target"]),
        Input("next_log_prob", ["next_log_probs", "next_log_pi", "next_logp", "next_state_log_pi"]),
        scalars=[DISCOUNT, Scalar("temperature", 0, 5, 0.2, ["alpha", "ent_coef"], domain=(0, 1e4))],
    ),
}
CLAIM = make_target_claim("q-target", TARGETS, summary="I am the max, double or soft target of Q-learning.")
