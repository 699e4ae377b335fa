"""Checkpoints of every released format still predict as they did, and resume. Never regenerate them."""

import shutil
from pathlib import Path

import pytest

pytest.importorskip("torch")
import torch

from lemmacheck import metacritic
from lemmacheck.impl.metacritic.checkpoints import load_checkpoint
from lemmacheck.impl.metacritic.regression import build_labelled_trace

CRITIC = Path(__file__).with_name("1") / "unfinished-critic.safetensors"
ACTOR = Path(__file__).with_name("1") / "actor.safetensors"
SLOPES = metacritic.Regression(
    name="slopes",
    sample=lambda count: torch.randn(count, 1),
    inputs=lambda tasks, count: torch.randn(len(tasks), count, 1),
    label=lambda tasks, x: tasks[:, None] * x,
    design=metacritic.Design(1, 1, "quadratic", embedding=2, memory=3, reader=3, width=4),
    budgets=(2,),
)
X = torch.tensor([[[-1.0], [2.0]]])


def test_a_critic_gives_the_values_that_it_gave_when_saved():
    critic = load_checkpoint(CRITIC, SLOPES).model
    q = critic(X, torch.ones_like(X), critic.encode(build_labelled_trace(X, 3 * X)))
    assert q.flatten().tolist() == pytest.approx([-1.230498, -1.059082], abs=1e-5)


def test_an_actor_takes_the_actions_that_it_took_when_saved():
    assert load_checkpoint(ACTOR, SLOPES).model(X).flatten().tolist() == pytest.approx(
        [0.211326, 0.178299], abs=1e-5
    )


def test_an_unfinished_run_resumes(tmp_path):
    path = shutil.copy(CRITIC, tmp_path)
    stored = load_checkpoint(CRITIC, SLOPES)
    assert stored.training.step == 5
    assert len(stored.moments) == len(list(stored.model.parameters()))
    record = metacritic.train(SLOPES, out=path, steps=10, tasks=4)
    assert record.step == 10
    assert record.losses[:1] == stored.training.losses
