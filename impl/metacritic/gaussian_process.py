"""Gaussian-process regression that needs no meta-training, batched over tasks."""

import math

import torch
from torch import Tensor

SMOOTH_KERNELS = [(length_scale, 0.0) for length_scale in (0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 4.0)]
OSCILLATING_KERNELS = [(4.0, index / 3) for index in range(1, 25)]
"""(ℓ, ω) of exp(−d²/2ℓ²) cos(ωd), for a distance d in standard deviations of the labelled inputs.

Each list has half of the prior. The highest ω is about the Nyquist frequency of 8 evenly spaced points.
"""
NOISE_VARIANCES = (1e-6, 1e-3, 3e-2, 1.0)
MEAN_VARIANCE = 100.0
"""Both are relative to the signal's variance. The second makes the prior on the constant mean nearly flat."""
MAX_POINTS = 500
"""The cost is cubic in the labelled points."""
MAX_KERNEL_ENTRIES = 2_000_000


def predict_gaussian_process(x: Tensor, y: Tensor, query: Tensor) -> Tensor:
    """Return the posterior mean, with the kernel, the noise and the amplitude integrated out.

    The result commutes with any shift or scaling of the inputs or the labels.

    Args:
        x: The labelled inputs, (M, N, states), with N ≥ 1.
        y: Their labels, (M, N, outputs).
        query: The inputs to predict at, (M, Q, states).

    Returns:
        The predictions, (M, Q, outputs).
    """
    task_count = max(1, MAX_KERNEL_ENTRIES // (x[0].numel() * (x.shape[1] + query.shape[1])))
    chunks = (each.split(task_count) for each in (x, y, query))
    return torch.cat(list(map(_predict_chunk, *chunks, strict=True)))


def _predict_chunk(x: Tensor, y: Tensor, query: Tensor) -> Tensor:
    point_count, centre = x.shape[1], y.double().mean(dim=1, keepdim=True)
    spread = x.double().std(dim=1, correction=0, keepdim=True)
    # An input that is constant on the labelled points carries no information.
    points = torch.cat([x, query], dim=1) / spread.where(spread > 0, torch.inf) / x.shape[2] ** 0.5
    differences = points[:, :, None] - points[:, None, :point_count]
    squared_distances = differences.square().sum(dim=-1)
    noise = centre.new_tensor(NOISE_VARIANCES).view(-1, 1, 1, 1) * torch.eye(point_count, device=x.device)
    predictions, log_evidences = [], []
    for kernels in (SMOOTH_KERNELS, OSCILLATING_KERNELS):
        for length_scale, frequency in kernels:
            envelope = (-squared_distances / (2 * length_scale**2)).exp()
            kernel = MEAN_VARIANCE + envelope * (frequency * differences).cos().prod(dim=-1)
            factor = torch.linalg.cholesky(kernel[:, :point_count] + noise)
            coefficients = torch.cholesky_solve(y - centre, factor)
            predictions.append(kernel[:, point_count:] @ coefficients)
            squared_norm = ((y - centre) * coefficients).sum(dim=-2, keepdim=True).clamp(min=1e-300)
            log_determinant = 2 * factor.diagonal(dim1=-2, dim2=-1).log().sum(dim=-1)[..., None, None]
            log_likelihood = -((point_count - 1) * squared_norm.log() + log_determinant) / 2
            log_evidences.append(log_likelihood - math.log(len(kernels)))
    weights = torch.cat(log_evidences).softmax(dim=0)
    return (centre + (weights * torch.cat(predictions)).sum(dim=0)).to(y.dtype)
