"""Probing settles form, and never meaning."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

import lemmacheck
from examples.gallery import td_losses, td_returns, td_signatures


def check_quickly(subject, claim="td-return", **options):
    return lemmacheck.check(subject, claim, effort="quick", **options)


@pytest.mark.parametrize(
    ("subject", "claim", "options", "flags"),
    [
        (td_losses.continuing, "td-loss", {}, "--omit terminated"),
        (td_returns.by_fourier_transform, "td-return", {}, "--omit terminated"),
        (td_signatures.textbook_gae, "td-return", {"axes": "T", "output": "advantage"}, "--omit next_value"),
        (td_signatures.textbook_gae, "td-return", {}, "--axes T --output advantage"),
        (td_returns.along_the_batch, "td-return", {}, "--axes TB"),
        (td_returns.returns_the_advantage, "td-return", {}, "--output advantage"),
        (td_signatures.masked_gae, "td-return", {}, "--output-index 1"),
        (
            td_signatures.ppo_script_gae,
            "td-return",
            {},
            "--axes TB --bind dones=episode_start --bind next_value=last_value",
        ),
    ],
)
def test_an_undeclared_meaning_is_inconclusive_and_names_its_flags(subject, claim, options, flags):
    result = check_quickly(subject, claim, **options)
    assert result.verdict == "inconclusive"
    assert flags in result.steps[1].detail


def test_an_omitted_input_does_not_excuse_a_wrong_number():
    assert check_quickly(td_returns.drops_small_weights).verdict == "refuted"


def test_optional_arguments_are_filled_or_listed():
    def compute_loss(q, next_q, rewards, dones=None, gamma=0.99, reduction="mean"):
        return td_losses.subtracts_the_flag(q, next_q, rewards, dones, gamma)

    result = check_quickly(compute_loss, "td-loss")
    assert (result.verdict, result.unset_arguments) == ("holds", ["reduction"])
    assert result.bindings == {"rewards": "reward", "dones": "done", "gamma": "discount"}


def test_flags_that_are_both_subtracted_and_combined_are_integers():
    def compute_return(reward, value, next_value, terminated, truncated, discount, lam):
        errors = reward + discount * (1 - terminated) * next_value - value
        return value + td_returns.scan_backwards(errors, discount * lam * (1 - (terminated | truncated)))

    result = check_quickly(compute_return)
    assert (result.verdict, result.notes[0]) == ("holds", "It was given torch tensors, int flags.")


def test_a_gradient_through_the_target_is_refuted_even_if_the_code_names_no_library():
    scope = {}
    exec("def loss(q, next_q, r, d, gamma): return ((q - r - gamma * (1 - d) * next_q) ** 2).mean()", scope)
    assert check_quickly(scope["loss"], "td-loss").step("td-gradient").verdict == "refuted"
    assert check_quickly(scope["loss"], "td-loss", gradient="none").verdict == "holds"


def test_a_wrong_return_beside_a_right_advantage_is_refuted():
    def compute_pair(reward, value, next_value, terminated, truncated, discount, lam):
        advantage = td_returns.returns_the_advantage(
            reward, value, next_value, terminated, truncated, discount, lam
        )
        return advantage + next_value, advantage

    assert "adds `next_value` to the advantage" in check_quickly(compute_pair).step("td-return").cause


def test_done_beside_truncated_may_be_declared_either_end():
    def compute_loss(q, next_q, rewards, dones, timeouts, gamma):
        return np.mean((q - rewards - gamma * (1 - dones * (1 - timeouts)) * next_q) ** 2)

    assert "--bind dones=episode_end" in check_quickly(compute_loss, "td-loss").step("td-value").detail
    assert check_quickly(compute_loss, "td-loss", bindings={"dones": "episode_end"}).verdict == "holds"


def test_a_function_without_values_is_the_discounted_return():
    def discount_rewards(rewards, dones, gamma):
        returns = [0.0]
        for reward, done in zip(rewards[::-1], dones[::-1], strict=True):
            returns.append(reward + gamma * (1 - done) * returns[-1])
        return returns[:0:-1]

    assert check_quickly(discount_rewards, axes="T", omit="next_value").verdict == "holds"


def test_a_torch_module_is_a_subject():
    class Loss(torch.nn.Module):
        def forward(self, q, next_q, reward, terminated, discount: float, scale: float = 0.5):
            return scale * (q - reward - discount * ~terminated * next_q.detach()).square().sum()

    assert check_quickly(Loss(), "td-loss").verdict == "holds"


def test_a_next_value_that_the_caller_masks_has_a_role():
    def compute_advantage(v_s, v_s_, rew, end_flag, gamma, gae_lambda):
        return td_returns.scan_backwards(rew + gamma * v_s_ - v_s, gamma * gae_lambda * ~end_flag)

    bindings = {"v_s_": "masked_next_value", "end_flag": "done"}
    result = check_quickly(compute_advantage, output="advantage", bindings=bindings)
    assert (result.verdict, result.notes) == ("holds", ["It was given torch tensors."])


@pytest.mark.parametrize("axes", ["BT", "T"])
def test_a_last_value_may_keep_its_time_axis_and_a_scalar_may_be_a_tensor(axes):
    def compute_target(rewards, values, last_value, dones, gamma):
        return rewards + gamma.mul(~dones) * torch.cat([values[..., 1:], last_value], dim=-1)

    assert check_quickly(compute_target, axes=axes, lam=0).verdict == "holds"


def test_an_annotation_or_a_helper_shows_the_array_library():
    def compute_mean(squares):
        return np.asarray(squares).mean()

    def annotated_loss(q: np.ndarray, next_q, r, d, gamma):
        return ((q - r - gamma * (1 - d) * next_q) ** 2).mean()

    def delegating_loss(q, next_q, r, d, gamma):
        return compute_mean((q - r - gamma * (1 - d) * next_q) ** 2)

    for subject in (annotated_loss, delegating_loss):
        result = check_quickly(subject, "td-loss")
        assert (result.verdict, result.notes[0]) == ("holds", "It was given NumPy arrays.")


def test_a_broadcast_on_columns_alone_is_noted_and_refuted_once_they_are_declared():
    def compute_loss(q, next_q, reward, terminated, discount):
        return (q.squeeze(-1) - reward - discount * ~terminated * next_q.detach()).square().mean()

    assert "add --unit-axis" in check_quickly(compute_loss, "td-loss").notes[-1]
    assert "broadcast" in check_quickly(compute_loss, "td-loss", unit_axis=True).step("td-value").cause
    assert check_quickly(td_losses.masked_mean, "td-loss", unit_axis=True).verdict == "holds"


def test_a_leak_from_the_next_episode_shows_the_changed_inputs():
    detail = check_quickly(td_signatures.leaks_the_next_episode).step("td-return").detail
    assert "to rewards = [[0.0, 1.0]], values = [[0.0, 1.0, 0.0]]" in detail
