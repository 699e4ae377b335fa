"""One stream and a batch of streams get the same answers, and a draw follows its strategy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from lemmacheck.impl.exp3 import Exp3
from lemmacheck.impl.hedge import hessian, potential, softmax
from lemmacheck.impl.streams import draw_action
from lemmacheck.properties.suite.online.rounding import bound_potential_error, sum_norms
from lemmacheck.properties.suite.online.vectors import SCORES

seeded = settings(max_examples=40, derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize("function", [potential, softmax, hessian])
@seeded
@given(SCORES, st.sampled_from([(1,), (3,), (2, 3)]))
def test_a_batch_is_its_streams(function, case, shape):
    count = np.prod(shape)
    streams = [np.roll(case.y, number) * (number + 1) for number in range(count)]
    alone, together = np.array(list(map(function, streams))), function(np.reshape(streams, (*shape, -1)))
    assert together.shape == (*shape, *alone.shape[1:])
    assert (
        function(case.y).shape == {potential: (), softmax: case.y.shape, hessian: case.y.shape * 2}[function]
    )
    assert np.abs(together.ravel() - alone.ravel()).max() <= 2 * bound_potential_error(
        len(case.y), sum_norms(streams)
    )


@seeded
@given(
    st.lists(st.integers(0, 5), min_size=2, max_size=8).filter(any),
    st.sampled_from([1, 1 / 64, 4]),
    st.sampled_from([1, 17]),
)
def test_each_action_gets_its_share_of_the_unit_interval(pattern, scale, repeats):
    """Whole numbers and a power of two keep the sums exact. An action with no share is never drawn."""
    shares = pattern * repeats
    owners, weights = np.repeat(range(len(shares)), shares), scale * np.array(shares, dtype=float)
    uniforms = np.array([0, *(np.arange(len(owners)) + 0.5) / len(owners), np.nextafter(1, 0)])
    expected = [owners[0], *owners, owners[-1]]
    assert [draw_action(weights, uniform) for uniform in uniforms] == expected
    for order in "CF":
        assert (
            draw_action(np.asarray(np.tile(weights, (len(uniforms), 1)), order=order), uniforms).tolist()
            == expected
        )


@pytest.mark.parametrize("batch", [None, 50])
def test_a_learner_draws_from_its_strategy(batch):
    """A correct learner falls outside one of these intervals with a probability below 10⁻⁸."""
    learner = Exp3(4, 0.5, seed=0, batch=batch)
    for action in (0, 3, 0):
        learner.update(action if batch is None else np.full(batch, action), 0.6)
    drawn = np.ravel([learner.act() for _ in range(4000 // (batch or 1))])
    low, high = binom.interval(1 - 1e-9, len(drawn), np.atleast_2d(learner.strategy())[0])
    counts = np.bincount(drawn, minlength=4)
    assert ((low <= counts) & (counts <= high)).all()


@pytest.mark.parametrize("batch", [None, 2])
def test_the_seed_alone_decides_the_draws(batch):
    def draw_actions(seed):
        learner = Exp3(10, 0.1, seed, batch)
        return np.ravel([learner.act() for _ in range(20)]).tolist()

    assert draw_actions(1) == draw_actions(1) != draw_actions(2)
