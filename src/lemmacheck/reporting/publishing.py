"""`lemmacheck report`: from results, or from the default tasks, to the files of a report."""

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

lazy from loky import cpu_count

from lemmacheck.properties.engine import counterexamples
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Effort, Options
from lemmacheck.properties.engine.parallel import Workers
from lemmacheck.properties.engine.storage import require_output, write_json, write_text
from lemmacheck.reporting.lessons import ClaimText, build_lessons
from lemmacheck.reporting.outputs import (
    DEFAULT_DIRECTORY,
    PAGE_FILE,
    RESULTS_FILE,
    SUMMARY_FILE,
    require_output_directory,
)
from lemmacheck.reports.contents import Report, ReportPart
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.inputs import ReportInput, read_inputs
from lemmacheck.reports.lesson import Lesson
from lemmacheck.reports.page import render_overview_fragment, render_page
from lemmacheck.reports.proofs import summarize_steps
from lemmacheck.reports.summary import render_markdown, render_terminal_summary
from lemmacheck.theory.catalogue import CatalogueError
lazy from lemmacheck.reporting.recordings import record_runs
lazy from lemmacheck.reporting.tasks import run_default_tasks

MAX_DEFAULT_JOBS = 8
"""Each worker imports torch, and with more workers the longest task sets the wall time."""


class PublishedReport(Report):
    """The stored model, with a text and a Jupyter representation."""

    def __str__(self) -> str:
        return render_terminal_summary(self).plain

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return render_overview_fragment(self)


def report(
    *results: ReportInput,
    out: str | os.PathLike[str] = DEFAULT_DIRECTORY,
    seed: int | None = None,
    effort: Effort | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> PublishedReport:
    """Write index.html, results.json and summary.md into the directory `out`, and return the report.

    `results` are records, or the paths of their JSON files. With none, every statement is proved and the
    package's own code is checked, with `seed` and `effort`, on `jobs` processes or the Dask `scheduler`.
    Raises `SetupError` before any work if an output would replace an input, or a file that is not a report's.
    """
    output_directory = Path(out)
    require_output_directory(
        output_directory, (each for each in results if isinstance(each, str | os.PathLike))
    )
    try:
        if results:
            run_options = {"seed": seed, "effort": effort, "jobs": jobs, "scheduler": scheduler}
            if unused := [name for name, value in run_options.items() if value is not None]:
                raise SetupError(
                    f"--{unused[0]} is for a report that runs its own checks. Drop it, or the results."
                )
            return publish_parts(read_inputs(results), output_directory)
        workers = Workers(min(cpu_count(), MAX_DEFAULT_JOBS) if jobs is None else jobs, scheduler)
        parts, lessons = run_default_tasks(Options.read(seed=seed, effort=effort), workers)
    except CatalogueError as error:
        raise SetupError(str(error)) from error
    return write_report(parts, lessons, output_directory)


def publish_parts(parts: list[ReportPart], output_directory: Path) -> PublishedReport:
    """Write the report of `parts`, with the lessons on their checks and the proofs that those need."""
    merged = Report.merge_parts(parts)
    stored_steps = merged.proofs.steps if merged.proofs else []
    proof_ids = [step.id for step in stored_steps]
    ids = [*proof_ids, *(id for entry in merged.entries for id in entry.list_lesson_checks())]
    ids += [entry.origin for entry in merged.select_entries("experiment")]
    ids += [goal.id for record in (*merged.evaluations, *merged.shipped) for goal in record.steps]
    ids += [goal.id for record in (*merged.transfers, *merged.shipped_transfers) for goal in record.steps]
    lessons = build_lessons(ids, _extract_claim_texts(merged.entries), stored_steps)
    if steps := [lesson.proof for lesson in lessons if lesson.proof and lesson.id not in proof_ids]:
        parts = [*parts, ReportPart(proofs=summarize_steps(steps))]
    if not merged.recordings and any(lesson.id == "potential-ends" for lesson in lessons):
        parts = [*parts, record_runs(seed=0)]
    return write_report(parts, lessons, output_directory)


def _extract_claim_texts(entries: list[Entry]) -> dict[str, ClaimText]:
    """Return the sentences that the results hold of each built-in claim."""
    summaries: dict[str, str] = {}
    checks: dict[str, dict[str, str]] = defaultdict(dict)
    for result in (
        entry.result for entry in entries if entry.result.summary and not entry.result.claim_address
    ):
        summaries[result.claim] = result.summary
        checks[result.claim] |= {step.id: step.description for step in result.steps if step.description}
    return {claim: ClaimText(summary, checks[claim]) for claim, summary in summaries.items()}


def write_report(parts: list[ReportPart], lessons: list[Lesson], output_directory: Path) -> PublishedReport:
    """Write the report of `parts` and `lessons` into `output_directory`, and return it."""
    merged = PublishedReport.merge_parts(parts)
    entries = [_assign_counterexample_path(entry, output_directory) for entry in merged.entries]
    published = merged.model_copy(update={"entries": entries})
    # Render everything before writing anything, so that an error leaves the previous report intact.
    texts = {PAGE_FILE: render_page(published, lessons), SUMMARY_FILE: render_markdown(published)}
    copies = {
        Path(str(entry.result.saved)): entry.result
        for original, entry in zip(merged.entries, entries, strict=True)
        if entry is not original
    }
    # A test or another process may have written into the directory since the first check.
    require_output_directory(output_directory)
    for path in copies:
        require_output(path, "counterexample")
    for path, result in copies.items():
        counterexamples.save_counterexample(result, path)
    write_json(output_directory / RESULTS_FILE, published)
    for name, text in texts.items():
        write_text(output_directory / name, text)
    return published


def _assign_counterexample_path(entry: Entry, output_directory: Path) -> Entry:
    """A replay command needs a file. If `result.saved` lacks the counterexample, the report gets a copy."""
    result = entry.result
    is_lesson_search = entry.role != "check" and not entry.is_from_test
    if result.counterexample is None or result.kind not in ("check", "replay") or is_lesson_search:
        return entry
    with suppress(SetupError, OSError, ValueError):
        path = Path(result.saved or "")
        if path.is_file() and counterexamples.load_counterexample(path) == result.counterexample:
            return entry
    claim = "".join(letter for letter in result.claim[:40] if letter.isalnum() or letter == "-")
    name = counterexamples.get_default_path(claim, result.counterexample.model_dump_json()).name
    return entry.copy_with(saved=str(output_directory / "counterexamples" / name))
