"""The learners beyond Hedge play as their definitions say, alone and in a batch."""

import math
from functools import partial

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from lemmacheck.impl.adaptive import AdaHedge, AnytimeHedge
from lemmacheck.impl.fixed_share import FixedShare
from lemmacheck.impl.gradient import BallGradientAscent, SimplexGradientAscent
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.optimistic import OptimisticHedge
from lemmacheck.impl.prior import PriorHedge
from lemmacheck.impl.regret_matching import RegretMatching, RegretMatchingPlus

BUILDERS = {
    "prior": lambda actions, **options: PriorHedge(actions, 0.7, np.arange(1, actions + 1), **options),
    "optimistic": partial(OptimisticHedge, step=0.7),
    "anytime": AnytimeHedge,
    "adahedge": AdaHedge,
    "fixed-share": partial(FixedShare, step=0.7, share=0.1),
    "matching": RegretMatching,
    "matching-plus": RegretMatchingPlus,
    "ball": partial(BallGradientAscent, step=0.7),
    "simplex": partial(SimplexGradientAscent, step=0.7),
}


def play_rounds(learner, payoffs):
    """Return the strategies before each round and after the last."""
    strategies = [learner.strategy()]
    for vector in payoffs:
        learner.update(vector)
        strategies.append(learner.strategy())
    return np.array(strategies)


def normalize_weights(*weights):
    return np.divide(weights, sum(weights))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("prior", normalize_weights(math.exp(0.7), 2 * math.exp(0.35))),
        ("optimistic", normalize_weights(math.exp(0.7), math.exp(0.7))),
        ("anytime", softmax(2 * math.sqrt(math.log(2) / 3) * np.array([1, 0.5]))),
        ("matching", [1, 0]),
        ("matching-plus", [0.5, 0.5]),
        ("ball", [0.7, 0.35]),
        ("simplex", [0.675, 0.325]),
    ],
)
def test_third_strategy_matches_a_worked_example(name, expected):
    actual = play_rounds(BUILDERS[name](2), [[1, 0], [0, 0.5]])[-1]
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("name", BUILDERS)
@pytest.mark.parametrize("actions", [1, 3, 40])
def test_a_batch_plays_as_its_streams_do_alone(name, actions):
    payoffs = np.random.default_rng(actions).random((30, 5, actions))
    payoffs[:10, 0] = 0.25
    batched = play_rounds(BUILDERS[name](actions, batch=5), payoffs)
    for index in range(5):
        assert batched[:, index] == pytest.approx(play_rounds(BUILDERS[name](actions), payoffs[:, index]))


@pytest.mark.parametrize("name", BUILDERS)
def test_shares_no_array_with_the_caller(name):
    learner, payoffs = BUILDERS[name](2), np.array([1.0, 0.0])
    learner.update(payoffs)
    expected = learner.strategy().tolist()
    assert payoffs.tolist() == [1, 0]
    payoffs[:], learner.strategy()[:] = 7, 7
    assert learner.strategy().tolist() == expected


def test_adahedge_tunes_its_step_to_the_mixability_gaps():
    payoffs = np.random.default_rng(0).random((40, 3))
    totals, gap_total = payoffs[0], payoffs[0].max() - payoffs[0].mean()
    for vector, actual in zip(payoffs[1:], play_rounds(AdaHedge(3), payoffs)[1:], strict=False):
        step = math.log(3) / gap_total
        expected = softmax(step * totals)
        assert actual == pytest.approx(expected)
        gap_total += logsumexp(step * vector, b=expected) / step - expected @ vector
        totals = totals + vector


def test_adahedge_keeps_an_infinite_step_while_payoffs_are_equal():
    learner = AdaHedge(3)
    play_rounds(learner, np.full((100, 3), 0.1))
    assert learner.gap_total == 0
    assert play_rounds(learner, [[1e-300, 0, 0]])[-1] == pytest.approx(normalize_weights(3**1.5, 1, 1))


def test_fixed_share_mixes_after_the_update():
    expected = 0.9 * softmax([0.7, 0]) + 0.05
    assert play_rounds(FixedShare(2, 0.7, 0.1), [[1, 0]])[-1] == pytest.approx(expected)


def test_fixed_share_without_sharing_is_hedge_past_underflow():
    payoffs = np.repeat(np.eye(2), 20, axis=0)
    assert play_rounds(FixedShare(2, 100, 0), payoffs) == pytest.approx(play_rounds(Hedge(2, 100), payoffs))


@pytest.mark.parametrize("scale", [0.1, 1, 1e3])
def test_projections_are_the_nearest_points(scale):
    point = scale * np.random.default_rng(1).normal(size=6)
    threshold = brentq(lambda level: np.maximum(point - level, 0).sum() - 1, point.min() - 1, point.max())
    assert SimplexGradientAscent(6, 1).project_point(point) == pytest.approx(np.maximum(point - threshold, 0))
    assert BallGradientAscent(6, 1).project_point(point) == pytest.approx(point / max(math.hypot(*point), 1))


@pytest.mark.parametrize(
    ("build_learner", "message"),
    [
        (lambda: PriorHedge(2, 1, [1, 0]), "prior must hold 2 positive"),
        (lambda: PriorHedge(2, 1, [1, 1, 1]), "prior must hold 2 positive"),
        (lambda: FixedShare(2, 1, 1.5), "share must lie in"),
        (lambda: BallGradientAscent(2, math.nan), "step must be positive"),
    ],
)
def test_rejects_invalid_parameters(build_learner, message):
    with pytest.raises(ValueError, match=message):
        build_learner()
