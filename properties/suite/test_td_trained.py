"""The bounds in training and after it, on the shipped critics, and how near the search comes to them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import strategies as st

pytest.importorskip("torch")

from lemmacheck.impl.metacritic import checkpoints
from lemmacheck.impl.metacritic.families import FAMILIES
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.property import properties
from lemmacheck.properties.rl.exact import bridge, evaluation, floors, online
from lemmacheck.properties.rl.exact.networks import Network
from lemmacheck.properties.rl.families import bandit_families, mdp_families
from lemmacheck.properties.suite.experiments.rl import EXPERIMENTS

EVALUATION = ("td-split", "td-residual", "td-error", "td-ceiling")


def assert_property_holds(statement_id, cases, count):
    result = replace(properties()[statement_id], cases=cases, case_count=count).search()
    assert result.verdict == "holds", result.steps[0].detail


@pytest.mark.parametrize("statement_id", ["td-residual", "td-error", "td-ceiling", "td-online"])
def test_the_search_comes_near_the_bound(statement_id):
    assert 0.95 <= properties()[statement_id].search(seed=1).tightness <= 1 + 1e-6


def test_the_bounds_hold_all_through_training_which_finds_the_true_values():
    families = mdp_families(tasks=(1, 1), states=(2, 2), actions=(2, 2), discount=(0.5, 0.5), ends=[0.3])
    (family,) = generate_examples(families, 1, seed=0)
    for statement_id in EVALUATION:
        assert_property_holds(
            statement_id,
            st.sampled_from([evaluation.Case(family, Network(), updates) for updates in (1, 20)]),
            2,
        )
    trained = evaluation.Evaluation(evaluation.Case(family, Network(), updates=150))
    assert np.abs(trained.compute_table() - trained.chain.values).max() < 0.05
    for statement_id in EVALUATION:
        assert_property_holds(
            statement_id, st.just(evaluation.Case(family, Network(trained=trained.critic))), 1
        )


def test_training_closes_the_gap_between_the_floors_and_stays_above_the_lower():
    result = EXPERIMENTS["td-training"](0)
    curves = {name: np.array(curve) for name, curve in result.charts[0].series.items()}
    assert result.verdict == "holds"
    assert 0.9 <= result.measures["closed"] <= 1
    assert (curves["td-floor"] <= curves["loss"]).all()
    assert (curves["loss"] <= curves["td-ceiling, squared"]).all()


def test_a_measured_loss_implies_a_regret_bound_that_is_not_vacuous():
    result = EXPERIMENTS["td-bridge"](0)
    final = {name: curve[-1] for name, curve in result.charts[-1].series.items()}
    assert result.verdict == "holds"
    assert final["regret"] < final["bound"] < final["always the worst arm"] / 2


@pytest.mark.parametrize("name", FAMILIES)
def test_a_shipped_critic_meets_every_bound(name):
    network = Network(trained=checkpoints.shipped_critic(FAMILIES[name]))
    design, shipped = network.trained.design, st.just(network)
    mdps = mdp_families(tasks=(1, 2), states=(1, 1), actions=(2, 2), ends=[0.3, 0.0], random_rewards=[True])
    for statement_id in EVALUATION:
        assert_property_holds(statement_id, st.builds(evaluation.Case, mdps, shipped), 3)
    assert_property_holds("td-online", online.cases().map(lambda case: replace(case, network=network)), 4)
    assert_property_holds(
        "td-floor",
        floors.cases()
        .map(lambda case: replace(case, network=network, updates=0))
        .filter(lambda case: case.family.actions == 2),
        4,
    )
    if design.head == "discrete" and design.states == 1:
        bandits = bandit_families(tasks=(2, 3), arms=(design.actions, design.actions))
        for statement_id in ("critic-greedy", "critic-regret", "critic-policy"):
            assert_property_holds(
                statement_id, st.builds(bridge.Case, bandits, shipped, st.just("frozen"), st.just(8)), 3
            )


def test_the_shipped_bandit_critic_closes_the_gap_between_the_floors():
    critic = checkpoints.shipped_critic(FAMILIES["bandit-2"])
    assert 0.9 <= floors.Bandit(floors.on_two_arms(Network(trained=critic), steps=5)).compute_gain() <= 1
