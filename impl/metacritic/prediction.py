"""Guarded predictions for one new regression task, from a user's arrays."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.gaussian_process import MAX_POINTS
from lemmacheck.impl.metacritic.guard import PREDICTORS, predict_guarded
from lemmacheck.impl.metacritic.regression import predict_with_critic


@dataclass(frozen=True)
class Prediction:
    values: NDArray[np.float32]
    """The guarded predictions: (Q, actions), or (Q,) if the labels were (N,)."""
    critic_values: NDArray[np.float32]
    """The critic's own, unguarded, in the same shape."""
    weights: dict[str, float]
    """Each predictor's share in `values`, averaged over the outputs."""
    critic_lost_weight: bool
    """Whether the fallbacks predicted the labelled points much better. The task may be outside the family."""

    def __str__(self) -> str:
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in self.weights.items())
        status = (
            "lost its weight: the task may be outside its family"
            if self.critic_lost_weight
            else "kept its weight"
        )
        return f"{len(self.values):,} predictions. The critic {status}. Weights: {weights}."


def predict_task(critic: MetaCritic, x: ArrayLike, y: ArrayLike, query: ArrayLike) -> Prediction:
    """Validate one task's arrays, shaped as for `lemmacheck.metacritic.predict`, and run the guard."""
    states, actions = critic.design.states, critic.design.actions
    inputs, labels, queries = (
        _read_table("x", x, states),
        _read_table("y", y, actions),
        _read_table("query", query, states),
    )
    if inputs.shape[1] != labels.shape[1] or not 1 <= inputs.shape[1] <= MAX_POINTS:
        raise MetaCriticError(
            f"x has {inputs.shape[1]:,} points and y has {labels.shape[1]:,}. "
            f"Give both the same number, from 1 to {MAX_POINTS:,}."
        )
    # In sorted data, every labelled point would be an extrapolation from the earlier ones.
    order = torch.tensor(np.random.default_rng(0).permutation(inputs.shape[1]))
    inputs, labels, predictor = inputs[:, order], labels[:, order], partial(predict_with_critic, critic)
    guarded = predict_guarded(predictor, inputs, labels, queries)
    shape = (queries.shape[1], *np.shape(y)[1:])
    return Prediction(
        values=guarded.values.reshape(shape).numpy(),
        critic_values=predictor(inputs, labels, queries).reshape(shape).numpy(),
        weights=dict(zip(PREDICTORS, guarded.weights.mean(dim=(0, 1)).tolist(), strict=True)),
        critic_lost_weight=bool(guarded.critic_lost_weight),
    )


def _read_table(name: str, values: ArrayLike, width: int) -> Tensor:
    """Return (N, width) values, or (N,) if `width` is 1, as a (1, N, width) tensor."""
    try:
        table = np.array(
            values.detach().cpu().numpy() if isinstance(values, Tensor) else values, dtype=np.float32
        )
    except (TypeError, ValueError) as error:
        raise MetaCriticError(f"{name} is not an array of numbers: {error}") from None
    if table.shape[1:] != (width,) and (width, table.ndim) != (1, 1):
        raise MetaCriticError(f"{name} has shape {table.shape}, where (points, {width}) is needed.")
    if not np.isfinite(table).all():
        raise MetaCriticError(f"{name} has numbers that are not finite in float32.")
    return torch.from_numpy(table).reshape(1, len(table), width)
