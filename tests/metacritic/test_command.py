"""`lemmacheck metacritic`, as a user types it."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lemmacheck.cli import main

pytest.importorskip("torch")
import lemmacheck
from lemmacheck import metacritic
from lemmacheck.impl.metacritic.results import SHIPPED

ASYNC_FAMILY = """
import gymnasium

def make_pole():
    return gymnasium.make("CartPole-v1")

def make_family():
    import torch
    from lemmacheck.metacritic import Control, Design

    return Control(
        name="poles",
        sample=lambda count: torch.rand(count, 1),
        environment=lambda tasks: gymnasium.vector.AsyncVectorEnv([make_pole] * len(tasks)),
        design=Design(4, 2),
    )
"""


pytestmark = pytest.mark.usefixtures("working_directory")


def run_line(line):
    return CliRunner().invoke(main, shlex.split(line)[1:], catch_exceptions=False)


def test_an_untaught_critic_misses_its_goals():
    trained = run_line("lemmacheck metacritic train bandit-4 --steps 2 --out 'my run/critic' --json run.json")
    assert trained.exit_code == 0
    assert "step 2 of 2: loss" in trained.stderr
    assert json.loads(Path("run.json").read_text())["step"] == 2
    suggested = trained.stdout.split("Next: ")[1]
    scored = run_line(f"{suggested} --tasks 50 --budget 20 --method meta-critic --method bayes")
    assert (scored.exit_code, scored.stdout.split()[0]) == (1, "refuted")


def test_the_json_keeps_the_contract_and_its_command_repeats_it():
    assert (
        run_line("lemmacheck metacritic evaluate bandit-2 --tasks 5 --budget 10 --json first.json").exit_code
        == 3
    )
    first = json.loads(Path("first.json").read_text())
    assert {"format", "verdict", "tightness", "rounds", "steps"} <= first.keys()
    assert [step["id"] for step in first["steps"]] == ["near-bayes-10"]
    critic_scores = first["scores"][0]
    assert (critic_scores["method"], critic_scores["budget"]) == ("meta-critic", 10)
    assert critic_scores["interval"][0] < critic_scores["mean"] < critic_scores["interval"][1]
    run_line(f"{first['command']} --json again.json")
    assert json.loads(Path("again.json").read_text())["scores"] == first["scores"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train sin", "Did you mean 'sine'?"),
        ("train absent.py:family", "There is no file absent.py"),
        ("train sine --method scratch", "no method to train called 'scratch'"),
        ("train sine --steps 0", "steps must be a whole number from 1"),
        ("train sine --tasks 1000000", "tasks must be a whole number from 1 to 10,000"),
        ("train sine --rate nan", "rate must be a positive number"),
        ("train sine --seed -1", "seed must be a whole number"),
        ("train sine --device gpu", "cannot use the device 'gpu'"),
        ("train sine --out .", "it is a directory"),
        ("evaluate sine --json .", "it is a directory"),
        ("evaluate sine --budget 50", "A budget of shots must be a whole number from 4 to 8"),
        ("evaluate sine --method bayes", "no method for sine called 'bayes'"),
        ("transfer cartpole", "needs a regression family"),
        ("transfer sine --method gaussian-process", "is the baseline"),
        ("check sine --min-gain 0.5", "bandits only"),
        ("evaluate sine --tasks 1", "tasks must be a whole number from 2"),
    ],
)
def test_bad_usage(words, message):
    result = run_line(f"lemmacheck metacritic {words}")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "words",
    [
        "train sine --steps 1 --out new --json new",
        "train sine --steps 1 --json sine.meta-critic.safetensors",
        "train sine --steps 1 --out critic --json ./critic",
        "train sine --steps 1 --out other --json critic",
        "train sine --steps 1 --out notes.safetensors --restart",
        "evaluate sine --checkpoint critic --json critic",
        "check sine --checkpoint critic --json critic",
        "transfer sine --checkpoint critic --json critic",
    ],
)
def test_an_output_destroys_no_file(words):
    shutil.copy(SHIPPED / "sine.meta-critic.safetensors", "critic")
    Path("notes.safetensors").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_line(f"lemmacheck metacritic {words}")
    assert (result.exit_code, "Cannot write" in result.stderr) == (2, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_checkpoint_may_replace_an_empty_file_and_json_may_go_to_standard_output():
    Path("critic").touch()
    result = run_line("lemmacheck metacritic train bandit-2 --steps 1 --tasks 2 --out critic --json -")
    assert json.loads(result.stdout)["step"] == 1
    assert Path("critic").stat().st_size > 0


@pytest.mark.parametrize("family", ["bandit-2 --min-gain 0.9", "sine", "cartpole-hidden"])
def test_a_shipped_checkpoint_obeys_the_bounds(family):
    assert run_line(f"lemmacheck metacritic check {family} --effort quick --json result.json").exit_code == 0
    verdicts = {step["id"]: step["verdict"] for step in json.loads(Path("result.json").read_text())["steps"]}
    assert {verdicts[check] for check in ("critic-loss", "td-error", "td-ceiling", "td-floor")} == {"holds"}


def test_an_untrained_checkpoint_misses_its_gain_and_the_case_replays():
    run_line("lemmacheck metacritic train bandit-2 --steps 1 --tasks 2 --out critic")
    result = metacritic.check_bounds("bandit-2", "critic", min_gain=0.5, effort="quick", fail_fast=True)
    replayed = lemmacheck.replay(result.counterexample, metacritic.make_subject("bandit-2", "critic"))
    assert result.step("critic-gain").verdict == replayed.verdict == "refuted"


def test_a_family_in_a_file_runs_on_subprocess_environments():
    Path("poles.py").write_text(ASYNC_FAMILY)
    arguments = shlex.split("-m lemmacheck metacritic train poles.py:make_family --steps 1 --tasks 2")
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    assert Path("poles.meta-critic.safetensors").exists()
