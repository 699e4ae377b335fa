"""A report in a few lines: as Markdown for a pull request, and as text for the terminal."""

import re

from rich.text import Text

from lemmacheck.reports.contents import Report
from lemmacheck.reports.overview import get_headline, list_answers, list_problems
from lemmacheck.reports.prose import format_count, format_percent, shorten_subject
from lemmacheck.reports.terminal import COLOURS, printable

MAX_ITEMS = 25
"""The length of each list. The page has every item."""


def render_markdown(report: Report) -> str:
    """Return the text of `summary.md`: the answers, the problems and a table of the checks."""
    lines = [f"## lemmacheck: {report.verdict}", "", get_headline(report), ""]
    for answer in list_answers(report):
        sentences = f"{answer.figure.capitalize()}. {answer.detail} {_quote_code(answer.subject)}"
        lines.append(f"- **{answer.question}** {sentences.rstrip()}")
    if problems := list_problems(report):
        lines += ["", "### What to look at", ""]
    for problem in problems[:MAX_ITEMS]:
        subject, check, detail = map(_quote_code, (problem.subject, problem.check, problem.detail))
        lines.append(f"- **{problem.verdict}** {subject}, {check}: {detail}")
        if problem.replay_command:
            lines += ["", f"      {printable(problem.replay_command).replace('\n', ' ')}", ""]
    lines += _describe_overflow(len(problems))
    if checks := sorted(report.select_entries("check"), key=lambda entry: entry.sort_key):
        lines += ["", "| verdict | subject | claim | tightness | rounds |", "|---|---|---|--:|--:|"]
    for result in (entry.result for entry in checks[:MAX_ITEMS]):
        names = (
            _quote_code(each).replace("|", r"\|") for each in (shorten_subject(result.subject), result.claim)
        )
        tightness = "" if result.tightness is None else format_percent(result.tightness)
        lines.append(f"| {' | '.join([result.verdict, *names, tightness, f'{result.rounds:,}'])} |")
    lines += _describe_overflow(len(checks))
    lines += [line for note in report.left_out for line in ("", f"Left out: {_quote_code(note)}")]
    return re.sub("\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"


def render_terminal_summary(report: Report) -> Text:
    """Return the answers and the problems of `report` as styled text."""
    text = Text.assemble((report.verdict, COLOURS[report.verdict]), f"  {get_headline(report)}\n\n")
    for answer in list_answers(report):
        text.append(f"  {answer.question:24}{answer.figure}\n")
        text.append(f"  {'':24}{answer.detail} {_truncate_line(answer.subject)}".rstrip() + "\n", "dim")
    problems = list_problems(report)
    for problem in problems[:MAX_ITEMS]:
        subject, check, detail = map(_truncate_line, (problem.subject, problem.check, problem.detail))
        text.append(f"\n  {problem.verdict}", COLOURS[problem.verdict])
        text.append(f"  {subject}   {check}: {detail}\n")
        if problem.replay_command:
            text.append(f"  Replay: {printable(problem.replay_command)}\n")
    if len(problems) > MAX_ITEMS:
        text.append(f"\n  The page lists {format_count(len(problems) - MAX_ITEMS, 'more problem')}.\n")
    for note in report.left_out:
        text.append(f"\n  Left out: {_truncate_line(note, 1000)}\n", COLOURS["inconclusive"])
    text.rstrip()
    return text


def _truncate_line(text: str, max_length: int = 300) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= max_length else line[: max_length - 1] + "…"


def _quote_code(text: str) -> str:
    """A code span keeps a user's text from becoming a link, a mention or markup."""
    line = _truncate_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}" if line else ""


def _describe_overflow(item_count: int) -> list[str]:
    return ["", f"{item_count - MAX_ITEMS:,} more are in `index.html`."] if item_count > MAX_ITEMS else []
