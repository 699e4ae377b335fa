"""The ceiling on the training loss, against the real training step on the critic's last layer."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.td import train_step
from lemmacheck.impl.metacritic.traces import Transitions
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.rl.exact.online import Case, Stream, cases
from lemmacheck.theory.compiled import load_compiled


def compare_residual_descent(train_step: Callable[..., float], case: Case) -> Iterator[Comparison]:
    """The losses of the trained layers, against the best fixed layer's bound and the reported losses."""
    stream = Stream(case)
    reported, layers = stream.train(train_step, gradient="residual")
    differences = load_compiled("td-online").value("differences", **stream.given)
    losses = np.mean((np.einsum("tmd,td->tm", differences, layers[:-1]) - stream.rewards) ** 2, axis=1)
    bound = stream.compare_with_bound(load_compiled("td-online"), losses)
    yield bound
    yield Comparison("the reported loss", reported, losses, bound.tolerance, equal=True)


def compare_semi_gradient(train_step: Callable[..., float], case: Case) -> Iterator[Comparison]:
    """The reported losses against the same bound, with no gradient through the target."""
    stream = Stream(case)
    losses, _ = stream.train(train_step, gradient="semi")
    yield stream.compare_with_bound(load_compiled("false-semi-gradient"), losses)


def steps_twice(
    critic: MetaCritic, optimiser: torch.optim.Optimizer, batch: Transitions, discount: float, **options: Any
) -> float:
    """Applies each gradient twice, as if the rate on δ² were the rate on ½δ²."""
    loss = train_step(critic, optimiser, batch, discount, **options)
    optimiser.step()
    return loss


def detaches_the_target(
    critic: MetaCritic, optimiser: torch.optim.Optimizer, batch: Transitions, discount: float, **_: Any
) -> float:
    """Takes the semi-gradient, whichever was asked for."""
    return train_step(critic, optimiser, batch, discount, gradient="semi")


def reports_zero_loss(*_: Any, **__: Any) -> float:
    """Trains nothing, and reports a loss of 0."""
    return 0.0


PROPERTIES = [
    Property(
        "td-online",
        train_step,
        cases(),
        compare_residual_descent,
        (steps_twice, detaches_the_target, reports_zero_loss),
        case_count=30,
    ),
    Property("false-semi-gradient", train_step, cases(), compare_semi_gradient),
]
