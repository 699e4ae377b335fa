"""The search's quality: how close it comes, how small its cases are, and what it calls inconclusive."""

import random
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings

import lemmacheck
from examples.gallery import bandit_correct, bandit_faulty, full_correct, full_faulty
from lemmacheck.strategies import programs

TUNED = {"bound": full_correct.TUNED_BOUND}
check_quickly = partial(lemmacheck.check, effort="quick")


@pytest.mark.parametrize(
    ("horizon", "actions", "least"),
    [(1000, 2, 0.97), (1000, 3, 0.93), (1000, 10, 0.98), (1000, 100, 0.98), (10_000, 10, 0.99)],
)
def test_tightness_against_tuned_hedge(horizon, actions, least):
    result = lemmacheck.check(full_correct.tuned, "regret", horizon=horizon, actions=actions, **TUNED)
    assert result.verdict == "holds"
    assert least <= result.tightness <= 1
    assert result.coverage == {"actions": (actions, actions), "horizon": (horizon, horizon)}


def test_a_case_shrinks_to_its_essentials():
    result = check_quickly(full_faulty.WrongSign, "hedge")
    assert result.counterexample.witnesses[0].story == (
        "actions=2 horizon=2 step=1\nPayoffs: action 0 pays 1 for 2 rounds."
    )
    step = result.step("update-rule")
    assert sorted([step.left, step.right]) == pytest.approx([1 / (1 + np.e), np.e / (1 + np.e)])


def test_one_fault_does_not_hide_the_next():
    result = check_quickly(full_faulty.UnnormalisedAtFirst, "hedge")
    refuted = {step.id for step in result.steps if step.verdict == "refuted"}
    assert {"distribution", "update-rule", "regret-sharp"} <= refuted


def test_not_being_hedge_is_apart_from_breaking_the_bound():
    result = check_quickly(full_faulty.FloorOnProbabilities, "hedge")
    assert (result.step("update-rule").verdict, result.step("regret-sharp").verdict) == ("refuted", "holds")


def test_a_repaired_learner_passes_the_replay():
    counterexample = check_quickly(full_faulty.Underflows, "hedge").counterexample
    assert lemmacheck.replay(counterexample, full_correct.Plain).verdict == "holds"
    counterexample = check_quickly(bandit_faulty.tiny_step, "regret", **bandit_correct.TUNED).counterexample
    assert lemmacheck.replay(counterexample, bandit_correct.tuned).verdict == "holds"


@pytest.mark.parametrize(
    ("subject", "options"),
    [(full_faulty.FollowTheLeader, {}), (bandit_correct.tuned, {"feedback": "bandit"})],
)
def test_a_vacuous_bound_is_inconclusive(subject, options):
    result = check_quickly(subject, "regret", bound="T + 1", **options)
    assert result.verdict == "inconclusive"
    assert "vacuous" in result.steps[-1].detail


def test_a_vacuous_row_leaves_the_others_alone():
    result = check_quickly(bandit_correct.Explore, "exp3-explore", explore=0.9)
    assert (result.verdict, result.step("regret-exp3-explore").verdict) == ("holds", "inconclusive")


@pytest.mark.parametrize(
    ("subject", "claim"), [(full_faulty.RoundLate, "hedge"), (bandit_correct.ExploreLists, "exp3-explore")]
)
def test_one_seed_gives_one_result_and_spares_the_global_generators(subject, claim):
    state = random.getstate()
    first, again, other = (
        check_quickly(subject, claim, seed=seed).model_dump(exclude={"seconds"}) for seed in (3, 3, 4)
    )
    assert first == again
    assert first["rounds"] != other["rounds"]
    assert random.getstate() == state


def test_pins_hold_while_a_case_shrinks():
    result = check_quickly(full_faulty.Linearised, "hedge", actions="5:9", step=(0.02, 0.03))
    for witness in result.counterexample.witnesses:
        assert witness.case["program"]["actions"] >= 5
        assert 0.02 <= witness.case["step"] <= 0.03


@settings(derandomize=True, max_examples=40, deadline=None)
@given(programs(adaptive=False))
def test_programs_serve_a_users_own_test(program):
    run = lemmacheck.play(full_correct.Plain(program.actions, 0.1), program)
    assert np.array_equal(run.payoffs, program.payoffs())
    assert 0 <= run.payoffs.min() <= run.payoffs.max() <= 1
    assert run.regret <= np.log(program.actions) / 0.1 + 0.1 * program.length / 8
