"""Assembles the critic checks into a claim."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from lemmacheck.properties.engine.claim import CaseResult, Claim
from lemmacheck.properties.rl.critics.calls import CallsCase
from lemmacheck.properties.rl.critics.checker import CriticChecker, prepare_checker
from lemmacheck.properties.rl.critics.floors import FloorCase, run_floors
from lemmacheck.properties.rl.critics.td_bounds import LossCase, TaskCase, diagnose_loss, run_td_bounds
from lemmacheck.properties.rl.critics.trials import TrialCase, run_repeats, run_trials
from lemmacheck.properties.rl.outputs import OutputError

type CriticCase = CallsCase | TrialCase | FloorCase | LossCase | TaskCase


def evaluate_case(checker: CriticChecker, case: CriticCase) -> CaseResult:
    """A builder that raises at one size is reported by `critic-output`, so other cases leave it untested."""
    with suppress(OutputError):
        return case.evaluate_case(checker)
    return CaseResult()


def make_critic_claim(claim_id: str, *, summary: str, checks: Mapping[str, str]) -> Claim[Any]:
    """Return a claim about a builder of critics, with a sentence in `checks` for each check."""
    return Claim(
        claim_id,
        summary=summary,
        checks=checks,
        options=("actions", "horizon", "discount", "family", "min_gain"),
        case_type=Annotated[CriticCase.__value__, Field(discriminator="kind")],
        prepare=prepare_checker,
        compare=evaluate_case,
        stages=(run_repeats, run_td_bounds, run_floors, run_trials),
        describe=lambda _, case: case.describe_case(),
        diagnose=diagnose_loss,
        shrink=lambda shrinker: shrinker.case.shrink_case(shrinker),
    )
