"""Learners at the edge of a false alarm or of a vacuous pass."""

from functools import partial

import numpy as np
import pytest

import lemmacheck
from examples.gallery import bandit_correct, bandit_faulty, full_correct

check_quickly = partial(lemmacheck.check, effort="quick")


class Flushes(full_correct.Plain):
    def strategy(self):
        return np.where((x := super().strategy()) < 5e-8, 0, x)


class LastIsTheRest(full_correct.Float32):
    def strategy(self):
        x = super().strategy()
        x[-1] = 1 - x[:-1].cumsum()[-1]
        return x


@pytest.mark.parametrize("subject", [Flushes, LastIsTheRest])
@pytest.mark.parametrize("pins", [{}, {"actions": 16, "horizon": 200}])
def test_errors_within_float32_hold(subject, pins):
    result = check_quickly(subject, "hedge", **pins)
    assert result.verdict == "holds", result


class Idle(full_correct.Plain):
    def update(self, payoffs):
        pass


@pytest.mark.parametrize("pins", [{"horizon": 1}, {"step": 1e-7, "horizon": 100}])
def test_a_search_too_small_to_see_an_update_is_inconclusive(pins):
    assert check_quickly(Idle, "hedge", **pins).verdict == "inconclusive"


@pytest.mark.parametrize("fixed", [0, 42])
def test_a_fixed_seed_gives_no_mean(fixed):
    result = check_quickly(partial(bandit_correct.Exp3Draws, seed=fixed), "exp3", horizon=40)
    assert result.verdict == "holds"
    assert "same actions on every seed" in result.step("regret-exp3").detail


@pytest.mark.parametrize("fixed", [0, 42])
def test_a_hidden_fixed_seed_is_not_refuted_for_its_luck(fixed):
    def subject(actions, horizon):
        learner = bandit_correct.OnlyActs(actions, horizon)
        learner.rng = np.random.default_rng(fixed)
        return learner

    assert check_quickly(subject, "regret", **bandit_correct.TUNED).verdict == "holds"


def test_a_long_pinned_horizon_still_meets_an_adaptive_adversary():
    options = {"horizon": 5000, "actions": 2, **bandit_correct.TUNED}
    assert check_quickly(bandit_faulty.UpperConfidence, "regret", **options).verdict == "refuted"


def test_the_case_of_an_unseeded_learner_replays():
    subject = partial(bandit_faulty.DrawsUnmixed, seed=None)
    result = check_quickly(subject, "exp3-explore", actions=4, explore=0.3, horizon="1:500")
    assert {lemmacheck.replay(result.counterexample, subject).verdict for _ in range(3)} == {"refuted"}

    class Repaired(bandit_correct.Explore):
        def act(self):
            return np.random.default_rng().choice(self.actions, p=self.played)

    assert any(
        "ignores its seed" in note for note in lemmacheck.replay(result.counterexample, Repaired).notes
    )


def test_a_learner_that_overlooks_a_narrow_lead_is_refuted():
    class Overlooks(full_correct.Plain):
        def update(self, payoffs):
            super().update(payoffs * (np.ptp(payoffs) > 0.07))

    options = {"step": "sqrt(8*log(A)/T)", "bound": full_correct.TUNED_BOUND}
    assert check_quickly(Overlooks, "regret", actions=2, horizon=500, **options).verdict == "refuted"
