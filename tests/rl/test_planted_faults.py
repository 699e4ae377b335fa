"""Five faults, each planted in our own Meta-Critic, must fail the property suite."""

from dataclasses import replace

import pytest

pytest.importorskip("torch")

from lemmacheck.impl.metacritic import critic, td, traces
from lemmacheck.properties.property import properties
from lemmacheck.properties.suite import test_td_training as training

WINDOW, ENCODE = traces.get_trace_window, critic.Encoder.forward


def refutes(row):
    step = properties()[row].search().step(row)
    return step.verdict == "refuted" and step.left is not None


@pytest.mark.parametrize("row", ["td-floor", "td-split"])
def test_a_trace_that_includes_its_step(monkeypatch, row):
    monkeypatch.setattr(traces, "get_trace_window", lambda t, k: WINDOW(t + 1, k))
    assert refutes(row)


def test_the_present_z_for_the_next(monkeypatch):
    monkeypatch.setattr(td, "compute_embeddings", lambda network, batch, _: [network.encode(batch.trace)] * 2)
    assert refutes("td-split")


@pytest.mark.parametrize("row", ["td-split", "td-ceiling"])
def test_no_terminal_mask(monkeypatch, row):
    monkeypatch.setattr(td, "get_continuation_mask", lambda terminated, _: terminated | True)
    assert refutes(row)


def test_an_encoder_without_gradient(monkeypatch):
    monkeypatch.setattr(critic.Encoder, "forward", lambda self, trace: ENCODE(self, trace).detach())
    with pytest.raises(AssertionError):
        training.test_one_step_moves_every_parameter_tensor("discrete", "semi")


def test_a_loss_that_broadcasts(monkeypatch):
    def td_error(q, next_q, reward, terminated, truncated, discount, *, gradient):
        return q - (reward + discount * ~terminated * next_q).flatten()

    monkeypatch.setattr(td, "td_error", td_error)
    monkeypatch.setattr(td, "td_loss", lambda error, weight, *_: (weight * error.square()).mean(1).sum())
    assert refutes("td-split")


def test_the_true_values_have_no_loss_where_nothing_is_random():
    """So it is the noise that refutes `false-zero-loss`, and not a poor fit."""
    row = properties()["false-zero-loss"]
    certain = row.cases.filter(
        lambda case: case.family.policy.size == 1 and case.family.ends.min() in (0, 1)
    ).filter(lambda case: case.family.reward_probabilities.max() == 1)
    assert replace(row, cases=certain, case_count=5).search().verdict == "holds"
