"""Applies every check of a theorem to one run, a chunk at a time."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.bounds import evaluate_bound
from lemmacheck.properties.online.distribution import check_totals, count_feasible_rounds, count_usable_rounds
from lemmacheck.properties.online.draws import DrawMonitor
from lemmacheck.properties.online.inequalities import format_detail, record_inequality
from lemmacheck.properties.online.rounding import Precision
from lemmacheck.properties.online.summary import TrajectorySummary
from lemmacheck.properties.online.theorem import STEP, Theorem, evaluate_function
from lemmacheck.properties.online.trajectory import Run, Trajectory

FLOAT32 = Precision()
MAX_WHOLE_RUN_PAYOFFS = 20_000_000
"""The limit on rounds times actions where a theorem's functions see whole runs."""
_REGRET_DETAIL = "regret {left} > {right} after {rounds}"
_STEP_DETAIL = "the left side is {left}, the lemma allows {right}"


@dataclass(frozen=True, order=True)
class Peak:
    """Where regret came closest to the bound."""

    ratio: float
    round: int
    regret: float
    bound: float


class TrajectoryChecker:
    """Checks a run of `round_count` rounds. Give `process_chunk` consecutive chunks of `chunk_length` rounds.

    `parameters` holds `actions`, `horizon` and the theorem's own. The bound is claimed from `first_round` on.
    `draws_level` is the false-alarm probability of the test of the draws, if there is to be one.
    """

    def __init__(
        self,
        theorem: Theorem,
        parameters: Mapping[str, Any],
        round_count: int,
        *,
        first_round: int = 1,
        draws_level: float | None = None,
        precision: Precision = FLOAT32,
    ) -> None:
        self.theorem, self.parameters, self.precision = theorem, parameters, precision
        self.planned_round_count, self.first_round, actions = round_count, first_round, parameters["actions"]
        if not theorem.streaming and round_count * actions > MAX_WHOLE_RUN_PAYOFFS:
            raise SetupError(
                f"The claim's functions see whole runs, and {round_count:,} rounds of {actions:,} actions "
                f"pass the limit of {MAX_WHOLE_RUN_PAYOFFS:,} payoffs. Lower --horizon or --actions."
            )
        # Enough rounds to spread NumPy's overhead, and few enough to stay in the cache.
        self.chunk_length = max(16, min(8192, 2**16 // actions)) if theorem.streaming else round_count
        self.checks = {id: CheckState() for id in theorem.check_ids}
        self.draws = (
            DrawMonitor(self.checks["draws"], actions, precision, draws_level) if draws_level else None
        )
        self.summary = TrajectorySummary(round_count)
        self.state: dict[Hashable, Any] = {}
        self.round_count = 0
        self.peak: Peak | None = None
        self.late_ratio = -np.inf
        """The largest regret/bound in the run's second half, which the program's lengths can improve."""
        self.has_moved = self.has_deviated = False
        """Whether the rule has left its first strategy, and whether the subject has left the rule at all."""
        self.is_pure = theorem.setting.domain == "simplex"
        """Whether every strategy so far had all its probability on one action."""

    @property
    def is_finished(self) -> bool:
        return self.round_count == self.planned_round_count

    def process_chunk(self, chunk: Trajectory) -> bool:
        """False once a strategy cannot be normalised, so that the run cannot go on."""
        if self.theorem.setting.domain == "ball":
            check, totals = self.checks["feasibility"], None
            count, failure = count_feasible_rounds(chunk, self.parameters.get("radius", 1), self.precision)
            check.record_pass(count)
        else:
            check, totals = self.checks["distribution"], chunk.strategies.sum(axis=1)
            count, failure = count_usable_rounds(chunk, totals, self.precision)
        if count:
            self._process_usable(chunk.select_rows(slice(count)), None if totals is None else totals[:count])
        check.failure = check.failure or failure
        return failure is None

    def build_run(self, chunk: Trajectory) -> Run:
        """`chunk` as the theorem's functions receive it."""
        fields = chunk.strategies, chunk.payoffs, chunk.drawn, chunk.start, chunk.observed
        setting = self.theorem.setting
        return Run(
            *fields, setting=setting, parameters=self.parameters, precision=self.precision, state=self.state
        )

    def _process_usable(self, chunk: Trajectory, totals: Array | None) -> None:
        theorem = self.theorem
        run = stated = self.build_run(chunk)
        self.round_count += len(run)
        if totals is not None:
            run = replace(run, strategies=np.maximum(run.strategies, 0) / totals[:, None])
            self.is_pure = self.is_pure and np.count_nonzero(run.strategies) == len(run)
        values = {
            **(theorem.rule.process_chunk(run, stated, self.checks) if theorem.rule else {}),
            **self.parameters,
        }
        self.has_moved |= values.get("has_moved", False)
        self.has_deviated |= values.get("has_deviated", False)
        if totals is not None and not self.checks["distribution"].failure:
            size = values.get("size")
            if size is None:
                # A black box's scores are taken to grow as fast as at the largest usual step.
                size = run.rounds * max(values.get("step", 0), STEP.high) * max(run.setting.magnitude, 1)
            check_totals(
                self.checks["distribution"], run, totals, self.precision.bound_total_error(size, run.actions)
            )
        if self.draws and not self.checks["draws"].failure:
            self.draws.process_chunk(run)
        for id, step in theorem.steps.items():
            left, right, tolerance = np.broadcast_arrays(*evaluate_function(step, run, values))
            if left.ndim == 2:
                indices = np.arange(len(run)), np.fmax(left - right - tolerance, -np.inf).argmax(axis=1)
                left, right, tolerance = left[indices], right[indices], tolerance[indices]
            is_tested = tolerance < np.abs(left) + np.abs(right)
            closeness = np.where(left <= right, (left - right) / (np.abs(right) + 1000 * tolerance), -np.inf)
            record_inequality(
                self.checks[id], run.rounds, left, right, tolerance, is_tested, closeness, _STEP_DETAIL
            )
        totals_by_action = run.accumulate_rows("summary payoffs", run.payoffs)
        series = {"strategies": run.strategies, "payoffs": totals_by_action, **values.get("slack", {})}
        if theorem.bound is not None:
            regrets, bounds = (
                evaluate_function(theorem.regret, run, values),
                evaluate_bound(theorem, run, values),
            )
            if (undefined := ~(bounds[:, 0] > -np.inf) & (run.rounds >= self.first_round)).any():
                raise SetupError(
                    f"The bound has no value at T = {run.rounds[undefined.argmax()]:.0f}, A = {run.actions}. "
                    "Change it, or pin --horizon and --actions to where it has one."
                )
            series |= {"regrets": regrets, "bounds": bounds}
            if run.setting.in_expectation:
                series["earned"] = run.accumulate_rows("summary earned", run.earned)
                series["best"] = run.accumulate_rows("summary best", run.payoffs.max(axis=1))
            elif run.start + len(run) >= self.first_round:
                self._check_bound(run, regrets, bounds, values.get("regret_error"))
        self.summary.record_chunk(run.start, series)

    def _check_bound(self, run: Run, regrets: Array, bounds: Array, rule_error: Array | None) -> None:
        """Check a bound that is claimed on every path."""
        check, magnitude, largest = self.checks[self.theorem.check], run.setting.magnitude, run.setting.width
        if run.setting.domain == "ball":
            magnitude *= run.radius
            largest = 2 * magnitude * run.actions**0.5
        if bounds.shape[1] == 1:
            regret, bound = regrets.max(axis=1), bounds[:, 0]
        else:
            indices = np.arange(len(run)), (regrets / np.maximum(bounds, 1e-300)).argmax(axis=1)
            regret, bound = regrets[indices], bounds[indices]
        recording_error = self.precision.bound_regret_error(run.rounds, run.actions, magnitude)
        is_black_box = rule_error is None
        if rule_error is None:
            rule_error = self.precision.bound_black_box_error(run.rounds, bound, magnitude)
        due = slice(max(self.first_round - 1 - run.start, 0), None)
        rounds, regret, bound = run.rounds[due], regret[due], bound[due]
        tolerance = (recording_error + rule_error)[due]
        # A ratio of two quantities that are both rounding errors means nothing.
        ratios = np.where(bound > 100 * recording_error[due], regret / bound, -np.inf)
        # Regret never exceeds `largest` a round, so a bound above that tests nothing.
        is_tested = bound + tolerance < rounds * largest
        record_inequality(check, rounds, regret, bound, tolerance, is_tested, ratios, _REGRET_DETAIL)
        check.vacuous |= not is_tested.any()
        if is_black_box and not check.failure and (over := regret > bound + recording_error[due]).any():
            index = int(over.argmax())
            excess = format_detail(_REGRET_DETAIL, regret[index], bound[index], int(rounds[index]))
            check.inconclusive_reason = f"{excess}, which rounding in float32 could explain"
        index = int(ratios.argmax())
        if ratios[index] > (self.peak.ratio if self.peak else -np.inf):
            self.peak = Peak(
                float(ratios[index]), int(rounds[index]), float(regret[index]), float(bound[index])
            )
        self.late_ratio = ratios.max(initial=self.late_ratio, where=2 * rounds > self.planned_round_count)
