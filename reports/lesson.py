"""A lesson, as data: a statement or a check, with its proof, its code and the searches that test it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from lemmacheck.reports.entries import Entry
from lemmacheck.reports.lessons.excerpts import Excerpt
from lemmacheck.reports.lessons.notes import map_chapters
from lemmacheck.reports.proofs import ProofStep

USER_CHAPTER = "Your statements"


@dataclass(frozen=True)
class Formulas:
    """One part of a statement, in LaTeX."""

    name: str
    conclusion: str
    hypotheses: list[str]


@dataclass(frozen=True)
class Lesson:
    id: str
    title: str
    chapter: str = ""
    setting: str = ""
    intuition: str = ""
    example: list[str] = field(default_factory=list)
    true: bool = True
    parts: list[Formulas] = field(default_factory=list)
    hypotheses: list[str] = field(default_factory=list)
    """The hypotheses that all parts share."""
    definitions: list[str] = field(default_factory=list)
    proof: ProofStep | None = None
    code: list[Excerpt] = field(default_factory=list)
    subject: Excerpt | None = None
    """The subject of the property, unless `code` contains it."""
    test: list[Excerpt] = field(default_factory=list)
    faulty: Excerpt | None = None
    claims: dict[str, str] = field(default_factory=dict)
    """The summary of each claim that has this check."""
    checks: dict[str, str] = field(default_factory=dict)
    """In the lesson on a claim, the sentence of each of its checks."""
    command: str = ""
    """The command that applies the claim to a user's subject."""
    remark: str = ""
    searches: list[Entry] = field(default_factory=list)
    """The results of the property on `impl` and on the faulty version."""

    @classmethod
    def from_proof(cls, step: ProofStep) -> Self:
        """Return the lesson that the record `step` alone gives: the statement, its proof and its rules."""
        hypotheses = [list(part.hypotheses.values()) for part in step.parts]
        shared = [
            each for own in hypotheses[:1] for each in own if all(each in other for other in hypotheses)
        ]
        return cls(
            step.id,
            step.title,
            USER_CHAPTER,
            setting=step.setting,
            parts=[
                Formulas(part.name, part.conclusion, [each for each in own if each not in shared])
                for part, own in zip(step.parts, hypotheses, strict=True)
            ],
            hypotheses=shared,
            definitions=list(
                dict.fromkeys(each for part in step.parts for each in part.definitions.values())
            ),
            proof=step,
        )

    @property
    def excerpts(self) -> list[Excerpt]:
        return [each for each in (*self.code, self.subject, *self.test, self.faulty) if each is not None]

    def attach_searches(self, entries: Iterable[Entry]) -> Self:
        """Return a copy whose `searches` are those of `entries` that belong to this lesson."""
        faulty_name = f":{self.faulty.name}" if self.faulty else ""
        by_role = {
            entry.role: entry
            for entry in entries
            if entry.role != "check"
            and entry.lesson_id == self.id
            and (entry.role != "faulty" or faulty_name in entry.result.subject)
        }
        return replace(self, searches=list(by_role.values()))


def group_by_chapter(lessons: Iterable[Lesson]) -> dict[str, list[Lesson]]:
    """Return `lessons` by chapter: the user's first, then in the order of the notes, then those without."""
    ranks = {id: rank for rank, id in enumerate(map_chapters())}
    chapters: dict[str, list[Lesson]] = {}
    for lesson in sorted(
        lessons, key=lambda each: (each.chapter != USER_CHAPTER, ranks.get(each.id, len(ranks)))
    ):
        chapters.setdefault(lesson.chapter, []).append(lesson)
    return chapters
