import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import lemmacheck
from lemmacheck.impl.metacritic.results import shipped_evaluations
from lemmacheck.properties.claims import list_claim_ids
from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.errors import is_torch_installed
from lemmacheck.properties.suite.experiments.online import EXPERIMENTS
from lemmacheck.reporting import lessons, searches
from lemmacheck.reporting.lessons import NEEDS_TORCH, find_lesson
from lemmacheck.reports.lessons import excerpts
from lemmacheck.reports.lessons.example import build_worked_example
from lemmacheck.reports.lessons.notes import (
    ExcerptNote,
    load_check_notes,
    load_excerpt_notes,
    load_statement_notes,
)
from lemmacheck.theory.catalogue import statement, statement_ids
from tests.reports.samples import (
    get_all_lessons,
    run_command,
)


def test_every_statement_has_a_whole_lesson():
    assert set(load_statement_notes()) == set(statement_ids())
    for lesson in get_all_lessons()[: len(statement_ids())]:
        assert lesson.intuition, lesson.id
        assert any(each.formulas and each.path.startswith("impl/") for each in lesson.code), lesson.id
        assert not lesson.true or lesson.proof.lines, lesson.id
        if lesson.remark != NEEDS_TORCH:
            assert lesson.test, lesson.id
            assert not lesson.true or lesson.faulty.docstring, lesson.id


def test_no_lesson_points_at_code_that_is_gone():
    assert [each.error for lesson in get_all_lessons() for each in lesson.excerpts if each.error] == []


def test_every_excerpt_is_in_a_lesson():
    notes = [*load_statement_notes().values(), *load_check_notes().values()]
    assert {name for note in notes for name in note.code} == set(load_excerpt_notes())


@pytest.mark.parametrize(
    ("at", "piece", "formula", "message"),
    [
        ("impl.gone:potential", "log", "gradient:", "no longer defines"),
        ("impl.hedge:Hedge.gone", "log", "gradient:", "no longer defines"),
        ("impl.hedge:potential", "no such code", "gradient:", "0 lines"),
        ("impl.hedge:potential", "scores", "gradient:", "lines with 'scores'"),
        ("impl.hedge:potential", "np.log(", "gradient:gone", "no formula"),
    ],
)
def test_code_that_is_gone_is_noticed(monkeypatch, at, piece, formula, message):
    monkeypatch.setitem(load_excerpt_notes(), "potential", ExcerptNote(at=at, lines={piece: formula}))
    assert message in excerpts.read_annotated_excerpt("potential").error


def test_a_formula_stands_at_its_line_of_the_file():
    excerpt = excerpts.read_annotated_excerpt("hedge-update")
    ((offset, latex),) = excerpt.formulas.items()
    lines = (Path(lemmacheck.__file__).parent / excerpt.path).read_text(encoding="utf-8").split("\n")
    assert "self.scores +=" in lines[excerpt.first_line + offset - 1]
    assert latex == statement("regret-sharp").hypotheses_latex["scores_update"]


def test_every_claim_and_check_has_a_lesson():
    claims_by_check = {lesson.id: lesson.claims for lesson in get_all_lessons()}
    for claim in filter(None, map(searches.load_claim, list_claim_ids())):
        assert find_lesson(claim.id) is not None
        for check, sentence in claim.checks.items():
            assert sentence
            assert check in statement_ids() or claim.id in claims_by_check[check]


def test_a_new_check_gets_a_lesson_from_its_claims_sentences(monkeypatch):
    sentences = {"summary": "I sort a list.", "checks": {"ordered": "No item exceeds the next."}}
    claim = Claim("sorting", case_type=None, compare=print, explicit_cases=[0], **sentences)
    monkeypatch.setattr(lessons, "_load_claims", lambda: {"sorting": claim})
    explanation = lemmacheck.explain("ordered")
    for text in ("No item exceeds the next", "I sort a list.", "--claim sorting"):
        assert text in str(explanation)
        assert text in explanation._repr_html_()
    assert "No item exceeds the next" in str(lemmacheck.explain())


def test_explain_lists_the_checks_of_a_claim():
    assert re.search(
        "I am Hedge.*update-rule.*--claim hedge", run_command("explain", "hedge").output, re.DOTALL
    )


def test_every_goal_and_experiment_has_a_lesson():
    ids = [*EXPERIMENTS, *(goal.id for record in shipped_evaluations() for goal in record.steps)]
    if is_torch_installed():
        from lemmacheck.properties.suite.experiments import rl as experiments

        ids += experiments.EXPERIMENTS
    assert [id for id in ids if find_lesson(id) is None] == []


@pytest.mark.parametrize("check", [id for id, note in load_check_notes().items() if note.faulty])
def test_the_faulty_version_breaks_its_own_check(check):
    if not (entries := searches.run_lesson_searches(check, seed=1)):
        pytest.skip("needs torch")
    assert entries[0].result.step(check).verdict == "refuted"


def test_the_worked_example():
    text = " ".join(build_worked_example("estimator"))
    for figure in ("v = (−1/2, 1/2, 0)", "earns −1/12", "(-0.48, 0.53, 0.5)", "is (0, 3/2, 0)"):
        assert figure in text


def test_explain_shows_each_part_of_a_lesson():
    invocation = run_command("explain", "potential-ends")
    assert invocation.exit_code == 0
    parts = ["Φ(0) = log A", "Intuition", "Proof: proved", "impl/hedge.py", "╰─ Φ(y) =", "holds", "refuted"]
    assert re.search(".*".join(map(re.escape, parts)), invocation.output, re.DOTALL)


def test_explain_refutes_a_false_claim_from_its_seed():
    assert (
        run_command("explain", "false-bounded-estimate", "--seed", 3, "--json", "found.json").exit_code == 0
    )
    (entry,) = json.loads(Path("found.json").read_text())["entries"]
    step = entry["result"]["steps"][0]
    assert (entry["result"]["options"]["seed"], step["verdict"]) == (3, "refuted")
    assert step["left"] > step["right"]


def test_explain_exits_1_when_our_own_code_is_refuted(monkeypatch):
    tested = searches.find_property("hessian")
    monkeypatch.setattr(searches, "find_property", lambda _: replace(tested, subject=tested.faulty[0]))
    assert run_command("explain", "hessian").exit_code == 1


def test_explain_runs_an_experiment():
    assert [each.result.verdict for each in lemmacheck.explain("duality-gap").lessons[0].searches] == [
        "holds"
    ]


def test_explain_lists_every_lesson():
    listed = run_command("explain").output.split()
    assert set(listed) >= {*statement_ids(), *load_check_notes()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["regret-shrap"], "Did you mean 'regret-sharp'"), (["runs", "--seed=-1"], "--seed")],
)
def test_explain_refuses_bad_input(arguments, message):
    invocation = run_command("explain", *arguments)
    assert invocation.exit_code == 2
    assert message in invocation.output
