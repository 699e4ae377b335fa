"""Results that several test files share. Each is computed once."""

from functools import cache
from pathlib import Path

from click.testing import CliRunner

import lemmacheck
from lemmacheck.cli import main
from lemmacheck.impl.hedge import Hedge
from lemmacheck.properties.engine.results import Chart
from lemmacheck.properties.engine.storage import write_json
from lemmacheck.reporting.lessons import build_lessons, list_lessons
from lemmacheck.reports.contents import Report, ReportPart
from lemmacheck.reports.entries import Entry

ROOT = Path(__file__).parents[2]
MARKUP = "<img src=x onerror=\"document.title='run'\"></script>`$x^$` [a](b) | '; echo '"
FAULTY_SUBJECT = "lemmacheck.properties.suite.subjects.faulty_learners:Linearised"
SMALL_OPTIONS = {"effort": "quick", "actions": 2, "horizon": "1:40"}


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def store_record(name, record):
    write_json(Path(name), record)
    return name


def read_output(name, directory="lemmacheck-report"):
    return Path(directory, name).read_text(encoding="utf-8")


def build_report(*results, role="check"):
    return Report.merge_parts([ReportPart(entries=[Entry(role=role, result=each) for each in results])])


@cache
def get_holding_result():
    return lemmacheck.check(Hedge, "hedge", **SMALL_OPTIONS)


@cache
def get_refuted_result():
    return lemmacheck.check(FAULTY_SUBJECT, "hedge", **SMALL_OPTIONS)


@cache
def get_markup_result():
    """A refuted result with markup in every text that a user can influence."""
    result = get_refuted_result()
    texts = {"detail": MARKUP, "cause": MARKUP, "description": MARKUP}
    witnesses = [each.model_copy(update={"story": MARKUP}) for each in result.counterexample.witnesses]
    labels = {"title": MARKUP, "x_label": MARKUP, "y_label": MARKUP, "x": [1, 2], "series": {MARKUP: [0, 1]}}
    return result.model_copy(
        update={
            "subject": f"{MARKUP}.py:Learner",
            "claim": MARKUP,
            "summary": MARKUP,
            "steps": [step.model_copy(update=texts) for step in result.steps]
            + [result.steps[0].model_copy(update={"id": MARKUP})],
            "counterexample": result.counterexample.model_copy(update={"witnesses": witnesses}),
            "notes": [MARKUP],
            "measures": {MARKUP: 1.0},
            "coverage": {MARKUP: (0.0, 1.0)},
            "versions": {MARKUP: MARKUP},
            "bindings": {MARKUP: MARKUP},
            "unset_arguments": [MARKUP],
            "charts": [Chart(style=style, **labels) for style in ("lines", "heatmap")],
        }
    )


@cache
def get_all_lessons():
    return build_lessons(lesson.id for lesson in list_lessons())
