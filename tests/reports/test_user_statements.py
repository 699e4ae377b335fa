"""A user's statement gets a lesson, from its file or from its stored proof alone."""

import runpy
from html import unescape
from pathlib import Path

import pytest

import lemmacheck
from tests.reports.samples import MARKUP, read_output, run_command, store_record

SOURCE = f"""
from lemmacheck.statements import Statement, scalar

u, v = scalar("u", "u"), scalar("v", "v")
TRUE = Statement("product-bound", title={MARKUP!r}, conclusion=2 * u * v <= u**2 + v**2)
FALSE = Statement("sum-bound", title="A sum is at most a sum of squares", conclusion=u + v <= u**2 + v**2)
"""


@pytest.fixture(autouse=True)
def _write_statements(_use_empty_directory):
    Path("mine.py").write_text(SOURCE, encoding="utf-8")


def test_explain_takes_a_file_a_name_or_the_object():
    invocation = run_command("explain", "mine.py:TRUE")
    assert invocation.exit_code == 0
    assert "Proof: proved" in invocation.output
    assert "sum-bound" not in invocation.output
    invocation = run_command("explain", "mine.py")
    assert invocation.exit_code == 1
    assert "Proof: refuted" in invocation.output
    html = lemmacheck.explain(runpy.run_path("mine.py")["TRUE"])._repr_html_()
    assert "<math" in html
    assert "<img" not in html
    assert run_command("explain", "missing.py").exit_code == 2


def test_a_stored_proof_gives_a_lesson_with_its_rules():
    proofs = lemmacheck.prove("mine.py", "gradient")
    store_record("proofs.json", proofs)
    Path("mine.py").unlink()
    assert run_command("report", "proofs.json").exit_code == 1
    html = read_output("index.html")
    true, false = (
        html.partition(f'id="lesson-{id}"')[2].partition("</section>")[0]
        for id in ("product-bound", "sum-bound")
    )
    assert proofs.step("product-bound").rules
    assert all(f'href="#rule-{rule}"' in true for rule in proofs.step("product-bound").rules)
    assert "ready to paste" in true
    assert proofs.step("sum-bound").reason in unescape(false)
    assert html.index('id="lesson-product-bound"') < html.index('id="lesson-gradient"')
    assert "<img" not in html


def test_two_goals_with_one_id_both_appear():
    true, false = (lemmacheck.prove(goal=goal) for goal in ("x*x >= 0", "x*x >= x"))
    steps = lemmacheck.report(true, false, true, false).proofs.steps
    assert [(step.id, step.status) for step in steps] == [("goal", "proved"), ("goal-2", "refuted")]
