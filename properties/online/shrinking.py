"""Shrinks a failing case: fewer phases, actions and rounds, and rounder numbers."""

from collections.abc import Iterator

from lemmacheck.properties.engine.shrinking import Shrinker
from lemmacheck.properties.learners.phases import Constant, Independent, Loop, Phase
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.runner import CaseRunner


def shrink_case(shrinker: Shrinker[LearnerCase]) -> None:
    runner: CaseRunner = shrinker.subject
    space, runner.is_shrinking, runner.test_limits = runner.space, True, (2, runner.space.budget // 10)

    def with_program(program: Program) -> LearnerCase:
        case = shrinker.case
        return space.fit_case(case.copy_with(delay=min(case.delay, program.length // 4)), program)

    def drop_later_rounds() -> None:
        """A learner that is built for its horizon may need to keep that."""
        if (round := shrinker.failure.round) is not None and round < shrinker.case.program.length:
            program = shrinker.case.program.truncate(max(round, 1))
            shrinker.try_cases([with_program(program), shrinker.case.copy_with(program=program)])

    def shorten_phase(index: int) -> None:
        start = shrinker.case.program
        lengths = [phase.length for phase in start.phases]
        if index < len(lengths):
            shrinker.bisect_lowest(
                lengths[index],
                1,
                lambda length: with_program(
                    start.with_lengths([*lengths[:index], length, *lengths[index + 1 :]])
                ),
            )
            drop_later_rounds()

    previous = None
    while previous != shrinker.case and not shrinker.is_exhausted and not shrinker.case.is_isolation:
        previous = shrinker.case
        drop_later_rounds()
        if previous.batch and previous.comparator is None:
            shrinker.try_cases(
                shrinker.case.copy_with(batch=size)
                for size in space.batch_sizes
                if (size or 0) < previous.batch
            )
        shrinker.bisect_lowest(
            previous.actions,
            space.actions[0],
            lambda count: with_program(shrinker.case.program.with_actions(count)),
        )
        while shrinker.try_cases(
            with_program(each)
            for each in _simplify_program(shrinker.case.program)
            if space.allows_program(each)
        ):
            drop_later_rounds()
        for name in space.parameters:
            value = shrinker.case.numbers[name]
            for rounder in (0, 1) if isinstance(value, int) else (1.0, 0.5, 0.1, float(f"{value:.1g}")):
                case = space.fit_case(shrinker.case, shrinker.case.program, {name: rounder})
                if rounder == value or (case.numbers[name] == rounder and shrinker.try_case(case)):
                    break
        for name, weights in shrinker.case.weights.items():
            simple = [(1.0,), (1.0, 3.0)]
            patterns = simple[: simple.index(weights)] if weights in simple else simple
            shrinker.try_cases(
                shrinker.case.copy_with(weights=shrinker.case.weights | {name: each}) for each in patterns
            )
        for index in range(len(shrinker.case.program.phases)):
            shorten_phase(index)


def _simplify_program(program: Program) -> Iterator[Program]:
    phases = program.phases
    if program.length > 8:
        yield program.stretch(program.length // 2)
    for index, phase in enumerate(phases):
        if len(phases) > 1:
            yield program.with_phases([*phases[:index], *phases[index + 1 :]])
        if index:
            lengths = [each.length for each in phases]
            lengths[index - 1 : index + 1] = lengths[index - 1] + phase.length, 0
            yield program.with_lengths(lengths)
        for simpler in _simplify_phase(phase, program.actions):
            yield program.with_phases([*phases[:index], simpler, *phases[index + 1 :]])


def _simplify_phase(phase: Phase, actions: int) -> Iterator[Phase]:
    """Each is strictly simpler than the phase, so that shrinking ends."""
    constants = [
        Constant(length=phase.length, action=action) for action in dict.fromkeys([0, 1, actions - 1])
    ]
    simple: list[Phase] = [*constants, Constant(length=phase.length, count=0), Loop(length=phase.length)]
    yield from simple[: simple.index(phase)] if phase in simple else simple
    if phase.force is not None:
        yield phase.model_copy(update={"force": None})
    if not isinstance(phase, Constant) and phase.force is not None:
        yield from (constant.model_copy(update={"force": phase.force}) for constant in constants)
    if isinstance(phase, Constant | Loop) and (phase.high, phase.low) != (1, 0):
        yield phase.model_copy(update={"high": 1.0, "low": 0.0})
    if isinstance(phase, Independent) and len(phase.laws) > 2:
        yield phase.model_copy(update={"laws": phase.laws[:2]})
