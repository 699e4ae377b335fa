"""Every gallery at default settings, on seeds that the search was not tuned on.

A faulty subject counts as found only if the row that its entry names is refuted and the case replays.
"""

import sys
from collections import defaultdict
from functools import partial
from statistics import median

from benchmarks.common import build_parser, measure_time, print_table
from examples.gallery import catalogue
from lemmacheck.properties.engine.parallel import Workers

FIRST_SEED = 1000


def trial(prefix, number, seed):
    entry = catalogue.entries(prefix)[number]
    result, seconds = measure_time(lambda: catalogue.check(entry, seed))
    right = catalogue.as_expected(entry, result)
    print(f"{entry}, seed {seed}, {seconds:.1f} s: {result.verdict if right else result}", file=sys.stderr)
    return (prefix, "faulty" if entry.breaks else "correct"), number, right, result.verdict, seconds


def main():
    options = build_parser(__doc__)
    options.add_argument("galleries", nargs="*", default=["full", "bandit", "adaptive", "td"])
    options.add_argument("--jobs", type=int, default=2)
    given = options.parse_args()
    tasks = [
        partial(trial, prefix, number, FIRST_SEED + seed)
        for seed in range(1 if given.quick else 20)
        for prefix in given.galleries
        for number, entry in enumerate(catalogue.entries(prefix))
        if seed < 5 or not entry.breaks
    ]
    groups = defaultdict(list)
    for _, (group, *outcome) in Workers(given.jobs).run(tasks):
        groups[group].append(outcome)
    rows = []
    for group, outcomes in sorted(groups.items()):
        subjects, right, verdicts, seconds = zip(*outcomes, strict=True)
        counts = len(set(subjects)), len(right), sum(right), verdicts.count("refuted")
        rows.append([" ".join(group), *counts, f"{median(seconds):.1f}", f"{max(seconds):.1f}"])
    print_table(
        ["gallery", "subjects", "checks", "as expected", "refuted", "median CPU s", "most CPU s"], rows
    )
    sys.exit(any(row[2] != row[3] for row in rows))


if __name__ == "__main__":
    main()
