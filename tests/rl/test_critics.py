"""The `meta-critic` claim as a user meets it."""

import pytest

pytest.importorskip("torch")

import torch

import lemmacheck
from examples.gallery import td_critics
from lemmacheck import SetupError
from lemmacheck.properties.rl.critics.td_bounds import compute_td_errors
from lemmacheck.properties.rl.families import MdpRecipe
from lemmacheck.properties.rl.laws import enumerate_rollouts

CAUSES = {
    "includes_its_step": "sees the reward",
    "LeftTraining": "random numbers",
    "StaleEmbedding": "task embedding",
    "LateTerminalMask": "mask is shifted",
}


def check_quickly(subject, claim, **options):
    return lemmacheck.check(subject, claim, effort="quick", **options)


@pytest.mark.parametrize("entry", td_critics.CORRECT, ids=str)
def test_a_correct_critic_holds(entry):
    assert check_quickly(entry.subject, entry.claim, **entry.options).verdict == "holds"


@pytest.mark.parametrize("entry", td_critics.FAULTY, ids=str)
def test_a_faulty_critic_is_refuted_and_replays(entry):
    effort = "standard" if entry.subject is td_critics.wakes_after_many_calls else "quick"
    result = lemmacheck.check(entry.subject, entry.claim, seed=1, effort=effort, **entry.options)
    assert result.step(entry.breaks).verdict == "refuted"
    if entry.subject.__name__ in CAUSES:
        assert CAUSES[entry.subject.__name__] in result.step(entry.breaks).cause
    assert lemmacheck.replay(result.counterexample, entry.subject).step(entry.breaks).verdict == "refuted"


def test_a_critic_with_a_longest_row_is_told_to_pin_it():
    def build_positional():
        return lambda state, action, reward: torch.zeros(20)[torch.arange(reward.shape[1])].expand_as(reward)

    assert "--horizon" in check_quickly(build_positional, "meta-critic").step("critic-output").cause
    result = check_quickly(build_positional, "meta-critic", horizon="1:20", actions=5)
    assert (result.verdict, result.coverage["actions"]) == ("holds", (5, 5))


def test_a_critic_built_for_one_length_is_given_no_other():
    earlier = torch.ones(5, 5, dtype=torch.float64).triu(1)
    result = check_quickly(lambda: lambda state, action, reward: reward @ earlier, "meta-critic", horizon=5)
    assert result.verdict == "holds", result


def test_a_critics_loss_is_placed_against_both_floors():
    measures = check_quickly(lambda: lambda state, action, reward: 0 * reward + 0.5, "meta-critic").measures
    assert measures["td-floor"] < measures["td-blind-floor"] < measures["loss"] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        (lambda: 3, "cannot be called"),
        (lambda: lambda state: 0, "wrong signature"),
        (lambda: lambda state, reward, action: reward, "'reward' would be the action"),
        (lambda: torch.nn.Identity, "returned a class"),
        (torch.nn.Identity(), "is a critic itself"),
        (lambda: torch.load("no-such-weights.pt"), "could not load"),
        (lambda states: len(states), "failed at every size.*TypeError"),
    ],
)
def test_a_mistake_in_the_set_up_is_no_verdict(subject, message):
    with pytest.raises(SetupError, match=message):
        check_quickly(subject, "meta-critic")


@pytest.mark.parametrize(("leak", "verdict"), [(0, "holds"), (0.001, "refuted")])
def test_half_precision_excuses_another_shapes_rounding_and_no_leak(leak, verdict):
    def build_critic():
        def predict_values(state, action, reward):
            # Which kernel a real network runs depends on the processor. This rounds up for one row alone.
            rounded = torch.full(reward.shape, 0.5, dtype=torch.bfloat16) + 2**-8 * (len(reward) == 1)
            return rounded.float() + leak * reward

        return predict_values

    result = lemmacheck.check(build_critic, "meta-critic", effort="quick", horizon="1:8")
    assert result.verdict == verdict
    assert any("half precision" in note for note in result.notes)


def test_a_shrunk_loss_case_has_one_transition():
    result = check_quickly(td_critics.StaleEmbedding, "meta-critic", discount=0.9, fail_fast=True)
    assert result.counterexample.witnesses[0].case["batches"][0]["reward"] in ([[0, 0]], [[1, 0]])


def test_the_bounds_are_checked_without_a_loss_and_a_loss_is_not_checked_without_a_discount():
    options = {"horizon": "1:6", "actions": 2}
    result = check_quickly(td_critics.beta_bernoulli, "meta-critic", discount=0.5, **options)
    assert (result.verdict, result.step("td-error").verdict) == ("holds", "holds")
    assert 0.5 < result.tightness <= 1 + 1e-4
    result = check_quickly(td_critics.ReportsNoLoss, "meta-critic", **options)
    assert "Its compute_loss was not checked. Add --discount to check it." in result.notes


def test_rows_of_one_length_are_padded_for_the_floors_and_the_bounds():
    result = check_quickly(td_critics.RecurrentWithLoss, "meta-critic", discount=0.9, horizon=24, actions=2)
    assert {step.verdict for step in result.steps} == {"holds"}
    assert result.coverage["T"] == (24, 24)


def test_the_builder_receives_synonyms_the_discount_and_set_parameters():
    received = set()

    def build_critic(n_states, n_actions, gamma, width):
        received.add((n_actions, gamma, width))
        return td_critics.predict_causally

    options = {"discount": 0.5, "actions": 3, "horizon": "1:4", "parameters": {"width": 7}}
    assert check_quickly(build_critic, "meta-critic", **options).verdict == "holds"
    assert received == {(3, 0.5, 7)}


@pytest.mark.parametrize(("min_gain", "verdict"), [(0.55, "holds"), (0.95, "refuted")])
def test_min_gain_is_a_share_of_the_gap(min_gain, verdict):
    """Going 40% of the way from the Bayes rule to the blind mean leaves 0.4² of the gap open."""

    def build_critic():
        return lambda *batch: 0.6 * td_critics.bayes_on_two_arms()(*batch) + 0.4 * 0.5

    result = check_quickly(build_critic, "meta-critic", family="bandit-2", min_gain=min_gain, horizon="1:6")
    assert result.measures["gain"] == pytest.approx(0.84, abs=0.01)
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_gain": 0.5}, "Add --family"),
        ({"family": "sine"}, "bandits only"),
        ({"family": "bandit-4", "actions": 2}, "--family has 4"),
        ({"discount": 1}, "below 1"),
    ],
)
def test_options_that_do_not_fit_together(options, message):
    with pytest.raises(SetupError, match=message):
        check_quickly(td_critics.beta_bernoulli, "meta-critic", **options)


def test_enumerated_rollouts_have_the_familys_law_and_its_true_values():
    family = MdpRecipe(2, 2, 2, 0.8, "mixing", 0.3, True, 1.0, seed=1).build_family()
    batch, values, probabilities = enumerate_rollouts(family, max_count=3000, max_steps=8)
    errors = compute_td_errors(values, batch, family.discount)
    assert batch.shape == (4, 8 * 16 * 16, 3)
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities @ (errors * values[:, :-1]) == pytest.approx([0, 0], abs=1e-12)
    assert (probabilities @ errors**2 > 0.1).all()
