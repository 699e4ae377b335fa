"""The RL claims as a user meets them: pins, set-up mistakes, stored cases and their own targets."""

import ast
import json
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import lemmacheck
import lemmacheck.rl
from examples.claims import expected_sarsa
from examples.gallery import td_targets
from lemmacheck import SetupError
from lemmacheck.impl import targets

ROOT = Path(__file__).parents[2]


def check_quickly(subject, claim="td-return", **options):
    return lemmacheck.check(subject, claim, effort="quick", **options)


def compute_return(reward, value, next_value, terminated, truncated, discount, lam):
    return targets.compute_v_trace(
        reward, value, next_value, terminated, truncated, 1 + 0 * value, discount, lam
    )


def terminate_at_truncation(rewards, values, next_values, terminated, truncated, gamma, lam):
    return compute_return(rewards, values, next_values, terminated | truncated, truncated, gamma, lam)


def compute_loss(q, next_q, reward, terminated, discount):
    return np.mean((q - reward - discount * (1 - terminated) * next_q) ** 2)


def test_every_scalar_is_varied_to_its_edges():
    coverage = check_quickly(targets.compute_v_trace, "v-trace").coverage
    assert coverage["discount"] == coverage["lam"] == (0, 1)
    assert coverage["rho_clip"] == coverage["c_clip"] == (0.25, 4)
    assert coverage["T"][1] >= 512
    assert coverage["magnitude"][1] == 1e4


def test_the_printed_call_can_be_pasted_and_gives_the_printed_numbers():
    result = check_quickly(terminate_at_truncation)
    call, actual, expected = result.counterexample.witnesses[0].story.split("\n# ")
    assert eval(call).tolist() == ast.literal_eval(actual.removeprefix("actual:").strip()) == [[0]]
    assert expected == "expected: [[0.9]]"
    assert lemmacheck.replay(result.counterexample, compute_return).verdict == "holds"


def test_a_formula_that_fits_some_batches_is_not_said_to_fit_all():
    def mask_whole_batch(q, next_q, reward, terminated, discount):
        return compute_loss(q, next_q, reward, terminated.any(), discount)

    cause = check_quickly(mask_whole_batch, "td-loss").step("td-value").cause
    assert cause.startswith("On this batch, though not on all,")


def test_one_seed_gives_one_result():
    first, second = (check_quickly(terminate_at_truncation, seed=3) for _ in range(2))
    assert first.model_dump(exclude={"seconds"}) == second.model_dump(exclude={"seconds"})


def test_pins_hold_the_search_and_the_shrinking():
    result = check_quickly(terminate_at_truncation, discount=0.3, lam=(0.2, 0.4), horizon="5:7")
    case = result.counterexample.witnesses[0].case
    assert [result.coverage[name] for name in ("discount", "lam", "T")] == [(0.3, 0.3), (0.2, 0.4), (5, 7)]
    assert (case["discount"], len(case["reward"][0])) == (0.3, 5)
    assert 0.2 <= case["lam"] <= 0.4


def test_a_subject_built_for_one_length_is_given_no_other():
    def sum_later_rewards(reward, next_value):
        return reward @ np.tril(np.ones((5, 5))) + next_value[:, -1:]

    assert (
        check_quickly(sum_later_rewards, horizon=5, discount=1, lam=1, omit="terminated").verdict == "holds"
    )


def test_a_fixed_support_is_declared_by_pins():
    def project(next_probs, rewards, dones, gamma):
        return targets.compute_categorical_target(rewards, next_probs, np.linspace(-10, 10, 51), dones, gamma)

    pins = {"v_min": -10, "v_max": 10, "atom_count": 51}
    assert check_quickly(project, "categorical-target", parameters=pins).verdict == "holds"
    assert check_quickly(project, "categorical-target", parameters=pins | {"v_max": 11}).verdict == "refuted"


def test_set_fills_an_argument_without_a_role():
    def scale_loss(q, next_q, reward, terminated, discount, factor):
        return factor * compute_loss(q, next_q, reward, terminated, discount)

    assert check_quickly(scale_loss, "td-loss", parameters={"factor": 0.5}).verdict == "holds"
    assert check_quickly(scale_loss, "td-loss", parameters={"factor": 3}).verdict == "refuted"


@pytest.mark.parametrize(
    ("subject", "claim", "options", "message"),
    [
        (lambda q, reward, gamma, horizon_weights: 0, "td-loss", {}, "horizon_weights"),
        (lambda q, reward: 0, "td-loss", {}, "pin --discount"),
        (lambda q, reward, gamma, done_mask: 0, "td-loss", {}, "--bind done_mask=not_done"),
        (lambda value, discount, lam: 0, "td-return", {}, "no argument 'reward'"),
        (lambda reward, next_value, discount: 0, "n-step-return", {}, "--set n=VALUE"),
        (targets.compute_max_target, "q-target", {"target": "double"}, "no argument 'next_q_online'"),
        (targets.compute_n_step_return, "n-step-return", {"parameters": {"n": 0}}, "whole number from 1"),
        (compute_return, "td-return", {"horizon": 10**6}, "limit"),
        (compute_return, "td-return", {"gradient": "semi"}, "does not use"),
        (compute_return, "td-return", {"omit": "reward"}, "--omit"),
        (compute_loss, "td-loss", {"gradient": "semi"}, "needs torch or JAX"),
        (lambda q, reward, discount: 1 / 0, "td-loss", {}, "failed on every input"),
        (lambda q, reward, discount: __import__("no_such_module"), "td-loss", {}, "could not load"),
        (lambda reward, gamma: reward[:, 1:], "td-return", {}, "one step fewer"),
        (lambda reward, value, gamma, trace=0.9: 0, "td-return", {}, "without a role: trace"),
        (json.JSONDecoder, "td-loss", {}, "is a class"),
    ],
)
def test_a_mistake_in_the_set_up_is_no_verdict(subject, claim, options, message):
    with pytest.raises(SetupError, match=message):
        check_quickly(subject, claim, **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda case: case["reward"][0].append(1), "damaged"),
        (lambda case: case.update(reward=[[1e9]]), "damaged"),
        (lambda case: case.update(discount="high"), "damaged"),
        (lambda case: case.pop("next_q"), "damaged"),
        (lambda case: case.update(discount=2), "cannot take"),
        (lambda case: case.update(truncated=[[True]]), "has no input"),
    ],
)
def test_a_damaged_case_is_refused(tmp_path, change, message):
    path, subject = tmp_path / "case.json", td_targets.never_raises_the_discount
    check_quickly(subject, "q-target", save=path, fail_fast=True)
    stored = json.loads(path.read_text())
    change(stored["witnesses"][0]["case"])
    path.write_text(json.dumps(stored))
    with pytest.raises(SetupError, match=message):
        lemmacheck.replay(path, subject)


def test_ctrl_c_keeps_what_was_found():
    counter = count()

    def interrupt_once(q, next_q, reward, terminated, discount):
        if next(counter) == 200:
            raise KeyboardInterrupt
        return compute_loss(q, next_q, np.abs(reward), terminated, discount)

    result = lemmacheck.check(interrupt_once, "td-loss", gradient="none")
    assert "Interrupted" in result.notes[0]
    assert lemmacheck.replay(result.counterexample, interrupt_once).verdict == result.verdict == "refuted"


def test_a_numpy_subject_imports_neither_torch_nor_jax():
    script = """import sys, lemmacheck
from examples.gallery.td_targets import skips_the_first_flag
from lemmacheck.impl.targets import compute_masked_return
assert lemmacheck.check(compute_masked_return, "td-return", effort="quick").verdict == "holds"
assert lemmacheck.check(skips_the_first_flag, "n-step-return", effort="quick").verdict == "refuted"
print(sorted({"torch", "jax", "gymnasium"} & sys.modules.keys()))"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "[]\n"


def test_a_users_own_target_holds_refutes_and_replays():
    claim = expected_sarsa.CLAIM
    assert check_quickly(expected_sarsa.average_under_policy, claim).verdict == "holds"
    result = check_quickly(expected_sarsa.average_uniformly, claim)
    assert result.counterexample.witnesses[0].case["next_q"] in ([[[1, 0]]], [[[0, 1]]])
    assert (
        lemmacheck.replay(result.counterexample, expected_sarsa.average_uniformly, claim=claim).verdict
        == "refuted"
    )


@pytest.mark.parametrize(
    "name", ["td_return", "td_loss", "n_step_return", "v_trace", "q_target", "categorical_target", "rollout"]
)
def test_a_built_in_claim_uses_only_public_names(name):
    nodes = ast.walk(ast.parse((ROOT / "properties" / "claims" / f"{name}.py").read_text()))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    names = {
        each.name
        for node in imports
        if node.module.startswith("lemmacheck.properties.rl")
        for each in node.names
    }
    assert {node.module for node in imports if ".rl" in node.module} == {"lemmacheck.properties.rl.api"}
    assert set() < names <= {*lemmacheck.rl.__all__}
