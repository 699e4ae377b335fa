"""How the worst regret found grows with T, beside the exponent of its bound.

Each learner has two actions and the rates that its statement derives for T. It is checked as a black box
with T pinned, and a line is fitted to the logarithms.
"""

import numpy as np

import lemmacheck
from benchmarks.common import build_parser, print_table
from lemmacheck.impl.exp3 import BanditHedge, Exp3
from lemmacheck.impl.hedge import Hedge
from lemmacheck.theory.catalogue import statement

ACTIONS, SEED = 2, 3000
LEARNERS = {"regret-sharp": Hedge, "regret-bandit": BanditHedge, "regret-exp3": Exp3}


def worst_and_bound(name, horizon):
    sizes = {"actions": ACTIONS, "horizon": horizon}
    rates = statement(name).best(**sizes)
    bound = float(statement(name).right(**sizes, **rates))
    feedback = "full" if name == "regret-sharp" else "bandit"
    result = lemmacheck.check(
        LEARNERS[name], "regret", bound=bound, feedback=feedback, seed=SEED, **sizes, **rates
    )
    assert result.verdict == "holds", result
    return result.tightness * bound, bound


def fitted(name, horizons):
    worst, bounds = np.transpose([worst_and_bound(name, horizon) for horizon in horizons])
    slopes = (np.polyfit(np.log(horizons), np.log(values), 1)[0] for values in (worst, bounds))
    return [f"`{name}`", *(f"{value:.1f}" for value in worst), *(f"{slope:.2f}" for slope in slopes)]


def main():
    horizons = (
        [250, 1000]
        if build_parser(__doc__).parse_args().quick
        else [250, 500, 1000, 2000, 4000, 8000, 16_000]
    )
    header = ["bound", *(f"T = {horizon:,}" for horizon in horizons), "exponent found", "of the bound"]
    print_table(header, (fitted(name, horizons) for name in LEARNERS))


if __name__ == "__main__":
    main()
