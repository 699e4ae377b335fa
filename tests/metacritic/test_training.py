"""Training learns, repeats, and survives a kill."""

import random
import subprocess
import sys
import time

import numpy as np
import pytest

pytest.importorskip("torch")
import torch

from lemmacheck import SetupError, metacritic
from lemmacheck.impl.metacritic import training
from lemmacheck.impl.metacritic.checkpoints import read_checkpoint


def same_weights(one, other):
    (_, first), (_, second) = read_checkpoint(one), read_checkpoint(other)
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def test_a_short_run_learns_what_no_blind_critic_can(tmp_path):
    path = tmp_path / "sine.safetensors"
    record = metacritic.train("sine", out=path, steps=500, tasks=32, rate=0.01)
    methods = ["meta-critic", "blind-critic"]
    result = metacritic.evaluate("sine", checkpoint=path, methods=methods, tasks=40, budgets=[8])
    assert record.losses[-1][1] < record.losses[0][1] / 4
    assert result.score("meta-critic", 8).interval[1] < result.score("blind-critic", 8).interval[0] / 2


def test_a_killed_run_resumes_to_the_same_weights(tmp_path, capsys):
    killed, whole = tmp_path / "killed.safetensors", tmp_path / "whole.safetensors"
    command = ["metacritic", "train", "bandit-2", "--steps", "160", "--tasks", "4", "--out", killed]
    with subprocess.Popen([sys.executable, "-m", "lemmacheck", *command]) as process:
        while not killed.exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    stopped = read_checkpoint(killed)[0].training.step
    assert 0 < stopped < 160
    notes = metacritic.evaluate("bandit-2", checkpoint=killed, methods=["meta-critic"], tasks=2).notes
    assert f"The training of meta-critic stopped at step {stopped} of 160." in notes
    load_for_resume = metacritic.train("bandit-2", steps=160, tasks=4, out=killed)
    assert f"Resuming {killed} at step {stopped} of 160." in capsys.readouterr().err
    assert load_for_resume.losses == metacritic.train("bandit-2", steps=160, tasks=4, out=whole).losses
    assert same_weights(killed, whole)


@pytest.mark.parametrize(("family", "method"), [("sine", "maml"), ("cartpole", "meta-critic")])
def test_the_seed_decides_the_run_and_leaves_the_callers_generators_alone(tmp_path, family, method):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002

    before = states()
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        metacritic.train(family, method=method, out=tmp_path / name, steps=2, tasks=2, seed=seed)
    assert same_weights(tmp_path / "first", tmp_path / "again")
    assert not same_weights(tmp_path / "first", tmp_path / "other")
    assert states() == before


def test_another_run_is_replaced_only_on_request(tmp_path, capsys):
    path = tmp_path / "run"
    metacritic.train("sine", out=path, steps=2, tasks=2)
    stored = path.read_bytes()
    metacritic.train("sine", out=path, steps=2, tasks=2)
    assert "Nothing to do" in capsys.readouterr().err
    with pytest.raises(SetupError, match=r"holds a run with seed 0, not 1\..*--restart"):
        metacritic.train("sine", out=path, steps=2, tasks=2, seed=1)
    assert path.read_bytes() == stored
    assert metacritic.train("sine", out=path, steps=2, tasks=2, seed=1, restart=True).seed == 1


def test_a_file_of_another_kind_is_not_overwritten(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("mine")
    with pytest.raises(SetupError, match="is not a lemmacheck checkpoint"):
        metacritic.train("sine", out=path, steps=2)
    assert path.read_text() == "mine"


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    flushes = iter([None])

    def fsync(_):
        if next(flushes, "full") == "full":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fsync)
    monkeypatch.setattr(training, "SAVE_SECONDS", 0)
    with pytest.raises(SetupError, match="No space left"):
        metacritic.train("sine", out=tmp_path / "run", steps=20, tasks=2)
    assert [read_checkpoint(path)[0].training.step for path in tmp_path.iterdir()] == [5]


def test_divergence_is_an_error_and_is_not_saved(tmp_path):
    with pytest.raises(SetupError, match="Lower the rate"):
        metacritic.train("sine", out=tmp_path / "run", steps=5, tasks=2, rate=1e12)
    assert not list(tmp_path.iterdir())
