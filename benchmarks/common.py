"""What the benchmarks share: their options, their tables and their clock."""

import argparse
import subprocess
import sys
import time


def build_parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--quick", action="store_true", help="a small version, to see that it runs")
    return options


def print_table(header, rows):
    """Prints each row as soon as it is measured."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def measure_time(work, clock=time.process_time):
    start = clock()
    outcome = work()
    return outcome, clock() - start


# A process starts with its parent's peak memory on record, so a small one stands between.
_MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def measure_module(*arguments, directory=None):
    """Runs `python -m ARGUMENTS`, which must succeed. Returns its wall time, and its peak memory in MB."""
    line = [sys.executable, "-c", _MEASURE, sys.executable, "-m", *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(line, cwd=directory).split()))
