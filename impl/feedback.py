"""The three feedback models. Each shows a learner what it may see of one round's payoffs."""

from typing import Protocol

from lemmacheck.impl.streams import Action, Array, Number, index_actions


class Learner(Protocol):
    def strategy(self) -> Array: ...

    def update(self, payoffs: Array, /) -> None: ...


class BanditLearner(Protocol):
    def strategy(self) -> Array: ...

    def act(self) -> Action: ...

    def update(self, action: Action, payoff: Number, /) -> None: ...


def full(learner: Learner, payoffs: Array) -> None:
    """v̂ = v."""
    learner.update(payoffs)


def noisy(learner: Learner, payoffs: Array, noise: Number, bias: Number) -> None:
    """v̂ = v + U + b."""
    learner.update(payoffs + noise + bias)


def bandit(learner: BanditLearner, payoffs: Array, action: Action) -> None:
    """Only the payoff of the action drawn. In a batch, `payoffs` has a row for each stream."""
    learner.update(action, payoffs[index_actions(action)])
