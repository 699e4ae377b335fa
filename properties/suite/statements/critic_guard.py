"""The guard's weights, against labels and predictions that are chosen to mislead them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from hypothesis import strategies as st
from torch import Tensor

from lemmacheck.impl.metacritic.guard import GUARD_PRIOR, compute_guard_weights, compute_weights
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.families import SEEDS
from lemmacheck.theory.compiled import load_compiled

UNIT_ROUNDOFF = 2.0**-53


@dataclass(frozen=True)
class GuardCase:
    rounds: int
    prior: tuple[float, ...]
    radius: float
    pattern: Literal["one exact predictor", "alternating labels", "random"]
    seed: int

    def __str__(self) -> str:
        return f"T = {self.rounds}, prior {self.prior}, B = {self.radius:g}, {self.pattern}"

    def build_stream(self) -> tuple[Array, Array]:
        """Return the (T, K) predictions and the (T,) labels. Their largest magnitude is B."""
        rng, shape = np.random.default_rng(self.seed), (self.rounds, len(self.prior))
        predictions, labels = np.full(shape, -1.0), np.ones(self.rounds)
        predictions[:, 0] = 1
        if self.pattern == "alternating labels":
            labels[::2] = -1
        elif self.pattern == "random":
            predictions, labels[1:] = rng.uniform(-1, 1, shape), rng.uniform(-1, 1, self.rounds - 1)
        return self.radius * predictions, self.radius * labels


def compare_guard(compute_weights: Callable[..., Tensor], case: GuardCase) -> Iterator[Comparison]:
    """The loss of the mean under the code's weights, against the bound from each predictor."""
    predictions, labels = case.build_stream()
    weights = compute_weights(
        *(torch.tensor(np.array(each)) for each in (predictions, labels, case.prior))
    ).numpy()
    loss, bounds = load_compiled("critic-guard").sides(
        means=(weights[:-1] * predictions).sum(axis=1),
        predictions=predictions,
        labels=labels,
        prior=case.prior,
        step=1 / (8 * case.radius**2),
    )
    # A log weight is a sum of T terms of at most ½, and a loss moves by at most 8B² times its error.
    tolerance = 8 * case.radius**2 * case.rounds * (case.rounds**2 + 16) * UNIT_ROUNDOFF
    worst_loss = 4 * case.radius**2 * case.rounds
    yield Comparison("the guard's loss", loss, bounds, tolerance, ratio=True, trivial=worst_loss)


def keep_prior(predictions: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
    """Never moves its weights, so a bad predictor keeps its share."""
    return prior.expand(len(labels) + 1, -1)


def use_unscaled_step(predictions: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
    """Uses the step 1/8 whatever B is, which is too large for large labels and too small for small ones."""
    return compute_weights(prior, (predictions - labels[:, None]).square(), 1 / 8)


CASES = st.builds(
    GuardCase,
    st.sampled_from([8, 1, 40, 200]),
    st.sampled_from([(0.5, 0.5), GUARD_PRIOR, (0.001, 0.999)]),
    st.sampled_from([1.0, 10.0, 0.1]),
    st.sampled_from(["one exact predictor", "alternating labels", "random"]),
    SEEDS,
)
PROPERTIES = [
    Property("critic-guard", compute_guard_weights, CASES, compare_guard, (keep_prior, use_unscaled_step))
]
