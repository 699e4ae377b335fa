"""Subjects as people write them: other names, other array libraries, pure functions and batches."""

from functools import partial

import numpy as np
import pytest

import lemmacheck
from examples.gallery import adaptive_correct, bandit_correct, full_correct, full_faulty
from lemmacheck.impl.exp3 import Exp3
from lemmacheck.impl.hedge import Hedge

check_briefly = partial(lemmacheck.check, effort="quick", actions="2:9", horizon="1:60")


class GammaExplores:
    def __init__(self, n_arms, gamma):
        self.inner = bandit_correct.Explore(n_arms, gamma)
        self.weigh_arms = self.inner.strategy

    def observe(self, reward, arm):
        self.inner.update(arm, reward)


def test_an_ambiguous_or_unknown_name_needs_a_binding():
    with pytest.raises(lemmacheck.SetupError, match="--bind gamma=explore"):
        check_briefly(GammaExplores, "exp3-explore")
    with pytest.raises(lemmacheck.SetupError, match="--bind NAME=strategy"):
        check_briefly(GammaExplores, "exp3-explore", bindings={"gamma": "explore"})
    result = check_briefly(
        GammaExplores, "exp3-explore", bindings={"gamma": "explore", "weigh_arms": "strategy"}
    )
    assert result.verdict == "holds"
    assert result.bindings == {
        "n_arms": "actions",
        "gamma": "explore",
        "weigh_arms": "strategy",
        "observe": "update",
    }


def test_an_optional_gamma_beside_the_step_keeps_its_default():
    result = check_briefly(lambda actions, step, gamma=0.9: full_correct.Plain(actions, step), "hedge")
    assert (result.verdict, result.unset_arguments) == ("holds", ["gamma"])


def test_a_temperature_is_not_the_horizon():
    result = check_briefly(lambda actions, step, T=1.0: full_correct.Plain(actions, step / T), "hedge")
    assert (result.verdict, result.unset_arguments) == ("holds", ["T"])


def test_a_torch_learner_receives_tensors():
    torch = pytest.importorskip("torch")
    subject = lemmacheck.make_learner(
        init=lambda prior: torch.log(prior),
        predict=lambda logits: logits.softmax(0),
        update=lambda logits, loss, lr: torch.sub(logits, loss, alpha=lr),
    )
    assert check_briefly(subject, "hedge-prior", losses=True).verdict == "holds"


@pytest.mark.parametrize(("floor", "verdict"), [(0, "holds"), (0.05, "refuted")])
def test_pure_functions_make_a_bandit_learner(floor, verdict):
    def update(scores, arm, reward, eta):
        probability = max(bandit_correct.softmax(scores)[arm], floor)
        return scores - eta * (1 - reward) / probability * (np.arange(len(scores)) == arm)

    subject = lemmacheck.make_learner(
        init=lambda k: np.zeros(k), predict=bandit_correct.softmax, update=update
    )
    assert check_briefly(subject, "exp3").verdict == verdict


@pytest.mark.parametrize(("subject", "claim"), [(Hedge, "hedge"), (Exp3, "exp3")])
def test_a_batched_learner_plays_many_runs_at_once(subject, claim):
    options = {"effort": "quick", "actions": 4, "horizon": "1:2000"}
    batched, single = (
        lemmacheck.check(each, claim, **options) for each in (subject, partial(subject, batch=None))
    )
    assert (batched.verdict, single.verdict) == ("holds", "holds")
    assert batched.rounds > 10 * single.rounds


def test_a_subclass_of_our_learner_is_not_batched():
    class Single(Hedge):
        strategy = full_correct.Plain.strategy

    assert check_briefly(Single, "hedge").verdict == "holds"


def test_a_builder_that_always_raises_is_a_setup_error():
    with pytest.raises(lemmacheck.SetupError, match="TypeError"):
        check_briefly(lambda actions, step: full_correct.Plain(actions), "hedge")


def test_a_builder_that_raises_at_one_size_is_refuted():
    subject = lambda actions, step: full_correct.Plain(actions, step + 0 / (actions - 5))  # noqa: E731
    assert check_briefly(subject, "hedge").step("runs").verdict == "refuted"


@pytest.mark.parametrize("get_limit", [lambda actions: 1, lambda actions: 3 / actions])
def test_a_rejected_step_is_no_false_alarm(get_limit):
    def build_learner(actions, step):
        if step > get_limit(actions):
            raise ValueError("step is too large")
        return full_correct.Plain(actions, step)

    result = check_briefly(build_learner, "hedge")
    assert result.verdict == "holds"
    assert any("pin --step 0.001:1" in note for note in result.notes)


def test_a_reference_that_overflows_leaves_later_rounds_unchecked():
    result = lemmacheck.check(
        full_correct.Float32, "reference", reference=full_faulty.Overflows, effort="quick"
    )
    assert result.verdict == "holds"
    assert 0 < result.step("update-rule").checks < result.step("runs").checks


def test_a_reference_that_underflows_is_no_false_alarm():
    result = lemmacheck.check(
        full_correct.Plain, "reference", reference=full_faulty.Underflows, effort="quick"
    )
    assert result.verdict == "holds"


def test_a_log_space_reference_exposes_a_subject_that_underflows():
    result = lemmacheck.check(
        full_faulty.Underflows, "reference", reference=full_correct.Plain, fail_fast=True
    )
    assert result.step("update-rule").verdict == "refuted"


def test_a_reference_notices_a_step_that_is_off_by_a_tenth_of_a_percent():
    subject = full_faulty.StepOffByATenthPercent
    assert check_briefly(subject, "reference", reference=full_correct.Plain).verdict == "refuted"


def test_a_reference_that_never_moves_is_inconclusive():
    class Idle(full_correct.Plain):
        def update(self, payoffs):
            pass

    assert check_briefly(Idle, "reference", reference=Idle).verdict == "inconclusive"


def test_a_saved_action_out_of_range_is_refused():
    counterexample = check_briefly(full_faulty.WrongSign, "hedge").counterexample
    counterexample.witnesses[0].case["program"]["phases"][0]["action"] = 7
    with pytest.raises(lemmacheck.SetupError, match="an action is not from 0 to 1"):
        lemmacheck.replay(counterexample, full_correct.Plain)


def test_an_isolation_case_of_the_first_release_replays():
    program = {"actions": 3, "phases": [{"kind": "constant", "length": 6, "high": 0.75}]}
    case = {"program": program, "horizon": 6, "step": 0.44, "seed": 0}
    counterexample = check_briefly(full_faulty.WrongSign, "hedge").counterexample
    counterexample.witnesses[:] = [
        counterexample.witnesses[0].model_copy(update={"steps": ["isolation"], "case": case})
    ]
    assert lemmacheck.replay(counterexample, full_faulty.SharedScores).step("isolation").verdict == "refuted"


@pytest.mark.parametrize("seed", [1, 2])
def test_a_hidden_fixed_seed_holds_and_is_named(seed):
    result = lemmacheck.check(
        adaptive_correct.FixedSeed, "regret", seed=seed, effort="quick", **bandit_correct.TUNED
    )
    assert result.verdict == "holds"
    assert any("deterministic" in note for note in result.notes)
