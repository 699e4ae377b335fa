"""`prove` on the built-in statements, and on a user's files."""

import copy
import json
import re
import sys
from pathlib import Path

import pytest

import lemmacheck
from lemmacheck.reports.proofs import Proofs
from lemmacheck.statements import Statement, scalar
from lemmacheck.theory.catalogue import statement, statement_ids
from lemmacheck.theory.checker.proof import RULES
from lemmacheck.theory.prover import Prover
from tests.commands.running import run_command

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = re.findall(r"```python\n(.*?)```", (DOCS / "add-a-lemma.md").read_text(encoding="utf-8"), re.DOTALL)[
    0
]
SQUARE = """
from lemmacheck.statements import Statement, scalar
u = scalar("u", "u")
SQUARE = Statement("square", hypotheses={"above": u >= 0, "below": u <= 1}, conclusion=u**2 <= u)
"""
CUBE = """
from lemmacheck.statements import Statement, scalar
{imports}
v = scalar("u", "u")
CUBE = Statement("cube", hypotheses={{"above": v >= 0, "below": v <= 1}}, conclusion=v**3 <= v)

@CUBE.proof()
def prove_cube(p):
    return p.conclude("Twice.", p.use({lemma}))
"""


@pytest.fixture
def write_file(working_directory, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield lambda name, text: Path(name).write_text(text, encoding="utf-8")
    for path in working_directory.glob("*.py"):
        sys.modules.pop(path.stem, None)


def test_plain_prove_covers_the_true_statements(working_directory):
    status, output = run_command("prove --json proofs.json")
    stored = json.loads(Path("proofs.json").read_text(encoding="utf-8"))
    assert status == 0
    assert [stored[key] for key in ("format", "verdict", "tightness", "rounds")] == [1, "holds", None, 0]
    steps = {step["id"]: step for step in stored["steps"]}
    assert list(steps) == [id for id in statement_ids() if not id.startswith("false-")]
    assert {(step["status"], step["found_proof"]) for step in steps.values()} == {("proved", "")}
    assert steps["pathwise"]["depends"] == ["one-step", "potential-ends"]
    assert "taylor-lagrange" in steps["regret-noisy"]["rules"]
    assert all(name in output for name in (*steps, *RULES))


@pytest.mark.parametrize("id", [id for id in statement_ids() if id.startswith("false-")])
def test_a_false_claim_fails(id):
    assert run_command(f"prove {id} gradient")[0] == 1
    assert lemmacheck.prove(id).step(id).status == "failed"


def test_one_id_brings_its_lemmas():
    proofs = lemmacheck.prove("curvature")
    assert [step.id for step in proofs.steps] == ["hessian", "variance", "curvature"]
    assert "3 of 3 proved" in str(proofs)


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        ({}, "assumed", "No proof"),
        ({"": lambda p: p.conclude("Clearly.")}, "failed", "does not follow"),
        ({"": lambda p: None}, "failed", "not a fact"),
        ({"": lambda p: sys.exit(0)}, "failed", "raised SystemExit"),
        ({"": lambda p: p.use("curvature")}, "failed", "circular"),
        ({"": lambda p: p.use("one-step")}, "failed", "not the statement"),
        ({"": lambda p: p.use("varience")}, "failed", "Did you mean 'variance'"),
    ],
)
def test_a_status_flows_to_the_statements_that_use_it(arguments, status, reason):
    changed = copy.copy(statement("curvature"))
    changed.arguments = arguments
    prover = Prover()
    prover.registry.statements["curvature"] = changed
    assert prover.prove_id("curvature").status == status
    assert reason in prover.prove_id("curvature").reason
    assert prover.prove_id("one-step").status == status
    assert prover.prove_id("one-step-range").status == "proved"


def test_the_guide_proves_a_lemma_and_checks_code_against_it(write_file):
    faulty = "def overexplore(values, epsilon):\n    return mix_policy(values, min(1, 2 * epsilon))\n"
    write_file("greedy.py", f"{GUIDE}\n{faulty}")
    assert run_command("prove greedy.py --json proofs.json")[0] == 0
    stored = Proofs.model_validate_json(Path("proofs.json").read_bytes())
    assert [(step.id, step.is_builtin, len(step.lines)) for step in stored.steps] == [
        ("mean-below-maximum", False, 1),
        ("exploration-cost", False, 2),
    ]
    assert stored.step("exploration-cost").rules == ["algebra", "maximum"]
    assert [step.id for step in lemmacheck.prove("greedy.py:COST").steps] == ["exploration-cost"]
    for subject, verdict in (("mix_policy", "holds"), ("overexplore", "refuted")):
        assert lemmacheck.check(f"greedy.py:{subject}", "greedy.py:CLAIM").verdict == verdict


MIXING_LINE = GUIDE[: GUIDE.index('p.given("mixing")')].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("<= epsilon,", "<= epsilon / 2,", 1, "epsilon = 1, greedy = ["),
        ('p.given("is_greedy"),', "", 3, "only unproved"),
        ("(1 - epsilon) * best <=", "best <=", 3, "This step is false at"),
        ('p.given("mixing")', 'p.given("mix")', 3, f"Line {MIXING_LINE}: There is no hypothesis 'mix'"),
        ("epsilon >= 0,", 'epsilon >= 0, "absurd": q[a] >= 2,', 3, "contradict"),
        ('    "exploration-cost",', '    "gradient",', 2, "id of a built-in statement"),
        ('    "exploration-cost",', '    "mean-below-maximum",', 2, "Two statements have the id"),
        ("@COST.proof()", '@COST.proof("other")', 2, "its parts are"),
        ("import lemmacheck\n", ")", 2, "SyntaxError"),
    ],
)
def test_mistakes_in_a_statement_file(write_file, old, new, status, message):
    write_file("greedy.py", GUIDE.replace(old, new))
    actual_status, output = run_command("prove greedy.py")
    assert (actual_status, message in output) == (status, True), output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("regret-shrap", "Did you mean 'regret-sharp'"),
        ("missing.py", "There is no file"),
        ("empty.py", "defines no statement"),
        ("square.py:SQUAR", "Did you mean 'SQUARE'"),
        ("square.py:u", "not a Statement"),
        ("square.py --json square.py", "also uses that file"),
        ("--given 'x > 0'", "--given needs --goal"),
        ("--goal 'x > 0' --goal 'x < 0'", "once"),
        ("--goal 'sin(x) <= 1'", "Unknown function 'sin'"),
    ],
)
def test_bad_usage(write_file, arguments, message):
    write_file("square.py", SQUARE)
    write_file("empty.py", "")
    status, output = run_command(f"prove {arguments}")
    assert (status, message in output) == (2, True), output


@pytest.mark.parametrize(
    ("imports", "lemma"),
    [
        ("from square import SQUARE", "SQUARE"),
        ("from square import SQUARE", "'square'"),
        ("import square", "'square'"),
    ],
)
def test_a_statement_cites_one_of_another_file(write_file, imports, lemma):
    write_file("square.py", SQUARE)
    write_file("cube.py", CUBE.format(imports=imports, lemma=lemma))
    proofs = lemmacheck.assert_proved("cube.py:CUBE")
    assert [(step.id, step.depends) for step in proofs.steps] == [("square", []), ("cube", ["square"])]


def test_a_refuted_lemma_does_not_refute_its_user(write_file):
    write_file("square.py", SQUARE.replace("u**2 <= u", "u**3 <= u**4"))
    write_file("cube.py", CUBE.format(imports="from square import SQUARE", lemma="SQUARE"))
    proofs = lemmacheck.prove("cube.py:CUBE")
    assert [step.status for step in proofs.steps] == ["refuted", "failed"]
    with pytest.raises(AssertionError, match="It is false at u = "):
        lemmacheck.assert_proved("cube.py:CUBE")


def test_a_found_proof_can_be_pasted_into_its_file(write_file):
    source = SQUARE.replace("u", "p").replace("conclpsion", "conclusion").replace("sqpare", "square")
    write_file("square.py", source)
    write_file("pasted.py", source + lemmacheck.assert_proved("square.py").step("square").found_proof)
    assert lemmacheck.assert_proved("pasted.py").step("square").found_proof == ""


def test_a_searched_step_is_printed_as_a_function():
    u = scalar("u", "u")
    claim = Statement("quartic", hypotheses={"bound": u >= 1}, conclusion=2 * u**2 <= u**4 + u)
    claim.proof()(lambda p: p.search(p.goal, p.given("bound")))
    namespace = dict(globals())
    exec(lemmacheck.assert_proved(claim).step("quartic").found_proof, namespace)
    claim.proof()(lambda p: namespace["prove_step"](p, p.given("bound")))
    assert lemmacheck.assert_proved(claim).step("quartic").found_proof == ""


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--goal 'sum(x[a], a) <= sum(1, a)' --given 'x[a] <= 1'", 0, "p.conclude("),
        ("--goal '0 <= x**2 <= x' --given '0 <= x <= 1'", 0, "part 2"),
        ("--goal 'x*(1 - x) <= 1/5'", 1, "false at x = 1/2"),
        ("--goal 'e**x >= 1 + x'", 1, "Euler's number is exp(1)"),
        ("--goal 'sum(x[a], a) <= A' --given 'x[a] <= 1'", 1, "the size is sum(1, a)"),
        ("--goal 'log(x) <= x - 1'", 3, "log(x) needs x > 0"),
        ("--goal 'x/x == 1'", 3, "needs x != 0"),
        ("--goal 'sqrt(x)**2 == x'", 3, "needs x >= 0"),
        ("--goal 'exp(log(x)) == x'", 3, "needs x > 0"),
        ("--goal '0*log(x) == 0'", 3, "needs x > 0"),
        ("--goal 'log(x) - log(x) == 0'", 3, "needs x > 0"),
        ("--goal '1/(1/x) == x'", 3, "needs x != 0"),
        ("--goal 'sqrt(x)*sqrt(x)/x >= 0' --given 'x < 0'", 3, "needs x >= 0"),
        ("--goal '1 <= 0' --given 'x > 1' --given 'x < 0'", 3, "contradict"),
    ],
)
def test_the_exit_status_of_a_goal(arguments, status, message):
    actual_status, output = run_command(f"prove {arguments}")
    assert (actual_status, message in output) == (status, True), output


def test_the_manual_lists_every_rule_and_statement():
    pages = "".join((DOCS / name).read_text(encoding="utf-8") for name in ("proofs.md", "statements.md"))
    assert [name for name in (*RULES, *statement_ids()) if f"`{name}`" not in pages] == []
    assert [description for description in RULES.values() if description not in pages] == []
