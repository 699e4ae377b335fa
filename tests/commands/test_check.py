"""`check` and `replay` on the command line: verdicts, files and mistakes."""

import json
import re
import subprocess
import sys

import pytest

from tests.commands.running import run_command, write_learner, write_variant

pytestmark = pytest.mark.usefixtures("working_directory")
SMALL = "--effort quick --horizon 1:50 --actions 2:4"


def test_a_correct_learner_holds(working_directory):
    write_learner()
    status, output = run_command(f"check mine.py:Hedge --claim hedge {SMALL} --json out/result.json")
    result = json.loads((working_directory / "out/result.json").read_text())
    assert (status, result["format"], result["verdict"]) == (0, 1, "holds")
    assert 0.9 < result["tightness"] <= 1
    assert result["rounds"] > 1000
    assert [step["id"] for step in result["steps"]][-3:] == ["one-step-range", "pathwise", "regret-sharp"]
    assert "not a proof" in output


def test_the_printed_command_replays():
    write_learner("\nclass Mine(Hedge):\n    def update(self, v): super().update(2 * v)\n", "my learner.py")
    status, output = run_command(f"check 'my learner.py:Mine' --claim hedge {SMALL}")
    assert status == 1
    assert "2 times as far" in output
    command = re.search(r"Replay: lemmacheck (.*)", output)[1]
    assert run_command(command)[0] == 1
    assert run_command(command.replace(":Mine", ":Hedge"))[0] == 0


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (
            "def strategy(self): raise KeyError('boom')",
            r"runs refuted round 1: it raised KeyError: 'boom' \(mine.py",
        ),
        (
            "def strategy(self): np.linalg.inv(self.scores)",
            r"\(_linalg.py, line \d+, from mine.py, line 16\)",
        ),
        ("def strategy(self): raise SystemExit(0)", "runs refuted round 1: it raised SystemExit"),
        ("def strategy(self): return self.scores * np.nan", r"round 1: x\[0\] is nan"),
        ("def strategy(self): return np.ones(9) / 9", r"shape \(9,\), not \(2,\)"),
        ("def strategy(self): pass", "returned None"),
        ("def strategy(self): return {0: 1.0}", r"returned \{0: 1.0\}"),
        (
            "def __init__(self, actions, step, s={}):\n"
            "    self.step, self.scores = step, s.setdefault(actions, np.zeros(actions))",
            "keeps state",
        ),
        ("def update(self, v): raise ValueError('\\x1b[2J[red]')", r"\\x1b\[2J\[red\]"),
    ],
)
def test_a_broken_subject_is_refuted_in_plain_words(method, message):
    write_variant(method)
    status, output = run_command(f"check mine.py:Mine --claim hedge {SMALL}")
    assert status == 1
    assert re.search(message, output), output


MISTAKES = """
class NoUpdate:
    def __init__(self, actions, step): pass
    def strategy(self): pass

class Needy(Hedge):
    def __init__(self, size, eta): pass

class Unbuildable(Hedge):
    def __init__(self, actions, step): 1 / 0

class LazyImport(Hedge):
    def strategy(self): import not_installed

class LostWeights(Hedge):
    def __init__(self, actions, step): np.load("weights.npy")

instance = Hedge(2, 1)
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.py:Hedge --claim hedge", "no file absent.py"),
        ("mine.py --claim hedge", "Write FILE.py:NAME"),
        ("mine.py:Hedg --claim hedge", "Did you mean 'Hedge'"),
        ("no.such.module:Hedge --claim hedge", "Could not import"),
        ("mine.py:instance --claim hedge", "Name a class or a function"),
        ("mine.py:Unbuildable --claim hedge", "ZeroDivisionError"),
        ("mine.py:NoUpdate --claim hedge", "no method update"),
        ("mine.py:Needy --claim hedge", "needs an argument 'size'"),
        ("mine.py:LazyImport --claim hedge", "not_installed"),
        ("mine.py:LostWeights --claim hedge", "could not load what it needs. FileNotFoundError"),
        ("mine.py:Hedge --claim exp3", "this claim calls update(action, payoff)"),
        ("mine.py:Hedge --claim hegde", "Did you mean 'hedge'"),
        ("mine.py:Hedge --claim regret", "needs --bound"),
        ("mine.py:Hedge --claim regret --bound T", "needs 'step'"),
        ("mine.py:Hedge --claim regret --bound 'sqrt(N)'", "'N' is not a variable here"),
        ('mine.py:Hedge --claim regret --bound \'open("x","w")\'', "not a valid formula"),
        ("mine.py:Hedge --claim regret --step 1 --bound 'sqrt(T-9)'", "has no value at T = 1"),
        ("mine.py:Hedge --claim hedge --bound T", "does not use --bound"),
        ("mine.py:Hedge --claim hedge --step 0", "--step is 0"),
        ("mine.py:Hedge --claim hedge --actions 9:3", "Write LOW:HIGH"),
        ("mine.py:Hedge --claim hedge --actions 10001", "limit of 10,000"),
        ("mine.py:Hedge --claim hedge --horizon 1e8", "limit of 10,000,000"),
        ("mine.py:Hedge --claim hedge --horizon 1e7 --actions 1000", "limit of 2,000,000,000"),
        ("mine.py:Hedge --claim hedge --seed -1", "--seed -1 is not valid"),
        ("mine.py:Hedge --claim hedge --jobs 0", "--jobs is 0"),
        ("mine.py:Hedge --claim hedge --json mine.py/out.json", "Cannot write"),
        ("mine.py:Hedge --claim hedge --save .", "it is a directory"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(working_directory, line, message):
    write_learner(MISTAKES)
    status, output = run_command(f"check {line}")
    assert status == 2
    assert message in output
    assert {path.name for path in working_directory.iterdir()} <= {"mine.py", "__pycache__"}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:80], "not a lemmacheck counterexample"),
        (lambda text: text.replace('"format": 1', '"format": 9'), "Upgrade lemmacheck"),
        (lambda text: text.replace('"actions": 2', '"actions": 0'), "damaged"),
        (lambda text: text.replace('"step": 1.0', '"other": 1.0'), "damaged"),
    ],
)
def test_a_damaged_counterexample_exits_2(working_directory, damage, message):
    write_variant("def update(self, v): pass")
    run_command(f"check mine.py:Mine --claim hedge {SMALL} --save case.json")
    (working_directory / "case.json").write_text(damage((working_directory / "case.json").read_text()))
    status, output = run_command("replay case.json mine.py:Mine")
    assert status == 2
    assert message in output


def test_checking_a_learner_never_imports_torch():
    write_learner()
    script = "import sys, lemmacheck as l; l.check('mine.py:Hedge', 'hedge', effort='quick', horizon=9)"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'torch' not in sys.modules"], check=True)


def test_help_loads_no_heavy_library():
    script = "import sys; from lemmacheck.cli import main; main(['--help'], standalone_mode=False)"
    check = "assert not {'numpy', 'sympy', 'pydantic', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"{script}; {check}"], check=True)
