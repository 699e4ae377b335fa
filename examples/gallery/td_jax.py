"""Returns and losses in JAX, correct and faulty."""

import jax
import jax.numpy as jnp

from examples.gallery.entry import Entry


def scanned_gae(r_t, discount_t, lambda_, values):
    """One trajectory, with T+1 values and a discount for each step."""

    def accumulate(advantage, step):
        advantage = step[0] + step[1] * lambda_ * advantage
        return advantage, advantage

    errors = r_t + discount_t * values[1:] - values[:-1]
    return jax.lax.scan(accumulate, 0.0, (errors, discount_t), reverse=True)[1]


def unrolled_return(reward, next_value, terminated, truncated, discount, lam):
    returns = [next_value[:, -1]]
    for t in reversed(range(reward.shape[1])):
        share = jnp.where(truncated[:, t], 0, lam)
        continuation = (1 - share) * next_value[:, t] + share * returns[-1]
        returns.append(reward[:, t] + discount * (1 - terminated[:, t]) * continuation)
    return jnp.stack(returns[:0:-1], axis=1)


def stopped_loss(q, next_q, reward, terminated, discount):
    return jnp.mean((q - jax.lax.stop_gradient(reward + discount * (1 - terminated) * next_q)) ** 2)


def shifts_the_discounts(r_t, discount_t, lambda_, values):
    return scanned_gae(r_t, jnp.append(discount_t[1:], discount_t[-1]), lambda_, values)


def never_stops_the_gradient(q, next_q, reward, terminated, discount):
    return jnp.mean((q - reward - discount * (1 - terminated) * next_q) ** 2)


TRAJECTORY = {"axes": "T", "output": "advantage"}
CORRECT = [
    Entry(scanned_gae, "td-return", TRAJECTORY),
    Entry(unrolled_return, "td-return"),
    Entry(stopped_loss, "td-loss"),
]
FAULTY = [
    Entry(shifts_the_discounts, "td-return", TRAJECTORY, breaks="td-return"),
    Entry(never_stops_the_gradient, "td-loss", breaks="td-gradient"),
]
