"""Runs cases against one subject."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import CaseResult
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import ResultRecorder
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online import draws
from lemmacheck.properties.online.binding import bind_reference, bind_subject, format_pin
from lemmacheck.properties.online.builder import generate_array_converters
from lemmacheck.properties.online.case import ISOLATION_ROUNDS, LearnerCase, compute_cost
from lemmacheck.properties.online.checker import TrajectoryChecker
from lemmacheck.properties.online.diagnosis import explain_crash, explain_pure
from lemmacheck.properties.online.methods import MalformedOutput
from lemmacheck.properties.online.simulation import LearnerError, Simulation
from lemmacheck.properties.online.space import Space
from lemmacheck.properties.online.theorem import Theorem

_REJECTIONS = (ValueError, AssertionError)
"""What a constructor raises for an argument outside its domain."""


@dataclass
class RunResult(CaseResult):
    checkers: list[TrajectoryChecker] = field(default_factory=list)
    """One for each run of the batch, if the runs finished."""
    fingerprints: list[int] = field(default_factory=list)
    surprisal: float = 0.0
    """A checksum of each run's own draws, and minus the log of the first run's stated probability."""


class CaseRunner:
    """The prepared subject of a learner's claim. Building it binds and probes the subject."""

    def __init__(
        self, subject: Subject, theorem: Theorem, options: Options, recorder: ResultRecorder
    ) -> None:
        self.recorder, self.setting = recorder, theorem.setting
        self.theorem = theorem = bind_reference(subject, theorem)
        self.space = space = Space(theorem, options)
        roles = ["actions", "horizon", *space.parameters, *theorem.derived, *theorem.distributions, "seed"]
        self.builder = bind_subject(subject, roles, space)
        self.is_tuned = "horizon" in self.builder.parameters or space.follows_horizon
        """Whether the learner is built for one horizon."""
        if batch := self.builder.parameters.get("batch"):
            space.batch_sizes = (None, 2) if batch.default is None else (1, 2, 3)
        self.is_repeatable = True
        """Whether one seed gives one run. The isolation test finds out."""
        self.is_pure = True
        """Whether no strategy has yet been mixed."""
        self.has_moved = False
        self.is_replay, self.is_shrinking = True, False
        self.test_limits = (0, 0)
        """The least number of runs, and the budget, of the search's next test in expectation."""
        self.probe = self._find_probe()
        self._limit_parameters()
        assert self.builder.interface is not None
        self.has_strategy, self.has_act = (
            role in self.builder.interface.names for role in ("strategy", "act")
        )
        unused = {"draws": not self.has_act, "distribution": not self.has_strategy}
        recorder.declare_checks(
            [id for id in theorem.check_ids if not unused.get(id)], theorem.essential_checks
        )

    def _find_probe(self) -> LearnerCase:
        """A short case on which the subject can be built, in the array type that it can play with."""
        space, first_error = self.space, None
        phases = LearnerCase.build_probe(min(ISOLATION_ROUNDS, space.longest))
        for actions in dict.fromkeys(map(space.clip_actions, (3, 2, 4, 10, 64))):
            for fraction in (0.8, 0.5, 0.0, 1.0):
                case = space.build_case(Program(actions=actions, phases=phases), fraction)
                errors = []
                for self.builder.convert_array in generate_array_converters():
                    errors.append(self._find_error(case))
                    if errors[-1] is None:
                        return case
                self.builder.convert_array = None
                if errors[0] and errors[0].round:
                    return case
                first_error = first_error or errors[0]
        assert first_error is not None
        raise SetupError(
            f"{self.builder.subject.name} could not be built with any arguments that were tried, so "
            f"nothing was checked. It raised {describe_crash(first_error.error)}"
        )

    def _find_error(self, case: LearnerCase) -> LearnerError | None:
        try:
            next(self.start_simulation(case.copy_with(program=case.program.truncate(2))).generate_chunks(2))
        except LearnerError as failure:
            return failure
        return None

    def _is_rejected(self, case: LearnerCase) -> bool:
        try:
            self.start_simulation(case)
        except LearnerError as failure:
            return isinstance(failure.error, _REJECTIONS)
        return False

    def _limit_parameters(self) -> None:
        """Narrow each range to the values that the constructor accepts, by bisection from the probe's."""
        probe, space = self.probe, self.space
        for name in space.parameters.keys() & self.builder.parameters.keys():
            if name in space.given_ranges and space.given_ranges[name].variables:
                continue
            limits = [
                space.fit_case(probe, probe.program, {name: end}).numbers[name] for end in (-np.inf, np.inf)
            ]
            accepted = limits.copy()
            for index, rejected in enumerate(limits):
                if self._is_rejected(probe.with_values({name: rejected})):
                    accepted[index] = probe.numbers[name]
                    for _ in range(30):
                        middle = float(f"{(accepted[index] + rejected) / 2:.3g}")
                        if self._is_rejected(space.fit_case(probe, probe.program, {name: middle})):
                            rejected = middle
                        else:
                            accepted[index] = middle
            if accepted != limits:
                space.accepted_limits[name] = low, high = accepted[0], accepted[1]
                self.recorder.add_note(
                    f"Its constructor rejects part of the range of {name}, so only {low:g} to {high:g} was "
                    f"searched. To say so, pin {format_pin(name)}{low:g}:{high:g}."
                )

    def get_first_round(self, case: LearnerCase) -> int:
        """The first round at which the bound is claimed. An algorithm's own bound holds at every round."""
        if self.theorem.rule is not None:
            return 1
        return case.horizon if self.is_tuned else self.space.horizon[0]

    def build_arguments(self, case: LearnerCase) -> dict[str, Any]:
        arguments = case.build_arguments()
        return arguments | {name: derive(arguments) for name, derive in self.theorem.derived.items()}

    def build_checker(self, case: LearnerCase, theorem: Theorem | None = None) -> TrajectoryChecker:
        parameters = self.build_arguments(case) | ({"swaps": case.swaps} if case.swaps else {})
        level = draws.LEVEL if self.has_act and self.has_strategy else None
        first_round = self.get_first_round(case)
        return TrajectoryChecker(
            theorem or self.theorem,
            parameters,
            case.program.length,
            first_round=first_round,
            draws_level=level,
        )

    def start_simulation(self, case: LearnerCase) -> Simulation:
        """Build a fresh learner. A saved case may come from a subject that is batched where this is not."""
        batch = case.batch if case.batch and self.space.batch_sizes != (None,) else self.space.batch_sizes[0]
        arguments = self.build_arguments(case) | {"seed": case.seed} | ({"batch": batch} if batch else {})
        case = case if batch == case.batch else case.copy_with(batch=batch)
        return Simulation(self.builder.build_learner(arguments), case, self.setting)

    def run_case(self, case: LearnerCase) -> RunResult:
        """Play and check one run, or one batch of runs."""
        checkers, failures = [self.build_checker(case)], {}
        result = RunResult({id: CheckState() for id in self.theorem.check_ids})
        try:
            simulation = self.start_simulation(case)
            # The rule implies the steps of the proof, so a batch's later runs omit them.
            theorem = replace(self.theorem, steps={}) if self.theorem.rule else self.theorem
            checkers += [self.build_checker(case, theorem) for _ in range(1, simulation.case.batch or 1)]
            self._check_chunks(simulation, checkers, result)
        except LearnerError as failure:
            self.builder.subject.raise_if_missing_dependency(failure.error)
            if not failure.round and self._is_outside_domain(case):
                return RunResult(cost=compute_cost(0, 0))
            failures = _describe_failure(failure, self.setting.domain)
        round_count = checkers[0].round_count
        for index, checker in enumerate(checkers):
            self.is_pure &= checker.is_pure
            self.has_moved |= checker.has_moved
            for id, state in checker.checks.items():
                if state.failure and index:
                    state.failure = replace(
                        state.failure, detail=f"{state.failure.detail} (run {index} of the batch)"
                    )
                result.checks[id].merge(state)
        for id, first in failures.items():
            result.checks[id].failure = result.checks[id].failure or first
        for id in ("runs",) if self.has_strategy else ("runs", "draws"):
            result.checks[id].record_pass(round_count)
        result.cost, result.coverage = (
            compute_cost(round_count, case.actions),
            case.numbers if round_count else {},
        )
        if case.program.length < case.horizon:
            result.coverage.pop("horizon", None)
        elif round_count:
            result.coverage["horizon"] = round_count
        result.checkers = checkers if all(checker.is_finished for checker in checkers) else []
        return result

    def _check_chunks(
        self, simulation: Simulation, checkers: list[TrajectoryChecker], result: RunResult
    ) -> None:
        result.fingerprints = [0] * len(checkers)
        for chunks in simulation.generate_chunks(checkers[0].chunk_length):
            self.recorder.add_rounds(len(chunks[0]) * len(chunks))
            are_usable = [each.process_chunk(chunk) for each, chunk in zip(checkers, chunks, strict=True)]
            if not all(are_usable):
                return
            if self.has_act:
                pairs = zip(chunks, result.fingerprints, strict=True)
                result.fingerprints = [
                    zlib.crc32(np.asarray(chunk.drawn).tobytes(), last) for chunk, last in pairs
                ]
                result.surprisal -= float(np.log(chunks[0].select_drawn(chunks[0].strategies)).sum())

    def _is_outside_domain(self, case: LearnerCase) -> bool:
        """Whether the constructor rejects the case's parameters, yet accepts others at the same sizes."""
        for name in self.space.parameters if self._is_rejected(case) else ():
            for value in (-np.inf, np.inf):
                with suppress(LearnerError):
                    self.start_simulation(self.space.fit_case(case, case.program, {name: value}))
                    self.recorder.add_note(
                        f"Its constructor rejects some values of {name}, and those cases were skipped. "
                        f"Pin {format_pin(name)}LOW:HIGH to the values that it accepts."
                    )
                    return True
        return False

    def explain_failure(self, check: str, failure: Failure) -> str:
        """The likely cause of a refuted bound, or else the empty string."""
        if check != self.theorem.check:
            return ""
        if self.has_strategy and self.is_pure:
            return explain_pure(self.setting.is_bandit)
        if self.names_losses and not failure.cause:
            return "update() names its argument as a loss, but received gains. Add --losses."
        return ""

    @property
    def names_losses(self) -> bool:
        """Whether `update` names its argument as a loss, although `--losses` is not given."""
        assert self.builder.interface is not None
        names = self.builder.interface.update_arguments
        return not self.setting.losses and any(
            word in name for name in names for word in ("loss", "grad", "cost")
        )


def _describe_failure(failure: LearnerError, domain: str) -> dict[str, Failure]:
    error = failure.error
    if isinstance(error, MalformedOutput):
        check = "feasibility" if domain == "ball" and error.check == "distribution" else error.check
        return {check: Failure(str(error), error.cause, failure.round)}
    action = "it" if failure.round else "building it"
    return {
        "runs": Failure(
            f"{action} raised {describe_crash(error)}", explain_crash(error), failure.round or None
        )
    }
