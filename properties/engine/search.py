"""The one loop that evaluates cases, for a search and for a replay."""

import itertools
import json
import math
import textwrap
import traceback
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import JsonValue, TypeAdapter, ValidationError

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import Case, CaseResult, Claim
from lemmacheck.properties.engine.comparison import Comparison, Failure
from lemmacheck.properties.engine.crashes import CRASHES, describe_crash
from lemmacheck.properties.engine.errors import SetupError, describe_validation_error
from lemmacheck.properties.engine.monitor import Monitor
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import FAILED_FAST, RUNS, ResultRecorder
from lemmacheck.properties.engine.results import Witness
from lemmacheck.properties.engine.seeding import seed_globals
from lemmacheck.properties.engine.subject import Subject

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

REPLAY_ATTEMPTS = 20


class StopSearch(BaseException):
    """Ends the stages, or a shrinker, from any depth."""


@dataclass(frozen=True)
class Origin[C]:
    """Where Hypothesis first generated a case that fails a check."""

    strategy: SearchStrategy[C]
    count: int
    index: int
    mutate: bool


class Search[C]:
    """The state that a claim's stages share.

    Attributes:
        subject: The subject, as `Claim.prepare` returned it.
        rng: A generator seeded by `--seed`.
        spent: The total cost of the cases evaluated.
        failing_cases: The recorded case of each refuted check.
    """

    def __init__(
        self, claim: Claim[C], subject: Subject, options: Options, recorder: ResultRecorder, monitor: Monitor
    ) -> None:
        self.claim, self.options, self.recorder = claim, options, recorder
        self.rng = np.random.default_rng(options.seed)
        self.spent = 0
        self.failing_cases: dict[str, C] = {}
        self.origins: dict[str, Origin[C]] = {}
        self._callable, self._monitor = subject, monitor
        self._is_stoppable = False
        self._has_completed_case = False
        self._best_rank = -math.inf
        recorder.declare_checks([RUNS, *claim.checks], essential=list(claim.checks))
        monitor.begin_case(None)
        self.subject: Any = claim.prepare(subject, options, recorder) if claim.prepare else subject

    def evaluate(self, case: C) -> CaseResult:
        """Run one case without recording it. An exception from the subject fails the check `runs`."""
        self._monitor.begin_case(case)
        parameters = getattr(case, "parameters", {})
        if self.claim.prepare is None:
            self._callable.case_parameters = parameters
            # Each case has a seed of its own, which a replay derives again. The subject may modify the copy.
            seed_globals(
                zlib.crc32(case.model_dump_json().encode()) if isinstance(case, Case) else self.options.seed
            )
            case = case.model_copy(deep=True) if isinstance(case, Case) else case
        try:
            result = self._collect_outcome(self.claim.compare(self.subject, case), parameters)
            self._has_completed_case = True
        except SetupError:
            raise
        except CRASHES as raised:
            # A generator turns its callee's StopIteration into a RuntimeError.
            error = raised.__cause__ if isinstance(raised.__cause__, StopIteration) else raised
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            if not any(map(self._callable.is_own_frame, frames, [None, *frames], strict=False)):
                raise
            self._callable.raise_if_missing_dependency(error)
            result = CaseResult({RUNS: CheckState(failure=Failure(f"it raised {describe_crash(error)}"))})
        # A subject that swallowed the timeout is in an undefined state, so its output is not evidence.
        self._monitor.raise_if_stopped()
        self.spent += result.cost
        return result

    def _collect_outcome(
        self, outcome: Iterable[Comparison] | CaseResult, parameters: dict[str, float]
    ) -> CaseResult:
        if isinstance(outcome, CaseResult):
            return outcome
        comparisons: list[Any] = list(outcome) if isinstance(outcome, Iterable) else [outcome]
        if not all(isinstance(each, Comparison) for each in comparisons):
            raise SetupError(
                f"`compare` of the claim {self.claim.id!r} must yield lemmacheck.Comparison objects."
            )
        result = CaseResult({RUNS: CheckState(checks=1)}, coverage=parameters)
        result.add_comparisons(comparisons)
        self.recorder.add_rounds(sum(each.rounds for each in comparisons) or 1)
        return result

    def record(self, case: C, result: CaseResult) -> None:
        """Add a case's result to the recorder. Under `--fail-fast` a failure ends the stages."""
        recorder = self.recorder
        recorder.record_coverage(**result.coverage)
        for check, state in result.checks.items():
            if check not in recorder.checks and not state.failure and (self.claim.prepare or check == RUNS):
                continue
            if check not in recorder.checks:
                recorder.require_check(check)
            if state.failure and self._is_smallest_failure(check, case, state.failure):
                self.record_failure(check, case, state.failure)
            recorder[check].merge(state)
            if (tightness := state.tightness) and tightness.rank > self._best_rank:
                self._best_rank, recorder.measures = tightness.rank, tightness.measures
                recorder.tightness, recorder.tightness_interval = tightness.ratio, tightness.interval
                recorder.worst = self.build_witness(case)
        # A crash on every case is a mistake in the set-up, so a first crash does not stop the search.
        if self._is_stoppable and self.failing_cases and self._has_completed_case:
            raise StopSearch

    def _is_smallest_failure(self, check: str, case: C, failure: Failure) -> bool:
        recorded, measure_size = self.recorder[check].failure, self.claim.measure_size
        if recorded is None or check not in self.failing_cases:
            return True
        return measure_size is not None and measure_size(case, failure) < measure_size(
            self.failing_cases[check], recorded
        )

    def record_failure(self, check: str, case: C, failure: Failure) -> None:
        """Make `case` the counterexample of `check`, in place of any earlier one."""
        witness = self.build_witness(case)
        state = self.recorder.checks.setdefault(check, CheckState())
        state.failure, state.witness, self.failing_cases[check] = failure, witness, case
        self._monitor.publish_recorder()

    def build_witness(self, case: Any) -> Witness:
        """Return the stored form of a case, with its description."""
        stored = json.loads(case.model_dump_json()) if self.claim.case_type else {}
        if self.claim.describe:
            story = self.claim.describe(self.subject, case)
        else:
            story = describe_fields(stored) if stored else str(case)
        return Witness(steps=[], story=story, case=stored)

    def run_case(self, case: C) -> CaseResult:
        """Evaluate and record one case."""
        result = self.evaluate(case)
        self.record(case, result)
        return result

    def evaluate_until_failure(self, case: C, attempt_count: int) -> CaseResult:
        """Evaluate a case up to `attempt_count` times, since a subject may keep state or ignore its seed."""
        for _ in range(attempt_count):
            result = self.evaluate(case)
            if any(state.failure for state in result.checks.values()):
                break
        return result

    def run_generated(self, strategy: SearchStrategy[C], count: int, *, mutate: bool = True) -> None:
        """Run up to `count` cases from Hypothesis, or until every essential check is refuted.

        Without `mutate`, no case is a variation of an earlier one.
        """
        from lemmacheck.properties.engine.sampling import run_examples

        indices = itertools.count()

        def run_example(case: C) -> None:
            origin, result = Origin(strategy, count, next(indices), mutate), self.evaluate(case)
            for check, state in result.checks.items():
                if state.failure:
                    self.origins.setdefault(check, origin)
            self.record(case, result)
            if self.recorder.essential and self.origins.keys() >= set(self.recorder.essential):
                raise StopSearch

        run_examples(strategy, run_example, count, self.options.seed, mutate)

    def run_stages(self) -> None:
        """Run the claim's stages. A stage may raise `StopSearch` to skip the rest."""
        self._is_stoppable = self.options.fail_fast
        try:
            for stage in self.claim.stages or [run_default_stage]:
                stage(self)
        except StopSearch:
            if self.options.fail_fast and self.failing_cases:
                self.recorder.stopped = FAILED_FAST
        self._is_stoppable = False
        if (
            not self._has_completed_case
            and RUNS in self.failing_cases
            and (failure := self.recorder[RUNS].failure)
        ):
            raise SetupError(
                f"{self._callable.name} failed on every case, so nothing was checked: {failure.detail}"
            )

    def read_case(self, stored: dict[str, JsonValue]) -> C:
        """Validate a stored case. Raises `SetupError`."""
        try:
            case: C = TypeAdapter(self.claim.case_type).validate_json(json.dumps(stored))
        except ValidationError as error:
            raise SetupError(f"The counterexample is damaged: {describe_validation_error(error)}.") from None
        return case

    def replay_cases(self, witnesses: Sequence[Witness]) -> None:
        """Run saved cases. An empty case stands for the calls that `Claim.prepare` has already made."""
        for case in [self.read_case(each.case) for each in witnesses if each.case or each.steps != [RUNS]]:
            self.record(
                case, self.evaluate_until_failure(case, REPLAY_ATTEMPTS if self.claim.prepare is None else 1)
            )
        if (
            any(RUNS in witness.steps for witness in witnesses)
            and not self.recorder.require_check(RUNS).checks
        ):
            self.recorder[RUNS].record_pass()

    def diagnose_failures(self) -> None:
        """Give each recorded failure the claim's likely cause."""
        for check, case in list(self.failing_cases.items()) if self.claim.diagnose else []:
            if self.claim.diagnose and (failure := self.recorder[check].failure):
                cause = self.claim.diagnose(self.subject, check, case, failure)
                self.recorder[check].failure = replace(failure, cause=cause or failure.cause)


def run_default_stage(search: Search[Any]) -> None:
    """Run the claim's explicit cases, then its generated ones."""
    from lemmacheck.properties.engine.generation import build_case_strategy

    claim, options = search.claim, search.options
    count = max(1, claim.case_count // 5) if options.effort == "quick" else claim.case_count
    search.recorder.planned_rounds = count + len(claim.explicit_cases)
    for case in claim.explicit_cases:
        if (values := _complete_parameters(claim, options, getattr(case, "parameters", {}))) is not None:
            search.run_case(case.model_copy(update={"parameters": values}) if values else case)
    if claim.cases is not None:
        search.run_generated(build_case_strategy(claim, options), count)


def _complete_parameters(
    claim: Claim[Any], options: Options, own: dict[str, float]
) -> dict[str, float] | None:
    """Add the lowest value of each missing parameter. Return None if `own` is outside the user's ranges."""
    values = {parameter.name: parameter.low for parameter in claim.parameters} | own
    ranges = {name: given for name in (*values, *options.parameters) if (given := options.get_range(name))}
    for name in sorted(ranges, key=lambda name: bool(ranges[name].variables)):
        low, high = ranges[name].evaluate(clip=False, **values)
        values[name] = own.get(name, int(low) if low.is_integer() else low)
        if not low <= values[name] <= high:
            return None
    return values


def describe_fields(stored: dict[str, Any]) -> str:
    """Return the fields and parameters of a stored case as `name=value`."""
    fields = {**stored.get("parameters", {}), **stored}
    fields.pop("parameters", None)
    return " ".join(
        textwrap.shorten(f"{name}={value!r}", 400, placeholder=" …") for name, value in fields.items()
    )
