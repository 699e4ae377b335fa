"""N-step returns, V-trace, Q targets and categorical targets in NumPy, correct and faulty."""

import numpy as np

from examples.gallery.entry import Entry
from lemmacheck.impl import targets


def sum_windows(rewards, next_values, dones, gamma, n, is_cut=lambda dones, row, t, k: dones[row, t + k]):
    returns = np.zeros(rewards.shape)
    for row, t in np.ndindex(rewards.shape):
        for k in range(min(n, rewards.shape[1] - t)):
            returns[row, t] += gamma**k * rewards[row, t + k]
            if is_cut(dones, row, t, k):
                break
        returns[row, t] += gamma ** (k + 1) * (not dones[row, t + k]) * next_values[row, t + k]
    return returns


def skips_the_first_flag(rewards, next_values, dones, gamma, n):
    return sum_windows(
        rewards, next_values, dones, gamma, n, lambda dones, row, t, k: k and dones[row, t + k]
    )


def stops_at_any_rows_end(rewards, next_values, dones, gamma, n):
    return sum_windows(rewards, next_values, dones, gamma, n, lambda dones, row, t, k: dones[:, t + k].any())


def always_discounts_by_n(reward, next_value, terminated, truncated, discount, n):
    zero = np.zeros_like(next_value)
    rewards = targets.compute_n_step_return(reward, zero, terminated, truncated, discount, n)
    bootstraps = targets.compute_n_step_return(zero, next_value, terminated, truncated, 1.0, n)
    return rewards + discount**n * bootstraps


def v_trace_from_log_probs(
    log_pi, log_mu, discounts, rewards, values, bootstrap_value, rho_bar=1.0, c_bar=1.0
):
    """Shape (T,B)."""
    ratios = np.exp(log_pi - log_mu)
    next_values = np.vstack([values[1:], bootstrap_value])
    corrections = np.minimum(rho_bar, ratios) * (rewards + discounts * next_values - values)
    for t in reversed(range(len(rewards) - 1)):
        corrections[t] += discounts[t] * np.minimum(c_bar, ratios[t]) * corrections[t + 1]
    return values + corrections


def clips_the_trace_by_rho(
    log_pi, log_mu, discounts, rewards, values, bootstrap_value, rho_bar=1.0, c_bar=1.0
):
    return v_trace_from_log_probs(
        log_pi, log_mu, discounts, rewards, values, bootstrap_value, rho_bar, rho_bar
    )


def inverts_the_ratio(log_pi, log_mu, discounts, rewards, values, bootstrap_value):
    return v_trace_from_log_probs(log_mu, log_pi, discounts, rewards, values, bootstrap_value)


def never_raises_the_discount(reward, next_q, terminated, discount, n=1):
    return targets.compute_max_target(reward, next_q, terminated, discount)


def selects_with_the_target_network(reward, next_q, next_q_online, terminated, discount):
    return targets.compute_double_target(reward, next_q, next_q, terminated, discount)


def selects_the_last_argmax(reward, next_q, next_q_online, terminated, discount):
    return targets.compute_double_target(
        reward, next_q[:, ::-1], next_q_online[:, ::-1], terminated, discount
    )


def adds_the_log_probability(reward, next_q, next_q2, next_log_prob, terminated, discount, alpha):
    return targets.compute_soft_target(reward, next_q, next_q2, next_log_prob, terminated, discount, -alpha)


def project_by_floor(next_dist, rewards, dones, gamma, v_min, v_max, keeps_exact_hits=True):
    support = np.linspace(v_min, v_max, next_dist.shape[1], dtype=next_dist.dtype)
    atoms = (rewards[:, None] + gamma * (1 - dones[:, None]) * support).clip(v_min, v_max)
    positions = (atoms - v_min) / (support[1] - support[0])
    lower, upper = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    projected, rows = np.zeros(next_dist.shape), np.arange(len(rewards))[:, None]
    np.add.at(projected, (rows, lower), next_dist * (upper - positions + keeps_exact_hits * (lower == upper)))
    np.add.at(projected, (rows, upper), next_dist * (positions - lower))
    return projected


def loses_mass_on_an_atom(next_dist, rewards, dones, gamma, v_min, v_max):
    return project_by_floor(next_dist, rewards, dones, gamma, v_min, v_max, keeps_exact_hits=False)


def divides_the_range_by_z(next_dist, rewards, dones, gamma, support):
    atoms = (rewards[:, None] + gamma * (1 - dones[:, None]) * support).clip(support[0], support[-1])
    positions = ((atoms - support[0]) * len(support) / np.ptp(support)).clip(max=len(support) - 1)
    return np.einsum(
        "nz,nzj->nj", next_dist, (1 - abs(positions[..., None] - np.arange(len(support)))).clip(0)
    )


def sums_tied_maxima(reward, next_q, terminated, discount):
    is_maximum = next_q == next_q.max(axis=1, keepdims=True)
    return reward + discount * ~terminated * (next_q * is_maximum).sum(axis=1)


def masks_by_the_first_step(reward, next_value, terminated, truncated, discount, n):
    done = terminated | truncated
    returns = targets.compute_n_step_return(reward, next_value, done & False, done, discount, n)
    return np.where(terminated, reward, returns)


def shifts_the_trace(reward, value, next_value, terminated, ratio, discount):
    corrections = ratio.clip(max=1) * (reward + discount * ~terminated * next_value - value)
    for t in reversed(range(reward.shape[1] - 1)):
        corrections[:, t] += discount * ~terminated[:, t] * (ratio.clip(max=1) * corrections)[:, t + 1]
    return value + corrections


def asserts_the_order_of_clips(reward, value, next_value, terminated, ratio, gamma, rho_bar, c_bar, T):
    assert c_bar <= rho_bar
    assert reward.shape[1] == T
    truncated = np.zeros_like(terminated)
    return targets.compute_v_trace(
        reward, value, next_value, terminated, truncated, ratio, gamma, 1, rho_bar, c_bar
    )


TIME_MAJOR = {"axes": "TB"}
CORRECT = [
    Entry(asserts_the_order_of_clips, "v-trace"),
    Entry(targets.compute_masked_return, "td-return"),
    Entry(targets.compute_n_step_return, "n-step-return"),
    Entry(sum_windows, "n-step-return"),
    Entry(targets.compute_v_trace, "v-trace"),
    Entry(v_trace_from_log_probs, "v-trace", TIME_MAJOR),
    Entry(targets.compute_max_target, "q-target"),
    Entry(targets.compute_double_target, "q-target", {"target": "double"}),
    Entry(selects_the_last_argmax, "q-target"),
    Entry(targets.compute_soft_target, "q-target", {"target": "soft"}),
    Entry(targets.compute_categorical_target, "categorical-target"),
    Entry(project_by_floor, "categorical-target"),
]
FAULTY = [
    Entry(divides_the_range_by_z, "categorical-target", breaks="categorical-target"),
    Entry(sums_tied_maxima, "q-target", breaks="q-target"),
    Entry(masks_by_the_first_step, "n-step-return", breaks="n-step-return"),
    Entry(shifts_the_trace, "v-trace", breaks="v-trace"),
    Entry(skips_the_first_flag, "n-step-return", breaks="n-step-return"),
    Entry(stops_at_any_rows_end, "n-step-return", breaks="n-step-return"),
    Entry(always_discounts_by_n, "n-step-return", breaks="n-step-return"),
    Entry(clips_the_trace_by_rho, "v-trace", TIME_MAJOR, breaks="v-trace"),
    Entry(inverts_the_ratio, "v-trace", TIME_MAJOR, breaks="v-trace"),
    Entry(never_raises_the_discount, "q-target", breaks="q-target"),
    Entry(selects_with_the_target_network, "q-target", {"target": "double"}, breaks="q-target"),
    Entry(adds_the_log_probability, "q-target", {"target": "soft"}, breaks="q-target"),
    Entry(loses_mass_on_an_atom, "categorical-target", breaks="categorical-target"),
]
