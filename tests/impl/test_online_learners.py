import copy
import pickle

import numpy as np
import pytest

import lemmacheck
from lemmacheck.impl.exp3 import BanditHedge, Exp3, Exp3Explore, gain_estimate
from lemmacheck.impl.feedback import bandit, noisy
from lemmacheck.impl.games import duality_gap, self_play
from lemmacheck.impl.hedge import Hedge, hessian, potential, softmax
from lemmacheck.properties.suite.online.games import ROCK_PAPER_SCISSORS
from lemmacheck.properties.suite.online.rounding import UNIT, bound_hessian_error, bound_strategy_error
from lemmacheck.theory.catalogue import statement


@pytest.mark.parametrize("actions", [2, 5, 40])
@pytest.mark.parametrize("scale", [0, 1, 30, 2000])
def test_derivatives_agree_with_autograd(actions, scale):
    torch = pytest.importorskip("torch")
    scores = scale * np.random.default_rng(actions).normal(size=actions)
    y = torch.tensor(scores)

    def phi(y):
        return torch.logsumexp(y, dim=0)

    # torch differentiates to exp(y − Φ), which keeps the rounding of Φ at the scores' size.
    theirs = 4 * UNIT * np.abs(scores).max()
    assert abs(potential(scores) - phi(y).item()) <= 2 * bound_strategy_error(actions) + theirs
    gradient = torch.autograd.functional.jacobian(phi, y).numpy()
    assert np.abs(softmax(scores) - gradient).max() <= 2 * bound_strategy_error(actions) + theirs
    second = torch.autograd.functional.hessian(phi, y).numpy()
    assert np.abs(hessian(scores) - second).max() <= 2 * bound_hessian_error(actions) + 3 * theirs


class Fixed:
    def __init__(self, *strategy):
        self.mixed, self.shown = np.array(strategy), None

    def strategy(self):
        return self.mixed

    def update(self, *shown):
        self.shown = shown


def test_the_rock_paper_scissors_example():
    row, paper = Fixed(1 / 2, 1 / 3, 1 / 6), 1
    (v,) = self_play(ROCK_PAPER_SCISSORS, row, Fixed(1 / 2, 1 / 2, 0), rounds=1).row_payoffs
    assert v.tolist() == row.shown[0].tolist() == [-1 / 2, 1 / 2, 0]
    assert v @ row.strategy() == pytest.approx(-1 / 12)

    noisy(row, v, np.array([0.02, 0.03, 0.5]), bias=0)
    assert row.shown[0] == pytest.approx([-0.48, 0.53, 0.5])

    bandit(row, v, paper)
    assert row.shown == (paper, 1 / 2)
    hedge = Hedge(3, step=1)
    hedge.update_one(paper, gain_estimate(v[paper], row.strategy()[paper]))
    assert hedge.scores == pytest.approx([0, 3 / 2, 0])


def test_average_strategies_approach_the_equilibrium():
    """Paper's win over rock is doubled, so the equilibrium is (1, 1, 2)/4."""
    game, full = np.array([[0, -2, 1], [2, 0, -1], [-1, 1, 0]]) / 2, statement("regret-full")
    best = full.best(actions=3, horizon=4000)
    match = self_play(game, Hedge(3, **best), Hedge(3, **best), 4000)
    x, z = match.row_strategies.mean(axis=0), match.column_strategies.mean(axis=0)
    assert 0 <= duality_gap(game, x, z) <= 2 * full.right(actions=3, horizon=4000, **best) / 4000
    assert x == pytest.approx([1 / 4, 1 / 4, 1 / 2], abs=0.02)
    assert duality_gap(game, *[np.array([1 / 4, 1 / 4, 1 / 2])] * 2) == 0


def test_a_long_run_settles_without_overflow():
    learner = Exp3Explore(2, explore=0.5, seed=0)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        for _ in range(10_000):
            bandit(learner, np.array([1.0, 0.0]), learner.act())
    assert learner.strategy().tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    ("learner", "claim"), [(Hedge, "hedge"), (Exp3, "exp3"), (Exp3Explore, "exp3-explore")]
)
def test_each_learner_passes_its_claim(learner, claim):
    lemmacheck.assert_holds(learner, claim, effort="quick")


@pytest.mark.parametrize("batch", [None, 3])
def test_a_copy_continues_with_its_own_generator(batch):
    learner = BanditHedge(10, 0.1, 0.2, np.int64(7), batch)
    copies = [copy.deepcopy(learner), pickle.loads(pickle.dumps(learner)), learner]
    first, *others = (np.ravel([each.act() for _ in range(20)]).tolist() for each in copies)
    assert others == [first, first]
