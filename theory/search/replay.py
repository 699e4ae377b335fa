"""Reduce what a search established to the steps that its result needs."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.search.solver import Solver
from lemmacheck.theory.search.steps import Step

if TYPE_CHECKING:
    from lemmacheck.theory.checker.proof import Proof


def list_lines(solver: Solver, conclusion: Step, extras: Iterable[Step]) -> list[Step]:
    """The lines that `conclusion` and `extras` need, in order, up to `conclusion`."""
    reached = dict.fromkeys([*extras, conclusion], True)
    pending = list(reached)
    while pending:
        step = pending.pop()
        for other in (*step.prerequisites, *step.arguments):
            if isinstance(other, Step):
                pending += [other] * (other not in reached)
                reached[other] = (
                    reached.get(other, False) or bool(other.sentence) or other in step.prerequisites
                )
    lines = [step for step in solver.results if reached.get(step)]
    return lines[: lines.index(conclusion) + 1]


def replay_lines(proof: Proof, lines: list[Step]) -> Fact:
    """Have `proof` check `lines`, and return the last one's fact."""
    results: dict[Step, Fact] = {}
    for step in lines:
        if step.sentence:
            relation, *certificate = step.arguments
            results[step] = proof.show(
                step.sentence, relation, *(each.run(proof, results) for each in certificate)
            )
        else:
            step.run(proof, results)
    return results[lines[-1]]


def minimize_lines(solver: Solver, conclusion: Step, start_proof: Callable[[], Proof]) -> list[Step]:
    """The lines for `conclusion`, without those about signs that a new proof does not need."""

    def is_accepted(extras: list[Step]) -> bool:
        try:
            replay_lines(start_proof(), list_lines(solver, conclusion, extras))
        except ProofError:
            return False
        return True

    earlier = [step for step in solver.results if step.sentence and step is not conclusion]
    extras = next(filter(is_accepted, ([], solver.sign_steps)), earlier)
    for step in reversed(extras):
        if is_accepted(fewer := [each for each in extras if each is not step]):
            extras = fewer
    return list_lines(solver, conclusion, extras)
