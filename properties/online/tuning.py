"""Improves a good adversary by changing its lengths, sizes and parameters."""

from collections.abc import Callable, Iterator

from lemmacheck.properties.learners.phases import Constant
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.space import Space


def maximize_score(
    space: Space, case: LearnerCase, score: float, score_case: Callable[[LearnerCase], float], budget: float
) -> None:
    """Pattern search: take any move that raises the score, and shorten the stride when none does."""
    tried, factor = {case.model_dump_json()}, 2.0
    while factor > 1.02:
        for move in _generate_moves(space, case, factor):
            if (
                move.cost > budget
                or not space.allows_program(move.program)
                or (key := move.model_dump_json()) in tried
            ):
                continue
            tried.add(key)
            budget -= move.cost
            if (reached := score_case(move)) > score:
                case, score = move, reached
                break
        else:
            factor **= 0.5


def _generate_moves(space: Space, case: LearnerCase, factor: float) -> Iterator[LearnerCase]:
    program = case.program
    lengths = [phase.length for phase in program.phases]
    longest = lengths.index(max(lengths))
    # The longest phase gives or takes the rounds, so that the horizon stays.
    for index, length in enumerate(lengths):
        for change in (round(length / factor) - length, round(length * factor) - length, 1):
            moved = lengths.copy()
            moved[index] += change
            moved[longest] -= change
            if index != longest and min(moved) >= 0:
                yield space.fit_case(case, program.with_lengths(moved))
    if (
        not isinstance(program.phases[-1], Constant)
        and (lead := 2 * int(program.length**0.5)) < program.length
    ):
        phases = [*program.truncate(program.length - lead).phases, Constant(length=lead)]
        yield space.fit_case(case, program.with_phases(phases))
    for scale in (factor, 1 / factor):
        for name in space.parameters:
            yield space.fit_case(case, program, {name: float(f"{case.numbers[name] * scale:.3g}")})
        yield space.fit_case(case, program.with_actions(space.clip_actions(case.actions * scale)))
        yield space.fit_case(case, program.stretch(space.clip_length(program.length * scale)))
