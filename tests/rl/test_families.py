"""The public strategies, and the exact solvers behind the properties. None of it needs torch."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis.errors import InvalidArgument

from lemmacheck import strategies
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.rl.laws import Chain, Histories
from lemmacheck.properties.rl.tasks import TaskFamily

FAMILIES = generate_examples(strategies.mdp_families(), 150, seed=0)


def test_families_include_the_hard_kinds():
    def has(trait):
        return any(map(trait, FAMILIES))

    assert has(lambda family: family.discount >= 0.999 and not family.ends.any())
    assert has(lambda family: family.ends.all() and family.reward_probabilities.max() < 1)
    assert has(lambda family: 0 < family.moves[..., -1].max() < 1e-3)
    assert has(lambda family: 0 < np.ptp(family.mean_rewards, axis=0).max() < 0.01)


def test_the_solver_finds_the_fixed_points():
    for family in FAMILIES:
        values, best = family.action_values(family.policy), family.best_values()

        def backup(state_values, family=family):
            following = (family.kernel * state_values[:, None, None]).sum(axis=-1)
            return family.mean_rewards + family.discount * following

        np.testing.assert_allclose(values, backup((family.policy * values).sum(axis=-1)), atol=1e-7)
        np.testing.assert_allclose(best, backup(best).max(axis=-1), atol=1e-7)


def test_a_chains_weights_are_stationary_and_its_values_obey_bellman():
    for family in generate_examples(
        strategies.mdp_families(tasks=(1, 2), states=(1, 2), actions=(1, 2)), 40, seed=0
    ):
        chain = Chain(family, window=1)
        kernel = np.einsum("io,ioj->ij", chain.probabilities, chain.get_quantities()["successors"])
        assert chain.weights.sum() == pytest.approx(1)
        assert (chain.weights @ kernel <= chain.weights * (1 + 1e-12)).all()
        backup = (chain.probabilities * chain.rewards).sum(axis=1) + family.discount * kernel @ chain.values
        np.testing.assert_allclose(chain.values, backup, atol=1e-7)


def test_the_floors_of_two_opposite_bandits():
    """One pull shows which task it is, so only the first step has any noise."""
    histories = Histories(TaskFamily.bandits(np.array([[[1.0, 0.0]], [[0.0, 1.0]]])), steps=3)
    assert histories.compute_floors() == pytest.approx([0.25, 0, 0])
    assert histories.blind_floor() == pytest.approx(0.25)
    assert histories.compute_losses(histories.means) == pytest.approx([0.25, 0, 0])


def test_bandits_curves_and_cartpoles_keep_to_their_ranges():
    for family in generate_examples(strategies.bandit_families(arms=(3, 3)), 20, seed=0):
        np.testing.assert_allclose(family.mean_rewards.sum(axis=-1), 1)
    for sines in generate_examples(strategies.regression_families(kinds=["sine"]), 20, seed=0):
        amplitude, phase = sines.parameters.T[:2, :, None]
        np.testing.assert_allclose(sines.labels(np.pi / 2 - phase), amplitude)
    for lines in generate_examples(strategies.regression_families(kinds=["line"]), 20, seed=0):
        np.testing.assert_allclose(lines.labels([0, 1]), lines.parameters[:, :1:-1].cumsum(axis=1))
    lengths = np.concatenate(generate_examples(strategies.cartpole_families(half_length=(1, 2)), 20, seed=0))
    assert 1 <= lengths.min() < lengths.max() <= 2


@pytest.mark.parametrize(
    ("strategy", "arguments"),
    [
        (strategies.mdp_families, {"discount": (0, 1)}),
        (strategies.mdp_families, {"states": (0, 2)}),
        (strategies.mdp_families, {"moves": ["spiral"]}),
        (strategies.regression_families, {"kinds": ["cubic"]}),
        (strategies.cartpole_families, {"half_length": (0, 1)}),
    ],
)
def test_a_bad_argument_is_named(strategy, arguments):
    with pytest.raises(InvalidArgument, match=next(iter(arguments))):
        strategy(**arguments)


def test_without_torch_the_strategies_work(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.strategies import mdp_families
assert len(generate_examples(mdp_families(), 3, seed=0)) == 3
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
