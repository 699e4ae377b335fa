"""The checkout beside the last release: CPU time of whole commands, taking turns on one core."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import build_parser, print_table

RELEASE = "cee55ea"
ROOT = Path(__file__).parents[1]
SEED = 4100
CHECKS = [
    ("Hedge", "hedge", {}),
    ("Hedge", "hedge", {"actions": 2, "horizon": 100}),
    ("Hedge", "hedge", {"actions": 1000, "horizon": 10_000}),
    ("Exp3", "exp3", {}),
    ("Exp3", "exp3", {"actions": 1000, "horizon": 10_000}),
    ("Exp3Explore", "exp3-explore", {}),
    ("build_tuned_hedge", "regret", {"bound": "sqrt(T*log(A)/2)"}),
    ("compute_return", "td-return", {}),
    ("compute_return", "td-return", {"horizon": 2000}),
    ("compute_loss", "td-loss", {}),
    ("build_critic", "meta-critic", {}),
]
AUDITS = [(10, 100), (10, 300_000), (2, 1_000_000), (1000, 3000)]
"""(actions, rounds)."""


def list_jobs(directory):
    """Yield each job's name, the release's arguments to Python, the checkout's, and the expected status."""
    command = ["-m", "lemmacheck"]
    for index, (subject, claim, options) in enumerate(CHECKS):
        flags = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        line = [*command, "check", f"subjects.py:{subject}", "--claim", claim, "--seed", str(SEED), *flags]
        yield f"`check --claim {' '.join([claim, *flags])}`", line, line, 0
        if not options and claim in ("hedge", "td-return"):
            call = f"lemmacheck.assert_holds(subjects.{subject}, {claim!r}, seed={SEED})"
            script = f"import lemmacheck, subjects\ndef test_claim(): {call}\n"
            (directory / f"test_{index}.py").write_text(script)
            for name, line in (
                ("Python", ["-c", f"{script}test_claim()"]),
                ("pytest", ["-m", "pytest", f"test_{index}.py"]),
            ):
                yield f"`{claim}` through {name}", line, line, 0
    line = [*command, "check", "subjects.py:UnderflowingHedge", "--claim", "hedge", "--seed", str(SEED)]
    yield "a refutation", line, line, 1
    yield "a refutation, now with `--fail-fast`", line, [*line, "--fail-fast"], 1
    for actions, rounds in AUDITS:
        write_log(directory / f"{rounds}.csv", actions, rounds)
        line = [*command, "audit", f"{rounds}.csv", "--claim", "hedge", "--step", "0.004"]
        yield f"`audit`, {rounds:,} rounds of {actions} actions", line, line, 0
    yield "`prove regret-sharp`", [*command, "prove", "regret-sharp"], [*command, "prove", "regret-sharp"], 0
    release_ids = [step["id"] for step in json.loads(prove_release(directory))["steps"]]
    yield "`prove`, the release's statements", [*command, "prove"], [*command, "prove", *release_ids], 0
    line = [*command, "report", "--jobs", "1", "--seed", str(SEED), "--out"]
    yield "`report`, each with all of its statements and claims", [*line, "before"], [*line, "after"], 0


def prove_release(directory):
    measure_command(
        directory, directory / "release", ["-m", "lemmacheck", "prove", "--json", "proofs.json"], 0
    )
    return (directory / "proofs.json").read_text()


def write_log(path, actions, rounds):
    payoffs = np.random.default_rng(SEED).random((rounds, actions))
    scores = 0.004 * (payoffs.cumsum(axis=0) - payoffs)
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    header = ",".join(f"{name}_{action}" for name in ("prob", "payoff") for action in range(actions))
    rows = np.hstack([weights / weights.sum(axis=1, keepdims=True), payoffs])
    np.savetxt(path, rows, "%.17g", ",", header=header, comments="")


def measure_command(directory, checkout, arguments, expected_status):
    """Return the CPU seconds of a command and of its children."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    process = subprocess.run(
        [sys.executable, *arguments], cwd=directory, env=environment, capture_output=True, text=True
    )
    if process.returncode != expected_status:
        sys.exit(f"{arguments} exited {process.returncode} in {checkout}:\n{process.stdout}{process.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare_job(directory, turn_count, name, release_line, checkout_line, expected_status):
    sides = (directory / "release", release_line), (ROOT, checkout_line)
    turns = [
        [measure_command(directory, *side, expected_status) for side in sides] for _ in range(turn_count)
    ]
    release, checkout = np.min(turns, axis=0)
    return name, f"{release:.2f}", f"{checkout:.2f}", f"{release / checkout:.2f}"


def main():
    options = build_parser(__doc__)
    options.add_argument("--only", default="", help="run the jobs whose name contains this text")
    given = options.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        archive = subprocess.check_output(["git", "archive", "--prefix=release/", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=directory, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", directory / "release"], check=True)
        shutil.copy(ROOT / "benchmarks/subjects.py", directory)
        jobs = (job for job in list_jobs(directory) if given.only in job[0])
        rows = (compare_job(directory, 1 if given.quick else 2, *job) for job in jobs)
        print_table(["job", "release s", "now s", "speed-up"], rows)


if __name__ == "__main__":
    main()
