"""A lesson, or the list of all lessons, for the terminal."""

from collections.abc import Iterable, Iterator, Mapping

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from lemmacheck.reports.entries import Entry
from lemmacheck.reports.lesson import Lesson, group_by_chapter
from lemmacheck.reports.lessons.excerpts import Excerpt
from lemmacheck.reports.maths import render_unicode
from lemmacheck.reports.proofs import ProofStep
from lemmacheck.reports.terminal import COLOURS, printable, render_result


def render_index(lessons: Iterable[Lesson], other_ids: Mapping[str, Iterable[str]]) -> Group:
    """Return the ids and titles of `lessons` by chapter, then one line for each heading of `other_ids`."""
    table = _build_grid()
    for chapter, members in group_by_chapter(lessons).items():
        table.add_row()
        table.add_row("", Text(chapter, "bold"))
        for lesson in members:
            table.add_row(lesson.id, Text(lesson.title))
    footer = "".join(f"\n{heading}: {', '.join(ids)}." for heading, ids in other_ids.items())
    return Group(Text("Run `lemmacheck explain ID` for any of these."), table, Text(footer))


def render_lessons(lessons: Iterable[Lesson]) -> Group:
    """Return every section of each of `lessons`, with the results of its searches."""
    return Group(*[block for lesson in lessons for block in (Text("\n"), *_generate_sections(lesson))][1:])


def _generate_sections(lesson: Lesson) -> Iterator[RenderableType]:
    title = "" if lesson.title == lesson.id else f"  {printable(lesson.title)}"
    yield Text.assemble((printable(lesson.id), "bold cyan"), (title, "bold"))
    if lesson.setting or lesson.parts:
        formulas = [_render_formulas(lesson)] if lesson.parts else []
        setting = [Text(printable(lesson.setting))] if lesson.setting else []
        yield _render_section("Statement", *setting, *formulas)
    if lesson.intuition:
        yield _render_section("Intuition", Text(lesson.intuition))
    if lesson.example:
        yield _render_section("Worked example", *map(Text, lesson.example))
    if lesson.proof is not None:
        yield _render_proof(lesson.proof)
    if lesson.checks:
        yield _render_section("Checks that it can show, each with a lesson", _build_grid(lesson.checks))
    if excerpts := lesson.code or list(filter(None, [lesson.subject])):
        yield _render_section("In the code", *map(_render_code, excerpts))
    searches = [_render_search(entry) for entry in lesson.searches if entry.role != "faulty"]
    if lesson.test:
        yield _render_section("The property that tests it", *map(_render_code, lesson.test), *searches)
    if lesson.faulty:
        searches = [_render_search(entry) for entry in lesson.searches if entry.role == "faulty"]
        yield _render_section("A faulty version", _render_code(lesson.faulty), *searches)
    if lesson.claims:
        yield _render_section("Claims that can show this check", _build_grid(lesson.claims))
    if lesson.command:
        yield _render_section("Check your own code", Text(lesson.command))
    source = f"Source: {printable(lesson.proof.source)}" if lesson.proof and lesson.proof.source else ""
    yield from (Text(f"\n{line}", "dim") for line in (lesson.remark, source) if line)


def _build_grid(rows: Mapping[str, str] | None = None) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", no_wrap=True)
    table.add_column(overflow="fold")
    for id, sentence in (rows or {}).items():
        table.add_row(Text(printable(id)), Text(printable(sentence)))
    return table


def _render_section(title: str | Text, *blocks: RenderableType) -> Group:
    heading = Text.assemble("\n", title, style="bold")
    return Group(heading, *(Padding(block, (0, 0, 0, 2), expand=False) for block in blocks))


def _render_formulas(lesson: Lesson) -> Padding:
    table = _build_grid()
    for part in lesson.parts:
        condition = f"   if {', '.join(map(render_unicode, part.hypotheses))}" if part.hypotheses else ""
        conclusion = Text.assemble((render_unicode(part.conclusion), "bold"), condition)
        table.add_row(Text(printable(part.name or "claim")), conclusion)
    for label, formulas in (("given", lesson.hypotheses), ("where", lesson.definitions)):
        if formulas:
            table.add_row(label, Text("\n".join(map(render_unicode, formulas))))
    return Padding(table, (1, 0, 0, 0), expand=False)


def _render_proof(proof: ProofStep) -> Group:
    table = _build_grid()
    for number, line in enumerate(proof.lines, 1):
        sentence = Text(printable(f"({line.part}) {line.sentence}" if line.part else line.sentence))
        if citations := ", ".join((*line.lemmas, *line.rules)):
            sentence.append(f" [{printable(citations)}]", "dim")
        table.add_row(f"{number}.", sentence)
        table.add_row("", Text(f"  {render_unicode(line.latex)}", "bold"))
    rules = f"Trusted rules, with those of its lemmas: {', '.join(proof.rules)}." if proof.rules else ""
    status = Text.assemble("Proof: ", (proof.status, COLOURS[proof.verdict]))
    notes = [Text(printable(note)) for note in (proof.reason, proof.remark, rules) if note]
    return _render_section(status, *([table] if proof.lines else []), *notes)


def _render_code(excerpt: Excerpt) -> Group:
    """Each formula is printed under the line that computes it."""
    lines = [Text(f"{excerpt.path}:{excerpt.first_line}  {excerpt.name}  {excerpt.error}".rstrip(), "dim")]
    for offset, line in enumerate(
        Syntax("", "python", theme="ansi_dark").highlight(excerpt.text).split("\n")
    ):
        lines.append(line)
        if offset in excerpt.formulas:
            indent = " " * (len(line.plain) - len(line.plain.lstrip()))
            lines.append(Text(f"{indent}╰─ {render_unicode(excerpt.formulas[offset])}", "bold magenta"))
    return Group(*lines, Text())


def _render_search(entry: Entry) -> Text:
    result = entry.result
    if entry.expects_refutation or result.verdict == "refuted":
        # The tightness belongs to other cases than the counterexample.
        text = render_result(entry.copy_with(tightness=None).result)
        if entry.verdict == "inconclusive":
            text.append("\n\nThis search missed the fault. Try another --seed.", COLOURS["inconclusive"])
        return text
    text = render_result(entry.copy_with(worst=None).result)
    if result.worst is not None:
        text.append(f"\n  The worst case: {printable(result.worst.story)}")
    if entry.role == "property" and result.verdict == "holds":
        text.append(f"\n  No counterexample in {result.cases:,} cases, which is not a proof.")
    return text
