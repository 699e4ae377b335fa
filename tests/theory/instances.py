"""Seeded runs of each setting, larger and more typical than the instances that `theory.numeric` generates."""

import itertools

import numpy as np
from scipy.special import softmax

from lemmacheck.theory.catalogue import statement
from tests.theory.critic_instances import CRITIC_INSTANCES
from tests.theory.interpreter import Instance
from tests.theory.online_instances import ONLINE_INSTANCES
from tests.theory.target_instances import TARGET_INSTANCES


def draw_distributions(rng, *shape):
    return rng.dirichlet(np.ones(shape[-1]), shape[:-1])


def accumulate_scores(signals, step):
    return step * np.concatenate([0 * signals[:1], signals]).cumsum(axis=0)


def draw_one_round(rng, ceiling=2.0):
    w, v = rng.uniform(-2, ceiling, 3), rng.random(3)
    critic = v + rng.normal(size=3)
    return Instance(
        {"actions": 3, "scores": rng.normal(size=3), "increment": w, "low": w.min(), "high": w.max()}
        | {"comparator": draw_distributions(rng, 3), "strategy": draw_distributions(rng, 3), "payoffs": v}
        | {"critic": critic, "greedy": critic.argmax()}
    )


def draw_full_feedback(rng, signal="payoffs"):
    values = {name: rng.random((4, 3)) for name in ("payoffs", "signals", "critic")}
    scores = accumulate_scores(values[signal], step := rng.uniform(0.1, 2))
    return Instance(
        values
        | {
            "actions": 3,
            "horizon": 4,
            "step": step,
            "scores": scores,
            "comparator": draw_distributions(rng, 3),
        }
        | {"strategies": softmax(scores[:-1], axis=1)}
    )


def draw_game(rng):
    sizes = {"actions": 3, "columns": 2, "horizon": 4, "game": rng.normal(size=(3, 2))}
    return Instance(
        sizes
        | {
            "row_strategies": draw_distributions(rng, 4, 3),
            "column_strategies": draw_distributions(rng, 4, 2),
        }
    )


def draw_outcome_tree(rng, feedback):
    """Every path of 3 rounds with 2 outcomes each, against payoffs that adapt to the past."""
    paths = np.array(list(itertools.product(range(2), repeat=3)))
    explore = rng.uniform(0.1, 1) * (feedback == "gains")
    step = explore / 2 or rng.uniform(0.1, 1)
    scores, probabilities, rows = np.zeros((2, 8)), np.ones(8), []
    for t, drawn in enumerate(paths.T):
        v, bias, spread = rng.random((3, 2, 2**t)).repeat(2 ** (3 - t), axis=2)
        x, hit = softmax(scores, axis=0), np.eye(2)[:, drawn]
        played, noise = (1 - explore) * x + explore / 2, spread * (2 * drawn - 1)
        signal = {"noisy": v + noise + bias, "losses": (v - 1) * hit / x, "gains": v * hit / played}[feedback]
        probabilities *= 0.5 if feedback == "noisy" else (played * hit).sum(axis=0)
        rows.append(
            {"payoffs": v, "strategies": x, "played": played, "drawn": drawn, "signals": signal}
            | {"noise": noise, "bias": bias, "bias_bounds": bias.max(), "noise_bounds": spread.max()}
            | {"moment_bounds": np.abs(signal).max()}
        )
        scores = scores + step * signal
    values = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    values |= {"actions": 2, "horizon": 3, "step": step, "explore": explore}
    return Instance(values | {"scores": accumulate_scores(values["signals"], step)}, paths, probabilities)


def draw_continuous_path(rng):
    level, slope = rng.normal(size=(2, 3))
    paths = {"payoffs": lambda t: level + slope * t, "scores": lambda t: level * t + slope * t**2 / 2}
    return Instance(paths | {"actions": 3, "duration": rng.uniform(0.5, 2)})


def draw_task(rng):
    probabilities, rewards, discount = (
        draw_distributions(rng, 3, 2),
        rng.normal(size=(3, 2)),
        rng.uniform(0.1, 0.95),
    )
    successors = np.eye(4)[rng.integers(4, size=(3, 2)), :3]
    successors[:, 0] = 0
    kernel = np.einsum("io,ioj->ij", probabilities, successors)
    visits = np.linalg.solve(np.eye(3) - kernel.T, draw_distributions(rng, 3))
    values = np.linalg.solve(np.eye(3) - discount * kernel, (probabilities * rewards).sum(axis=1))
    return Instance(
        {"pairs": 3, "outcomes": 2, "chances": probabilities, "rewards": rewards, "successors": successors}
        | {"discount": discount, "weights": visits / visits.sum(), "values": values}
        | {"critic": values + rng.normal(size=3)}
    )


def draw_family(rng):
    return Instance(
        {
            "pairs": 2,
            "traces": 3,
            "outcomes": 2,
            "weights": draw_distributions(rng, 2),
            "critic": rng.normal(size=2),
        }
        | {
            "trace_chances": draw_distributions(rng, 2, 3),
            "chances": draw_distributions(rng, 2, 3, 2),
            "rewards": rng.random((2, 3, 2)),
        }
    )


def draw_last_layer(rng):
    (f, next_f), rewards = rng.normal(size=(2, 4, 2, 3)), rng.normal(size=(4, 2))
    terminated, discount = rng.integers(2, size=(4, 2)), rng.random()
    psi = f - discount * (1 - terminated[..., None]) * next_f
    radius = np.linalg.norm(psi, axis=2).max()
    rate, theta = rng.uniform(0.1, 0.9) / radius**2, [rng.normal(size=3)]
    for differences, reward in zip(psi, rewards, strict=True):
        theta.append(theta[-1] - rate * (differences @ theta[-1] - reward) @ differences / 2)
    return Instance(
        {"horizon": 4, "tasks": 2, "width": 3, "features": f, "next_features": next_f, "rewards": rewards}
        | {"terminated": terminated, "discount": discount, "radius": radius, "rate": rate}
        | {"parameters": np.array(theta), "reference": rng.normal(size=3)}
    )


def draw_rollout(rng):
    last = np.append(rng.random(5) < 0.3, True) * 1.0
    terminated, (discount, lam) = last * rng.integers(2, size=6), rng.random(2)
    rewards, values, returns = rng.normal(size=6), rng.normal(size=7), rng.normal(size=7)
    next_values, lams = np.where(last, rng.normal(size=6), values[1:]), lam * (1 - last)
    for t in reversed(range(6)):
        mixture = (1 - lams[t]) * next_values[t] + lams[t] * returns[t + 1]
        returns[t] = rewards[t] + discount * (1 - terminated[t]) * mixture
    return Instance(
        {"horizon": 6, "discount": discount, "lam": lam, "last": last, "terminated": terminated}
        | {"rewards": rewards, "values": values, "next_values": next_values, "returns": returns}
        | {"weights": np.append(1, np.cumprod(discount * lams))}
    )


def draw_decision_process(rng):
    transitions, rewards, discount = (
        draw_distributions(rng, 2, 3, 3)[..., :2],
        rng.random((2, 3)),
        rng.random(),
    )
    scores = accumulate_scores(critic := rng.normal(size=(3, 2, 3)), step := rng.uniform(0.1, 2))
    policies, competitor = softmax(scores[:-1], axis=2), draw_distributions(rng, 2, 3)

    def compute_values(policy):
        kernel = np.einsum("sa,san->sn", policy, transitions)
        return np.linalg.solve(np.eye(2) - discount * kernel, (policy * rewards).sum(axis=1))

    state_values = np.array([compute_values(policy) for policy in policies])
    return Instance(
        {
            "horizon": 3,
            "states": 2,
            "actions": 3,
            "transitions": transitions,
            "rewards": rewards,
            "step": step,
        }
        | {
            "discount": discount,
            "critic": critic,
            "scores": scores,
            "policies": policies,
            "best_policy": competitor,
        }
        | {"state_values": state_values, "best_values": compute_values(competitor)}
        | {"values": rewards + discount * np.einsum("san,tn->tsa", transitions, state_values)}
    )


INSTANCE_BUILDERS = {
    "one-step-local/nonpositive": lambda rng: draw_one_round(rng, ceiling=0),
    "one-step-local/at-most-one": lambda rng: draw_one_round(rng, ceiling=1),
    "pathwise": lambda rng: draw_full_feedback(rng, "signals"),
    "critic-regret/regret": lambda rng: draw_full_feedback(rng, "critic"),
    **dict.fromkeys(["regret-full", "regret-sharp"], draw_full_feedback),
    **dict.fromkeys(["regret-general", "regret-noisy"], lambda rng: draw_outcome_tree(rng, "noisy")),
    **dict.fromkeys(["regret-exp3", "regret-order"], lambda rng: draw_outcome_tree(rng, "losses")),
    **dict.fromkeys(["regret-bandit", "regret-exp3-explore"], lambda rng: draw_outcome_tree(rng, "gains")),
    **dict.fromkeys(
        ["td-split", "td-residual", "td-error", "td-ceiling", "td-floor", "critic-regret"], draw_task
    ),
    "regret-continuous": draw_continuous_path,
    "self-play": draw_game,
    "td-blind-floor": draw_family,
    "td-online": draw_last_layer,
    "td-return": draw_rollout,
    "critic-policy": draw_decision_process,
    **{
        id: lambda rng, draw=draw: Instance(draw(rng))
        for id, draw in (ONLINE_INSTANCES | TARGET_INSTANCES | CRITIC_INSTANCES).items()
    },
}


def make_instance(id, part, seed):
    """An instance that meets the hypotheses. A statement with no entry above speaks of one round."""
    return INSTANCE_BUILDERS.get(f"{id}/{part}", INSTANCE_BUILDERS.get(id, draw_one_round))(
        np.random.default_rng(seed)
    )


def has_instance(id, part):
    """Whether `make_instance` gives each quantity of the part."""
    return (
        f"{id}/{part}" in INSTANCE_BUILDERS
        or id in INSTANCE_BUILDERS
        or (set(statement(id)[part].inputs) <= make_instance(id, part, seed=0).values.keys())
    )
