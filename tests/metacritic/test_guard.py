"""The guard, its Gaussian process, and the search for a harmful shift."""

from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")
import torch

from lemmacheck import SetupError, metacritic
from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.families import SINE
from lemmacheck.impl.metacritic.family import Fit, Learner, use_random_stream
from lemmacheck.impl.metacritic.gaussian_process import predict_gaussian_process
from lemmacheck.impl.metacritic.guard import predict_guarded
from lemmacheck.impl.metacritic.regression import build_labelled_trace, predict_with_critic
from lemmacheck.impl.metacritic.results import Shift
from lemmacheck.properties.rl.critics import transfer

X, QUERY = np.linspace(-4.5, 4.5, 8), np.linspace(-4, 4, 20)


def sample_sines(task_count, shots=8):
    with use_random_stream(7):
        tasks = SINE.sample(task_count)
        return *SINE.sample_labelled(tasks, shots), *SINE.sample_labelled(tasks, 20)


def test_the_process_commutes_with_a_change_of_units():
    x, y, query, truth = (each.double() for each in sample_sines(10))
    predicted = predict_gaussian_process(x, y, query)
    rescaled = predict_gaussian_process(100 * x + 7, 0.01 * y - 3, 100 * query + 7)
    assert torch.allclose((rescaled + 3) / 0.01, predicted, atol=1e-4)
    assert (predicted - truth).square().median() < 0.01


def test_the_process_fits_several_inputs_and_outputs():
    with use_random_stream(0):
        x, query = torch.randn(2, 3, 40, 2)
    predicted = predict_gaussian_process(x, torch.cat([x.sum(-1, keepdim=True), x.tanh()], -1), query)
    assert (predicted - torch.cat([query.sum(-1, keepdim=True), query.tanh()], -1)).square().mean() < 0.02


def test_the_guard_predicts_each_labelled_point_without_its_label():
    x, y, query, _ = sample_sines(1, shots=5)
    calls = []

    def record_call(inputs, labels, queries):
        calls.append((labels.shape[1], queries[0, inputs.shape[1]].item()))
        return torch.zeros_like(queries)

    assert predict_guarded(record_call, x, y, query).weights.sum().item() == pytest.approx(1)
    assert calls[1:] == [(count, x[0, count].item()) for count in (2, 3, 4)]


def test_a_task_of_the_family_keeps_the_critic_and_a_shifted_one_does_not():
    inside = metacritic.predict("sine", X, 2 * np.sin(X + 1), QUERY)
    assert not inside.critic_lost_weight
    assert np.abs(inside.values - 2 * np.sin(QUERY + 1)).max() < 0.1
    outside, truth = (
        metacritic.predict("sine", X, 3 * np.sin(1.4 * X) + 4, QUERY),
        3 * np.sin(1.4 * QUERY) + 4,
    )
    assert outside.critic_lost_weight
    assert "lost its weight" in str(outside)
    assert np.mean((outside.values - truth) ** 2) < 0.5 < 5 < np.mean((outside.critic_values - truth) ** 2)


@pytest.mark.parametrize(
    ("x", "y"), [([1.0], [2.0]), ([1.0] * 4, [2.0, 2.1, 1.9, 2.0]), ([0, 1, 2, 3], [0] * 4)]
)
def test_degenerate_tasks_get_finite_predictions(x, y):
    assert np.isfinite(metacritic.predict("sine", x, y, QUERY).values).all()


@pytest.mark.parametrize(
    ("family", "x", "y", "message"),
    [
        ("sine", [1, 2], [1], "x has 2 points and y has 1"),
        ("sine", [], [], "from 1 to 500"),
        ("sine", [[1, 2]], [1], r"x has shape \(1, 2\)"),
        ("sine", [1], [float("nan")], "not finite"),
        ("sine", ["one"], [1], "not an array of numbers"),
        ("bandit-2", [1], [1], "needs a regression family"),
    ],
)
def test_bad_arrays(family, x, y, message):
    with pytest.raises(SetupError, match=message):
        metacritic.predict(family, x, y, QUERY)


def test_the_actor_matches_the_critics_own_argmax():
    x, y, query, _ = sample_sines(10)
    critic = metacritic.load_critic("sine")
    with use_random_stream(1):
        learner = Learner("meta-critic", SINE.get_fit("meta-critic"), critic)
        predicted, _ = SINE.predict_labels(learner, x, y, SINE.inputs(x, 256), query)
    assert (predicted - predict_with_critic(critic, x, y, query)).square().mean() < 0.002


def test_ascent_finds_the_maximum_of_a_continuous_head():
    x, y, query, _ = sample_sines(3)
    with use_random_stream(2):
        critic = MetaCritic(Design(1, 1, "continuous"))
    z = critic.encode(build_labelled_trace(x, y))
    best = predict_with_critic(critic, x, y, query)
    for offset in (-0.05, 0.05):
        assert (critic(query, best, z) >= critic(query, (best + offset).clamp(-8, 8), z) - 1e-5).all()


def build_search(monkeypatch, predict_method):
    """The baseline predicts 0 and the method is `predict_method`, so that a search takes no time."""

    def predict_labels(self, learner, x, y, unlabelled, query):
        return predict_method(x, y, query) if learner.method == "scratch" else torch.zeros_like(query), None

    monkeypatch.setattr(metacritic.Regression, "predict_labels", predict_labels)
    learners = {name: Learner(name, Fit(0, 0)) for name in ("scratch", "gaussian-process")}
    return transfer.TransferSearch(replace(SINE, unlabelled=0), learners, "scratch", 8, 0, lambda *_: None)


def test_the_search_finds_the_smallest_harmful_shift(monkeypatch):
    """Inputs have a standard deviation of 2.89, so their mean passes 2.5 at an offset of 1."""
    result = build_search(monkeypatch, lambda x, y, query: 0 * query + 9 * (query.mean() > 2.5)).run_search(
        ""
    )
    assert (result.verdict, result.shift) == ("refuted", Shift(input_offset=1))


def test_a_method_that_is_as_good_is_not_refuted(monkeypatch):
    """Its errors differ from the baseline's on every task, but are lower on average."""
    search = build_search(monkeypatch, lambda x, y, query: 0 * query + 0.1 * y.mean(dim=1, keepdim=True))
    assert search.run_search("").verdict == "holds"
    assert search.confirm_shift(Shift(), attempt=0) is None


def test_transfer_confirms_harm_for_the_shipped_critic(monkeypatch):
    monkeypatch.setattr(transfer, "TASK_COUNT", 40)
    monkeypatch.setattr(transfer, "CHART_MULTIPLES", (0, 1))
    result = metacritic.transfer("sine", seed=1)
    errors = {(score.method, score.size): score.mean for score in result.scores}
    assert result.verdict == "refuted"
    assert errors["meta-critic", result.shift.size] > errors["guarded-critic", result.shift.size]
    assert set(result.example.methods) == {"meta-critic", "guarded-critic", "gaussian-process"}
