"""The guard: Hedge over a critic's prediction and over fallbacks that need no meta-training."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from lemmacheck.impl.metacritic.gaussian_process import predict_gaussian_process

type Predictor = Callable[[Tensor, Tensor, Tensor], Tensor]
"""Labelled inputs (M, N, states), labels (M, N, outputs) and queries (M, Q, states) to (M, Q, outputs)."""

PREDICTORS = ("critic", "residual-process", "gaussian-process")
POSTERIOR_PRIOR = (0.45, 0.45, 0.1)
GUARD_PRIOR = (0.05, 0.05, 0.05, 0.85)
"""Over `PREDICTORS`, and then their posterior mean."""
ERROR_SCALE = 0.1
"""The scale of the Cauchy likelihood, as a share of the range of the labels so far."""
LOST_WEIGHT = 0.1
"""A critic whose weight is below this has lost it. Before any label its weight is 0.43."""
MIN_CONTEXT, MAX_ROUNDS = 2, 16
"""A labelled point is a round if 2 precede it and it is among the last 16. A round refits each predictor."""


class GuardedPrediction(NamedTuple):
    values: Tensor  # (M, Q, outputs)
    weights: Tensor  # (M, outputs, 3): of each of PREDICTORS in `values`

    @property
    def critic_lost_weight(self) -> Tensor:
        """(M,), boolean: whether the critic's weight is below `LOST_WEIGHT` for some output."""
        return (self.weights[..., 0] < LOST_WEIGHT).any(dim=-1)


def compute_weights(prior: Tensor, losses: Tensor, step: Tensor | float) -> Tensor:
    """Return Hedge's weights before each round and at the end, (..., T + 1, K), for (..., T, K) losses."""
    return (prior.log() - step * pad(losses.cumsum(dim=-2), (0, 0, 1, 0))).softmax(dim=-1)


def compute_guard_weights(predictions: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
    """Return the weights of `critic-guard`, (..., T + 1, K), for (..., T, K) predictions of (..., T) labels.

    B is the largest magnitude among the predictions and the labels.
    """
    magnitudes = torch.cat([predictions.flatten(-2), labels], dim=-1).abs()
    radius = pad(magnitudes, (0, 1), value=1e-30).amax(dim=-1)[..., None, None]
    step = 1 / (8 * radius**2)
    return compute_weights(prior, (predictions - labels[..., None]).square(), step)


def compute_posterior_weights(predictions: Tensor, labels: Tensor) -> Tensor:
    """Return a posterior over `PREDICTORS`, (..., T + 1, 3), from predictions of the last T of N labels.

    At the step of `critic-guard`, a few points barely move the weights. This is Hedge on the Cauchy log loss.
    A round counts with the square of its context, up to 8 points, since few points identify no task.
    """
    first = labels.shape[-1] - predictions.shape[-2]
    label_range = (labels.cummax(dim=-1).values - labels.cummin(dim=-1).values)[..., first:, None]
    squared_errors = (predictions - labels[..., first:, None]).square()
    losses = (squared_errors + (ERROR_SCALE * label_range).square() + 1e-300).log()
    context = torch.arange(first, labels.shape[-1], device=labels.device).clamp(max=8)[:, None]
    return compute_weights(labels.new_tensor(POSTERIOR_PRIOR), context.square() * losses, 1 / 8)


def run_predictors(critic: Predictor, x: Tensor, y: Tensor, query: Tensor) -> Tensor:
    """Return the prediction of each of `PREDICTORS`, as (M, outputs, Q, 3)."""
    fitted, predicted = critic(x, y, torch.cat([x, query], dim=1)).tensor_split([x.shape[1]], dim=1)
    correction, fallback = predict_gaussian_process(x, torch.cat([y - fitted, y], dim=-1), query).chunk(2, -1)
    return torch.stack([predicted, predicted + correction, fallback], dim=-1).transpose(1, 2).double()


def predict_guarded(critic: Predictor, x: Tensor, y: Tensor, query: Tensor) -> GuardedPrediction:
    """Mix the predictors by how each predicted the labelled points from the earlier ones.

    Args:
        critic: The critic's own prediction. The other arguments are as for a `Predictor`.

    Returns:
        The predictions at `query`, and the final weights.
    """
    first = min(x.shape[1], max(MIN_CONTEXT, x.shape[1] - MAX_ROUNDS))
    final = run_predictors(critic, x, y, query)
    rounds = [run_predictors(critic, x[:, :t], y[:, :t], x[:, t : t + 1]) for t in range(first, x.shape[1])]
    predictions, labels = torch.cat([final[:, :, :0], *rounds], dim=2), y.mT.double()
    posterior = compute_posterior_weights(predictions, labels)
    posterior_mean = (posterior[:, :, :-1] * predictions).sum(dim=-1, keepdim=True)
    guard = compute_guard_weights(
        torch.cat([predictions, posterior_mean], dim=-1), labels[..., first:], labels.new_tensor(GUARD_PRIOR)
    )[:, :, -1]
    weights = guard[..., :-1] + guard[..., -1:] * posterior[:, :, -1]
    return GuardedPrediction((weights[:, :, None] * final).sum(dim=-1).mT.to(y.dtype), weights)
