"""How near the search comes to each TD bound, and how near training comes to the floor, over seeds."""

from benchmarks.common import build_parser, print_table
from lemmacheck.impl.metacritic.checkpoints import shipped_critic
from lemmacheck.impl.metacritic.families import FAMILIES
from lemmacheck.properties.property import properties
from lemmacheck.properties.rl.exact import floors
from lemmacheck.properties.rl.exact.networks import Network
from lemmacheck.properties.suite.experiments.rl import EXPERIMENTS

FIRST_SEED = 100
"""The tests use the seeds below it."""


def spread(name, results, measure=None, digits=3):
    figures = [result.measures[measure] if measure else result.tightness for result in results]
    held = sum(result.verdict == "holds" for result in results)
    return name, f"{min(figures):.{digits}f}", f"{max(figures):.{digits}f}", f"{held} of {len(results)}"


def rows(seeds):
    for row in ("td-residual", "td-error", "td-ceiling", "td-online"):
        yield spread(f"tightness of `{row}`", [properties()[row].search(seed=seed) for seed in seeds])
    training, bridge = ([EXPERIMENTS[name](seed) for seed in seeds] for name in ("td-training", "td-bridge"))
    yield spread("share of the gap between the floors that training closes", training, "closed")
    yield spread("the Hedge actor's regret", bridge, "regret", digits=1)
    yield spread("the bound on it that the TD loss buys", bridge, "bound", digits=1)


def main():
    seeds = range(FIRST_SEED, FIRST_SEED + (1 if build_parser(__doc__).parse_args().quick else 10))
    print_table(["figure", "lowest", "highest", "seeds that hold"], rows(seeds))
    shipped = floors.Bandit(floors.on_two_arms(Network(trained=shipped_critic(FAMILIES["bandit-2"])), 5))
    print(f"Over five pulls, the shipped `bandit-2` critic closes {shipped.compute_gain():.3f} of the gap.")


if __name__ == "__main__":
    main()
