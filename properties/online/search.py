"""The search for a learner's claim: explicit cases, generated ones, longer runs, then the tightest case."""

import bisect
import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.online.case import LearnerCase, compute_cost
from lemmacheck.properties.online.charts import record_worst_case
from lemmacheck.properties.online.checker import TrajectoryChecker
from lemmacheck.properties.online.explicit_cases import ExplicitCases
from lemmacheck.properties.online.horizons import MAX_EXTENSION, find_testable_case
from lemmacheck.properties.online.runner import CaseRunner, RunResult
from lemmacheck.properties.online.selection import CandidateSelector
from lemmacheck.properties.online.tuning import maximize_score
from lemmacheck.properties.online.update_rule import NOT_MOVED
lazy from lemmacheck.properties.engine.sampling import generate_examples
lazy from lemmacheck.properties.online.strategies import build_case_inputs

_LENGTH_CLASSES = (30, 300, 3000)
"""The best adversary of each class and first phase is kept, so that one kind cannot win every comparison."""
_TUNED_COUNT = 6


class LearnerSearch:
    def __init__(self, search: Search[LearnerCase]) -> None:
        self.search, self.recorder, self.rng = search, search.recorder, search.rng
        self.runner: CaseRunner = search.subject
        self.space, self.theorem = self.runner.space, self.runner.theorem
        self.selector = CandidateSelector(search)
        self.leaders: dict[tuple[int, str], tuple[float, LearnerCase]] = {}
        self.worst: tuple[TrajectoryChecker, LearnerCase] | None = None

    def run_stages(self) -> None:
        self.runner.is_replay, self.recorder.planned_rounds = False, self.space.budget
        if self.search.run_case(self.runner.probe.copy_with(is_isolation=True)).get_failure("isolation"):
            self.recorder.add_note(
                "The search ended here, since with shared state no other case would repeat."
            )
            return
        if self._is_right_on_losses():
            return
        try:
            self._run_cases()
        finally:
            if self.worst and (peak := self.worst[0].peak):
                measures = {"round": peak.round, "regret": peak.regret, "bound": peak.bound}
                record_worst_case(self.search, self.worst[1], self.worst[0].summary, measures)
        if self.theorem.rule and self.recorder["update-rule"].checks and not self.runner.has_moved:
            self.recorder["update-rule"].inconclusive_reason = NOT_MOVED

    def _run_cases(self) -> None:
        explicit, in_expectation = ExplicitCases(self.runner, self.rng), self.theorem.setting.in_expectation
        # The sweep comes on top of the budget, up to as much again.
        self._run_affordable(explicit.sweep_actions(), self.space.budget)
        start, cases = self.search.spent, explicit.list_cases()
        budget = self.space.budget
        explicit_share, generated_share = (
            (0.74, 0.84) if self.theorem.rule else (0.6, 0.72 if in_expectation else 0.75)
        )
        if (count := self._run_affordable(cases, start + explicit_share * budget)) < 0.5 * len(cases):
            self.recorder.add_note(
                f"At these sizes and this effort, it played {count} of {len(cases)} known adversaries."
            )
        generated_budget = max(start + generated_share * budget - self.search.spent, 0.05 * budget)
        self._run_affordable(
            self._generate_cases(generated_budget, explicit.may_force), self.search.spent + generated_budget
        )
        if self.theorem.rule is None:
            self._run_testable_horizons()
            self._extend_leaders(self.search.spent + budget)
        if in_expectation:
            self.selector.settle_bound(int((1 - generated_share) * budget))
            return
        end = self.search.spent + (1 - generated_share) * budget
        if self.theorem.rule and not self.search.failing_cases and (self.recorder.tightness or 0) > 0.998:
            return  # The rule implies the bound, so tuning could only add to the tightness.
        for score, case in self._list_leaders()[:_TUNED_COUNT]:
            if not self.search.failing_cases.keys() >= {*self.recorder.essential, self.theorem.check}:
                maximize_score(self.space, case, score, self._score_case, (end - self.search.spent) / 2)

    def _is_right_on_losses(self) -> bool:
        """Whether a learner that asks for losses fails on gains, and would pass with `--losses`."""
        runner, case = self.runner, self.runner.probe
        if not (
            self.theorem.rule and runner.names_losses and runner.run_case(case).get_failure("update-rule")
        ):
            return False
        runner.setting = replace(self.theorem.setting, losses=True)
        runner.theorem = replace(self.theorem, setting=runner.setting)
        if is_right := not any(check.failure for check in runner.run_case(case).checks.values()):
            reason = (
                "update() follows the rule if its argument is a loss, but it received gains. Add --losses"
            )
            self.recorder["update-rule"].inconclusive_reason = reason
        runner.setting, runner.theorem = self.theorem.setting, self.theorem
        return is_right

    def _run_affordable(self, cases: Iterable[LearnerCase], limit: float) -> int:
        """Run each case that keeps the total cost within `limit`, and return how many those were."""
        count = 0
        for case in cases:
            if self.search.spent + case.cost <= limit:
                self._score_case(case.copy_with(seed=int(self.rng.integers(2**32))))
                count += 1
        return count

    def _score_case(self, case: LearnerCase) -> float:
        """Run a case, and return the regret/bound that it reaches late in the run."""
        result = self.search.run_case(case)
        assert isinstance(result, RunResult)
        if self.theorem.setting.in_expectation:
            score = self.selector.add_candidate(case, result)
        else:
            score = float(result.checkers[0].late_ratio) if result.checkers else 0.0
            for checker in result.checkers:
                tightness = self.recorder.tightness
                if checker.peak and (tightness is None or checker.peak.ratio > tightness):
                    self.recorder.tightness, self.worst = checker.peak.ratio, (checker, case)
        kind = bisect.bisect(_LENGTH_CLASSES, case.program.length), case.program.phases[0].kind
        if score > self.leaders.get(kind, (0.0,))[0]:
            self.leaders[kind] = (score, case)
        return score

    def _list_leaders(self) -> list[tuple[float, LearnerCase]]:
        return sorted(self.leaders.values(), key=lambda leader: -leader[0])

    def _generate_cases(self, budget: float, may_force: bool) -> list[LearnerCase]:
        """Programs from Hypothesis. Most are short, so that the budget buys many."""
        space = self.space
        typical_cost = compute_cost(
            max(space.horizon[0] // 2, 300 if self.theorem.rule else 1000), space.actions[0]
        )
        count = int(np.clip(budget // typical_cost, 8, 400))
        inputs = generate_examples(
            build_case_inputs(space, budget / 20, may_force), count, space.options.seed
        )
        return [space.build_case(program, fraction) for program, fraction in inputs]

    def _run_testable_horizons(self) -> None:
        """Play one best action until a learner that never learns would exceed the bound."""
        space, check = self.space, self.recorder[self.theorem.check]
        for actions in dict.fromkeys(map(space.clip_actions, (2, 16, 128))):
            case, reason = find_testable_case(self.runner, actions)
            if actions == space.actions[0] and reason:
                # Within a pinned horizon, a bound that some learner could exceed is still a claim.
                if space.options.horizon and (check.checks or self.selector.candidates):
                    self.recorder.add_note(f"Note that {reason}.")
                else:
                    check.inconclusive_reason = reason
            if case and not check.failure and (actions == space.actions[0] or case.cost < space.budget / 8):
                self._run_affordable([case], math.inf)

    def _extend_leaders(self, limit: float) -> None:
        """Lengthen the best adversaries while their regret/bound rises fast enough to pass 1."""
        space = self.space
        longest = space.longest if space.options.horizon else MAX_EXTENSION * space.longest
        leaders = [(score, case) for score, case in self._list_leaders() if case.program.length >= 100]
        # Regret that is linear in T passes any sublinear bound, so the steepest run is a leader too.
        steepest = [pair for pair in leaders if pair[1].actions <= space.clip_actions(8)]
        steepest.sort(key=lambda pair: -pair[0] / math.sqrt(pair[1].program.length))
        for score, case in [*leaders[:3], *(pair for pair in steepest[:1] if pair not in leaders[:3])]:
            target = 1.6 if self.theorem.setting.in_expectation else 1.0
            while (
                score < target
                and case.program.length < longest
                and self.theorem.check not in self.search.failing_cases
            ):
                length = case.program.length
                longer = space.fit_case(case, case.program.stretch(min(3 * length, longest)))
                if self.search.spent + longer.cost > limit or (length >= space.longest and score < 0.35):
                    break
                previous, score, case = score, self._score_case(longer), longer
                # A power law through the last two scores must reach 1 by the longest horizon.
                exponent = math.log(max(score, 1e-9) / previous) / math.log(case.program.length / length)
                if exponent < 0.08 or score * (longest / case.program.length) ** exponent < 1:
                    break
