"""Released libraries, at the versions that the docs name."""

from importlib.metadata import version

import pytest

import lemmacheck

TORCHRL = "torchrl.objectives.value.functional"


@pytest.mark.parametrize(
    ("address", "claim", "options"),
    [
        ("examples.torchrl_gae:serial", "td-return", {}),
        (f"{TORCHRL}:td_lambda_advantage_estimate", "td-return", {"output": "advantage"}),
        (f"{TORCHRL}:td0_return_estimate", "td-return", {"lam": 0}),
        (f"{TORCHRL}:vtrace_advantage_estimate", "v-trace", {}),
    ],
)
def test_torchrls_serial_estimates_hold_without_an_adapter(address, claim, options):
    pytest.importorskip("torchrl")
    assert lemmacheck.check(address, claim, effort="quick", **options).verdict == "holds"


def test_torchrls_vectorised_estimate_crashes_at_a_lam_of_zero():
    pytest.importorskip("torchrl")
    if version("torchrl") != "0.15.1":
        pytest.skip("The crash was seen in torchrl 0.15.1.")
    result = lemmacheck.check(f"{TORCHRL}:vec_td_lambda_return_estimate", "td-return", effort="quick")
    case = result.counterexample.witnesses[0].case
    assert "IndexError" in result.step("td-output").detail
    assert (case["lam"], case["reward"]) == (0, [[0]])


@pytest.mark.parametrize(
    ("address", "claim"),
    [
        ("examples.stable_baselines3_buffer:rollout_buffer", "td-return"),
        ("examples.stable_baselines3_ppo:collect_rollout", "rollout"),
    ],
)
def test_stable_baselines3_holds(address, claim):
    pytest.importorskip("stable_baselines3")
    assert lemmacheck.check(address, claim, effort="quick").verdict == "holds"
