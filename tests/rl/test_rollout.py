"""The `rollout` claim on collectors that break its contract."""

import numpy as np
import pytest

pytest.importorskip("gymnasium")

import lemmacheck
from lemmacheck.impl.collector import collect_rollout


def check_changed_output(change):
    def collect(make_env, num_envs, num_steps, gamma, n):
        return change(*collect_rollout(make_env, num_envs, num_steps, gamma, n))

    return lemmacheck.check(collect, "rollout", effort="quick")


def test_targets_may_come_in_any_order_and_layout_and_may_be_a_subset():
    result = check_changed_output(lambda x, y, f: (list(x.reshape(-1, 4)[:0:-1]), y.ravel()[:0:-1, None], f))
    assert result.verdict == "holds"


def test_a_collector_that_returns_no_target_does_not_hold():
    assert check_changed_output(lambda x, y, f: ([], [], f)).verdict == "inconclusive"


def test_a_value_function_of_zero_does_not_hold(monkeypatch):
    monkeypatch.setattr("lemmacheck.impl.collector.compute_values", lambda x: 0 * x.sum(axis=-1))
    assert "hides every bootstrap" in check_changed_output(lambda *output: output).step("rollout").detail


def test_a_wrong_duplicate_is_not_hidden_by_a_right_one():
    assert (
        check_changed_output(lambda x, y, f: (np.vstack([x, x]), np.vstack([y + 1, y]), f)).verdict
        == "refuted"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x, y, f: (x, y), r"not \(observations, targets, value_function\)"),
        (lambda x, y, f: (x / 2, y, f), "Return them unchanged"),
        (lambda x, y, f: (x, y[:, 1:], f), "targets of shape"),
        (lambda x, y, f: (x, y, lambda x: x), "value_function that maps"),
    ],
)
def test_a_broken_contract_is_a_set_up_error(change, message):
    with pytest.raises(lemmacheck.SetupError, match=message):
        check_changed_output(change)
