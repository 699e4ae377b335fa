"""Rounds a second of the learners in `impl`, beside river's `Exp3` in the same run.

Payoffs are seeded and uniform, and a bandit learner draws its own actions. Times are CPU time on one thread.
The contestants take turns, and each keeps its best turn, since other work can only slow one.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from river.bandit import Exp3 as RiverExp3
from threadpoolctl import threadpool_limits

from benchmarks.common import build_parser, measure_time, print_table
from lemmacheck.impl.exp3 import Exp3, Exp3Explore
from lemmacheck.impl.feedback import BanditLearner, bandit
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.streams import Array, allocate_zeros

BATCHES = {2: 4096, 10: 1024, 1000: 32}
"""Streams in a batch, by the number of actions: enough to spread NumPy's overhead, within the cache."""
PEER = "river's Exp3"
RATE = 0.05
Rounds = list[Array]
Timed = tuple[Callable[[], object], int]
"""Something to time, and how many rounds it plays."""


def get_sizes(payoffs: Rounds) -> tuple[int, int | None]:
    return payoffs[0].shape[-1], len(payoffs[0]) if payoffs[0].ndim > 1 else None


def time_river(payoffs: Rounds) -> Timed:
    rows, arms = [row.tolist() for row in payoffs], list(range(len(payoffs[0])))

    def play() -> None:
        policy = RiverExp3(RATE, seed=0)
        for row in rows:
            arm = policy.pull(arms)
            policy.update(arm, row[arm])

    return play, len(rows)


def time_hedge(payoffs: Rounds) -> Timed:
    rows, (actions, batch) = payoffs, get_sizes(payoffs)

    def play() -> None:
        learner = Hedge(actions, RATE, batch)
        for row in rows:
            learner.strategy()
            learner.update(row)

    return play, len(rows) * (batch or 1)


def time_exp3(build: Callable[..., BanditLearner], payoffs: Rounds) -> Timed:
    actions, batch = get_sizes(payoffs)
    rows = payoffs if batch else [row.tolist() for row in payoffs]

    def play_one() -> None:
        learner = build(actions, RATE, seed=0)
        for row in rows:
            learner.strategy()
            action = learner.act()
            learner.update(action, row[action])

    def play_batch() -> None:
        learner = build(actions, RATE, seed=0, batch=batch)
        for row in rows:
            learner.strategy()
            bandit(learner, row, learner.act())

    return play_batch if batch else play_one, len(rows) * (batch or 1)


def time_exponentials(payoffs: Rounds) -> Timed:
    """No float64 learner that states a fresh softmax each round can beat this."""
    return lambda: [np.exp(row).size for row in payoffs], len(payoffs) * len(payoffs[0])


def build_candidates(actions: int) -> dict[str, Timed]:
    rng, batch = np.random.default_rng(0), BATCHES[actions]
    single = list(rng.random((max(100, 20_000 // max(actions, 10)), actions)))
    # In the memory order of the learners' own arrays.
    many = [allocate_zeros(actions, batch) for _ in range(2**21 // (actions * batch))]
    for payoffs in many:
        payoffs[...] = rng.random(payoffs.shape)
    ours = {
        "Hedge": time_hedge,
        "Exp3": partial(time_exp3, Exp3),
        "Exp3Explore": partial(time_exp3, Exp3Explore),
    }
    return {
        PEER: time_river(single),
        **{f"{name}, one stream": entry(single) for name, entry in ours.items()},
        **{f"{name}, batch": entry(many) for name, entry in ours.items()},
        "`exp` alone, batch": time_exponentials(many),
    }


def measure_speeds(actions: int, turns: int) -> dict[str, str]:
    entries = build_candidates(actions)
    best = dict.fromkeys(entries, 0.0)
    for _ in range(turns):
        for name, (play, rounds) in entries.items():
            best[name] = max(best[name], rounds / measure_time(play)[1])
    return {name: f"{speed:,.0f} ({speed / best[PEER]:.3g})" for name, speed in best.items()}


def main() -> None:
    turns = 1 if build_parser(__doc__).parse_args().quick else 9
    with threadpool_limits(1):
        columns = [measure_speeds(actions, turns) for actions in BATCHES]
    header = ["rounds a second (times river)", *(f"{actions:,} actions" for actions in BATCHES)]
    print_table(header, ([name, *(column[name] for column in columns)] for name in columns[0]))


if __name__ == "__main__":
    main()
