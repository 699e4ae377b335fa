"""EXP3: Hedge on an estimate of the payoffs, built from the one payoff that a draw reveals."""

from collections.abc import Callable

import numpy as np

from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.streams import Action, Array, Number, create_sampler, draw_action, index_actions


def gain_estimate(payoff: Number, probability: Number) -> Number:
    """v̂ = v / x for the action drawn, and 0 for the others. Its mean is v."""
    return payoff / probability


def loss_estimate(payoff: Number, probability: Number) -> Number:
    """v̂ = −(1 − v) / x for the action drawn, and 0 for the others. Its mean is v − 1."""
    return (payoff - 1) / probability


class BanditHedge:
    """Draws from x̃ = (1 − ε)x + ε/A, where x is Hedge's strategy, and feeds Hedge an estimate made with x̃."""

    def __init__(
        self,
        actions: int,
        step: float,
        explore: float,
        seed: int | None = None,
        batch: int | None = None,
        estimate: Callable[[Number, Number], Number] = gain_estimate,
    ) -> None:
        if not 0 <= explore <= 1:
            raise ValueError(f"The share of exploration must lie in [0, 1], not {explore}.")
        self.hedge, self.estimate, self.explore = Hedge(actions, step, batch), estimate, explore
        # NumPy combines an array with another array faster than with a Python float.
        self.kept, self.floor = np.array(1 - explore), np.array(explore / actions)
        self.draw_uniform = create_sampler(seed, batch)
        self.played = self.hedge.strategy()

    def strategy(self) -> Array:
        return self.played

    def act(self) -> Action:
        return draw_action(self.played, self.draw_uniform())

    def update(self, action: Action, payoff: Number) -> None:
        self.hedge.update_one(action, self.estimate(payoff, self.played[index_actions(action)]))
        x = self.hedge.strategy()
        self.played = self.kept * x + self.floor if self.explore else x


class Exp3(BanditHedge):
    """Draws from Hedge's own strategy, and feeds Hedge minus the importance-weighted loss."""

    def __init__(self, actions: int, step: float, seed: int | None = None, batch: int | None = None) -> None:
        super().__init__(actions, step, 0.0, seed, batch, loss_estimate)


class Exp3Explore(BanditHedge):
    """Mixes in a share ε of uniform play, and feeds the importance-weighted payoff to Hedge with step ε/A."""

    def __init__(
        self, actions: int, explore: float, seed: int | None = None, batch: int | None = None
    ) -> None:
        super().__init__(actions, explore / actions, explore, seed, batch, gain_estimate)
