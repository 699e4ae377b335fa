"""Runs the command line on a learner file in the working directory."""

import shlex
import sys
from pathlib import Path

from click.testing import CliRunner

from lemmacheck.cli import main

COMMAND = [sys.executable, "-m", "lemmacheck"]
HEDGE = """
import numpy as np

class Hedge:
    def __init__(self, actions, step):
        self.step, self.scores = step, np.zeros(actions)

    def strategy(self):
        weights = np.exp(self.scores - self.scores.max())
        return weights / weights.sum()

    def update(self, payoffs):
        self.scores += self.step * payoffs
"""


def write_learner(extra="", name="mine.py"):
    Path(name).write_text(HEDGE + extra)


def write_variant(method):
    """`Mine` is Hedge with one method replaced."""
    write_learner("\nclass Mine(Hedge):\n" + "".join(f"    {line}\n" for line in method.splitlines()))


def run_command(line):
    outcome = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert "Traceback" not in outcome.output
    return outcome.exit_code, " ".join(outcome.output.split())
