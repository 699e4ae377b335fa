"""Builds lessons from statements, proofs, claims, properties and the notes in `reports/lessons`."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from lemmacheck.properties.claims import list_claim_ids
from lemmacheck.properties.engine.errors import is_torch_installed
from lemmacheck.properties.property import find_property
from lemmacheck.reporting.searches import is_importable, load_claim
from lemmacheck.reports.lesson import Lesson
from lemmacheck.reports.lessons.example import build_worked_example
from lemmacheck.reports.lessons.excerpts import (
    inspect_callable,
    inspect_with_helpers,
    read_annotated_excerpt,
    read_excerpt,
)
from lemmacheck.reports.lessons.notes import (
    Note,
    find_check_key,
    load_check_notes,
    load_statement_notes,
    map_chapters,
)
from lemmacheck.reports.proofs import ProofStep, build_proof_step
from lemmacheck.theory.catalogue import statement, statement_ids
from lemmacheck.theory.checker.proof import RULES
from lemmacheck.theory.prover import Prover

NEEDS_TORCH = "Running this lesson's code needs the torch extra, which is not installed."


@dataclass(frozen=True)
class ClaimText:
    """What a lesson needs of a claim. A stored result has it too, so its claim need not be imported."""

    summary: str
    checks: Mapping[str, str]


def find_lesson(id: str) -> Lesson | None:
    """Return the lesson on the statement, check, claim or trusted rule `id`. It runs no search."""
    if id in statement_ids():
        return _build_statement_lesson(build_proof_step(Prover().prove_id(id)))
    if id in RULES:
        intuition = "Proofs use it as general mathematics, unproved."
        return Lesson(id, "A trusted rule", setting=RULES[id], intuition=intuition)
    if key := find_check_key(id):
        # Only the note's own claim is loaded, since loading all of them imports torch.
        lesson = _build_check_lesson(id, _load_claims([load_check_notes()[key].claim]))
        return lesson and replace(lesson, claims={})
    return _build_claim_lesson(id) if id in list_claim_ids() else _build_check_lesson(id, _load_claims())


def build_lessons(
    ids: Iterable[str], claims: Mapping[str, ClaimText] | None = None, proofs: Iterable[ProofStep] = ()
) -> list[Lesson]:
    """Return the lessons on the statements and checks among `ids`, and on the lemmas that they use.

    The checks' sentences come from `claims`, by default every built-in claim. A statement is proved here
    unless `proofs` has its whole record.
    """
    claims = _load_claims() if claims is None else claims
    prover, builtin_ids, pending_ids = Prover(), statement_ids(), list(dict.fromkeys(ids))
    stored_steps = {step.id: step for step in proofs if step.parts}
    lessons: dict[str, Lesson] = {}
    for id in pending_ids:
        if id in stored_steps or id in builtin_ids:
            step = stored_steps.get(id) or build_proof_step(prover.prove_id(id))
            lessons[id] = _build_statement_lesson(step)
            pending_ids += [lemma for lemma in step.depends if lemma not in pending_ids]
        elif lesson := _build_check_lesson(id, claims):
            lessons[lesson.id] = lesson
    return [lessons[id] for id in dict.fromkeys([*builtin_ids, *lessons]) if id in lessons]


def list_lessons() -> list[Lesson]:
    """Return the id, title and chapter of the lesson on every statement and check. It runs no proof."""
    lessons = [Lesson(id, statement(id).title, _get_statement_chapter(id)) for id in statement_ids()]
    claims = _load_claims()
    ids = dict.fromkeys([*load_check_notes(), *(id for claim in claims.values() for id in claim.checks)])
    statements = {lesson.id for lesson in lessons}
    return lessons + [
        each for id in ids if id not in statements and (each := _build_check_lesson(id, claims))
    ]


def _load_claims(ids: Iterable[str] | None = None) -> dict[str, ClaimText]:
    claims = {id: load_claim(id) for id in (list_claim_ids() if ids is None else ids)}
    return {id: ClaimText(claim.summary, claim.checks) for id, claim in claims.items() if claim}


def _get_statement_chapter(id: str) -> str:
    return map_chapters().get(id, "More statements")


def _build_statement_lesson(step: ProofStep) -> Lesson:
    id, lesson = step.id, Lesson.from_proof(step)
    if not step.is_builtin or id not in statement_ids():
        return lesson
    note = load_statement_notes().get(id, Note())
    lesson = replace(
        lesson,
        chapter=_get_statement_chapter(id),
        intuition=note.intuition,
        example=build_worked_example(id),
        true=statement(id).true,
        proof=step if statement(id).true else None,
        code=[read_annotated_excerpt(name) for name in note.code],
    )
    if (tested := find_property(id)) is None:
        return replace(lesson, remark="No property tests it yet." if is_torch_installed() else NEEDS_TORCH)
    subject = inspect_callable(tested.subject)
    return replace(
        lesson,
        subject=None if any(each.address == subject.address for each in lesson.code) else subject,
        test=inspect_with_helpers(tested.compare),
        faulty=inspect_callable(tested.faulty[0]) if tested.faulty else None,
    )


def _build_check_lesson(id: str, all_claims: Mapping[str, ClaimText]) -> Lesson | None:
    """The claims' sentences alone make a lesson. A table in `checks.toml` adds to it."""
    claims = {name: claim for name, claim in all_claims.items() if id in claim.checks}
    sentence = next((claim.checks[id] for claim in claims.values()), "")
    lesson = Lesson(
        id,
        sentence.removesuffix("."),
        "More checks",
        claims={name: claim.summary for name, claim in claims.items()},
        command=next(map(_format_check_command, claims), ""),
    )
    if (key := find_check_key(id)) is None:
        return lesson if claims else None
    note = load_check_notes()[key]
    address = note.faulty or note.test
    needs_torch = address and not is_torch_installed() and not is_importable(address)
    return replace(
        lesson,
        id=key,
        title=note.title,
        chapter=map_chapters()[key],
        setting=sentence,
        intuition=note.intuition,
        code=[read_annotated_excerpt(name) for name in note.code],
        test=[read_excerpt(note.test)] if note.test else [],
        faulty=read_excerpt(note.faulty) if note.faulty else None,
        command=_format_check_command(note.claim) if note.claim else lesson.command,
        remark=NEEDS_TORCH if needs_torch else "",
    )


def _build_claim_lesson(id: str) -> Lesson:
    title = "A claim that a subject can make"
    if (claim := load_claim(id)) is None:
        return Lesson(id, title, remark=NEEDS_TORCH)
    return Lesson(
        id, title, setting=claim.summary, checks=dict(claim.checks), command=_format_check_command(id)
    )


def _format_check_command(claim: str) -> str:
    return f"lemmacheck check FILE.py:NAME --claim {shlex.quote(claim)}"
