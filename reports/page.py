"""A report as one HTML file that loads nothing else."""

import base64
import hashlib
from copy import replace

from lemmacheck.impl.metacritic.results import METHODS
from lemmacheck.reports import baselines, metacritic_charts, overview
from lemmacheck.reports.contents import Report
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.lesson import Lesson, group_by_chapter
from lemmacheck.reports.templating import (
    Links,
    build_style_sheet,
    read_asset,
    render_fragment,
    render_template,
)

MAX_CHARTED_RESULTS = 48
"""A test run can have thousands of results, and the charts of one take about 25 kB."""


def render_page(report: Report, lessons: list[Lesson]) -> str:
    """Return the text of `index.html` for `report`, with one view for each of `lessons`."""
    anchored = {f"result-{number}": entry for number, entry in enumerate(report.entries, 1)}
    entries: list[tuple[str, Entry]] = sorted(anchored.items(), key=lambda item: item[1].sort_key)
    lesson_searches = [entry for entry in report.entries if entry.role != "check"]
    shown_checks = {(entry.result.claim, step.id) for entry in report.entries for step in entry.result.steps}
    lessons_by_id = {}
    for lesson in lessons:
        claims = {claim: text for claim, text in lesson.claims.items() if (claim, lesson.id) in shown_checks}
        lessons_by_id[lesson.id] = replace(lesson, claims=claims).attach_searches(lesson_searches)
    script = read_asset("navigation.js") + read_asset("stepper.js")
    return render_template(
        "page.html",
        report=report,
        headline=overview.get_headline(report),
        answers=overview.list_answers(report),
        problems=overview.list_problems(report),
        entries=entries,
        charted_anchors=[anchor for anchor, entry in entries if entry.result.charts][:MAX_CHARTED_RESULTS],
        lessons=lessons_by_id,
        chapters=group_by_chapter(lessons_by_id.values()),
        links=Links(lessons_by_id, report.proofs.rules if report.proofs else ()),
        recordings=[recording.model_dump() for recording in report.recordings],
        metacritic_charts=metacritic_charts,
        compare_baselines=baselines.compare_baselines,
        method_descriptions=METHODS,
        style=build_style_sheet("parts.css", "page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def render_overview_fragment(report: Report) -> str:
    """Return the answers and the problems of `report` as HTML for Jupyter."""
    answers, problems = overview.list_answers(report), overview.list_problems(report)
    return render_fragment("overview", report, answers=answers, problems=problems)
