"""Standard checks of RL code, each beside the check that it should cost about as much as.

Times are CPU seconds: in one process without imports, and as a whole command.
"""

import resource
import subprocess
import sys
import time

import lemmacheck
from benchmarks.common import build_parser, print_table
from examples.gallery import td_collectors, td_jax, td_losses, td_signatures
from lemmacheck.impl.returns import lambda_return
from lemmacheck.impl.targets import compute_masked_return

PAIRS = {
    "JAX `scan`, and torch": [
        (td_jax.scanned_gae, "td-return", td_jax.TRAJECTORY),
        (td_signatures.trajectory_gae, "td-return", td_jax.TRAJECTORY),
    ],
    "JAX loop in Python, and torch": [
        (td_jax.unrolled_return, "td-return", {}),
        (lambda_return, "td-return", {}),
    ],
    "JAX loss, and torch": [
        (td_jax.stopped_loss, "td-loss", {}),
        (td_losses.subtracts_the_flag, "td-loss", {}),
    ],
    "NumPy `rollout`, and `td-return`": [
        (td_collectors.same_step_collector, "rollout", {}),
        (compute_masked_return, "td-return", {}),
    ],
}


def measure_in_process(subject, claim, options):
    start = time.process_time()
    lemmacheck.assert_holds(subject, claim, seed=100, **options)
    return time.process_time() - start


def measure_command(subject, claim, options):
    address = f"{subject.__module__}:{subject.__name__}"
    flags = [f"--{name}={value}" for name, value in options.items()]
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [sys.executable, "-m", "lemmacheck", "check", address, "--claim", claim, *flags],
        check=True,
        capture_output=True,
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start


def build_row(name):
    row = [name]
    for measure in (measure_in_process, measure_command):
        first, second = (measure(*check) for check in PAIRS[name])
        row += [f"{first:.1f}, {second:.1f}", f"{first / second:.1f}"]
    return row


def main():
    names = list(PAIRS)[-1:] if build_parser(__doc__).parse_args().quick else PAIRS
    lemmacheck.check(lambda_return, "td-return", effort="quick")
    print_table(["checks", "in process, s", "ratio", "command, s", "ratio"], map(build_row, names))


if __name__ == "__main__":
    main()
