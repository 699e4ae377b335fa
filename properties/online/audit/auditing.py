"""Checks a recorded run against a claim, with the checker that live learners get."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.numbers import format_distinct
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.recorder import Progress, ResultRecorder, build_result
from lemmacheck.properties.engine.results import Result
from lemmacheck.properties.online.audit.archive import read_archive
from lemmacheck.properties.online.audit.explanations import (
    describe_sequence_error,
    explain_failure,
    has_counter,
)
from lemmacheck.properties.online.audit.log import Log, normalize_log
from lemmacheck.properties.online.audit.playback import Playback
from lemmacheck.properties.online.audit.precision import estimate_errors
from lemmacheck.properties.online.charts import build_charts
from lemmacheck.properties.online.checker import TrajectoryChecker
from lemmacheck.properties.online.claim import LearnerClaim
from lemmacheck.properties.online.update_rule import NOT_MOVED
lazy from lemmacheck.properties.online.audit.table import read_table

_EXPECTATION = "one run cannot show a bound in expectation. Use `lemmacheck check` on the learner"


def run_audit(path: Path, claim: Claim[Any], options: Options, progress: Progress | None = None) -> Result:
    """Return the result of `claim` on the log at `path`.

    Raises `SetupError` if the log cannot be read, or if an error in recording it would explain a failure.
    """
    start = time.perf_counter()
    if not isinstance(claim, LearnerClaim):
        raise SetupError(f"A log records a learner, so it cannot show {claim.id!r}. Use `lemmacheck check`.")
    claim.validate_options(options)
    theorem = claim.build_theorem(options)
    try:
        read = read_archive if path.suffix.lower() == ".npz" else read_table
        recorded = read(path, losses=theorem.setting.losses)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror or error}.") from None
    if not recorded.has_all_payoffs and {"bound", "reference"} & {*claim.options} and not options.feedback:
        options = options.model_copy(update={"feedback": "bandit"})
        theorem = claim.build_theorem(options)
    recorder = ResultRecorder(progress=progress, summary=claim.summary, descriptions=dict(claim.checks))
    with np.errstate(all="ignore"):
        log = normalize_log(recorded, theorem.setting)
        errors = estimate_errors(log.strategies, recorded.payoffs, theorem.setting.width)
        _audit_log(log, Playback(log, theorem, options, errors), recorder)
    return build_result(recorder, "audit", str(path), claim.id, options, start)


def _audit_log(log: Log, playback: Playback, recorder: ResultRecorder) -> None:
    theorem, (round_count, action_count) = playback.theorem, log.strategies.shape
    # Numbers as short as 0.5 are more often exact than rounded, and allowing for that would test little.
    limits = min(0.05, 0.25 / action_count), 0.05 * theorem.setting.width
    allowed = [error if error < limit else 0.0 for error, limit in zip(playback.errors, limits, strict=True)]
    recorder.planned_rounds = round_count * len(playback.variants)
    checkers = [playback.check_log(log, allowed, values, recorder.add_rounds) for values in playback.variants]
    recorder.declare_checks(
        [id for id in theorem.check_ids if id not in ("runs", "isolation")], theorem.essential_checks
    )
    for id, state in recorder.checks.items():
        for checker in checkers:
            state.merge(checker.checks.get(id) or CheckState(remark=_EXPECTATION))
    if recorder.is_refuted and allowed != list(playback.errors):
        _excuse_rounding(
            recorder, [playback.check_log(log, playback.errors, each) for each in playback.variants]
        )
    checker = max(checkers, key=lambda each: each.peak.ratio if each.peak else -np.inf)
    if theorem.rule and not checker.has_moved:
        recorder["update-rule"].inconclusive_reason = recorder["update-rule"].inconclusive_reason or NOT_MOVED
    # An update rule that holds shows that the rounds are consecutive, whatever a column seems to say.
    is_unconfirmed = recorder.is_refuted or not theorem.rule or recorder["update-rule"].inconclusive_reason
    if is_unconfirmed and (
        cause := describe_sequence_error(log) or explain_failure(log, playback, recorder.checks)
    ):
        raise SetupError(cause)
    recorder.rounds, recorder.notes = checker.round_count, list(log.notes)
    recorder.record_coverage(**{name: value for name, value in checker.parameters.items() if name != "prior"})
    if checker.is_finished:
        charts = build_charts(checker.theorem, checker.summary)
        recorder.charts = charts[-1:] if theorem.setting.is_bandit else charts
    if checker.theorem.bound is not None:
        _record_bound(recorder, checker)
    recorder.add_note(
        f"Audited {checker.round_count:,} of {round_count:,} rounds of {action_count:,} actions, allowing "
        f"printing errors of {allowed[0]:.0e} in a probability and {allowed[1]:.0e} in a payoff."
    )
    if not theorem.rule and checker.theorem.bound and checker.first_round == round_count > 1:
        recorder.add_note(
            f"The bound was tested at the last round. To test each, pass --horizon 1:{round_count}."
        )
    if recorder.is_refuted and not has_counter(log):
        recorder.add_note("No column counts the rounds, so the rows were taken as one whole run, in order.")
    rule = recorder.checks.get("update-rule")
    if rule and not rule.failure and rule.checks < checker.round_count:
        recorder.add_note(f"The digits determine the whole strategy in only {rule.checks:,} of the rounds.")
    recorder.add_note("One run shows nothing about other payoffs: `lemmacheck check` searches for those.")


def _excuse_rounding(recorder: ResultRecorder, lenient: list[TrajectoryChecker]) -> None:
    """Make inconclusive each failure that the `lenient` checkers, which allow for all rounding, lack."""
    # With so few digits that a whole strategy may print as 0, no sum is certain.
    may_vanish = lenient[0].precision.probability * lenient[0].parameters["actions"] > 1
    for id, state in recorder.checks.items():
        if state.failure and (
            not any(each.checks[id].failure for each in lenient) or (id == "distribution" and may_vanish)
        ):
            state.inconclusive_reason = (
                f"{state.failure.detail}, which rounding could explain. Print more digits"
            )
            state.failure = None


def _record_bound(recorder: ResultRecorder, checker: TrajectoryChecker) -> None:
    state, peak = recorder[checker.theorem.check], checker.peak
    if peak is not None:
        recorder.tightness = peak.ratio
        recorder.measures = {"round": peak.round, "regret": peak.regret, "bound": peak.bound}
        if peak.ratio > 1 and not (checker.theorem.rule or state.failure or state.inconclusive_reason):
            sides = format_distinct(peak.regret, peak.bound)
            state.inconclusive_reason = "regret {} > {}, which rounding could explain".format(*sides)
    elif checker.first_round > checker.planned_round_count:
        state.remark = (
            f"the bound is claimed from round {checker.first_round:,}, which the log does not reach"
        )
