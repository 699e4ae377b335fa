"""How `lemmacheck audit` tells a log that lacks rounds from a faulty learner's, without a round column."""

import tempfile
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np

import lemmacheck
from benchmarks.common import build_parser, print_table
from lemmacheck.impl.exp3 import Exp3, Exp3Explore
from lemmacheck.impl.hedge import softmax

SEED, ROUND_COUNT = 8000, 1000
SETTINGS = [(2, 0.1, 4), (4, 0.15, 15), (8, 0.05, 6)]
"""(actions, step, decimals)."""
SELECTIONS = {
    "every 10th round": slice(0, None, 10),
    "every 3rd round": slice(2, None, 3),
    "from round 21": slice(20, None),
}
FAULTS = {
    "wrong sign": lambda totals, rng: -totals,
    "twice the step": lambda totals, rng: 2 * totals,
    "ten times the step": lambda totals, rng: 10 * totals,
    "a decaying step": lambda totals, rng: 10 * totals / np.sqrt(np.arange(1, len(totals) + 1))[:, None],
    "adds the totals": lambda totals, rng: totals.cumsum(axis=0),
    "last round only": lambda totals, rng: np.diff(totals, axis=0, prepend=0),
    "batched updates": lambda totals, rng: totals[::10].repeat(10, axis=0),
    "noisy scores": lambda totals, rng: totals + 3 * rng.normal(size=totals.shape),
}


def generate_streams(action_count, rng):
    means = rng.uniform(0.35, 0.65, action_count)
    yield rng.random((ROUND_COUNT, action_count))
    yield 1.0 * (rng.random((ROUND_COUNT, action_count)) < means)
    yield np.tile(means, (ROUND_COUNT, 1))
    yield 0.5 + 0.5 * np.sin(np.arange(ROUND_COUNT)[:, None] / 45 + 20 * means)


def record_bandit(learner, payoffs):
    strategies, actions = [], []
    for row in payoffs:
        strategies.append(learner.strategy())
        actions.append(learner.act())
        learner.update(actions[-1], row[actions[-1]])
    return {"strategies": np.array(strategies), "payoffs": payoffs, "actions": np.array(actions)}


def audit_arrays(path, arrays, decimals, claim, **options):
    np.savez(path, **{name: array.round(decimals) for name, array in arrays.items()})
    try:
        return lemmacheck.audit(path, claim, **options).verdict
    except lemmacheck.SetupError:
        return "exit 2"


def count_outcomes(path, settings):
    rng, counts = np.random.default_rng(SEED), defaultdict(Counter)
    for action_count, step, decimals in settings:
        for payoffs in generate_streams(action_count, rng):
            totals = payoffs.cumsum(axis=0) - payoffs
            runs = [
                ("hedge", {"step": step}, {"strategies": softmax(step * totals), "payoffs": payoffs}),
                ("exp3", {"step": step / 5}, record_bandit(Exp3(action_count, step / 5, SEED), payoffs)),
                (
                    "exp3-explore",
                    {"explore": step},
                    record_bandit(Exp3Explore(action_count, step, SEED), payoffs),
                ),
            ]
            for (claim, options, arrays), (name, rows) in product(runs, SELECTIONS.items()):
                selected = {key: array[rows] for key, array in arrays.items()}
                counts[f"correct, {name}"][audit_arrays(path, selected, decimals, claim, **options)] += 1
            for name, compute_scores in FAULTS.items():
                arrays = {"strategies": softmax(step * compute_scores(totals, rng)), "payoffs": payoffs}
                counts[f"faulty, {name}"][audit_arrays(path, arrays, decimals, "hedge", step=step)] += 1
    return counts


def main():
    settings = SETTINGS[:1] if build_parser(__doc__).parse_args().quick else SETTINGS
    with tempfile.TemporaryDirectory() as directory:
        counts = count_outcomes(Path(directory) / "run.npz", settings)
    outcomes = ["exit 2", "refuted", "inconclusive", "holds"]
    print_table(
        ["log", *outcomes], ([name, *(count[each] for each in outcomes)] for name, count in counts.items())
    )


if __name__ == "__main__":
    main()
