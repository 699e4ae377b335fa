"""Tests that instances of a learner share no state. If they do, no other case can be trusted to repeat."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.seeding import seed_globals
from lemmacheck.properties.learners.phases import Array, Constant
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.runner import CaseRunner, RunResult
from lemmacheck.properties.online.simulation import LearnerError

REPEAT_COUNT = 20
"""A random learner gives one answer this often, then another as often, with probability at most 4⁻²⁰."""
_CAUSE = "state lives in a class attribute, a default argument, a cache or a global. Create it in __init__."


def check_isolation(runner: CaseRunner, case: LearnerCase) -> RunResult:
    """Run the test with the parameters of `case`, and set `runner.is_repeatable`."""
    check = CheckState()
    # A learner that fails here fails the other checks too, and they explain it better.
    with suppress(LearnerError):
        if detail := _find_shared_state(runner, case) or _find_cached_parameters(runner, case):
            check.failure = Failure(detail, _CAUSE)
        else:
            check.record_pass(REPEAT_COUNT)
    return RunResult({"isolation": check})


def _find_shared_state(runner: CaseRunner, case: LearnerCase) -> str:
    repeats, draws = range(REPEAT_COUNT), set[bytes]()

    def get_first_strategy() -> Array:
        simulation = runner.start_simulation(case)
        simulation.methods = replace(simulation.methods, update=lambda *_: None)
        return next(simulation.generate_chunks(1))[0].strategies

    def trace_strategies(is_interleaved: bool = False) -> Array:
        """An instance's strategies, alone or with a second one playing other payoffs between its rounds."""
        chunks, trace = runner.start_simulation(case).generate_chunks(1), []
        other = case.copy_with(
            program=case.program.with_phases([Constant(length=case.program.length, action=1)])
        )
        other_chunks = runner.start_simulation(other).generate_chunks(1) if is_interleaved else iter(())
        for round in range(case.program.length):
            next(other_chunks, None)
            # Sharing the global generators is no fault.
            seed_globals(round)
            trace.append(next(chunks)[0])
        draws.add(np.array([chunk.drawn for chunk in trace] if runner.has_act else []).tobytes())
        runner.recorder.add_rounds(len(trace))
        return np.concatenate([chunk.strategies for chunk in trace])

    fresh = [get_first_strategy() for _ in repeats]
    alone = [trace_strategies() for _ in range(REPEAT_COUNT if runner.has_act else 3)]
    runner.is_repeatable = _are_all_equal(alone) and len(draws) == 1
    if _are_all_equal(fresh) and _are_all_different((get_first_strategy() for _ in repeats), fresh[0]):
        return "keeps state between instances: a new one starts differently once another has played"
    if _are_all_different((trace_strategies(True) for _ in repeats), alone[0]):
        alone += [trace_strategies() for _ in repeats]
        if _are_all_equal(alone):
            return "keeps state between instances: one changes its play while another is updated"
        if runner.theorem.rule and not runner.has_act and _are_all_different(alone[1:], alone[0]):
            return "keeps state between instances, or ignores its seed: two runs on the same input differ"
    return ""


def _find_cached_parameters(runner: CaseRunner, case: LearnerCase) -> str:
    """At a new number of actions, a rule must hold for the second parameters as it does for the first."""
    space = runner.space
    counts = [
        count for count in (5, 6, case.actions + 1, case.actions + 2) if space.clip_actions(count) == count
    ][:2]
    if runner.theorem.rule is None or len(counts) < 2:
        return ""
    other = {name: value / 2 for name, value in case.numbers.items()}
    programs = [case.program.with_actions(count) for count in (counts[0], counts[1], counts[0], counts[1])]
    cases = [
        space.fit_case(case, program, values)
        for program, values in zip(programs, ({}, other, other, {}), strict=True)
    ]
    failures = [runner.run_case(each).get_failure("update-rule") is not None for each in cases]
    if failures == [False, False, True, True]:
        return (
            "keeps state between instances: one plays with the parameters of an earlier one of the same size"
        )
    return ""


def _is_equal(first: Array, second: Array) -> bool:
    return bool(
        (
            (np.abs(first - second) <= 1e-5 * np.abs(second))
            | (np.isnan(first) & np.isnan(second))
            | (first == second)
        ).all()
    )


def _are_all_equal(traces: list[Array]) -> bool:
    return all(_is_equal(trace, traces[0]) for trace in traces)


def _are_all_different(traces: Iterable[Array], expected: Array) -> bool:
    return not any(_is_equal(trace, expected) for trace in traces)
