"""The experiments are the stated ones, and no method sees more than it should."""

import math
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch")
import torch
from gymnasium.envs.classic_control.cartpole import CartPoleEnv

from lemmacheck.impl.metacritic.bandits import posterior_means
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.families import CARTPOLE, FAMILIES, SINE, SINE_LINEAR, make_cartpoles
from lemmacheck.impl.metacritic.family import Fit, Learner, use_random_stream
from lemmacheck.impl.metacritic.games import History
from lemmacheck.impl.metacritic.methods import adapt_policy
from lemmacheck.impl.metacritic.results import Recipe
from lemmacheck.impl.metacritic.teachers import policy_gradient
from lemmacheck.impl.metacritic.traces import Rollout


@pytest.fixture(autouse=True)
def _seed():
    with use_random_stream(0):
        yield


def extent(values):
    return pytest.approx((values.min().item(), values.max().item()), abs=0.02)


@pytest.mark.parametrize("name", FAMILIES)
def test_built_in_families_keep_the_protocol(name):
    FAMILIES[name].validate()
    assert FAMILIES[name].name == name


def test_the_tasks_cover_the_stated_ranges():
    tasks = SINE_LINEAR.sample(20_000)
    sines, lines = tasks[tasks[:, 0] > 0], tasks[tasks[:, 0] == 0]
    assert len(sines) / len(tasks) == pytest.approx(0.5, abs=0.015)
    assert (extent(sines[:, 0]), extent(sines[:, 1]), extent(sines[:, 2:])) == (
        (1, 5),
        (0, math.pi),
        (0, 0),
    )
    assert (extent(lines[:, 2]), extent(lines[:, 3])) == ((-3, 3), (-3, 3))
    assert extent(SINE.inputs(tasks, 1)) == (-5, 5)
    assert extent(CARTPOLE.sample(20_000)) == (0.5, 5)


def test_each_row_moves_as_a_single_cartpole_of_its_length():
    vector = make_cartpoles(torch.tensor([[0.5], [4.0]]))
    starts, _ = vector.reset(seed=0)
    for _ in range(5):
        ends, *_ = vector.step(np.array([1, 1]))
    for length, start, end in zip((0.5, 4.0), starts, ends, strict=True):
        single = CartPoleEnv()
        single.length, single.polemass_length, single.state = length, single.masspole * length, start
        for _ in range(5):
            state, *_ = single.step(1)
        np.testing.assert_allclose(end, state, atol=1e-6)


def test_a_history_holds_no_reset_step():
    runner, actors = CARTPOLE.create_runner(torch.full((3, 1), 0.5)), CARTPOLE.create_actors(3)
    history = History(3, CARTPOLE.design)
    for _ in range(80):
        history.append_step(runner.take_step(actors))
    for row, length in enumerate(history.length):
        steps = Rollout(*(part[row, :length] for part in history.rollout))
        going_on = ~steps.terminated[:-1]
        # Gymnasium pays 1 for every real step, and 0 for a reset.
        assert (steps.reward == 1).all()
        assert length == 80 - steps.terminated.sum() + history.resetting[row] < 80
        assert torch.equal(steps.next_state[:-1][going_on], steps.state[1:][going_on])


def test_the_bayes_rule_matches_the_beta_posterior():
    # With two arms, a win of one is a loss of the other: 3 for and 1 against give Beta(4, 2).
    action, reward = torch.eye(2)[[0, 1, 0, 1]][None], torch.tensor([[1.0, 0.0, 1.0, 1.0]])
    means = posterior_means(FAMILIES["bandit-2"].sample(50_000), action, reward)
    assert means[0].tolist() == pytest.approx([2 / 3, 1 / 3], abs=0.005)


def test_every_method_gets_the_same_shots_and_no_other_label():
    tasks, critic = SINE.sample(2), MetaCritic(SINE.design).requires_grad_(False)

    def fit_curves(family, **method):
        with use_random_stream(1):
            return family.run_trial(tasks, Learner("any", Fit(0.01, 3), **method), [4]).curves[0]

    def spoiled(tasks, x):
        labels = SINE.label(tasks, x)
        labels[:, 4 if x.shape[1] == max(SINE.budgets) else 0 :] += 100
        return labels

    assert fit_curves(SINE, critic=critic).points == fit_curves(SINE).points
    for method in ({"critic": critic}, {}):
        assert (
            fit_curves(replace(SINE, label=spoiled), **method).methods == fit_curves(SINE, **method).methods
        )


def test_a_taught_actor_learns_from_the_critic_alone():
    blind = MetaCritic(replace(SINE.design, blind=True)).requires_grad_(False)
    fits = []
    for tasks in SINE.sample(2).split(1):
        with use_random_stream(1):
            fits.append(SINE.run_trial(tasks, Learner("any", Fit(0.01, 5), blind), [4]).curves[0])
    assert fits[0].points != fits[1].points
    assert fits[0].methods == fits[1].methods


def test_maml_differentiates_through_its_inner_steps():
    start, tasks = SINE.create_actors(1).double(), SINE.sample(3).double()
    family = replace(SINE, inputs=lambda tasks, count: SINE.inputs(tasks, count).double())
    recipe = Recipe(steps=1, rate=1, actor_rate=0.05, inner_steps=2)

    def objective():
        with use_random_stream(1):
            policy = adapt_policy(family, start, tasks, recipe)
            return family.sample_objective(tasks, policy, large_sample=True)(policy).sum()

    objective().backward()
    bias, ends = start.layers[-1], []
    for shift in (1e-6, -2e-6):
        bias.data += shift
        ends.append(objective().item())
    assert bias.grad.item() == pytest.approx((ends[0] - ends[1]) / 2e-6, rel=1e-5)


def test_returns_are_fractions_and_stop_with_the_game():
    logits = torch.zeros(1, 4, 2, requires_grad=True)
    state, action = torch.zeros(1, 4, 1), torch.tensor([1.0, 0.0]).expand(1, 4, 2)
    game = Rollout(state, action, torch.tensor([[1.0, 1.0, 1.0, 99.0]]), state, None, None)
    objective = policy_gradient(game, torch.tensor([[True, True, True, False]]), discount=0.5)
    objective(lambda state: logits.softmax(dim=-1)).sum().backward()
    returns = np.array([1.75, 1.5, 1.0])
    advantages = (returns - returns.mean()) / returns.std()
    assert logits.grad[0, :, 0].tolist() == pytest.approx([*advantages / 6, 0], abs=1e-5)
