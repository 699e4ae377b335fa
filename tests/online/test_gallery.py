"""The gallery on one seed. `benchmarks.galleries` runs all of it at default settings, on many."""

import pytest

import lemmacheck
from examples.gallery import catalogue

ENTRIES = [entry for prefix in ("full", "bandit", "adaptive") for entry in catalogue.entries(prefix)]
FAULTY = [entry for entry in ENTRIES if entry.breaks]
NEEDS_STANDARD_EFFORT = {
    "ResetsLate-hedge",
    "Window-hedge",
    "CapsTheEstimate-exp3",
    "MisdrawsAtOneSize-exp3",
    "FloorsInsteadOfSharing-fixed-share",
    "CapsItsGap-adahedge",
    "Underflows-regret",
    "constant_step-regret",
    "ClipsTheImportanceWeight-regret",
    "LogarithmOfTheCount-regret",
}
"""Faults that need longer runs, more sizes or more seeds than a quick search has."""
FLOAT32_AT_STANDARD_EFFORT = {
    "Float32Inside-hedge",
    "Exp3Float32-exp3",
    "AdaHedgeFloat32-adahedge",
    "FixedShareFloat32-fixed-share",
    "MatchingFloat32-regret-matching",
    "OptimisticFloat32-reference",
    "Descent-ogd",
}
"""The correct learners that rounding could bring to a false alarm in a long run."""
CAUSES = {
    "WrongSign-hedge": "--losses",
    "StepOffByATenthPercent-hedge": "1.001 times",
    "Overflows-hedge": "overflowed",
    "ScalesThePrior-hedge-prior": "not the prior",
    "CachesItsStep-hedge": "cache",
    "ProjectsOntoTheCube-ogd": "not projected",
    "UpperConfidence-regret": "--environment iid",
}


def check_entry(entry, is_standard):
    # No earlier check fails before these do, so the search may stop at its first failure.
    fail_fast = entry.breaks in ("update-rule", "draws", "regret", "pseudo-regret")
    options = {"effort": "standard" if is_standard else "quick", "fail_fast": fail_fast} | entry.options
    return lemmacheck.check(entry.subject, entry.claim, **options)


def test_each_listed_name_is_an_entry():
    assert {*NEEDS_STANDARD_EFFORT, *FLOAT32_AT_STANDARD_EFFORT, *CAUSES} <= set(map(str, ENTRIES))


@pytest.mark.parametrize("entry", FAULTY, ids=str)
def test_a_faulty_learner_is_refuted_by_a_case_that_replays(entry):
    result = check_entry(entry, str(entry) in NEEDS_STANDARD_EFFORT)
    assert catalogue.as_expected(entry, result), result
    if str(entry) in CAUSES:
        assert CAUSES[str(entry)] in result.step(entry.breaks).cause


@pytest.mark.parametrize("entry", [entry for entry in ENTRIES if not entry.breaks], ids=str)
def test_a_correct_learner_holds(entry):
    if "Torch" in str(entry):
        pytest.importorskip("torch")
    result = check_entry(entry, str(entry) in FLOAT32_AT_STANDARD_EFFORT)
    assert result.verdict == "holds", result
    assert result.coverage["actions"] == (2, 12 if entry.options.get("comparator") == "swap" else 128)
    assert result.coverage["horizon"][1] >= 1000
