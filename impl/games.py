"""Self-play in a zero-sum matrix game. The row player earns `game[a, k]`, and the column player loses it."""

from typing import NamedTuple

import numpy as np

from lemmacheck.impl.feedback import Learner, full
from lemmacheck.impl.streams import Array


class Match(NamedTuple):
    """What each player played and was shown, with a row for each round."""

    row_strategies: Array
    column_strategies: Array
    row_payoffs: Array
    column_payoffs: Array


def self_play(game: Array, row: Learner, column: Learner, rounds: int) -> Match:
    """Both move at once. Each is then shown its expected payoffs against the other's mixed strategy."""
    if rounds < 1:
        raise ValueError(f"A match needs at least one round, not {rounds}.")
    record = []
    for _ in range(rounds):
        x, z = row.strategy(), column.strategy()
        v, u = game @ z, -x @ game
        full(row, v)
        full(column, u)
        record.append((x, z, v, u))
    return Match(*map(np.array, zip(*record, strict=True)))


def duality_gap(game: Array, x: Array, z: Array) -> Array:
    """What the two players could gain in all by replying best to x and z. It is 0 at an equilibrium."""
    return np.asarray((z @ game.T).max(axis=-1) - (x @ game).min(axis=-1))
