"""The headline, four answers and problems that open a report, shared by the page, Markdown and terminal."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from lemmacheck.impl.metacritic.results import Evaluation, Transfer
from lemmacheck.properties.engine.results import Verdict
from lemmacheck.reports.contents import Report, find_tightest
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.prose import format_count, format_percent, shorten_subject
from lemmacheck.reports.terminal import format_step_detail

_NOUNS = {"property": "property test", "experiment": "experiment"}


@dataclass(frozen=True)
class Answer:
    question: str
    figure: str
    detail: str
    verdict: Verdict | None = None
    subject: str = ""
    """Follows the detail. It is a user's text, and the other fields are not."""
    anchor: str = ""
    """The id of the page's view that gives the details."""

    def split_figure(self) -> tuple[str, str]:
        """Return `figure` up to the end of its last number, and the words after that."""
        match = re.fullmatch(r"([^a-z]+(?: of [\d,]+)?) ([a-z ]+)", self.figure)
        return (match[1], match[2]) if match else (self.figure, "")


@dataclass(frozen=True)
class Problem:
    """A proof, result or evaluation whose verdict is not "holds"."""

    verdict: Verdict
    subject: str
    check: str
    detail: str
    anchor: str
    replay_command: str = ""
    cause: str = ""
    description: str = ""
    """The claim's sentence on the check."""
    is_builtin: bool = False


def get_headline(report: Report) -> str:
    """Return the verdict of `report` as a sentence."""
    if report.verdict == "refuted":
        return "Something that should hold is refuted."
    if report.verdict == "holds":
        return "Nothing that should hold was refuted."
    return "Nothing was refuted, but not everything is settled." if report.steps else "Nothing was checked."


def list_answers(report: Report) -> list[Answer]:
    """Return what is proved, what was checked, what failed and how close a bound came."""
    return [_count_proofs(report), _count_results(report), _count_failures(report), _report_tightness(report)]


def _count_proofs(report: Report) -> Answer:
    question = "What is proved?"
    if report.proofs is None:
        return Answer(question, "no proofs", "These results rest on no statement of the theory.")
    steps, rules = report.proofs.steps, format_count(len(report.proofs.rules), "trusted rule")
    figure = f"{sum(step.status == 'proved' for step in steps)} of {format_count(len(steps), 'statement')}"
    detail = f"Checked by SymPy for symbolic sizes, on {rules}."
    return Answer(question, figure, detail, report.proofs.verdict, anchor="proofs")


def _count_results(report: Report) -> Answer:
    question, entries = "What was checked?", [each for each in report.entries if not each.expects_refutation]
    kinds = Counter(_NOUNS.get(entry.role, entry.result.kind) for entry in entries)
    kinds.update("evaluation" for _ in report.evaluations)
    kinds.update("transfer test" for _ in report.transfers)
    if not kinds:
        return Answer(question, "no code", "No result here is about code that should hold.")
    totals = {
        "case": sum(entry.result.cases for entry in entries),
        "round": report.rounds
        - sum(each.result.rounds for each in report.entries if each.expects_refutation),
    }
    detail = ", ".join(format_count(count, noun) for noun, count in kinds.items())
    if work := " and ".join(format_count(count, noun) for noun, count in totals.items() if count):
        detail += f": {work}"
    detail += ". A search that finds nothing is not a proof."
    anchor = "checks" if report.select_entries("check") else ""
    return Answer(question, format_count(kinds.total(), "result"), detail, anchor=anchor)


def _count_failures(report: Report) -> Answer:
    counts = Counter(problem.verdict for problem in list_problems(report))
    figure = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in sorted(counts, reverse=True))
    sentences = ["Each is listed with its cause."] if counts else []
    if faulty := [entry.verdict for entry in report.entries if entry.expects_refutation]:
        sentences.append(
            f"The search refuted {faulty.count('holds')} of {len(faulty)} false claims and planted faults."
        )
    goals = [goal.verdict for record in report.shipped for goal in record.steps]
    if goals.count("holds") < len(goals):
        sentences.append(
            f"Apart from this run, the shipped Meta-Critic records meet {goals.count('holds')} of "
            f"{len(goals)} goals, and miss {goals.count('refuted')}."
        )
    verdict = report.verdict if counts or report.verdict == "holds" else None
    detail = " ".join(sentences) or "No check was refuted."
    return Answer("What failed?", figure or "nothing", detail, verdict, anchor="problems" if counts else "")


def _report_tightness(report: Report) -> Answer:
    question = "How close did it come?"
    entry = find_tightest([each for each in report.entries if not each.is_builtin]) or find_tightest(
        report.entries
    )
    if entry is None or entry.result.tightness is None:
        return Answer(question, "not measured", "No result here compares a quantity with a bound.")
    return Answer(
        question,
        f"{format_percent(entry.result.tightness)} of the bound",
        "The worst case found, divided by its bound:",
        subject=shorten_subject(entry.result.subject),
        anchor=f"result-{report.entries.index(entry) + 1}",
    )


def list_problems(report: Report) -> list[Problem]:
    """Return every problem of `report`: the user's first, and within each group the refuted first."""
    problems = []
    for step in report.proofs.steps if report.proofs else []:
        if step.status != "proved":
            anchor = "proofs" if step.is_builtin else f"lesson-{step.id}"
            problems.append(
                Problem(step.verdict, step.id, "proof", step.reason, anchor, is_builtin=step.is_builtin)
            )
    for number, entry in enumerate(report.entries, 1):
        if entry.verdict != "holds":
            problems.append(_describe_entry(entry, f"result-{number}"))
    for number, evaluation in enumerate(report.evaluations, 1):
        problems += _describe_measurement(evaluation, f"evaluation-{number}")
    for number, transfer in enumerate(report.transfers, 1):
        problems += _describe_measurement(transfer, f"transfer-{number}")
    return sorted(problems, key=lambda problem: (problem.is_builtin, problem.verdict != "refuted"))


def _describe_measurement(record: Evaluation | Transfer, anchor: str) -> list[Problem]:
    if record.verdict == "holds":
        return []
    goal = next((goal for goal in record.steps if goal.verdict == record.verdict), None)
    id, detail = (goal.id, goal.detail) if goal else ("metacritic", "it has no goal to meet")
    return [Problem(record.verdict, record.family, id, detail, anchor, record.command)]


def _describe_entry(entry: Entry, anchor: str) -> Problem:
    result, command = entry.result, entry.format_replay_command()
    problem = Problem(
        entry.verdict, result.subject, result.claim, "", anchor, command, is_builtin=entry.is_builtin
    )
    if entry.expects_refutation:
        return replace(problem, detail="it should be refuted, but the search found no counterexample")
    if (step := entry.decisive_step) is None:
        return replace(problem, detail=" ".join(result.notes))
    detail = format_step_detail(step)
    return replace(problem, check=step.id, detail=detail, cause=step.cause, description=step.description)
