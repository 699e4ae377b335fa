import json
import subprocess
import sys
from pathlib import Path

TESTS = """
import lemmacheck, pytest
from lemmacheck.properties.property import find_property

def check_learner(name):
    subject = f"lemmacheck.properties.suite.subjects.faulty_learners:{name}"
    return lemmacheck.assert_holds(subject, "hedge", effort="quick", actions=2, horizon="1:5")

def test_fails():
    check_learner("Linearised")

@pytest.mark.lemmacheck_faulty
def test_is_expected_to_fail():
    with pytest.raises(AssertionError):
        check_learner("Unnormalised")

def test_never_starts():
    check_learner("Missing")

def test_proof():
    lemmacheck.prove(goal="x*x >= 0")

def test_property():
    tested = find_property("hessian")
    assert tested.search().verdict == "holds"
    assert tested.search(tested.faulty[0]).verdict == "refuted"
"""


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "--strict-markers", "-p", "no:hypothesispytest", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_it_collects_every_result_under_xdist():
    Path("test_mine.py").write_text(TESTS)
    process = run_pytest("-n", "1", "--lemmacheck-report=out")
    assert "2 failed, 3 passed" in process.stdout
    assert "lemmacheck report: refuted, 4 results" in process.stdout
    entries = json.loads(Path("out/results.json").read_text())["entries"]
    assert [
        (each["origin"].partition("::")[2], each["role"], each["result"]["verdict"]) for each in entries
    ] == [
        ("test_fails", "check", "refuted"),
        ("test_is_expected_to_fail", "faulty", "refuted"),
        ("test_property", "property", "holds"),
        ("test_property", "faulty", "refuted"),
    ]
    assert "goal" in [
        step["id"] for step in json.loads(Path("out/results.json").read_text())["proofs"]["steps"]
    ]
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert "test_mine.py::test_fails" in page
    assert "1 test that failed with no result, such as test_mine.py::test_never_starts" in page


def test_unused_it_loads_nothing():
    Path("test_mine.py").write_text(
        "import sys\n"
        "def test_loaded():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('lemmacheck', 'numpy', 'sympy'))}\n"
        "    assert loaded == {'lemmacheck', 'lemmacheck.pytest_plugin'}\n"
    )
    assert "1 passed" in run_pytest().stdout
    assert not Path("lemmacheck-report").exists()
