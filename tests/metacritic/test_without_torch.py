"""Without the torch extra the commands say how to get it, and the shipped records can still be read."""

import subprocess
import sys

import pytest


def without_torch(code, *arguments):
    hide = "import sys; sys.modules.update(torch=None, gymnasium=None, safetensors=None)\n"
    return subprocess.run([sys.executable, "-c", hide + code, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("verb", ["train", "evaluate", "check", "transfer"])
def test_the_commands_exit_2(verb):
    result = without_torch("from lemmacheck.cli import main; main()", "metacritic", verb, "sine")
    assert result.returncode == 2
    assert "pip install" in result.stderr
    assert "Traceback" not in result.stderr


def test_help_works():
    result = without_torch("from lemmacheck.cli import main; main()", "metacritic", "train", "--help")
    assert (result.returncode, "--device" in result.stdout) == (0, True)


def test_the_records_load():
    result = without_torch(
        "from lemmacheck.impl.metacritic.results import shipped_evaluations\n"
        "print(*(record.family for record in shipped_evaluations()))"
    )
    assert result.stdout.split() == [
        "sine",
        "sine-linear",
        "sine-shifted",
        "bandit-2",
        "bandit-4",
        "bandit-6",
        "cartpole",
        "cartpole-hidden",
    ]
