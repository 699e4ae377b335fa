"""The default report, on a few of its tasks. All of them take a minute."""

import json
from dataclasses import replace

import pytest

from lemmacheck.impl.hedge import Hedge
from lemmacheck.properties.claims import list_claim_ids
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.engine.parallel import Workers
from lemmacheck.reporting import searches, tasks
from lemmacheck.reporting.recordings import record_runs
from lemmacheck.theory.catalogue import statement_ids
from tests.reports.samples import read_output, run_command

list_all_tasks = tasks.list_tasks


@pytest.fixture(autouse=True)
def _select_few_tasks_without_torch(monkeypatch):
    def list_few_tasks(options, with_torch):
        ids = ("hessian", "false-follow-leader", "distribution")
        return [task for task in list_all_tasks(options, with_torch) if task.id in ids]

    monkeypatch.setattr(tasks, "list_tasks", list_few_tasks)
    monkeypatch.setattr(tasks, "find_spec", lambda name: None)
    monkeypatch.setattr(tasks, "shipped_evaluations", list)
    monkeypatch.setattr(tasks, "shipped_transfers", list)


def read_results():
    return json.loads(read_output("results.json"))


def test_every_claim_and_statement_has_a_task():
    assert set(tasks.DEFAULT_CHECKS) == set(list_claim_ids())
    assert {task.id for task in list_all_tasks(Options(), with_torch=True)} >= {
        *list_claim_ids(),
        *statement_ids(),
    }


def test_a_default_check_takes_the_seed_and_effort():
    task = next(task for task in list_all_tasks(Options(seed=3, effort="quick"), False) if task.id == "hedge")
    (entry,) = task.run()[0].entries
    assert (entry.result.subject, entry.verdict) == ("lemmacheck.impl.hedge:Hedge", "holds")
    assert (entry.result.options.seed, entry.result.options.effort) == (3, "quick")
    assert "Built with batch=None." in entry.result.notes


def test_without_torch_it_holds_and_says_what_it_left_out():
    invocation = run_command("report", "--jobs", 1)
    assert invocation.exit_code == 0
    assert [each["role"] for each in read_results()["entries"]] == [
        "property",
        "faulty",
        "false-claim",
        "faulty",
    ]
    for text in (invocation.output, read_output("index.html"), read_output("summary.md")):
        assert "need the torch extra" in text


def test_one_seed_gives_the_same_results_on_one_job_and_two():
    def list_entries(jobs):
        parts, _ = tasks.run_default_tasks(Options(seed=5), Workers(jobs))
        return [entry.copy_with(seconds=0, versions={}) for part in parts for entry in part.entries]

    assert list_entries(1) == list_entries(2)


def test_it_exits_1_when_our_own_code_is_refuted(monkeypatch):
    find_property = searches.find_property
    faulty = replace(find_property("hessian"), subject=find_property("hessian").faulty[0])
    monkeypatch.setattr(
        searches, "find_property", lambda id: faulty if id == "hessian" else find_property(id)
    )
    invocation = run_command("report", "--jobs", 1, "--seed", 2)
    assert (invocation.exit_code, read_results()["verdict"]) == (1, "refuted")
    assert "Replay: lemmacheck explain hessian --seed 2" in invocation.output


def test_ctrl_c_keeps_the_finished_tasks(monkeypatch):
    def raise_interrupt():
        raise KeyboardInterrupt

    first = tasks.list_tasks(Options(), with_torch=False)[0]
    monkeypatch.setattr(tasks, "list_tasks", lambda *_, **__: [first, tasks.Task("last", 0, raise_interrupt)])
    assert run_command("report", "--jobs", 1).exit_code == 3
    assert len(read_results()["entries"]) == 2
    assert "1 of 2 tasks, since the run was interrupted." in read_results()["left_out"]


def test_a_crash_in_our_own_code_does_not_stop_the_report(monkeypatch):
    monkeypatch.setattr(Hedge, "strategy", lambda self: 1 / 0)
    (entry,) = searches.run_lesson_searches("duality-gap", seed=0)
    assert entry.verdict == "refuted"
    assert "ZeroDivisionError" in entry.result.steps[0].detail
    assert "ZeroDivisionError" in record_runs(seed=0).left_out[0]
