"""Runs benchmarks one after another, each in its own process. By default, those that measure speed."""

import subprocess
import sys

from benchmarks.common import build_parser

SPEED = [
    "release_speed",
    "learner_speed",
    "check_speed",
    "audit_accuracy",
    "td_speed",
    "metacritic_speed",
    "scaling",
]
QUALITY = [
    "galleries",
    "plain_hypothesis",
    "growth",
    "td_bounds",
    "metacritic_seeds",
    "statement_tightness",
    "mutation",
]

options = build_parser(__doc__)
options.add_argument("--all", action="store_true", help=f"also {', '.join(QUALITY)}, which take hours")
given, failed = options.parse_args(), False
for name in SPEED + QUALITY * given.all:
    print(f"## {name}\n", flush=True)
    failed |= bool(subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *["--quick"] * given.quick]))
sys.exit(failed)
