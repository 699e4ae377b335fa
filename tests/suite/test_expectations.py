"""The exact and the sampled test of a bound in expectation accept a true bound and reject a false one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st

from lemmacheck import strategies
from lemmacheck.impl.exp3 import Exp3
from lemmacheck.impl.hedge import Hedge
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.learners.phases import Constant, Punish
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.property import Property
from lemmacheck.properties.suite.online.bandits import BanditCase
from lemmacheck.properties.suite.online.expectations import (
    BATCH_SIZES,
    compare_pseudo_regret,
    compare_sampled,
)
from lemmacheck.properties.suite.online.noisy import NoisyCase
from lemmacheck.properties.suite.online.rounding import UNIT
from lemmacheck.properties.suite.online.signals import (
    BiasSchedule,
    build_power_law_noise,
    build_skewed_noise,
)
from lemmacheck.theory.catalogue import statement

SWITCH = Program(actions=2, phases=(Constant(length=2, action=0), Constant(length=7, action=1)))
BANDIT = BanditCase(SWITCH, {"step": 0.7})
NOISY = NoisyCase(
    SWITCH, 0.7, noise=build_skewed_noise(-0.5, 3, "opposed"), bias=BiasSchedule(0.2, 0, "likeliest")
)
SMALL = pytest.mark.parametrize(
    ("case", "learner"), [(BANDIT, Exp3), (NOISY, Hedge)], ids=["bandit", "noisy"]
)


def sample_verdict(case, learner, bound, seed):
    def compare(learner, case):
        rng = np.random.default_rng(seed)
        yield compare_sampled(
            {"all": bound}, case, (case.sample_runs(learner, count, rng) for count in BATCH_SIZES)
        )

    return Property("regret-general", learner, st.just(case), compare).search().verdict


@SMALL
def test_a_sample_agrees_with_the_whole_tree(case, learner):
    whole, sample = case.enumerate_runs(learner), case.sample_runs(learner, 20_000, np.random.default_rng(0))
    assert whole.probabilities.sum() == pytest.approx(1)
    assert sample.measure_regrets() == pytest.approx(
        whole.measure_regrets(), abs=6 * sample.action_regrets.std() / np.sqrt(20_000)
    )


@SMALL
def test_a_learner_exactly_on_its_bound_is_never_refuted(case, learner):
    bound = case.enumerate_runs(learner).measure_regrets()["pseudo-regret"]
    assert {sample_verdict(case, learner, bound, seed) for seed in range(12)} == {"holds", "inconclusive"}
    assert sample_verdict(case, learner, 0.7 * bound, 0) == "refuted"
    assert sample_verdict(case, learner, 1.3 * bound, 0) == "holds"


@SMALL
def test_a_small_tree_settles_the_smallest_excess(case, learner):
    bound = case.enumerate_runs(learner).measure_regrets()["pseudo-regret"] - 1e-9
    comparison = compare_pseudo_regret({"all": bound}, learner, case)
    assert comparison.settled
    assert comparison.left - comparison.right > comparison.tolerance


def test_the_three_regrets_differ_against_an_adaptive_adversary():
    """Round 1 pays (0, 1). Round 2 pays (1, 0) if action 0 was drawn and so lowered, and else (0, 1)."""
    runs = BanditCase(Program(actions=2, phases=(Punish(length=2),)), {"step": 1.0}).enumerate_runs(Exp3)
    lowered = 1 / (1 + np.exp(2))
    earned = 1 / 2 + (lowered + 1 / 2) / 2
    expected = {
        "pseudo-regret": 3 / 2 - earned,
        "mean regret": 3 / 2 - earned,
        "mean realised regret": 3 / 2 - earned,
    }
    assert runs.measure_regrets() == pytest.approx(expected)
    longer = BanditCase(Program(actions=2, phases=(Punish(length=8),)), {"step": 1.0}).enumerate_runs(Exp3)
    assert longer.measure_regrets()["pseudo-regret"] < longer.measure_regrets()["mean regret"] - 0.1


def test_noise_laws_are_centred_and_know_their_size():
    laws = generate_examples(strategies.noise_laws(), 60, seed=0)
    for law in laws:
        vectors, probabilities = law.outcomes(3)
        assert probabilities.sum() == pytest.approx(1)
        assert np.abs(probabilities @ vectors).max() <= len(probabilities) * UNIT * np.abs(vectors).max()
        assert probabilities @ np.abs(vectors).max(axis=1) ** 2 == pytest.approx(law.deviation**2)
    skews, kurtoses = (
        [np.power(law.values, n) @ law.probabilities / law.deviation**n for law in laws if law.deviation]
        for n in (3, 4)
    )
    assert min(skews) < -2 < 2 < max(skews)
    assert max(kurtoses) > 1000


@pytest.mark.parametrize("target", ["worst", "worst-now", "each", "likeliest"])
def test_the_declared_bounds_cover_the_signals(target):
    signals = []

    class RecordingHedge(Hedge):
        def update(self, payoffs):
            signals.append(payoffs)
            super().update(payoffs)

    noise, bias = build_power_law_noise(0.1, 2, "random"), BiasSchedule(0.6, 1, target)
    case = NoisyCase(SWITCH.stretch(2), 0.5, low=-1, noise=noise, bias=bias)
    probabilities = case.enumerate_runs(RecordingHedge).probabilities
    moments = np.abs(signals).max(axis=2) ** 2 @ probabilities
    assert (
        np.abs(probabilities @ np.array(signals) - case.payoffs).max(axis=1) <= [0.6 + 1e-12, 0.3 + 1e-12]
    ).all()
    assert (moments <= case.moment_bounds**2 + 1e-12).all()
    assert target == "likeliest" or moments == pytest.approx(case.moment_bounds**2)


def test_the_textbook_witness_against_one_bias_term():
    program = Program(actions=2, phases=(Constant(length=20_000, high=0.45),))
    case = NoisyCase(program, 0.02, bias=BiasSchedule(0.25))
    bounds = {**case.bound_inputs, "moment_bounds": case.moment_bounds}
    comparison = compare_pseudo_regret(statement("false-bias-once").right_terms(**bounds), Hedge, case)
    assert (round(comparison.left), round(comparison.right)) == (8688, 5047)
    assert comparison.left < statement("regret-general").right(**bounds)


def test_a_result_splits_the_general_bound():
    terms = statement("regret-general").right_terms(**NOISY.bound_inputs, moment_bounds=NOISY.moment_bounds)
    longer = replace(NOISY, program=SWITCH.stretch(50))
    for case in (NOISY, longer):
        measures = compare_pseudo_regret(terms, Hedge, case).measures
        assert measures["start term"] + measures["bias term"] + measures["variance term"] == measures["bound"]
        assert measures["pseudo-regret"] <= measures["mean regret"] + 1e-12
