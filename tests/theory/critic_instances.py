"""Values that meet the hypotheses of the statements about a critic's guard and regret, by plain loops."""

import numpy as np
from scipy.special import softmax

HORIZON, ACTIONS, PAIRS = 4, 3, 4


def draw_guard_run(rng):
    radius, prior = rng.uniform(0.5, 3), rng.dirichlet(np.ones(ACTIONS))
    predictions, labels = (
        rng.uniform(-radius, radius, (HORIZON, ACTIONS)),
        rng.uniform(-radius, radius, HORIZON),
    )
    step, weights = rng.uniform(0.5, 1) / (8 * radius**2), [prior]
    for prediction, label in zip(predictions, labels, strict=True):
        weights.append(softmax(np.log(weights[-1]) - step * (prediction - label) ** 2))
    return (
        {"horizon": HORIZON, "actions": ACTIONS, "radius": radius, "step": step, "prior": prior}
        | {"predictions": predictions, "labels": labels, "weights": np.array(weights)}
        | {"means": (weights[:-1] * predictions).sum(axis=1)}
    )


def draw_joined_run(rng):
    """The critic is near 0 and the payoffs are large, so the regret comes from the critic's error."""
    probabilities, rewards = rng.dirichlet(np.ones(2), PAIRS), 5 * rng.normal(size=(PAIRS, 2))
    tables, pairs, step = (
        0.3 * rng.normal(size=(HORIZON, PAIRS)),
        rng.permutation(PAIRS)[:ACTIONS],
        rng.uniform(0.5, 2),
    )
    scores = np.vstack([np.zeros(ACTIONS), step * tables[:, pairs].cumsum(axis=0)])
    return (
        {"horizon": HORIZON, "actions": ACTIONS, "pairs": PAIRS, "outcomes": 2, "step": step}
        | {"chances": probabilities, "rewards": rewards, "weights": rng.dirichlet(np.ones(PAIRS))}
        | {"critic_tables": tables, "pairs_of_actions": pairs, "critic": tables[:, pairs]}
        | {"payoffs": np.tile((probabilities * rewards).sum(axis=1)[pairs], (HORIZON, 1))}
        | {"scores": scores, "strategies": softmax(scores[:-1], axis=1)}
    )


CRITIC_INSTANCES = {"critic-guard": draw_guard_run, "critic-regret/joined": draw_joined_run}
