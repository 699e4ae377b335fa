"""The learners work over the whole range that the statements cover, and refuse what lies outside it."""

import math

import numpy as np
import pytest

from lemmacheck.impl.continuous import flow
from lemmacheck.impl.exp3 import BanditHedge
from lemmacheck.impl.fixed_share import FixedShare
from lemmacheck.impl.games import self_play
from lemmacheck.impl.gradient import BallGradientAscent
from lemmacheck.impl.hedge import Hedge
from lemmacheck.impl.prior import PriorHedge


@pytest.mark.parametrize("batch", [None, 2])
@pytest.mark.parametrize("lead", [1e3, 1e12, 1e300])
def test_an_action_comes_back_from_any_distance(lead, batch):
    """One update of this size leaves the scores where that many rounds would."""
    hedge = Hedge(2, 1.0, batch)
    for payoffs, strategy in [
        ([1, 0], [1, 0]),
        ([0, 1], [0.5, 0.5]),
        ([-2, -2], [0.5, 0.5]),
        ([0, 1], [0, 1]),
    ]:
        hedge.update(np.multiply(lead, payoffs))
        assert (hedge.strategy() == strategy).all()


@pytest.mark.parametrize("step", [0, -0.5, -1, float("inf"), math.nan])
@pytest.mark.parametrize("build_learner", [Hedge, BallGradientAscent])
def test_a_step_must_be_positive_and_finite(build_learner, step):
    with pytest.raises(ValueError, match="step must be positive"):
        build_learner(2, step)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("prior", [[1, 0], [1, -0.5], [1, math.inf], [1, math.nan], [1], [1, 1, 1], 1])
def test_a_prior_must_have_a_positive_finite_weight_for_each_action(prior):
    with pytest.raises(ValueError, match="prior must hold 2 positive"):
        PriorHedge(2, 1, prior)


@pytest.mark.parametrize("share", [-0.01, 1.01, math.nan])
def test_a_share_must_lie_in_the_unit_interval(share):
    with pytest.raises(ValueError, match="share must lie in"):
        FixedShare(2, 1, share)


@pytest.mark.parametrize("explore", [-0.01, 1.01, math.nan])
def test_exploration_must_be_a_share(explore):
    with pytest.raises(ValueError, match="exploration must lie in"):
        BanditHedge(2, 0.1, explore)


@pytest.mark.parametrize("duration", [0, -0.5, float("inf"), math.nan])
def test_a_piece_must_take_time(duration):
    with pytest.raises(ValueError, match="positive and finite time"):
        flow(2, [(duration, lambda _, x: x)], 1e-6)


def test_payoffs_that_cannot_be_integrated_stop_the_flow():
    with pytest.raises(ValueError, match="must be finite"):
        flow(2, [(1.0, lambda _, x: x * np.nan)], 1e-6)
    calm, cliff = (1.0, lambda _, x: x), (1.0, lambda time, _: np.array([1e40 * (time > 1), 0]))
    pole = 2.0, lambda time, _: np.array([(1 - time) ** -2, 0])
    for pieces in ([calm, cliff], [pole]):
        with pytest.raises(ArithmeticError, match="stopped at time 1:"):
            flow(2, pieces, 1e-6)


@pytest.mark.parametrize("rounds", [0, -1])
def test_a_match_needs_a_round(rounds):
    with pytest.raises(ValueError, match="at least one round"):
        self_play(np.eye(2), Hedge(2, 1), Hedge(2, 1), rounds)
