"""Finds the adversaries with the largest pseudo-regret, and settles the check of a bound in expectation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.case import SETUP_COST, LearnerCase
from lemmacheck.properties.online.charts import record_worst_case
from lemmacheck.properties.online.expectation import DETERMINISTIC, MAX_TEST_COUNT, MeanResult
from lemmacheck.properties.online.runner import CaseRunner, RunResult
from lemmacheck.properties.online.summary import TrajectorySummary

SHORT_LENGTH = 2000
"""Tightness is measured at horizons up to this where it can be, so that the mean rests on many runs."""
MAX_RUN_COUNT = 30
"""A candidate that still has the highest mean after this many runs needs no more."""

type Objective = Callable[[TrajectorySummary], Array]


def compute_ratios(summary: TrajectorySummary) -> Array:
    return summary["regrets"] / np.maximum(summary["bounds"], 1e-9)


def estimate_evidence_rates(summary: TrajectorySummary) -> Array:
    """Roughly how fast the logarithm of the test's statistic would grow, for each round of its cost."""
    lowest = summary["regrets"] + (summary["earned"] - summary["best"])[:, None]
    excess = (summary["regrets"] - summary["bounds"]) / np.maximum(summary["bounds"] - lowest, 1e-9)
    return np.asarray(np.log1p(np.maximum(excess, 0)) / (SETUP_COST + summary.rounds[:, None]))


@dataclass
class Candidate:
    """An adversary, with its mean run so far."""

    case: LearnerCase
    summary: TrajectorySummary
    is_due: NDArray[np.bool]
    """Where in the summary the bound is claimed, and could fail."""
    swap_gains: Array | None
    run_count: int = 1

    def maximize_objective(self, objective: Objective) -> tuple[float, int, int]:
        """The highest value, with its round and its comparator."""
        table = np.where(self.is_due, objective(self.summary), -np.inf)
        index, comparator = np.unravel_index(table.argmax(), table.shape)
        return float(table[index, comparator]), int(self.summary.rounds[index]), int(comparator)


class CandidateSelector:
    def __init__(self, search: Search[LearnerCase]) -> None:
        self.search, self.runner = search, search.subject
        self.check = search.recorder.checks.get(self.runner.theorem.check)
        self.candidates: list[Candidate] = []

    runner: CaseRunner

    def add_candidate(self, case: LearnerCase, result: RunResult) -> float:
        """Keep a run as a candidate if it can be one. Return its last regret/bound."""
        is_forced = any(phase.force is not None for phase in case.program.phases)
        # Against an adaptive adversary the best sequence is random, so it cannot be frozen.
        is_unfrozen = self.runner.setting.comparator == "switching" and case.program.adaptive
        if self.check is None or not result.checkers or is_forced or is_unfrozen:
            return 0.0
        first, *others = result.checkers
        summary, rounds = first.summary, first.summary.rounds[:, None]
        for checker in others:
            summary.merge_run(checker.summary)
        is_due = (rounds >= first.first_round) & (summary["bounds"] < rounds * self.runner.setting.width)
        if is_due.any():
            self.candidates.append(Candidate(case, summary, is_due, first.state.get("swap gains")))
        else:
            self.check.vacuous = True
        return float(compute_ratios(summary)[-1].max())

    def settle_bound(self, budget: int) -> None:
        """Spend `budget` on tightness, or more if all runs are long, and six times that on an excess."""
        is_deterministic = bool(self.candidates) and self._is_deterministic()
        if is_deterministic:
            self._randomize_start()
        if not self.candidates or self.check is None:
            return
        # Where every run is long, a few would pick a lucky leader and measure it badly.
        cheapest = min(candidate.case.cost for candidate in self.candidates)
        share = int(np.clip(MAX_RUN_COUNT * cheapest, budget // 2, 3 * budget))
        # Under a rule the explicit cases include the tightest, so most of the budget goes to measuring it.
        selection_share = 0.4 if self.runner.theorem.rule else 1
        case = self._select_leader(int(selection_share * share))
        limit = self.search.spent + share + 6 * budget
        result = self._run_test(
            case, max(3, int((2.4 - 1.4 * selection_share) * share) // case.cost), 2 * budget
        )
        self._record_tightness(case, result)
        unsettled = result if result.is_above_bound else None
        space, suspect = self.runner.space, None
        for _ in range(MAX_TEST_COUNT - 1):
            if suspect and result is unsettled and 4 * suspect.program.length <= space.longest:
                # A clear excess that the budget could not settle is usually larger at a longer horizon.
                suspect = space.fit_case(suspect, suspect.program.stretch(4 * suspect.program.length))
                suspect, limit = (
                    suspect.copy_with(seed=self._draw_seed(), delay=4 * suspect.delay),
                    self.search.spent + 4 * budget,
                )
            elif result.has_fixed_draws or (suspect := self._select_suspect(budget // 3)) is None:
                break
            if self.check.failure:
                # The check is settled, but the quickest case to confirm is also the one to shrink and replay.
                self._run_test(suspect, 3, budget // 2)
                break
            result = self._run_test(suspect, 3, limit - self.search.spent)
            if self.check.failure or _is_clearly_above(result, self.search.recorder.tightness or 0):
                self._record_tightness(suspect, result)
            if _is_clearly_above(result, 1):
                unsettled = result
            if self.check.failure:
                break
        if result.has_fixed_draws:
            self.check.checks, self.check.closest = 0, None
            self.check.remark = result.checks[self.runner.theorem.check].remark
        elif unsettled and unsettled.summary and not self.check.failure:
            self.check.inconclusive_reason = (
                f"a mean of {unsettled.regret:,.4g} over {unsettled.summary.run_count:,} seeds is above "
                f"the bound, {unsettled.bound:,.4g}, but that could not be settled. "
                + (
                    DETERMINISTIC.removesuffix(".")
                    if is_deterministic
                    else "Raise --effort, or pin a shorter --horizon"
                )
            )
        elif is_deterministic and not self.check.failure:
            self.search.recorder.add_note(DETERMINISTIC)

    def _is_deterministic(self) -> bool:
        if self.runner.has_strategy or self.runner.setting.environment == "iid":
            return False
        case = min((each.case for each in self.candidates), key=lambda each: abs(each.program.length - 200))
        return len({tuple(self._run_sample(case).fingerprints) for _ in range(3)}) == 1

    def _randomize_start(self) -> None:
        """A learner that only acts may hide a generator with a fixed seed, which is unlucky on some stream.

        So the adversary starts at a random round, relabels the actions, and plays long enough for that luck
        to average out. A learner that can be predicted still loses.
        """
        shortest = min(SHORT_LENGTH // 4, max(each.case.program.length for each in self.candidates))
        for each in self.candidates:
            each.case = each.case.copy_with(delay=each.case.program.length // 4)
            each.is_due = each.is_due & (each.summary.rounds[:, None] >= max(shortest, 2 * each.case.delay))
        self.candidates = [each for each in self.candidates if each.is_due.any()]

    def _draw_seed(self) -> int:
        return int(self.search.rng.integers(2**32))

    def _run_sample(self, case: LearnerCase) -> RunResult:
        result = self.search.run_case(case.build_sample(self._draw_seed()))
        assert isinstance(result, RunResult)
        return result

    def _rerun_candidate(self, candidate: Candidate) -> None:
        candidate.run_count += 1
        for checker in self._run_sample(candidate.case).checkers:
            candidate.summary.merge_run(checker.summary)
            if candidate.swap_gains is not None:
                candidate.swap_gains += checker.state["swap gains"]

    def _freeze_candidate(self, candidate: Candidate, objective: Objective) -> LearnerCase:
        _, length, comparator = candidate.maximize_objective(objective)
        case, gains = candidate.case, candidate.swap_gains
        return case.copy_with(
            program=case.program.truncate(length),
            horizon=case.horizon if self.runner.is_tuned else max(length, self.runner.space.horizon[0]),
            comparator=comparator,
            swaps=None if gains is None else tuple(gains.argmax(axis=1).tolist()),
            seed=self._draw_seed(),
        )

    def _select_leader(self, budget: int) -> LearnerCase:
        """Rerun the candidate with the highest mean regret/bound, within `MAX_RUN_COUNT` and `budget`."""
        short = [
            each for each in self.candidates if each.case.program.length <= SHORT_LENGTH
        ] or self.candidates
        ratios = np.array([candidate.maximize_objective(compute_ratios)[0] for candidate in short])
        while budget > 0 and (leader := short[index := int(ratios.argmax())]).run_count < MAX_RUN_COUNT:
            budget -= leader.case.cost
            self._rerun_candidate(leader)
            ratios[index] = leader.maximize_objective(compute_ratios)[0]
        counts = np.array([candidate.run_count for candidate in short])
        index = int(np.where(counts >= min(3, int(counts.max())), ratios, -np.inf).argmax())
        return self._freeze_candidate(short[index], compute_ratios)

    def _select_suspect(self, budget: int) -> LearnerCase | None:
        """The candidate that would be quickest to confirm, once a few more runs also show an excess."""
        rates = [candidate.maximize_objective(estimate_evidence_rates)[0] for candidate in self.candidates]
        while max(rates, default=0) > 0:
            candidate = self.candidates[index := int(np.argmax(rates))]
            if candidate.run_count >= np.clip(budget // candidate.case.cost, 2, 6):
                return self._freeze_candidate(self.candidates.pop(index), estimate_evidence_rates)
            if budget <= 0:
                return None
            budget -= candidate.case.cost
            self._rerun_candidate(candidate)
            rates[index] = candidate.maximize_objective(estimate_evidence_rates)[0]
        return None

    def _run_test(self, case: LearnerCase, min_count: int, budget: int) -> MeanResult:
        self.runner.test_limits = min_count, budget
        result = self.search.run_case(case)
        assert isinstance(result, MeanResult)
        if result.failed_run:
            self.search.record(*result.failed_run)
        return result

    def _record_tightness(self, case: LearnerCase, result: MeanResult) -> None:
        test, recorder = result.test, self.search.recorder
        if (
            test
            and result.summary
            and len(test.samples) > 1
            and result.bound > 0
            and not result.has_fixed_draws
        ):
            low, high = (1 + (end - test.bound) / result.bound for end in test.compute_interval())
            recorder.tightness, recorder.tightness_interval = (low + high) / 2, (low, high)
            measures = {"round": case.program.length, "pseudo-regret": result.regret, "bound": result.bound}
            record_worst_case(self.search, case, result.summary, measures)


def _is_clearly_above(result: MeanResult, ratio: float) -> bool:
    """Whether the mean exceeds `ratio` times the bound by twice the margin of its 95% interval."""
    if result.test is None or len(result.test.samples) < 2:
        return False
    low, _ = result.test.compute_interval()
    return 2 * low - result.test.mean > result.test.bound + (ratio - 1) * result.bound
