"""Wall time of a thorough check and of the report, with one job and with two. The results must agree."""

import json
import tempfile
from pathlib import Path

from benchmarks.common import build_parser, measure_module, print_table

JOBS = {
    "a thorough check": ["check", "lemmacheck.impl.hedge:Hedge", "--claim", "hedge", "--effort", "thorough"],
    "the report": ["report"],
}


def without_times(path):
    return json.loads(path.read_text(), object_hook=lambda each: each | {"seconds": None})


def measure(name, line):
    with tempfile.TemporaryDirectory() as directory:
        one, two = (
            measure_module(
                "lemmacheck", *line, "--jobs", jobs, "--json", f"{jobs}.json", directory=directory
            )[0]
            for jobs in (1, 2)
        )
        same = without_times(Path(directory, "1.json")) == without_times(Path(directory, "2.json"))
    return name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", "yes" if same else "NO"


def main():
    jobs = (
        {"a quick report": ["report", "--effort", "quick"]}
        if build_parser(__doc__).parse_args().quick
        else JOBS
    )
    print_table(
        ["job", "1 job s", "2 jobs s", "speed-up", "same results"], (measure(*job) for job in jobs.items())
    )


if __name__ == "__main__":
    main()
