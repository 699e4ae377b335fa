"""A report replaces an earlier report, and no other file."""

import shutil
from pathlib import Path

import pytest

import lemmacheck
from lemmacheck.reporting import publishing
from lemmacheck.reporting.outputs import PAGE_FILE, RESULTS_FILE, SUMMARY_FILE
from tests.reports.samples import (
    ROOT,
    get_holding_result,
    get_refuted_result,
    read_output,
    run_command,
    store_record,
)

pytestmark = pytest.mark.usefixtures("skip_lessons")
USER_FILES = [
    (PAGE_FILE, "<!doctype html><title>My site</title><p>See the lemmacheck report: holds"),
    (RESULTS_FILE, '{"accuracy": 0.9}'),
    (RESULTS_FILE, (ROOT / "tests" / "formats" / "1" / "result.json").read_text(encoding="utf-8")),
    (SUMMARY_FILE, "## lemmacheck: holds\n\nMy own notes.\n"),
]
USER_FILE_IDS = ["page", "json", "check-result", "markdown"]
CHECK_TEST = """
import lemmacheck

def test_hedge():
    open("was-run", "w").close()
    lemmacheck.assert_holds("lemmacheck.impl.hedge:Hedge", "hedge", effort="quick", actions=2, horizon="1:5")
"""


def read_tree():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(("name", "text"), USER_FILES, ids=USER_FILE_IDS)
def test_report_refuses_a_users_file_before_any_work(name, text, monkeypatch):
    monkeypatch.setattr(publishing, "run_default_tasks", pytest.fail)
    Path("site").mkdir()
    Path("site", name).write_text(text, encoding="utf-8")
    before = read_tree()
    invocation = run_command("report", "--out", "site")
    assert invocation.exit_code == 2
    assert str(Path("site", name)) in invocation.output
    assert read_tree() == before


def test_a_report_replaces_an_earlier_report_or_an_empty_file():
    Path("site").mkdir()
    shutil.copy(ROOT / "tests" / "formats" / "1" / "report.json", Path("site", RESULTS_FILE))
    Path("site", PAGE_FILE).touch()
    Path("site", "notes.txt").write_text("mine")
    for result in (get_refuted_result(), get_holding_result()):
        lemmacheck.report(result, out="site")
        assert f"lemmacheck report: {result.verdict}" in read_output(PAGE_FILE, "site")
    assert read_output("notes.txt", "site") == "mine"


@pytest.mark.parametrize(
    "arguments",
    [
        ["lemmacheck-report/results.json"],
        ["ok.json", "--json", "ok.json"],
        ["ok.json", "--out", "new", "--json", "new/index.html"],
    ],
)
def test_an_output_never_replaces_an_input_or_another_output(arguments):
    lemmacheck.report(store_record("ok.json", get_holding_result()))
    before = read_tree()
    invocation = run_command("report", *arguments)
    assert invocation.exit_code == 2
    assert "this command also uses that file" in invocation.output
    assert read_tree() == before


def test_a_copied_counterexample_never_replaces_a_users_file():
    (entry,) = lemmacheck.report(get_refuted_result()).entries
    Path(entry.result.saved).write_text("mine")
    before = read_tree()
    with pytest.raises(lemmacheck.SetupError, match="not a lemmacheck counterexample"):
        lemmacheck.report(get_refuted_result(), get_holding_result())
    assert read_tree() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--lemmacheck-report=site"], "summary.md: it exists and is not a lemmacheck report"),
        (["--lemmacheck-report", "tests"], "took tests, which holds tests, as its output directory"),
        (["--lemmacheck-report", "tests/test_mine.py"], "not a directory"),
    ],
)
def test_pytest_refuses_before_it_runs_a_test(arguments, message, capsys):
    for path, text in {"site/summary.md": "My notes", "tests/test_mine.py": CHECK_TEST}.items():
        Path(path).parent.mkdir()
        Path(path).write_text(text)
    before = read_tree()
    assert pytest.main(["-p", "no:cacheprovider", *arguments]) == pytest.ExitCode.USAGE_ERROR
    assert message in capsys.readouterr().err
    assert read_tree() == before
