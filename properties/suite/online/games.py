"""Zero-sum matrix games, and self-play in them."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from lemmacheck.impl.streams import Array
from lemmacheck.properties.online.strategies import sizes
from lemmacheck.properties.suite.online.rounding import UNIT, sum_norms
from lemmacheck.properties.suite.online.vectors import draw_vectors, format_vector

ROCK_PAPER_SCISSORS = np.array([[0.0, -1.0, 1.0], [1.0, 0.0, -1.0], [-1.0, 1.0, 0.0]])


def _build_game(rows: list[Array], column_count: int, is_symmetric: bool) -> Array:
    game = np.array(rows)[:, :column_count]
    return (game - game.T) / 2 if is_symmetric and len(rows) == column_count else game


def games() -> st.SearchStrategy[Array]:
    """Return a strategy for the row player's payoffs in [−1, 1], in 2 to 5 rows and columns."""
    rows = st.lists(draw_vectors(1.0), min_size=2, max_size=5)
    return st.builds(_build_game, rows, st.integers(2, 5), st.booleans())


@dataclass(frozen=True)
class SelfPlayCase:
    game: Array
    round_count: int
    steps: tuple[float, float]

    @property
    def tolerance(self) -> float:
        """The gap and the mean regrets hold 6 averages of payoffs, each over rounds, rows and columns."""
        return 6 * UNIT * (self.round_count + sum(self.game.shape) + 2) * sum_norms(self.game)

    def __str__(self) -> str:
        rows, steps = ", ".join(map(format_vector, self.game)), format_vector(self.steps)
        return f"the game has the rows {rows}, and is played with T = {self.round_count:,} and steps {steps}"


_STEPS = st.sampled_from([1.0, 0.3, 0.1, 0.01, 5.0])
SELF_PLAY_CASES = st.builds(SelfPlayCase, games(), sizes(1, 300), st.tuples(_STEPS, _STEPS))
