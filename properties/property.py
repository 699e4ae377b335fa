"""A statement of `theory` as a test of `impl`. Properties feed pytest, the report and the lessons."""

import time
from collections.abc import Callable, Iterable, Mapping
from copy import replace
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from hypothesis.strategies import SearchStrategy

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import CaseResult, Claim
from lemmacheck.properties.engine.comparison import Comparison, Failure
from lemmacheck.properties.engine.crashes import describe_crash
from lemmacheck.properties.engine.listeners import announce
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import ResultRecorder, build_result
from lemmacheck.properties.engine.results import Result
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.engine.task import Task, run_task

TORCH_EXTRA = ("torch", "gymnasium", "safetensors")
STATEMENT_MODULES = {
    "potential": "gradient hessian variance curvature curvature-range potential-ends",
    "one_step": "one-step one-step-range one-step-local",
    "full_feedback": "pathwise regret-full regret-sharp false-follow-leader",
    "noisy_feedback": "regret-general regret-noisy false-bias-once",
    "draws": "estimator regret-order false-bounded-estimate",
    "bandit_feedback": "regret-bandit regret-exp3 regret-exp3-explore false-every-run",
    "continuous_time": "regret-continuous",
    "self_play": "self-play",
    "potential_shape": "potential-convex potential-entropy potential-monotone one-step-bernstein",
    "hedge_variants": "regret-prior one-step-optimistic regret-optimistic regret-anytime one-step-adahedge "
    "regret-adahedge one-step-share regret-fixed-share",
    "euclidean_potential": "one-step-matching regret-matching one-step-ogd regret-ogd",
    "value_targets": "td-return-masked n-step-return v-trace q-target linear-split categorical-target",
    "td_evaluation": "td-split td-residual td-error td-ceiling false-zero-loss",
    "td_floors": "td-floor td-blind-floor",
    "td_online": "td-online false-semi-gradient",
    "td_return": "td-return",
    "critic_bridge": "critic-greedy critic-regret critic-policy",
    "critic_guard": "critic-guard",
}
"""The statements in the `PROPERTIES` of each module of `suite/statements/`. A lookup imports one."""


@dataclass(frozen=True)
class Property[C]:
    """An engine `Claim` with one check, named after a statement, and the subjects to run it on.

    Args:
        statement: The statement's id.
        subject: The class or function of `impl` that the statement is about.
        cases: A strategy for cases of any type. A case's `str` describes a counterexample.
        compare: `(subject, case)` to `Comparison`s, whose `check` is a label for the left side. The
            statement's lesson shows its source.
        faulty: Replacements for `subject` that must be refuted. Each one's docstring names its fault.
        case_count: How many independent cases a search generates.
        shrink_budget: The most cases that shrinking may evaluate.
    """

    statement: str
    subject: Callable[..., Any]
    cases: SearchStrategy[C]
    compare: Callable[[Any, C], Iterable[Comparison]]
    faulty: tuple[Callable[..., Any], ...] = ()
    case_count: int = 40
    shrink_budget: int = 60

    def search(self, subject: Callable[..., Any] | None = None, seed: int = 0) -> Result:
        """Return the result for `subject`, by default our own. Listeners hear of ours and the faulty ones."""
        result = run_claim(
            self.statement,
            [self.statement],
            subject or self.subject,
            lambda target, case: {self.statement: self.compare(target, case)},
            seed,
            stages=[lambda search: search.run_generated(self.cases, self.case_count, mutate=False)],
            shrink_budget=self.shrink_budget,
        )
        if subject in self.faulty:
            announce(result, "faulty")
        elif subject in (None, self.subject):
            announce(result, "false-claim" if self.statement.startswith("false-") else "property")
        return result


def run_claim(
    claim_id: str,
    checks: list[str],
    subject: Callable[..., Any],
    compare: Callable[[Any, Any], Mapping[str, Iterable[Comparison]]],
    seed: int,
    **claim_fields: Any,
) -> Result:
    """Search with the engine. `compare` gives the labelled comparisons of each of the `checks`."""
    start, options, recorder = time.perf_counter(), Options(seed=seed), ResultRecorder()

    def prepare_subject(*_: object) -> Callable[..., Any]:
        recorder.declare_checks(checks, checks)
        return subject

    def evaluate_case(target: Callable[..., Any], case: object) -> CaseResult:
        result = CaseResult()
        try:
            comparisons = [
                replace(each, check=check, label=each.check)
                for check, labelled in compare(target, case).items()
                for each in labelled
            ]
        except Exception as error:
            return CaseResult({checks[0]: CheckState(failure=Failure(f"it raised {describe_crash(error)}"))})
        result.add_comparisons(comparisons)
        recorder.add_rounds(sum(each.rounds for each in comparisons))
        return result

    claim = Claim(claim_id, case_type=None, compare=evaluate_case, prepare=prepare_subject, **claim_fields)
    run_task(Task(named := Subject.of(subject), lambda: claim, options), recorder=recorder)
    return build_result(recorder, "property", named.name, claim_id, options, start)


def find_property(statement_id: str) -> Property[Any] | None:
    """Return a statement's property, or None if it has none or needs the torch extra, which is missing."""
    modules = [module for module, ids in STATEMENT_MODULES.items() if statement_id in ids.split()]
    try:
        listed = import_module(f"{__package__}.suite.statements.{modules[0]}").PROPERTIES if modules else []
    except ModuleNotFoundError as error:
        if error.name not in TORCH_EXTRA:
            raise
        return None
    return next((each for each in listed if each.statement == statement_id), None)


def properties() -> dict[str, Property[Any]]:
    """Return every property that `find_property` finds, by statement id."""
    ids = " ".join(STATEMENT_MODULES.values()).split()
    return {statement_id: found for statement_id in ids if (found := find_property(statement_id))}
