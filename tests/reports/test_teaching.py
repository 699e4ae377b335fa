"""The guide's exercises, and lessons on an installation without torch."""

import subprocess
import sys

import pytest

import lemmacheck
from tests.reports.samples import ROOT

EXERCISES = ROOT / "examples" / "exercises"
TWO_ACTIONS = {"actions": 2, "horizon": "1:50"}


@pytest.mark.parametrize(
    ("faulty", "solution", "claim", "options", "checks"),
    [
        ("e1_wrong_way.py:Learner", "RightWay", "hedge", TWO_ACTIONS, {"update-rule", "regret-sharp"}),
        ("e2_no_way_back.py:Learner", "RightWay", "hedge", {"actions": 2, "step": 2}, {"update-rule"}),
        (
            "e3_wrong_step.py:Learner",
            "RightStep",
            "regret",
            TWO_ACTIONS | {"bound": "sqrt(T*log(A)/2)"},
            {"regret"},
        ),
        ("e4_biased_estimate.py:Learner", "Unbiased", "exp3-explore", TWO_ACTIONS, {"update-rule"}),
        ("e5_out_of_time.py:loss", "loss", "td-loss", {}, {"td-value", "td-gradient"}),
    ],
)
def test_an_exercise_is_refuted_and_its_solution_is_not(faulty, solution, claim, options, checks):
    if claim == "td-loss":
        pytest.importorskip("torch")
    result = lemmacheck.check(f"{EXERCISES}/{faulty}", claim, effort="quick", **options)
    assert {step.id for step in result.steps if step.verdict == "refuted"} >= checks
    solved = lemmacheck.check(f"{EXERCISES}/solutions.py:{solution}", claim, effort="quick", **options)
    assert solved.verdict == "holds"


WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import lemmacheck

explanation = lemmacheck.explain("hessian")
assert [(entry.role, entry.verdict) for entry in explanation.lessons[0].searches] == [
    ("property", "holds"), ("faulty", "holds")
]
for id in ("td-split", "td-gradient", "critic-future", "td-bridge"):
    assert "needs the torch extra" in str(lemmacheck.explain(id)), id
"""


def test_lessons_work_without_torch():
    process = subprocess.run(
        [sys.executable, "-c", WITHOUT_TORCH], capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr
