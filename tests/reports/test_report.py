import json
import re
import shlex
import shutil
from html import unescape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import lemmacheck
from lemmacheck.impl.metacritic.results import Goal, Score, Shift, ShiftScore, Transfer, shipped_evaluations
from lemmacheck.reporting import publishing
from lemmacheck.reporting.recordings import record_runs
from lemmacheck.reports import overview, page, summary
from lemmacheck.reports.baselines import compare_baselines
from lemmacheck.reports.contents import Report, ReportPart
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.metacritic_charts import plot_transfer
from lemmacheck.theory.catalogue import statement
from tests.reports.samples import (
    FAULTY_SUBJECT,
    MARKUP,
    ROOT,
    build_report,
    get_holding_result,
    get_markup_result,
    get_refuted_result,
    read_output,
    run_command,
    store_record,
)


def find_replay_commands(html):
    return [unescape(each) for each in re.findall(r"<span>Replay</span><code>(.*?)</code>", html)]


def test_a_check_becomes_a_page_with_the_proofs_under_it():
    assert (
        run_command("report", store_record("ok.json", get_holding_result()), "--json", "copy.json").exit_code
        == 0
    )
    results = json.loads(read_output("results.json"))
    assert results == json.loads(Path("copy.json").read_text())
    assert (results["format"], results["verdict"]) == (1, "holds")
    assert (results["tightness"], results["rounds"]) == (
        get_holding_result().tightness,
        get_holding_result().rounds,
    )
    assert [(step["id"], step["verdict"]) for step in results["steps"]] == [
        ("proofs", "holds"),
        ("hedge", "holds"),
    ]
    proved = {step["id"] for step in results["proofs"]["steps"]}
    assert proved >= {"regret-sharp", "hessian"}
    assert "td-split" not in proved
    for part in ("Where the slack goes", 'id="lesson-update-rule"', 'id="stepper"', "taylor-lagrange"):
        assert part in read_output("index.html")

    assert run_command("report", "lemmacheck-report/results.json", "--out", "again").exit_code == 0
    for name in ("results.json", "index.html", "summary.md"):
        assert read_output(name, "again") == read_output(name)


@pytest.mark.usefixtures("skip_lessons")
def test_every_kind_of_result_is_taken_and_its_replay_command_refutes():
    Path("-my log.csv").write_text(
        "prob_0,prob_1,payoff_0,payoff_1\n0.50000,0.50000,1,0\n0.10000,0.90000,1,0\n0.30000,0.70000,1,0\n"
    )
    record = shipped_evaluations()[-1]
    records = [
        get_refuted_result(),
        lemmacheck.audit("-my log.csv", "hedge", step=0.5),
        lemmacheck.replay(get_refuted_result().counterexample, get_refuted_result().subject),
        lemmacheck.prove("gradient"),
        record.model_copy(update={"probe": None}),
        record.trainings[0],
    ]
    invocation = run_command(
        "report",
        *(store_record(f"{n}.json", each) for n, each in enumerate(records)),
        "0.json",
        "--out",
        "a b",
    )
    assert invocation.exit_code == 1
    report = Report.model_validate_json(read_output("results.json", "a b"))
    assert [each.result.kind for each in report.entries] == ["check", "audit", "replay"]
    assert (len(report.proofs.steps), len(report.evaluations), len(report.trainings)) == (1, 1, 1)
    assert "shipped record" not in read_output("index.html", "a b")
    commands = set(find_replay_commands(read_output("index.html", "a b")))
    assert [run_command(*shlex.split(command)[1:]).exit_code for command in commands] == [1, 1]


@pytest.mark.usefixtures("skip_lessons")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("", "not a lemmacheck result"),
        ("[1]", "not a lemmacheck result"),
        ('{"kind": "other"}', "its kind is 'other'"),
        ('{"kind": "counterexample"}', "lemmacheck replay"),
        ('{"kind": "check", "format": 2}', "Upgrade"),
        ('{"kind": "report"}', "verdict"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(content, message):
    if content is not None:
        Path("bad.json").write_text(content)
    invocation = run_command("report", store_record("ok.json", get_holding_result()), "bad.json")
    assert invocation.exit_code == 2
    assert "bad.json" in invocation.output
    assert message in invocation.output
    assert not Path("lemmacheck-report").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "ok.json"], "not a directory"),
        (["--jobs", 0], "--jobs"),
        (["mine.py"], "lemmacheck prove FILE.py --json"),
        (["ok.json", "--seed", 1], "--seed"),
    ],
)
def test_bad_options_are_refused_before_any_work(arguments, message):
    store_record("ok.json", get_holding_result())
    invocation = run_command("report", *arguments)
    assert invocation.exit_code == 2
    assert message in invocation.output


def test_a_planted_fault_holds_only_when_it_is_refuted():
    assert build_report(get_refuted_result(), role="faulty").verdict == "holds"
    assert build_report(get_refuted_result(), role="faulty").tightness is None
    assert build_report(get_holding_result(), role="faulty").verdict == "inconclusive"
    assert build_report(get_holding_result(), get_refuted_result()).verdict == "refuted"
    assert build_report().verdict == "inconclusive"


def test_a_shipped_miss_is_told_on_the_first_screen_but_is_not_this_runs_verdict():
    record = shipped_evaluations()[0]
    goal = record.steps[0].model_copy(update={"verdict": "refuted"})
    missed = record.model_copy(update={"verdict": "refuted", "steps": [goal]})
    report = Report.merge_parts([build_report(get_holding_result()), ReportPart(shipped=[missed])])
    assert report.verdict == "holds"
    assert "meet 0 of 1 goals" in overview.list_answers(report)[2].detail
    assert (
        Report.merge_parts([build_report(get_holding_result()), ReportPart(evaluations=[missed])]).verdict
        == "refuted"
    )


def test_the_graph_shows_the_worse_status_of_two_runs():
    proved = lemmacheck.prove("gradient")
    steps = [proved.steps[0].model_copy(update={"status": "failed", "reason": "A step was refused."})]
    failed = proved.model_copy(update={"steps": steps, "verdict": "refuted"})
    report = Report.merge_parts([ReportPart(proofs=each) for each in (proved, failed, proved)])
    assert report.verdict == "refuted"
    assert 'class="failed" data-id="gradient"' in page.render_page(report, [])


def test_markdown_keeps_a_users_text_as_text():
    text = summary.render_markdown(build_report(get_markup_result()))
    html = MarkdownIt("commonmark").enable("table").render(text)
    assert "<img" not in html
    assert "<a " not in html
    assert unescape(html).count(MARKUP) >= 4
    assert html.count("<td") == 5


def test_a_replay_command_quotes_a_users_text():
    subject = "$(my) 'file'; .py:Learner"
    command = (
        Entry(result=get_refuted_result())
        .copy_with(saved="-a b.json", subject=subject)
        .format_replay_command()
    )
    assert shlex.split(command) == ["lemmacheck", "replay", "--", "-a b.json", subject]


def test_the_recorded_runs_hold_but_for_the_leader():
    broken = {
        run.title: {id for id, sides in run.sides.items() if any(a > b + run.tolerance for a, b in sides)}
        for run in record_runs(seed=0).recordings
    }
    leader = broken.pop("Follow the leader: the proof breaks")
    assert leader == {"one-step", "one-step-range", "pathwise", "regret-sharp"}
    assert list(broken.values()) == [set()] * 3


def test_everything_displays_in_jupyter():
    assert statement("regret-sharp")._repr_latex_().startswith("$")
    assert "<math" in lemmacheck.explain("false-follow-leader")._repr_html_()
    assert 'data-id="hessian"' in lemmacheck.prove("variance")._repr_html_()
    assert (
        "What failed?"
        in publishing.PublishedReport.merge_parts([build_report(get_refuted_result())])._repr_html_()
    )
    html = get_markup_result()._repr_html_()
    assert "<svg" in html
    assert "<img" not in html
    assert "<script" not in html


@pytest.mark.usefixtures("skip_lessons")
def test_a_users_claim_gets_a_card_from_its_stored_result_alone():
    source = shutil.copy(ROOT / "examples" / "claims" / "simplex_projection.py", "mine.py")
    result = lemmacheck.check(f"{source}:clip_and_normalise", f"{source}:CLAIM", effort="quick")
    store_record("mine.json", result)
    Path(source).rename("moved.py")
    assert run_command("report", "mine.json").exit_code == 1
    html = read_output("index.html")
    for text in ("I return the nearest probability vector.", "No other probability vector is nearer."):
        assert text in html
    Path("moved.py").rename(source)
    (command,) = set(find_replay_commands(html))
    assert run_command(*shlex.split(command)[1:]).exit_code == 1


def test_a_users_check_is_not_taken_for_the_statement_of_that_name():
    step = get_holding_result().steps[0].model_copy(update={"id": "variance", "description": "It is small."})
    result = get_holding_result().model_copy(update={"claim_address": "mine.py:CLAIM", "steps": [step]})
    assert lemmacheck.report(result).proofs is None
    assert "#lesson-variance" not in read_output("index.html")


def test_the_users_problems_and_tightness_come_first():
    mine = get_holding_result().model_copy(
        update={"subject": "my.py:A", "verdict": "inconclusive", "tightness": 0.25}
    )
    report = build_report(get_refuted_result(), get_holding_result(), mine)
    assert [problem.subject for problem in overview.list_problems(report)] == ["my.py:A", FAULTY_SUBJECT]
    assert overview.list_answers(report)[3].figure == "25.0% of the bound"
    assert "my.py:A" in summary.render_markdown(report).partition("|--:|\n")[2].splitlines()[0]


def test_every_baseline_is_compared_where_it_wins_too():
    means = {"meta-critic": [1.0, 1.0, 1.0, 1.0], "maml": [2.0, 3.0, 1.1, 0.5]}
    scores = [
        Score(method=method, budget=budget, mean=mean, interval=(mean - 0.1, mean + 0.1))
        for method, values in means.items()
        for budget, mean in enumerate(values, 1)
    ]
    record = shipped_evaluations()[0].model_copy(update={"scores": scores})
    expected = [("better", "1 to 2 shots"), ("no clear difference", "3 shots"), ("worse", "4 shots")]
    assert compare_baselines(record) == {"maml": expected}
    assert compare_baselines(record.model_copy(update={"higher_is_better": True}))["maml"][0][0] == "worse"
    assert "<code>maml</code> at 4 shots" in page.render_page(
        Report.merge_parts([ReportPart(shipped=[record])]), []
    )


def test_a_transfer_record_is_plotted_and_counts_unless_it_is_shipped():
    shift = Shift(label_offset=0.5)
    means = {"meta-critic": [0.01, 1, 100], "gaussian-process": [0.5, 0.5, 0.5]}
    record = Transfer(
        family="sine",
        method="meta-critic",
        command="",
        verdict="refuted",
        rounds=1,
        shots=8,
        seed=0,
        shift=shift,
        direction=shift,
        steps=[Goal(id="no-harm", verdict="refuted", detail="MSE 1 against 0.5")],
        scores=[
            ShiftScore(method=method, size=index / 2, mean=mean, interval=(mean, mean))
            for method, values in means.items()
            for index, mean in enumerate(values)
        ],
        example=shipped_evaluations()[0].fits[0],
    )
    errors, task = plot_transfer(record)
    assert [layer.name for layer in errors.layers] == list(means)
    assert [label for _, label in errors.y_ticks] == ["0.01", "0.1", "1", "10", "100"]
    assert errors.marker == (50, "confirmed: labels +0.5 sd")
    assert "truth" in [layer.name for layer in task.layers]
    invocation = run_command("report", store_record("transfer.json", record))
    assert (invocation.exit_code, "MSE 1 against 0.5" in invocation.output) == (1, True)
    for text in ('id="transfer-1"', "Error against shift", 'href="#lesson-no-harm"'):
        assert text in read_output("index.html")
    shipped = ReportPart(shipped_transfers=[record])
    assert Report.merge_parts([build_report(get_holding_result()), shipped]).verdict == "holds"


def test_a_cause_shows_code_without_backticks():
    result = get_refuted_result()
    steps = [step.model_copy(update={"cause": "Detach `next_q`, and keep v_t."}) for step in result.steps]
    assert (
        "Detach <code>next_q</code>, and keep v_t."
        in result.model_copy(update={"steps": steps})._repr_html_()
    )
