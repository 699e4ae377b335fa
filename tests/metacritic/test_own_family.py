"""A user's family of each kind trains and is scored. A mistaken one is told why."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")
import gymnasium
import torch

from examples.polynomial_family import parabolas
from lemmacheck import SetupError, metacritic
from lemmacheck.impl.metacritic.families import CARTPOLE, FAMILIES
from lemmacheck.metacritic import Bandits, Control, Design, Fit, Regression

EXAMPLE = f"{Path(__file__).parents[2] / 'examples' / 'polynomial_family.py'}:parabolas"
PARABOLAS = parabolas()
BANDITS = Bandits(name="coins", sample=lambda count: torch.rand(count, 3), design=Design(1, 3), budgets=(40,))
PLANES = Regression(
    name="planes",
    sample=lambda count: torch.randn(count, 6),
    inputs=lambda tasks, count: torch.randn(len(tasks), count, 3),
    label=lambda tasks, x: x @ tasks.view(-1, 3, 2),
    design=Design(3, 2, "continuous"),
    budgets=(12,),
    fits={method: Fit(0.01, 2) for method in Regression.default_fits},
)
ACROBOTS = Control(
    name="acrobots",
    sample=lambda count: torch.rand(count, 1),
    environment=lambda tasks: gymnasium.make_vec("Acrobot-v1", len(tasks), max_episode_steps=6),
    design=Design(6, 3),
    horizon=6,
    budgets=(0, 1),
)


pytestmark = pytest.mark.usefixtures("working_directory")


def test_the_example_learns():
    record = metacritic.train(EXAMPLE, steps=400, tasks=32, rate=0.01)
    options = {"checkpoint": "parabolas.meta-critic.safetensors", "methods": ["meta-critic"], "budgets": [5]}
    result = metacritic.evaluate(EXAMPLE, tasks=40, **options)
    # Without a look at its points, the least error is E y² = E x⁴ + E x² + 1 = 16/5 + 4/3 + 1.
    assert result.score("meta-critic", 5).interval[1] < (16 / 5 + 4 / 3 + 1) / 3
    assert "polynomial_family.py:parabolas" in record.command


@pytest.mark.parametrize("family", [PLANES, BANDITS, ACROBOTS], ids=lambda family: family.name)
def test_every_method_runs_on_every_kind(family):
    for method in metacritic.TRAINED:
        metacritic.train(family, method=method, steps=2, tasks=2)
    result = metacritic.evaluate(family, checkpoint=Path().iterdir(), tasks=2)
    expected = {(method, budget) for method in family.default_fits for budget in family.budgets}
    assert {(score.method, score.budget) for score in result.scores} == expected


def test_the_default_baseline_fits_its_data_unless_told_to_stop_early():
    """Beating an actor that has barely trained would say nothing. Predicting 0 has an MSE of 3."""
    family = replace(PLANES, budgets=(12, 13), fits={}, fits_at={13: {"scratch": Fit(0.001, 1)}})
    result = metacritic.evaluate(family, methods=["scratch"], tasks=10)
    assert result.score("scratch", 12).mean < 0.2 < 1 < result.score("scratch", 13).mean


def test_a_signal_meets_one_step_to_a_row():
    family = replace(CARTPOLE, signal=lambda steps: -steps.next_state[:, 2].abs())
    game, _ = family.create_runner(family.sample(3)).play_game(family.create_actors(3), horizon=5)
    assert torch.equal(family.apply_signal(game).reward, -game.next_state[..., 2].abs())


def test_bandit_traces_reach_the_largest_budget():
    _, batches = BANDITS.create_cohort(BANDITS.sample(2))
    lengths = [next(batches).trace.length.max() for _ in range(BANDITS.get_recipe("meta-critic").cohort)]
    assert max(lengths) == 40


def test_a_family_may_draw_from_numpy_and_random():
    def sample(count):
        return torch.tensor(np.random.rand(count, 3) * random.random()).float()  # noqa: NPY002

    def scores(seed):
        random.random(), np.random.rand()  # noqa: NPY002
        return metacritic.evaluate(
            replace(BANDITS, sample=sample), methods=["bayes"], tasks=2, seed=seed
        ).scores

    assert scores(1) == scores(1) != scores(2)


def test_a_namesake_does_not_get_the_shipped_checkpoints():
    with pytest.raises(SetupError, match="There is no checkpoint of meta-critic for sine"):
        metacritic.evaluate(replace(PARABOLAS, name="sine"))


def fails_late(count):
    return torch.randn(count, 3) if count < 10 else [][0]


@pytest.mark.parametrize(
    ("family", "message"),
    [
        (replace(PARABOLAS, label=lambda tasks, x: x[..., 0]), r"shape \(7, 5\), where \(7, 5, 1\)"),
        (replace(PARABOLAS, label=lambda tasks, x: x.double()), "torch.float64"),
        (replace(PARABOLAS, label=lambda tasks, x: x / 0), "not finite"),
        (replace(PARABOLAS, sample=lambda count: np.ones((count, 3))), "torch tensor, not ndarray"),
        (replace(PARABOLAS, sample=fails_late), r"IndexError.*test_own_family.py, line"),
        (replace(PARABOLAS, design=Design(1, 1)), 'head="quadratic"'),
        (replace(PARABOLAS, design=Design(1, 1, "quadratic", width=0)), "width=0"),
        (replace(PARABOLAS, design=Design(1, 1, "quadratic", state_scale=2.0)), "tuple"),
        (replace(PARABOLAS, design=Design(1, 1, "quadratic", action_scale=0)), "not a positive number"),
        (replace(PARABOLAS, budgets=(0,)), "budgets must be whole numbers of shots"),
        (replace(PARABOLAS, name="../up"), "names files too"),
        (replace(PARABOLAS, fits={"mammal": Fit(1, 1)}), "'mammal'"),
        (replace(FAMILIES["bandit-2"], sample=lambda count: torch.full((count, 2), 2.0)), "between 0 and 1"),
        (replace(CARTPOLE, environment=lambda tasks: gymnasium.make("CartPole-v1")), "vector environment"),
        (replace(CARTPOLE, design=Design(4, 3)), r"Discrete\(3\)"),
        (replace(CARTPOLE, discount=1.0), "below 1"),
        (replace(CARTPOLE, horizon=0), "horizon must be a whole number"),
        (replace(CARTPOLE, environment=lambda tasks: gymnasium.make_vec("CartPole-v1", 2)), "2 rows for 7"),
        (replace(CARTPOLE, environment=lambda tasks: gymnasium.make_vec("FrozenLake-v1", 7)), "Flatten"),
        (replace(CARTPOLE, signal=lambda steps: steps.state), r"signal\(steps\) returned shape"),
        (replace(PARABOLAS, fits_at={3: {"mammal": Fit(1, 1)}}), "'mammal'"),
        (parabolas, "not function"),
    ],
)
def test_mistakes(family, message):
    with pytest.raises(SetupError, match=message):
        metacritic.train(family, steps=1)
    assert not list(Path().iterdir())
