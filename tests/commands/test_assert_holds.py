"""The one-line pytest test."""

import pytest

import lemmacheck
from tests.commands.running import write_variant

pytestmark = pytest.mark.usefixtures("working_directory")
SMALL = {"effort": "quick", "horizon": "1:50", "actions": "2:4"}


def test_a_counterexample_is_tried_first_and_dropped_once_repaired(working_directory):
    write_variant("def update(self, v): super().update(-v)")
    with pytest.raises(AssertionError, match="Searched"):
        lemmacheck.assert_holds("mine.py:Mine", "hedge", **SMALL)
    with pytest.raises(AssertionError, match=r"update-rule +refuted") as second:
        lemmacheck.assert_holds("mine.py:Mine", "hedge", **SMALL)
    assert "Searched" not in str(second.value)
    write_variant("pass")
    assert lemmacheck.assert_holds("mine.py:Mine", "hedge", **SMALL).kind == "check"
    assert not list((working_directory / ".lemmacheck").glob("*.json"))


def test_inconclusive_fails():
    write_variant("pass")
    with pytest.raises(AssertionError, match="vacuous"):
        lemmacheck.assert_holds("mine.py:Mine", "regret", bound="2*T", step=0.1, **SMALL)


def test_an_instance_or_an_unknown_option_is_a_mistake():
    with pytest.raises(lemmacheck.SetupError, match="not an instance"):
        lemmacheck.assert_holds(object(), "hedge")
    with pytest.raises(lemmacheck.SetupError, match="Did you mean 'horizon'"):
        lemmacheck.assert_holds(dict, "hedge", horizons=5)
