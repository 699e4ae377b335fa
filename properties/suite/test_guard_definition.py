"""The guard's mixture equals a scalar reference, for each task and output, with linear stub predictors."""

import numpy as np
import pytest
from scipy.special import softmax

pytest.importorskip("torch")

import torch

from lemmacheck.impl.metacritic import guard


def predict_critic(x, y, query):
    return y.mean(dim=1, keepdim=True) + 0.3 * query


def predict_fallback(x, y, query):
    return y[:, -1:] * (1 + 0.2 * (query - x[:, -1:]))


def run_reference_predictors(x, y, query):
    """Return the (Q, 3) predictions of the critic, the corrected critic and the fallback, from vectors."""
    x, y, query = (each[None, :, None] for each in (x, y, query))
    critic, residuals = predict_critic(x, y, query), y - predict_critic(x, y, x)
    columns = [critic, critic + predict_fallback(x, residuals, query), predict_fallback(x, y, query)]
    return torch.cat(columns, dim=-1)[0].numpy()


def compute_reference_weights(x, y):
    log_posterior, losses, radius = np.log([0.45, 0.45, 0.1]), np.zeros(4), 0
    for t in range(max(2, len(y) - 16), len(y)):
        (predictions,), label = run_reference_predictors(x[:t], y[:t], x[t, None]), y[t].item()
        candidates = np.append(predictions, softmax(log_posterior) @ predictions)
        losses += (candidates - label) ** 2
        radius = max(radius, abs(label), *np.abs(candidates))
        scale = 0.1 * np.ptp(y[: t + 1].numpy())
        log_posterior -= min(t, 8) ** 2 / 8 * np.log((predictions - label) ** 2 + scale**2)
    weights = softmax(np.log([0.05, 0.05, 0.05, 0.85]) - losses / (8 * radius**2 or 1))
    return weights[:3] + weights[3] * softmax(log_posterior)


@pytest.mark.parametrize("scale", [0.01, 10])
@pytest.mark.parametrize("point_count", [1, 2, 3, 6, 11, 21])
def test_weights_and_values_match_the_reference(monkeypatch, point_count, scale):
    monkeypatch.setattr(guard, "predict_gaussian_process", predict_fallback)
    rng = np.random.default_rng(point_count)
    shapes = [(2, point_count, 1), (2, point_count, 5), (2, 4, 1)]
    x, y, query = (torch.tensor(scale * rng.normal(size=shape)) for shape in shapes)
    actual = guard.predict_guarded(predict_critic, x, y, query)
    assert (actual.values.shape, actual.weights.shape) == ((2, 4, 5), (2, 5, 3))
    for task, output in np.ndindex(2, 5):
        labelled = x[task, :, 0], y[task, :, output]
        weights = compute_reference_weights(*labelled)
        values = run_reference_predictors(*labelled, query[task, :, 0]) @ weights
        np.testing.assert_allclose(actual.weights[task, output], weights, rtol=1e-9)
        np.testing.assert_allclose(actual.values[task, :, output], values, rtol=1e-9)


def test_exact_predictions_of_zero_labels_keep_the_prior(monkeypatch):
    monkeypatch.setattr(guard, "predict_gaussian_process", predict_fallback)
    zeros = torch.zeros(1, 4, 1)
    weights = guard.predict_guarded(predict_critic, zeros, zeros, zeros).weights
    np.testing.assert_allclose(weights, [[[0.4325, 0.4325, 0.135]]], rtol=1e-9)


def test_the_critic_has_lost_its_weight_if_any_output_is_below_a_tenth():
    critic = torch.tensor([[0.09, 0.5], [0.1, 0.5], [0.5, 0.09], [0.9, 0.9]], dtype=torch.float64)
    prediction = guard.GuardedPrediction(None, torch.stack([critic, *[(1 - critic) / 2] * 2], dim=-1))
    assert prediction.critic_lost_weight.tolist() == [True, False, True, False]
