"""The learners beyond Hedge follow their definitions. A regret bound also admits other learners.

Each reference takes the (T, A) payoffs of one stream, and yields the strategy before each round.
"""

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from lemmacheck.impl.adaptive import AdaHedge, AnytimeHedge
from lemmacheck.impl.fixed_share import FixedShare
from lemmacheck.impl.gradient import BallGradientAscent, SimplexGradientAscent
from lemmacheck.impl.optimistic import OptimisticHedge
from lemmacheck.impl.prior import PriorHedge
from lemmacheck.impl.regret_matching import RegretMatching, RegretMatchingPlus

ROUND_COUNT = 8


def compute_totals(payoffs):
    return payoffs.cumsum(axis=0) - payoffs


def play_prior(payoffs, step, prior):
    yield from softmax(np.log(prior) + step * compute_totals(payoffs), axis=1)


def play_optimistic(payoffs, step):
    yield from softmax(step * (compute_totals(payoffs) + np.insert(payoffs[:-1], 0, 0, axis=0)), axis=1)


def play_anytime(payoffs):
    for t, totals in enumerate(compute_totals(payoffs), start=1):
        yield softmax(2 * math.sqrt(math.log(len(totals)) / t) * totals)


def play_adahedge(payoffs):
    """The step is infinite in the first round only, since its payoffs differ."""
    yield softmax(0 * payoffs[0])
    gap_total = payoffs[0].max() - payoffs[0].mean()
    for v, totals in zip(payoffs[1:], compute_totals(payoffs)[1:], strict=True):
        step = math.log(len(v)) / gap_total if len(v) > 1 else 1
        yield (x := softmax(step * totals))
        gap_total += logsumexp(step * v, b=x) / step - x @ v


def play_fixed_share(payoffs, step, share):
    x = softmax(0 * payoffs[0])
    for v in payoffs:
        yield x
        x = (1 - share) * softmax(np.log(x) + step * v) + share / len(v)


def play_matching(payoffs, floor=-np.inf):
    regrets = 0 * payoffs[0]
    for v in payoffs:
        weights = regrets.clip(min=0) if regrets.max() > 0 else np.ones_like(v)
        yield (x := weights / weights.sum())
        regrets = (regrets + v - x @ v).clip(min=floor)


def play_ball(payoffs, step):
    x = 0 * payoffs[0]
    for v in payoffs:
        yield x
        x = (x + step * v) / max(1, math.hypot(*(x + step * v)))


def play_simplex(payoffs, step):
    x = softmax(0 * payoffs[0])
    for v in payoffs:
        yield x
        y = x + step * v
        threshold = brentq(lambda level, y: (y - level).clip(min=0).sum() - 1, y.max() - 2, y.max(), (y,))
        x = (y - threshold).clip(min=0)


@pytest.mark.parametrize(
    ("build_learner", "play_reference", "parameter_names"),
    [
        (PriorHedge, play_prior, ["step", "prior"]),
        (OptimisticHedge, play_optimistic, ["step"]),
        (AnytimeHedge, play_anytime, []),
        (AdaHedge, play_adahedge, []),
        (FixedShare, play_fixed_share, ["step", "share"]),
        (RegretMatching, play_matching, []),
        (RegretMatchingPlus, lambda payoffs: play_matching(payoffs, floor=0), []),
        (BallGradientAscent, play_ball, ["step"]),
        (SimplexGradientAscent, play_simplex, ["step"]),
    ],
)
@settings(max_examples=10, derandomize=True, database=None, deadline=None)
@given(
    actions=st.sampled_from([2, 3, 7, 40]),
    batch=st.sampled_from([None, 1, 5]),
    step=st.sampled_from([0.3, 0.01, 2.0]),
    share=st.floats(0, 1),
    seed=st.integers(0, 999),
)
@example(actions=3, batch=5, step=0.3, share=0.1, seed=0)
@example(actions=2, batch=None, step=2.0, share=0, seed=0)
@example(actions=1, batch=None, step=1.0, share=1, seed=0)
def test_strategies_match_the_reference(
    build_learner, play_reference, parameter_names, actions, batch, step, share, seed
):
    rng = np.random.default_rng(seed)
    payoffs = rng.uniform(-1, 1, (batch or 1, ROUND_COUNT, actions))
    available = {"step": step, "share": share, "prior": rng.uniform(0.1, 3, actions)}
    parameters = {name: available[name] for name in parameter_names}
    expected = np.array([list(play_reference(stream, **parameters)) for stream in payoffs])
    learner, streams = build_learner(actions, **parameters, batch=batch), slice(None) if batch else 0
    for t in range(ROUND_COUNT):
        np.testing.assert_allclose(learner.strategy(), expected[streams, t], rtol=0, atol=1e-9, strict=True)
        learner.update(payoffs[streams, t])


def test_adahedge_gap_total_is_zero_on_equal_payoffs_and_never_decreases():
    """The gaps of payoffs of size 10⁻¹² are below the rounding error, which has either sign."""
    learner, rng = AdaHedge(3), np.random.default_rng(0)
    for level in rng.random(10):
        learner.update(np.full(3, level))
    assert learner.gap_total == 0
    for scale in [1, *[1e-12] * 30]:
        previous_total = learner.gap_total
        learner.update(scale * rng.random(3))
        assert learner.gap_total >= previous_total
        assert learner.totals.max() == 0


def test_adahedge_is_exactly_invariant_under_a_common_shift():
    """Multiples of 1/8 make the shifted payoffs exact."""
    learner, shifted = AdaHedge(3), AdaHedge(3)
    for payoffs in np.random.default_rng(0).integers(0, 8, (ROUND_COUNT, 3)) / 8:
        learner.update(payoffs)
        shifted.update(payoffs + 2.0**40)
        assert shifted.strategy().tolist() == learner.strategy().tolist()


def test_each_stream_may_have_its_own_prior():
    priors = np.array([[0.25, 0.75], [0.5, 0.5], [0.9, 0.1]])
    assert PriorHedge(2, 1, priors, batch=3).strategy() == pytest.approx(priors)


def test_the_simplex_projection_is_exact_far_from_the_origin():
    assert SimplexGradientAscent(3, 1).project_point(np.array([1e300, 1e300, 0])).tolist() == [0.5, 0.5, 0]
