"""The Meta-Critic's headline scores over 3 training seeds. A checkpoint that exists is reused or resumed."""

from pathlib import Path

from benchmarks.common import build_parser, print_table
from lemmacheck import metacritic

EVALUATION_SEED = 1
RUNS = [
    ("sine", "sine", "meta-critic", ["meta-critic", "guarded-critic"], [4, 8], 500),
    ("sine", "sine-shifted", "meta-critic", ["meta-critic", "guarded-critic"], [8], 500),
    ("cartpole-hidden", "cartpole-hidden", "meta-critic", ["meta-critic"], [10], 100),
    ("cartpole-hidden", "cartpole-hidden", "blind-critic", ["blind-critic"], [10], 100),
]
"""The family to train on, the family to score on, the trained method, its methods, budgets and task count."""


def generate_rows(directory, seeds, is_quick):
    for trained_on, family, trained, methods, budgets, task_count in RUNS:
        for seed in seeds:
            path = directory / f"{trained_on}.{trained}.{seed}.safetensors"
            metacritic.train(trained_on, method=trained, seed=seed, out=path, steps=2 if is_quick else None)
            options = {"methods": methods, "budgets": budgets, "tasks": 2 if is_quick else task_count}
            for score in metacritic.evaluate(family, checkpoint=path, seed=EVALUATION_SEED, **options).scores:
                margin = score.interval[1] - score.mean
                yield family, score.method, score.budget, seed, f"{score.mean:.4g} ±{margin:.2g}"


def main():
    arguments = build_parser(__doc__)
    arguments.add_argument("--directory", type=Path, default=Path(".lemmacheck/seeds"))
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options = arguments.parse_args()
    directory = options.directory / "quick" if options.quick else options.directory
    print_table(
        ["family", "method", "budget", "training seed", "score"],
        generate_rows(directory, options.seeds, options.quick),
    )


if __name__ == "__main__":
    main()
