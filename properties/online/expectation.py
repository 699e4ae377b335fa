"""Bounds in expectation. One run proves nothing, so an adversary is frozen and tested on fresh seeds."""

from dataclasses import dataclass

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import CaseResult
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.numbers import format_distinct
from lemmacheck.properties.engine.statistics import SEARCH_FALSE_ALARM, SequentialMeanTest
from lemmacheck.properties.learners.phases import Adaptive
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.checker import FLOAT32
from lemmacheck.properties.online.runner import CaseRunner, RunResult
from lemmacheck.properties.online.summary import TrajectorySummary

MAX_TEST_COUNT = 4
"""The most tests that one search makes."""
LEVEL = SEARCH_FALSE_ALARM / 2 / MAX_TEST_COUNT
"""Of each test. The tests of the draws take the other half."""
_PROMISING_SAMPLE_COUNT = 100
"""A test that is on course to end within this many runs may outlast its budget."""
_PROMISING_COST = 300_000
"""Except in shrinking, so may one that is on course to end within this cost."""
_MAX_SURPRISAL = 30
"""Draws that follow their strategies repeat with probability e⁻³⁰ at most."""
DETERMINISTIC = (
    "It drew the same actions on every seed, so it is deterministic. If it is meant to be random, seed its "
    "generator from the argument `seed`. If its theorem assumes random payoffs, as UCB's does, add "
    "--environment iid."
)


@dataclass
class MeanResult(CaseResult):
    test: SequentialMeanTest | None = None
    summary: TrajectorySummary | None = None
    """The mean of the runs."""
    regret: float = 0.0
    bound: float = 0.0
    """Their mean regret against the case's comparator, and their mean bound."""
    has_fixed_draws: bool = False
    """Whether the learner states mixed strategies, yet draws the same actions on every seed."""
    failed_run: tuple[LearnerCase, RunResult] | None = None
    """A run that failed another check."""

    @property
    def is_above_bound(self) -> bool:
        return self.test is not None and bool(self.test.samples) and self.test.mean > self.test.bound


def run_mean_test(runner: CaseRunner, case: LearnerCase, min_count: int, budget: float) -> MeanResult:
    """Test the bound on `min_count` runs, and on more while the mean is above it and `budget` lasts."""
    assert case.comparator is not None
    length, setting = case.program.length, runner.setting
    result = MeanResult({id: CheckState() for id in runner.theorem.check_ids}, cost=0)
    seeds, fingerprints, count = np.random.default_rng(case.seed), set[int](), 0
    error = float(FLOAT32.bound_regret_error(length, case.actions, setting.magnitude))
    promising_count = max(_PROMISING_SAMPLE_COUNT, 0 if runner.is_shrinking else _PROMISING_COST // case.cost)
    while length >= runner.get_first_round(case) and not (result.test and result.test.is_rejected):
        is_promising = result.test is not None and result.test.may_reject_within(promising_count)
        if count >= min_count and not (result.is_above_bound and (result.cost < budget or is_promising)):
            break
        sample = case.build_sample(int(seeds.integers(2**32)))
        run = runner.run_case(sample)
        result.cost, result.coverage, count = result.cost + run.cost, run.coverage, count + 1
        for id, state in run.checks.items():
            if state.failure:
                result.failed_run = result.failed_run or (sample, run)
            else:
                result.checks[id].merge(state)
        if not run.checkers:
            # The other checks report why. Leaving the run out would bias the mean, so the test ends.
            break
        fingerprints.add(run.fingerprints[0])
        if len(fingerprints) == 1 and (count - 1) * run.surprisal > _MAX_SURPRISAL:
            result.has_fixed_draws = True
            break
        # The runs of a batch are independent, unless they share a delay or the learner's random numbers.
        is_shared = case.delay or (runner.has_act and len(set(run.fingerprints)) == 1)
        for checker in run.checkers[:1] if is_shared else run.checkers:
            _add_sample(result, runner, case, checker.summary, error)
        if not result.bound < length * setting.width:
            return result
    _record_outcome(result, result.checks[runner.theorem.check], case, setting.comparator)
    return result


def _add_sample(
    result: MeanResult, runner: CaseRunner, case: LearnerCase, summary: TrajectorySummary, error: float
) -> None:
    def read_sides(summary: TrajectorySummary) -> tuple[float, float]:
        regrets, bounds = np.broadcast_arrays(summary["regrets"][-1], summary["bounds"][-1])
        return float(regrets[(case.comparator or 0) % len(regrets)]), float(
            bounds[(case.comparator or 0) % len(regrets)]
        )

    regret, bound = read_sides(summary)
    if result.test is None or result.summary is None:
        result.test = SequentialMeanTest(bound, _compute_lowest_regret(runner, case, summary) - error, LEVEL)
        result.summary = summary
    else:
        result.summary.merge_run(summary)
    result.regret, result.bound = read_sides(result.summary)
    if bound > result.test.bound * (1 + 1e-12):
        # A bound that depends on the run is random. The test needs a ceiling on it, so it starts again.
        result.test = SequentialMeanTest(2 * bound, result.test.lowest, result.test.level / 2)
    else:
        result.test.add_sample(regret - error + (result.test.bound - bound))


def _record_outcome(result: MeanResult, check: CheckState, case: LearnerCase, comparator: str) -> None:
    if result.has_fixed_draws:
        check.remark = "act() draws the same actions on every seed, so no mean can be taken. Use `seed`"
    elif result.test and result.summary and result.test.is_rejected:
        mean, bound = format_distinct(result.regret, result.bound)
        against = {
            "fixed": f"action {case.comparator}",
            "switching": "the best sequence",
            "swap": f"the swaps {case.swaps}",
        }
        detail = (
            f"pseudo-regret {mean} > {bound} after {case.program.length:,} rounds "
            f"(the mean of {result.summary.run_count:,} fresh seeds, against {against[comparator]})"
        )
        cause = f"an adversary can predict its draws. {DETERMINISTIC}" if case.delay else ""
        check.failure = Failure(detail, cause, case.program.length, result.regret, result.bound)
    elif result.test and len(result.test.samples) > 1:
        check.record_pass(
            len(result.test.samples), (result.regret, result.bound), result.regret / max(result.bound, 1e-9)
        )


def _compute_lowest_regret(runner: CaseRunner, case: LearnerCase, summary: TrajectorySummary) -> float:
    """No run's regret against the comparator is lower: it is that of playing the best action every round."""
    if runner.setting.comparator == "switching" and not case.delay:
        return float(summary["regrets"][-1, 0] + summary["earned"][-1] - summary["best"][-1])
    lowest, size = 0.0, max(1, 2**16 // case.actions)
    for phase in case.program.phases:
        if isinstance(phase, Adaptive) or runner.setting.comparator != "fixed":
            lowest -= phase.length
            continue
        for start in range(0, phase.length, size):
            rounds = range(start, min(start + size, phase.length))
            payoffs = np.broadcast_to(phase.build_payoffs(rounds, case.actions), (len(rounds), case.actions))
            lowest += float((payoffs[:, case.comparator] - payoffs.max(axis=1)).sum())
    return lowest * runner.setting.width
