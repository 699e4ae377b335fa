"""The parts of a setting: losses, the payoff range, noise, iid payoffs, comparators and bounds."""

import itertools
from functools import partial

import numpy as np
import pytest

import lemmacheck
from examples.gallery import adaptive_correct, adaptive_faulty, bandit_correct, full_correct
from lemmacheck.online import Run, Setting
from lemmacheck.properties.engine.expressions import Expression
from lemmacheck.properties.learners.phases import Law
from lemmacheck.properties.online.bounds import FormulaBound
from lemmacheck.properties.online.comparators import compute_regrets
from lemmacheck.properties.online.rounding import Precision
from lemmacheck.properties.online.setting import NoiseModel

check_quickly = partial(lemmacheck.check, effort="quick")
RNG = np.random.default_rng(0)
PAYOFFS, STRATEGIES = RNG.random((6, 3)), RNG.dirichlet(np.ones(3), 6)


def evaluate_in_chunks(function, setting, **parameters):
    """The value after the last round, from chunks of 4 and 2 rounds."""
    context = {"setting": setting, "parameters": parameters, "precision": Precision(), "state": {}}
    function(Run(STRATEGIES[:4], PAYOFFS[:4], **context))
    return function(Run(STRATEGIES[4:], PAYOFFS[4:], None, 4, **context))[-1].max()


@pytest.mark.parametrize("switches", [0, 1, 3])
def test_switching_regret_equals_an_enumeration(switches):
    sequences = [
        each for each in itertools.product(range(3), repeat=6) if np.count_nonzero(np.diff(each)) <= switches
    ]
    expected = max(PAYOFFS[range(6), each].sum() for each in sequences) - (PAYOFFS * STRATEGIES).sum()
    actual = evaluate_in_chunks(compute_regrets, Setting(comparator="switching"), switches=switches)
    assert actual == pytest.approx(expected)


def test_swap_regret_equals_an_enumeration():
    maps = itertools.product(range(3), repeat=3)
    expected = max((STRATEGIES * (PAYOFFS[:, each] - PAYOFFS)).sum() for each in maps)
    assert evaluate_in_chunks(compute_regrets, Setting(comparator="swap")) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formula", "losses", "expected"),
    [
        ("best_loss", False, (1 - PAYOFFS).sum(axis=0).min()),
        ("path_length", False, (np.abs(np.diff(PAYOFFS, axis=0, prepend=0)).max(axis=1) ** 2).sum()),
        ("path_length", True, (np.abs(np.diff(1 - PAYOFFS, axis=0, prepend=0)).max(axis=1) ** 2).sum()),
        ("K*T", False, 18),
    ],
)
def test_a_formula_reads_the_whole_run(formula, losses, expected):
    bound = FormulaBound(Expression(formula, "bound"))
    assert evaluate_in_chunks(bound, Setting(losses=losses)) == pytest.approx(expected)


@pytest.mark.parametrize("probability", [0.5, 0.1])
def test_noise_meets_the_hypotheses_of_its_theorem(probability):
    errors = NoiseModel(probability=probability, action=1).draw_errors(
        np.random.default_rng(1), (200_000, 3), 2, 0.3
    )
    bias = np.array([-0.3, 0.3, -0.3])
    assert errors.mean(axis=0) == pytest.approx(bias, abs=0.02)
    assert (np.abs(errors - bias).max(axis=1) ** 2).mean() == pytest.approx(4, rel=0.02)


@pytest.mark.parametrize("fields", [{}, {"spread": 0}, {"spread": 0.4}, {"spread": 0.4, "is_beta": True}])
def test_a_law_has_its_mean(fields):
    samples = Law(mean=0.3, **fields).draw_samples(np.random.default_rng(1), (100_000,))
    assert 0 <= samples.min() <= samples.max() <= 1
    assert samples.mean() == pytest.approx(0.3, abs=0.005)


class Descends(full_correct.Plain):
    def update(self, losses):
        self.scores -= self.step * losses


@pytest.mark.parametrize(
    ("subject", "claim", "options"),
    [
        (Descends, "hedge", {"losses": True, "payoff_range": (-3, 10)}),
        (Descends, "hedge", {"losses": True, "feedback": "noisy", "payoff_range": "-1:1"}),
        (full_correct.Float32, "hedge", {"payoff_range": "100:101"}),
        (full_correct.Plain, "hedge", {"environment": "iid"}),
        (bandit_correct.Exp3, "exp3", {"environment": "iid"}),
        (adaptive_correct.AdaHedgeFloat32, "adahedge", {"losses": True, "payoff_range": "0:50"}),
        (adaptive_correct.FixedShare, "fixed-share", {"payoff_range": "0:3"}),
        (
            adaptive_correct.Descent,
            "regret",
            {"domain": "ball", "losses": True, "bound": "2/step + step*T*A/2"},
        ),
        (full_correct.Plain, "regret", {"bound": "log(K)/step + c*step*T", "parameters": {"c": 0.125}}),
    ],
)
def test_parts_combine_and_the_bound_scales(subject, claim, options):
    result = check_quickly(subject, claim, **options)
    assert result.verdict == "holds", result
    assert 0.85 < result.tightness < 1.1


def test_a_learner_that_asks_for_losses_is_told_the_flag():
    result = check_quickly(Descends, "hedge")
    assert result.verdict == "inconclusive"
    assert "--losses" in result.step("update-rule").detail


@pytest.mark.parametrize("comparator", ["switching", "swap"])
def test_a_comparator_is_frozen_under_bandit_feedback(comparator):
    options = {"feedback": "bandit", "comparator": comparator, "step": 0.1, "actions": 3, "horizon": "1:600"}
    result = lemmacheck.check(bandit_correct.Exp3, "regret", bound="2*sqrt(T)", fail_fast=True, **options)
    assert result.step("pseudo-regret").verdict == "refuted"
    assert lemmacheck.replay(result.counterexample, bandit_correct.Exp3).verdict == "refuted"


@pytest.mark.parametrize(("divisor", "verdict"), [(8, "holds"), (12, "refuted")])
def test_a_bound_may_be_a_function_of_the_whole_run(divisor, verdict):
    def compute_bound(run, step):
        assert run.start == 0
        return np.log(run.actions) / step + step / divisor * (np.ptp(run.payoffs, axis=1) ** 2).sum()

    assert check_quickly(full_correct.Plain, "regret", bound=compute_bound).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "options", "words"),
    [
        ("hedge", {"comparator": "swap"}, "is about --comparator fixed"),
        ("adahedge", {"feedback": "noisy"}, "is about --feedback full"),
        ("hedge", {"parameters": {"noise": 1}}, "without --feedback noisy"),
        ("hedge", {"payoff_range": "2"}, "LOW below HIGH"),
        ("regret", {"bound": "sum(1/gap)"}, "needs --environment iid"),
        ("regret", {"bound": "path_length", "feedback": "bandit"}, "a bandit receives none"),
        ("regret", {"bound": "T/2", "environment": "iid", "comparator": "switching"}, "means nothing"),
        ("regret", {"bound": "T/2", "feedback": "noisy"}, "--set noise="),
        ("regret", {"bound": "T/2", "feedback": "bandit", "domain": "ball"}, "needs full feedback"),
        ("regret", {"bound": lambda run, step: run.missing}, "AttributeError"),
        ("reference", {}, "needs --reference"),
    ],
)
def test_a_meaningless_combination_is_a_setup_error(claim, options, words):
    with pytest.raises(lemmacheck.SetupError, match=words):
        check_quickly(full_correct.Plain, claim, **options)


@pytest.mark.parametrize(("options", "horizon"), [({}, "1,300,000"), ({"horizon": 100}, "1,300,000")])
def test_a_bound_that_cannot_fail_yet_names_its_horizon(options, horizon):
    result = check_quickly(
        adaptive_faulty.NeverLearns, "regret", feedback="bandit", bound="200*sqrt(T*A)", **options
    )
    assert result.verdict == "inconclusive"
    assert f"T = {horizon}" in result.step("pseudo-regret").detail


def test_coverage_has_only_horizons_that_were_played():
    class StopsEarly(full_correct.Plain):
        round = 0

        def update(self, payoffs):
            self.round += 1
            assert self.round <= 50
            super().update(payoffs)

    assert check_quickly(StopsEarly, "hedge").coverage["horizon"][1] <= 50
