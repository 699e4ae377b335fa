"""Runs `prove --goal` on a TOML file with the arrays `true` and `false`, whose rows are [goal, *given]."""

import argparse
import statistics
import sys
import time
import tomllib
from collections import Counter
from pathlib import Path

import lemmacheck


def run_goal(goal, given):
    """Return the status, or "error" for text that is refused, and the CPU time in seconds."""
    start = time.process_time()
    try:
        status = lemmacheck.prove(goal=goal, given=given).step("goal").status
    except lemmacheck.SetupError:
        status = "error"
    return status, time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=Path(__file__).with_name("goals.toml"))
    parser.add_argument("--quick", action="store_true", help="only every tenth goal")
    arguments = parser.parse_args()
    goals = tomllib.loads(arguments.file.read_text(encoding="utf-8"))
    rows, wrong_count = [], 0
    for label, expected, wrong in (("true", "proved", "refuted"), ("false", "refuted", "proved")):
        counts, times = Counter(), []
        for goal, *given in goals[label][:: 10 if arguments.quick else 1]:
            status, seconds = run_goal(goal, given)
            counts[status] += 1
            times.append(seconds)
            if status != expected:
                print(f"{label}, but {status} after {seconds:.1f} s: {goal}  given {given}", flush=True)
        wrong_count += counts[wrong]
        figures = [counts.total(), counts["proved"], counts["refuted"]]
        rows.append([label, *figures, f"{statistics.median(times):.2f}", f"{max(times):.1f}"])
    print("\n| goals | count | proved | refuted | median CPU s | maximum CPU s |\n|---|--:|--:|--:|--:|--:|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |")
    return bool(wrong_count)


if __name__ == "__main__":
    sys.exit(main())
