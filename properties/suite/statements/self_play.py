"""Two Hedges against each other in a zero-sum game."""

from collections.abc import Callable, Iterator

import numpy as np

from lemmacheck.impl.feedback import Learner
from lemmacheck.impl.games import Match, duality_gap, self_play
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.games import SELF_PLAY_CASES, SelfPlayCase
from lemmacheck.theory.compiled import load_compiled


def compare_duality_gap(self_play: Callable[..., Match], case: SelfPlayCase) -> Iterator[Comparison]:
    row, column = map(Hedge, case.game.shape, case.steps, strict=False)
    match = self_play(case.game, row, column, case.round_count)
    gap = duality_gap(case.game, match.row_strategies.mean(axis=0), match.column_strategies.mean(axis=0))
    # Each regret is taken on the payoffs that its player was shown.
    mean_regret = load_compiled("self-play").right(**match._asdict())
    yield Comparison("the duality gap", gap, mean_regret, case.tolerance, equal=True, rounds=case.round_count)


def play_alternately(game: Array, row: Learner, column: Learner, rounds: int) -> Match:
    """Shows the column player the row player's next strategy. The two total payoffs then no longer cancel."""
    record = []
    for _ in range(rounds):
        x, z = row.strategy(), column.strategy()
        row.update(v := game @ z)
        column.update(u := -row.strategy() @ game)
        record.append((x, z, v, u))
    return Match(*map(np.array, zip(*record, strict=True)))


PROPERTIES = [Property("self-play", self_play, SELF_PLAY_CASES, compare_duality_gap, (play_alternately,))]
