"""Adapters from the learners in `impl` to the signatures that the claims call."""

import numpy as np

from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.streams import Array
from lemmacheck.theory.catalogue import statement


def build_tuned_hedge(actions: int, horizon: int) -> Hedge:
    """Return Hedge with the step that minimises `regret-sharp` for `actions` and `horizon`."""
    return Hedge(actions, statement("regret-sharp").best(actions=actions, horizon=horizon)["step"])


def format_tuned_bound() -> str:
    """Return the right side of `regret-sharp` at the optimal step, as the text of a `--bound`."""
    squared = str(statement("regret-sharp").tuning.bound ** 2)
    return f"sqrt({squared.replace('horizon', 'T').replace('actions', 'A')})"


class PlainAnytimeHedge:
    """Hedge with the step 2 √(log A / t), as a paper writes it: the reference for `AnytimeHedge`."""

    def __init__(self, actions: int) -> None:
        self.totals, self.round_number = np.zeros(actions), 1

    def strategy(self) -> Array:
        weights = np.exp(2 * np.sqrt(np.log(len(self.totals)) / self.round_number) * self.totals)
        return np.asarray(weights / weights.sum())

    def update(self, payoffs: Array) -> None:
        self.totals += payoffs
        self.round_number += 1
