"""Value targets in NumPy. Rollouts have shape (B,T) with time last, and transitions have shape (N,).

β is `discount`. A truncated step bootstraps from its own `next_value`, and a terminated step does not.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.floating[Any]]
type Mask = NDArray[np.bool_]


def compute_masked_return(reward: Array, value: Array, mask: Mask, discount: float, lam: float) -> Array:
    """The (B,T) λ-returns of rows that are one whole episode each, over the steps whose `mask` is true."""
    returns = np.zeros_like(value)
    continuation = np.zeros_like(value[:, 0])
    for t in reversed(range(reward.shape[1])):
        returns[:, t] = reward[:, t] + discount * continuation
        continuation = np.where(mask[:, t], (1 - lam) * value[:, t] + lam * returns[:, t], continuation)
    return returns


def compute_n_step_return(
    reward: Array, next_value: Array, terminated: Mask, truncated: Mask, discount: float, n: int
) -> Array:
    """G_t = Σ_{k<m} βᵏ r_{t+k} + βᵐ(1 − terminated)V′_{t+m−1}, of shape (B,T).

    m ≤ `n` stops at the last step of the episode or of the rollout.
    """
    continuation = next_value.copy()
    for _ in range(n):
        returns: Array = reward + discount * np.where(terminated, 0, continuation)
        continuation[:, :-1] = np.where(truncated[:, :-1], next_value[:, :-1], returns[:, 1:])
    return returns


def compute_v_trace(
    reward: Array,
    value: Array,
    next_value: Array,
    terminated: Mask,
    truncated: Mask,
    ratio: Array,
    discount: float,
    lam: float = 1.0,
    rho_clip: float = 1.0,
    c_clip: float = 1.0,
) -> Array:
    """G_t − V_t = ρ_t δ_t + βc_t(G_{t+1} − V_{t+1}) within an episode. Returns G, of shape (B,T).

    ρ = min(`rho_clip`, `ratio`) and c = λ min(`c_clip`, `ratio`), where `ratio` is π(a|s)/μ(a|s).
    """
    error = reward + discount * np.where(terminated, 0, next_value) - value
    correction: Array = np.minimum(rho_clip, ratio) * error
    trace = np.where(terminated | truncated, 0, lam * np.minimum(c_clip, ratio))
    for t in reversed(range(reward.shape[1] - 1)):
        correction[:, t] += discount * trace[:, t] * correction[:, t + 1]
    return value + correction


def _bootstrap(reward: Array, next_value: Array, terminated: Mask, discount: float, n: Array | int) -> Array:
    return reward + discount**n * np.where(terminated, 0, next_value)


def compute_max_target(
    reward: Array, next_q: Array, terminated: Mask, discount: float, n: Array | int = 1
) -> Array:
    """r + βⁿ(1 − terminated) max_a next_q[a], of shape (N,). `next_q` has shape (N,A)."""
    return _bootstrap(reward, next_q.max(axis=1), terminated, discount, n)


def compute_double_target(
    reward: Array, next_q: Array, next_q_online: Array, terminated: Mask, discount: float, n: Array | int = 1
) -> Array:
    """r + βⁿ(1 − terminated) next_q[argmax next_q_online], of shape (N,). Both tables have shape (N,A)."""
    action = next_q_online.argmax(axis=1)
    return _bootstrap(reward, next_q[np.arange(len(action)), action], terminated, discount, n)


def compute_soft_target(
    reward: Array,
    next_q: Array,
    next_q2: Array,
    next_log_prob: Array,
    terminated: Mask,
    discount: float,
    temperature: float,
    n: Array | int = 1,
) -> Array:
    """r + βⁿ(1 − terminated)(min(next_q, next_q2) − temperature · next_log_prob). Every array is (N,)."""
    soft_value = np.minimum(next_q, next_q2) - temperature * next_log_prob
    return _bootstrap(reward, soft_value, terminated, discount, n)


def compute_categorical_target(
    reward: Array, next_probabilities: Array, support: Array, terminated: Mask, discount: float
) -> Array:
    """Project r + β(1 − terminated)z onto the evenly spaced `support` (Z,). Both distributions are (N,Z)."""
    atoms = (reward[:, None] + discount * ~terminated[:, None] * support).clip(support[0], support[-1])
    distance = np.abs(atoms[:, :, None] - support) / (support[1] - support[0])
    projected: Array = np.einsum("nz,nzj->nj", next_probabilities, (1 - distance).clip(min=0))
    return projected
