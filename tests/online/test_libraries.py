"""What docs/check-your-learner.md says of released libraries."""

import pytest

import lemmacheck


def test_river_exp3_overflows_unless_tuned():
    pytest.importorskip("river")
    subject = "examples/river_learners.py:Exp3"
    result = lemmacheck.check(subject, "exp3-explore", effort="quick")
    assert [step.id for step in result.steps if step.verdict != "holds"] == ["runs"]
    assert "overflow" in result.step("runs").cause
    lemmacheck.assert_holds(subject, "exp3-explore", explore="sqrt(A*log(A)/((e-1)*T))", effort="quick")


def test_river_ewa_starts_unnormalised_and_underflows():
    pytest.importorskip("river")
    result = lemmacheck.check("examples/river_learners.py:EWARegressor", "hedge", effort="quick")
    assert (result.step("distribution").round, result.step("distribution").left) == (1, 2)
    assert "underflowed" in result.step("update-rule").cause
    assert result.step("regret-sharp").verdict == "refuted"


def test_noregret_holds():
    pytest.importorskip("noregret")
    file = "examples/noregret_learners.py"
    assert lemmacheck.check(f"{file}:multiplicative_weights", "hedge", effort="quick").verdict == "holds"
    result = lemmacheck.check(f"{file}:regret_matching", "regret", bound="sqrt(T*A)", effort="quick")
    assert result.verdict == "holds"
