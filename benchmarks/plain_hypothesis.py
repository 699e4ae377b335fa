"""Faults found and false alarms on the learners' galleries, beside a plain Hypothesis test in the same time.

The plain test is what a careful user would write. It draws an array of payoffs, steers with `target`, and
asserts a distribution, the bound, and agreement with a reference implementation to within 1e-5. A bound in
expectation it tests on the mean of 20 runs. It gets as much CPU time as lemmacheck took on that subject.
"""

import time
import warnings
from collections import defaultdict

import numpy as np
from hypothesis import HealthCheck, Phase, given, seed, settings, target
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import softmax

from benchmarks.common import build_parser, measure_time, print_table
from examples.gallery import catalogue, full_correct
from examples.gallery.entry import Entry
from lemmacheck.properties.engine.expressions import Expression
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.theory.catalogue import statement

SEED = 2000
SHAPES = st.tuples(st.integers(1, 2000), st.integers(2, 128)) | st.tuples(
    st.integers(1, 200), st.integers(2, 8)
)
PAYOFFS = st.floats(0, 1)


class TimeIsUp(BaseException):
    pass


def play(entry, payoffs, step, explore, run_seed):
    """The regret against each action, after the assertions that hold on every path."""
    rounds, actions = payoffs.shape
    learner = Subject.of(entry.subject)(
        actions=actions, horizon=rounds, step=step, explore=explore, seed=run_seed
    )
    bandit = entry.claim.startswith("exp3") or entry.options.get("feedback") == "bandit"
    mixing = explore if entry.claim == "exp3-explore" else 0
    rng, scores, earned = np.random.default_rng([run_seed, 1]), np.zeros(actions), 0.0
    for payoff in payoffs:
        stated = None
        if hasattr(learner, "strategy"):
            stated = np.array(learner.strategy(), dtype=float)
            assert stated.shape == (actions,)
            assert stated.min() >= 0
            assert abs(stated.sum() - 1) <= 1e-5
        if entry.claim != "regret":
            assert np.abs(stated - (1 - mixing) * softmax(scores) - mixing / actions).max() <= 1e-5
        if bandit:
            action = int(
                learner.act() if hasattr(learner, "act") else rng.choice(actions, p=stated / stated.sum())
            )
            learner.update(action, float(payoff[action]))
            if entry.claim == "exp3":
                scores[action] -= step * (1 - payoff[action]) / stated[action]
            elif mixing:
                scores[action] += mixing / actions * payoff[action] / stated[action]
        else:
            learner.update(payoff.copy())
            scores += step * payoff
        earned += payoff[action] if stated is None else stated @ payoff
    return payoffs.sum(axis=0) - earned


def plain_test(entry, seconds, shapes=SHAPES):
    """Whether the test failed, and the largest regret over its bound that it saw."""
    deadline, closest = time.process_time() + seconds, [0.0]

    @seed(SEED)
    @settings(
        max_examples=10**6,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=(Phase.generate, Phase.target),
        report_multiple_bugs=False,
    )
    @given(
        arrays(float, shapes, elements=PAYOFFS),
        st.floats(0.001, 2),
        st.floats(0.01, 1),
        st.integers(0, 10**6),
    )
    def test(payoffs, step, explore, run_seed):
        if time.process_time() > deadline:
            raise TimeIsUp
        runs = 20 if entry.options.get("feedback") == "bandit" else 1
        regret = np.mean(
            [play(entry, payoffs, step, explore, run_seed + n) for n in range(runs)], axis=0
        ).max()
        if entry.claim == "hedge":
            bound = statement("regret-sharp").right(horizon=len(payoffs), actions=payoffs.shape[1], step=step)
        elif entry.claim == "regret":
            bound = Expression(entry.options["bound"], "bound")(T=len(payoffs), A=payoffs.shape[1])
        else:
            return
        closest.append(float(regret / bound))
        target(closest[-1])
        assert regret <= bound + 1e-6

    try:
        with warnings.catch_warnings(action="ignore"):
            test()
    except TimeIsUp:
        return False, max(closest)
    except Exception:
        return True, max(closest)
    raise AssertionError("The test ran out of examples before it ran out of time.")


def compare_galleries(every):
    groups, differences = defaultdict(list), []
    for prefix in ("full", "bandit"):
        for entry in catalogue.entries(prefix)[::every]:
            result, seconds = measure_time(lambda entry=entry: catalogue.check(entry, SEED))
            ours, plain = result.verdict == "refuted", plain_test(entry, seconds)[0]
            groups[prefix, "faults found" if entry.breaks else "false alarms"].append((ours, plain))
            differences += [str(entry)] * (ours != plain)
    rows = ([*group, len(found), *np.sum(found, axis=0)] for group, found in groups.items())
    print_table(["gallery", "count of", "subjects", "lemmacheck", "plain Hypothesis"], rows)
    print("They differ on:", ", ".join(differences), "\n")


def compare_tightness(sizes):
    for horizon, actions in sizes:
        options = {"bound": full_correct.TUNED_BOUND, "horizon": horizon, "actions": actions}
        entry = Entry(full_correct.tuned, "regret", options)
        result, seconds = measure_time(lambda entry=entry: catalogue.check(entry, SEED))
        plain = plain_test(entry, seconds, (horizon, actions))[1]
        yield f"{horizon:,}", actions, f"{result.tightness:.3f}", f"{plain:.2f}"


def main():
    quick = build_parser(__doc__).parse_args().quick
    sizes = [(1000, 2), (1000, 3), (1000, 10), (1000, 100), (10_000, 10)]
    print_table(
        ["T", "A", "lemmacheck's tightness", "plain Hypothesis"],
        compare_tightness(sizes[:1] if quick else sizes),
    )
    compare_galleries(15 if quick else 1)


if __name__ == "__main__":
    main()
