"""Values that meet the hypotheses of the statements about RL targets, computed by plain loops."""

from functools import partial

import numpy as np

HORIZON = 5


def draw_rollout(rng, lam=None):
    last = np.append(rng.random(HORIZON - 1) < 0.3, True) * 1.0
    terminated, discount, lam = last * rng.integers(2, size=HORIZON), rng.random(), lam or rng.random()
    rewards, (values, returns) = rng.normal(size=HORIZON), rng.normal(size=(2, HORIZON + 1))
    next_values, traces = np.where(last, rng.normal(size=HORIZON), values[1:]), lam * (1 - last)
    for t in reversed(range(HORIZON)):
        mixture = (1 - traces[t]) * next_values[t] + traces[t] * returns[t + 1]
        returns[t] = rewards[t] + discount * (1 - terminated[t]) * mixture
    return (
        {"horizon": HORIZON, "discount": discount, "lam": lam, "last": last, "terminated": terminated}
        | {"rewards": rewards, "values": values, "next_values": next_values, "returns": returns}
        | {"weights": np.append(1, np.cumprod(discount * traces))}
    )


def draw_on_policy_rollout(rng):
    values = draw_rollout(rng)
    return values | {
        "corrections": values["returns"] - values["values"],
        "ratios": np.ones(HORIZON),
        "rho_clip": rng.uniform(1, 2),
        "c_clip": 1,
    }


def draw_masked_rollout(rng):
    mask, (discount, lam) = rng.integers(2, size=HORIZON), rng.random(2)
    (rewards, values), (carried, returns) = rng.normal(size=(2, HORIZON)), np.zeros((2, HORIZON + 1))
    for t in np.flatnonzero(mask)[::-1]:
        returns[: t + 1] = rewards[t] + discount * ((1 - lam) * carried[t + 1] + lam * returns[t + 1])
        carried[: t + 1] = values[t]
    return (
        {"horizon": HORIZON, "discount": discount, "lam": lam, "mask": mask, "rewards": rewards}
        | {"values": values, "carried_values": carried, "next_values": carried[1:], "returns": returns}
        | {"weights": (discount * lam) ** np.append(0, mask.cumsum())}
    )


def draw_transition(rng):
    """One transition, with the inputs of every Q target and of the categorical target."""
    reals = dict(zip(["rewards", "next_q1", "next_q2", "next_log_prob"], rng.normal(size=4), strict=True))
    spacing = rng.uniform(0.2, 1)
    support = rng.normal() + spacing * np.arange(5)
    return (
        reals
        | {"terminated": float(rng.random() < 0.2), "discount": rng.random(), "temperature": rng.random()}
        | {"actions": 3, "n": rng.integers(1, 4), "next_q": rng.normal(size=3), "selected": rng.integers(3)}
        | {"atoms": 4, "support": support, "spacing": spacing, "point": rng.uniform(support[0], support[3])}
        | {"next_probabilities": rng.dirichlet(np.ones(4))}
    )


TARGET_INSTANCES = {
    "td-return-masked": draw_masked_rollout,
    "n-step-return": partial(draw_rollout, lam=1),
    "v-trace": draw_on_policy_rollout,
    **dict.fromkeys(["q-target", "linear-split", "categorical-target"], draw_transition),
}
