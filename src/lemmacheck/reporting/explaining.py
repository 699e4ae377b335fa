"""`lemmacheck explain`: one lesson with its searches run, or the list of all lessons."""

from dataclasses import dataclass

from rich.console import Group

from lemmacheck.properties.claims import list_claim_ids
from lemmacheck.properties.engine.errors import SetupError, build_name_error
from lemmacheck.properties.engine.options import Options
from lemmacheck.reporting.lessons import build_lessons, find_lesson, list_lessons
from lemmacheck.reporting.searches import run_lesson_searches
from lemmacheck.reports.contents import Report, ReportPart
from lemmacheck.reports.display import as_text
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.lesson import USER_CHAPTER, Lesson
from lemmacheck.reports.lesson_text import render_index, render_lessons
from lemmacheck.reports.proofs import summarize_steps
from lemmacheck.theory.catalogue import CatalogueError
from lemmacheck.theory.checker.proof import RULES
lazy from lemmacheck.proving import Target, load_statements, prove
lazy from lemmacheck.reports.templating import render_fragment


@dataclass(frozen=True, repr=False)
class Explanation:
    """Prints as text, and displays as HTML in Jupyter."""

    lessons: list[Lesson]
    """One lesson, or one for each statement of a user's file. Empty for the list of all lessons."""
    text: Group

    @property
    def report(self) -> Report:
        """The lessons' proofs and searches, with their verdict."""
        steps = [lesson.proof for lesson in self.lessons if lesson.proof]
        entries = [entry for lesson in self.lessons for entry in lesson.searches]
        return Report.merge_parts(
            [ReportPart(proofs=summarize_steps(steps) if steps else None, entries=entries)]
        )

    def __rich__(self) -> Group:
        return self.text

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str | None:
        return render_fragment("lessons", self.lessons) if self.lessons else None


def explain(id: Target | None = None, *, seed: int = 0) -> Explanation:
    """Return a lesson, with its proof checked and its searches run.

    Args:
        id: The id of a statement, check, experiment, goal, claim or trusted rule. For statements of your
            own: `FILE.py`, `FILE.py:NAME`, `module:NAME` or a `Statement`. None lists the lessons.
        seed: The seed of the searches.
    """
    seed = Options.read(seed=seed).seed
    try:
        if id is None:
            other_ids = {"Claims": list_claim_ids(), "Trusted rules": list(RULES)}
            return Explanation([], render_index(list_lessons(), other_ids))
        is_id = isinstance(id, str) and ":" not in id and not id.endswith(".py")
        lessons = [_require_lesson(str(id))] if is_id else _prove_target(id)
        lessons = [lesson.attach_searches(_run_searches(lesson, seed)) for lesson in lessons]
    except CatalogueError as error:
        raise SetupError(str(error)) from error
    return Explanation(lessons, render_lessons(lessons))


def _require_lesson(id: str) -> Lesson:
    if (lesson := find_lesson(id)) is None:
        known_ids = dict.fromkeys([*(each.id for each in list_lessons()), *list_claim_ids(), *RULES])
        raise build_name_error("lesson on", id, known_ids)
    return lesson


def _prove_target(target: Target) -> list[Lesson]:
    ids = [each.id for each in load_statements(target)]
    return [lesson for lesson in build_lessons(ids, {}, prove(target).steps) if lesson.id in ids]


def _run_searches(lesson: Lesson, seed: int) -> list[Entry]:
    """A user's statement has none, even if its id is also that of a built-in check."""
    return [] if lesson.chapter == USER_CHAPTER else run_lesson_searches(lesson.id, seed)
