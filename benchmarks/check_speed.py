"""A learner's check through Python, the command line and pytest, beside the learner's own bare loop.

The bare loop plays as many rounds as the check did, at as many actions (10 where they vary). It and the
Python call take turns in one warm process, and below a million rounds the better of two turns counts. The
command and pytest include start-up.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import lemmacheck
from benchmarks.common import build_parser, measure_module, measure_time, print_table
from examples.gallery import bandit_correct, full_correct, full_faulty

SEED = 4000
SUBJECTS = {"hedge": full_correct.Plain, "exp3": bandit_correct.Exp3Draws}
SIZES = [(2, 100), (10, 100), (1000, 100), (2, 10**4), (10, 10**4), (1000, 10**4), (100, 10**6)]


def bare_loop(claim, actions, rounds):
    payoffs = np.random.default_rng(0).random((1000, actions))
    learner = SUBJECTS[claim](actions, 0.01, *[0] * (claim == "exp3"))
    for _ in range(rounds // 1000):
        if claim == "hedge":
            for payoff in payoffs:
                learner.strategy()
                learner.update(payoff)
        else:
            for payoff in payoffs:
                learner.strategy()
                action = learner.act()
                learner.update(action, payoff.item(action))


def through_pytest(address, claim, options):
    with tempfile.TemporaryDirectory() as directory:
        test = f"import lemmacheck\ndef test(): lemmacheck.assert_holds({address!r}, {claim!r}, **{options})"
        Path(directory, "test_it.py").write_text(test)
        return measure_module(
            "pytest", directory, "--rootdir", directory, "-c", "/dev/null", "-p", "no:cacheprovider"
        )[0]


def measure(claim, **pins):
    options, subject, turns = {"seed": SEED, **pins}, SUBJECTS[claim], []
    long = pins.get("horizon", 0) >= 10**6
    for _ in range(1 if long else 2):
        result, checking = measure_time(partial(lemmacheck.check, subject, claim, **options))
        turns.append(
            (checking, measure_time(partial(bare_loop, claim, pins.get("actions", 10), result.rounds))[1])
        )
    checking, bare = np.min(turns, axis=0)
    flags = [text for name, value in options.items() for text in (f"--{name}", value)]
    seconds, memory = measure_module("lemmacheck", "check", result.subject, "--claim", claim, *flags)
    times = checking, seconds, through_pytest(result.subject, claim, options)
    sizes = [f"{pins[name]:,}" if name in pins else "unpinned" for name in ("actions", "horizon")]
    return [
        claim,
        *sizes,
        f"{result.rounds:,}",
        *(f"{t:.1f}" for t in times),
        f"{checking / bare:.2f}",
        f"{memory:.0f}",
    ]


def main():
    quick = build_parser(__doc__).parse_args().quick
    lemmacheck.check(full_correct.Plain, "hedge", effort="quick")
    sizes = [] if quick else [{"actions": actions, "horizon": horizon} for actions, horizon in SIZES]
    cases = [
        ("hedge", {}),
        *(("hedge", pins) for pins in sizes),
        ("exp3", {}),
        *(("exp3", pins) for pins in sizes[4:6]),
    ]
    header = [
        "claim",
        "A",
        "T",
        "rounds",
        "Python s",
        "command s",
        "pytest s",
        "Python ÷ bare loop",
        "peak MB",
    ]
    print_table(header, (measure(claim, **pins) for claim, pins in cases))
    refuting = measure_time(partial(lemmacheck.check, full_faulty.Underflows, "hedge", seed=SEED))[1]
    others = {
        "a refutation with shrinking, in Python": refuting,
        "`lemmacheck --help`": min(measure_module("lemmacheck", "--help")[0] for _ in range(5)),
        "`lemmacheck prove`": measure_module("lemmacheck", "prove")[0],
        "`lemmacheck explain one-step`": measure_module("lemmacheck", "explain", "one-step")[0],
    }
    print_table(["job", "s"], ([name, f"{seconds:.2f}"] for name, seconds in others.items()))


if __name__ == "__main__":
    main()
