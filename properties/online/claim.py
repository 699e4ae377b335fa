"""Makes a claim out of a theorem about learners."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from lemmacheck.properties.engine.claim import CaseResult, Claim
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.parameters import Parameter
from lemmacheck.properties.engine.recorder import ResultRecorder
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.online.bounds import StatementBound
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.completion import complete_theorem
from lemmacheck.properties.online.expectation import run_mean_test
from lemmacheck.properties.online.isolation import check_isolation
from lemmacheck.properties.online.runner import CaseRunner
from lemmacheck.properties.online.search import LearnerSearch
from lemmacheck.properties.online.shrinking import shrink_case
from lemmacheck.properties.online.theorem import (
    BIAS,
    NOISE,
    SWITCHES,
    Theorem,
)
lazy from lemmacheck.theory.catalogue import is_shipped
lazy from lemmacheck.theory.prover import Prover
lazy from lemmacheck.theory.statement import Statement

RETRY_COUNT = 20
INTERFACE_CHECKS = {
    "runs": "The learner can be built, and plays every round of valid input without raising an error.",
    "isolation": "Instances share no state: what one has seen never changes how another plays.",
    "distribution": "Every strategy has a finite, nonnegative probability for each action. They sum to 1.",
    "feasibility": "Every point is finite, and lies in the ball.",
    "draws": "act() returns an action, drawn with the probabilities that strategy() has just stated.",
    "update-rule": "Every strategy is the one that the claimed algorithm plays after the same history.",
}
_COMMON_OPTIONS = (
    "actions",
    "horizon",
    "losses",
    "payoff_range",
    "environment",
    "feedback",
    "comparator",
    "domain",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class LearnerClaim(Claim[LearnerCase]):
    build_theorem: Callable[[Options], Theorem]
    """The theorem under these options, with its whole setting, all its parameters and a callable bound."""


def learner_claim(
    id: str,
    theorem: Theorem | Callable[[Options], Theorem],
    *,
    summary: str = "",
    options: Sequence[str] = (),
    checks: Mapping[str, str] = {},
) -> LearnerClaim:
    """Make a claim about a learner, with the adversaries, shrinking, replay and audit of the built-in ones.

    Args:
        id: The claim's name in results.
        theorem: What the subject claims, or a function from the check's options to that.
        summary: One sentence on the claim.
        options: The options that such a function reads, such as "step" or "bound".
        checks: A sentence on each check id of the theorem that is not a built-in statement.

    Returns:
        The claim, for `--claim FILE.py:NAME` or `lemmacheck.check`.
    """
    build_theorem = partial(complete_theorem, id, theorem)
    return LearnerClaim(
        id,
        summary=summary,
        checks={**INTERFACE_CHECKS, **checks},
        options=(*_COMMON_OPTIONS, *options),
        parameters=_list_declared_parameters(theorem),
        case_type=LearnerCase,
        build_theorem=build_theorem,
        prepare=lambda subject, given, recorder: _prepare_runner(
            build_theorem(given), subject, given, recorder
        ),
        compare=_evaluate_case,
        stages=[lambda search: LearnerSearch(search).run_stages()],
        measure_size=_measure_size,
        shrink=shrink_case,
        shrink_budget=lambda runner: (
            15_000 if runner.space.options.fail_fast else max(runner.space.budget // 4, 60_000)
        ),
        describe=lambda runner, case: f"{case}{runner.setting.describe_scale()}",
        diagnose=lambda runner, check, _, failure: runner.explain_failure(check, failure),
    )


def _list_declared_parameters(theorem: Theorem | Callable[[Options], Theorem]) -> list[Parameter]:
    return [*(theorem.parameters if isinstance(theorem, Theorem) else ()), NOISE, BIAS, SWITCHES]


def _prepare_runner(
    theorem: Theorem, subject: Subject, options: Options, recorder: ResultRecorder
) -> CaseRunner:
    statement = theorem.bound.part if isinstance(theorem.bound, StatementBound) else None
    if statement is not None and hasattr(statement, "parts") and not is_shipped(cast("Statement", statement)):
        outcome = Prover(is_searching=True).prove_statement(cast("Statement", statement))
        if outcome.status != "proved":
            recorder.add_note(
                f"The bound's statement is not proved, so the bound may be wrong. {outcome.reason}"
            )
    return CaseRunner(subject, theorem, options, recorder)


def _evaluate_case(runner: CaseRunner, case: LearnerCase) -> CaseResult:
    if case.is_isolation:
        return check_isolation(runner, case)
    if runner.is_replay:
        return _replay_case(runner, case)
    if case.comparator is not None:
        return run_mean_test(runner, case, *runner.test_limits)
    result = runner.run_case(case)
    # A learner that ignores its seed must fail several times over, or the shrunk case would not replay.
    for _ in range(7 if runner.is_shrinking and not runner.is_repeatable else 0):
        if any(check.failure for check in result.checks.values()):
            again = runner.run_case(case)
            result.cost += again.cost
            result.checks = {id: check for id, check in result.checks.items() if again.get_failure(id)}
    return result


def _replay_case(runner: CaseRunner, case: LearnerCase) -> CaseResult:
    runner.space.validate_case(case)
    recorder, check = runner.recorder, runner.theorem.check
    if case.comparator is not None and runner.setting.in_expectation:
        mean = run_mean_test(runner, case, 10, 3 * max(runner.space.budget, 400_000))
        if mean.is_above_bound and not mean.has_fixed_draws:
            mean.checks[
                check
            ].inconclusive_reason = "the mean is above the bound, but that could not be settled"
        if mean.failed_run:
            mean.checks |= {id: state for id, state in mean.failed_run[1].checks.items() if state.failure}
        return mean
    check_isolation(runner, runner.probe)
    # A learner that ignores its seed may need several runs to fail again.
    for _ in range(1 if runner.is_repeatable else RETRY_COUNT):
        result = runner.run_case(case)
        if any(state.failure for state in result.checks.values()):
            break
    else:
        if not runner.is_repeatable:
            recorder.add_note(
                f"It ignores its seed, so a rare failure may be absent from {RETRY_COUNT} runs."
            )
    for checker in result.checkers:
        if checker.peak:
            recorder.tightness = max(checker.peak.ratio, recorder.tightness or 0)
    return result


def _measure_size(case: LearnerCase, failure: Failure) -> float:
    """Shrinking starts from the smallest case found, since it cannot cross from one kind to another."""
    return (case.program.length if failure.round is None else failure.round) * case.actions
