"""Correct subjects whose rounding is unusual, and faults that rounding could make look like two."""

import pytest

pytest.importorskip("torch")

from torch.nn.functional import huber_loss, relu, smooth_l1_loss

import lemmacheck


def check_loss(of_errors, **options):
    def loss(q, next_q, reward, discount):
        return of_errors(q - reward - discount * next_q.detach())

    return lemmacheck.check(loss, "td-loss", effort="quick", omit="terminated", **options)


def compute_huber_by_clamp(error):
    inner = error.abs().clamp(max=150)
    return (inner.square() / 2 + 150 * (error.abs() - inner)).mean()


@pytest.mark.parametrize(
    ("of_errors", "form"),
    [
        (compute_huber_by_clamp, "mean of Huber's loss with threshold 150."),
        (lambda error: huber_loss(error, 0 * error, delta=2**0.5), "threshold 1.41421."),
        (lambda error: smooth_l1_loss(error, 0 * error, beta=4, reduction="sum"), "sum of 0.25 × Huber's"),
        (lambda error: (error.square() - relu(error.abs() - 1).square()).mean(), "mean of 2 × Huber's"),
    ],
)
def test_any_way_to_write_hubers_loss_holds(of_errors, form):
    result = check_loss(of_errors)
    assert result.verdict == "holds", result
    assert form in " ".join(result.notes)


def test_a_wrong_loss_is_not_blamed_for_its_gradient_too():
    result = check_loss(lambda error: error.abs().mean(), loss="huber")
    assert result.step("td-value").verdict == "refuted"
    assert result.step("td-gradient").verdict in ("holds", "inconclusive")
    assert "absolute error" in result.step("td-value").cause
