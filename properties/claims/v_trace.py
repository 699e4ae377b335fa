"""The claim that a function is the V-trace value target."""

from collections.abc import Iterator
from copy import replace

import numpy as np

from lemmacheck.properties.rl.api import (
    DISCOUNT,
    LAM,
    UNIT_ROUNDOFF,
    Array,
    Batch,
    Input,
    Mistake,
    Role,
    Scalar,
    Target,
    compute_step_sizes,
    make_target_claim,
    shift_steps,
)
from lemmacheck.theory.compiled import load_compiled

_ROUNDINGS_PER_STEP = 32
"""The 8 of a λ-return, and 24 for a ratio from two rounded log-probabilities of magnitude up to 4."""
_MAX_GROWTH_STEPS = 12
"""The steps of a row at which the trace may exceed 1. More would overflow float32."""


def compute_v_trace(batch: Batch) -> Array:
    """The (B,T) targets that the statement `v-trace` defines."""
    corrections = load_compiled("v-trace").unroll(
        "corrections",
        rewards=batch.reward,
        values=batch.value,
        next_values=batch.next_value,
        terminated=batch.terminated,
        last=batch.last,
        ratios=batch.ratio,
        rho_clip=batch.rho_clip,
        c_clip=batch.c_clip,
        lam=batch.lam,
        discount=batch.discount,
    )
    return np.asarray(batch.value + corrections)


def _compute_tolerance(batch: Batch) -> Array:
    """A trace may exceed 1, so each row's sums and their errors are bounded by the recursion itself."""
    zero, sizes = np.zeros(batch.shape), compute_step_sizes(batch)
    unsigned = replace(batch, value=zero, next_value=zero, terminated=zero > 0, truncated=zero > 0)
    sums = sizes + compute_v_trace(replace(unsigned, reward=sizes))
    # With rho_clip = 1, dividing by the clipped ratio leaves each step's own term unweighted.
    errors = compute_v_trace(replace(unsigned, reward=sums / batch.ratio.clip(max=1), rho_clip=1.0))
    bound: Array = _ROUNDINGS_PER_STEP * errors + 2 * batch.shape[1] * sums
    return UNIT_ROUNDOFF * bound.max(axis=1, keepdims=True)


def _limit_growth(batch: Batch) -> Batch:
    is_excess = (
        (batch.c_clip > 1) & (batch.ratio > 1) & ((batch.ratio > 1).cumsum(axis=1) > _MAX_GROWTH_STEPS)
    )
    return replace(batch, ratio=np.where(is_excess, 1 / batch.ratio, batch.ratio))


def _shift_trace(batch: Batch) -> Array:
    """Each step's own term is right, and its trace is that of the next step."""
    zero, ratio = np.zeros(batch.shape), shift_steps(batch.ratio, 1, fill=1)
    terms = compute_v_trace(replace(batch, lam=0.0)) - batch.value
    shifted = replace(batch, reward=terms / ratio, value=zero, next_value=zero, ratio=ratio, rho_clip=np.inf)
    return np.asarray(batch.value + compute_v_trace(shifted))


def _generate_mistakes() -> Iterator[Mistake]:
    def compute_with(batch: Batch, **changes: Array | float) -> Array:
        return compute_v_trace(replace(batch, **changes))

    yield (
        "`rho_clip` and `c_clip` are swapped",
        lambda b: compute_with(b, rho_clip=b.c_clip, c_clip=b.rho_clip),
    )
    yield (
        "the trace is clipped by `rho_clip`, not by its own clip",
        lambda b: compute_with(b, c_clip=b.rho_clip),
    )
    yield (
        "the TD error is clipped by `c_clip`, not by its own clip",
        lambda b: compute_with(b, rho_clip=b.c_clip),
    )
    yield (
        "the trace is clipped twice, by `rho_clip` too",
        lambda b: compute_with(b, c_clip=min(b.c_clip, b.rho_clip)),
    )
    yield "the trace uses the next step's ratio, c_{t+1}, and not c_t", _shift_trace
    yield "the trace's ratio is not clipped", lambda b: compute_with(b, c_clip=np.inf)
    yield "the TD error's ratio is not clipped", lambda b: compute_with(b, rho_clip=np.inf)
    yield (
        "the ratio is inverted: it must be target over behaviour",
        lambda b: compute_with(b, ratio=1 / b.ratio),
    )
    yield "the log of the ratio is used as the ratio", lambda b: compute_with(b, ratio=np.log(b.ratio))


def _compute_log_probability(batch: Batch, sign: int) -> Array:
    """Of the target policy for `sign` 1, and of the behaviour policy for −1. They differ by log `ratio`."""
    return np.asarray(np.minimum(sign * np.log(batch.ratio), 0) - 0.5)


def _build_clip(name: str, typical: float, *synonyms: str) -> Scalar:
    return Scalar(name, 0.25, 4, typical, synonyms, default=1.0, domain=(0, 1e4))


TARGET = Target(
    name="the V-trace target",
    reference=compute_v_trace,
    inputs=[Input("ratio", ["ratios", "rho", "rhos", "rho_tm1", "importance_weights"], kind="ratio")],
    scalars=[
        DISCOUNT,
        replace(LAM, default=1.0),
        _build_clip("rho_clip", 2.0, "rho_bar", "rho_max", "rho_thresh", "clip_rho", "clip_rho_threshold"),
        _build_clip("c_clip", 1.5, "c_bar", "c_max", "c_thresh", "clip_c", "clip_c_threshold"),
    ],
    roles=[
        Role("log_ratio", ["log_ratios", "log_rho", "log_rhos"], ["ratio"], lambda b: np.log(b.ratio)),
        Role(
            "target_log_prob",
            ["target_log_probs", "log_pi", "target_action_log_probs"],
            ["ratio"],
            lambda b: _compute_log_probability(b, 1),
        ),
        Role(
            "behaviour_log_prob",
            [
                "behaviour_log_probs",
                "behavior_log_prob",
                "behavior_log_probs",
                "log_mu",
                "behaviour_action_log_probs",
            ],
            [],
            lambda b: _compute_log_probability(b, -1),
        ),
    ],
    tolerance=_compute_tolerance,
    normalize=_limit_growth,
    # The paper assumes this order, and some code asserts it.
    may_raise=lambda batch: batch.c_clip > batch.rho_clip,
    mistakes=_generate_mistakes,
)
CLAIM = make_target_claim("v-trace", TARGET, summary="I am the V-trace value target, with both clips and λ.")
