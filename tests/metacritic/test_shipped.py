"""The shipped records describe the shipped checkpoints, and those do well on tasks that no record used."""

import pytest

pytest.importorskip("torch")
from lemmacheck import metacritic
from lemmacheck.impl.metacritic.checkpoints import load_checkpoint, shipped_path
from lemmacheck.impl.metacritic.families import FAMILIES
from lemmacheck.impl.metacritic.results import METHODS, shipped_evaluations

SEED = 2024


@pytest.mark.parametrize("record", shipped_evaluations(), ids=lambda record: record.family)
def test_a_record_is_the_full_evaluation_of_default_trainings(record):
    family = FAMILIES[record.family]
    checkpoints = [load_checkpoint(shipped_path(family, method), family) for method in metacritic.TRAINED]
    assert record.trainings == [checkpoint.training for checkpoint in checkpoints]
    assert checkpoints[0].model.design == family.design
    for training in record.trainings:
        assert (training.recipe, training.step) == (family.get_recipe(training.method), training.recipe.steps)
    assert (record.verdict, record.tasks) == ("holds", family.test_tasks)
    assert {score.method for score in record.scores} == set(family.default_fits) <= set(METHODS)


def evaluate_fresh(name, methods, tasks, budget):
    return metacritic.evaluate(name, methods=methods, tasks=tasks, budgets=[budget], seed=SEED)


@pytest.mark.parametrize("name", ["sine", "sine-linear"])
def test_regression(name):
    verdicts = {goal.id: goal.verdict for goal in evaluate_fresh(name, ["meta-critic", "maml"], 50, 8).steps}
    assert verdicts == {"target-8": "holds", "beats-maml-8": "holds"}


@pytest.mark.parametrize("name", ["bandit-2", "bandit-4", "bandit-6"])
def test_bandits(name):
    assert evaluate_fresh(name, ["meta-critic", "bayes"], 1000, 15).verdict == "holds"


def test_cartpole():
    result = evaluate_fresh("cartpole", ["meta-critic"], 30, 7)
    assert [goal.verdict for goal in result.steps] == ["holds", "holds"]
    assert result.probe.r2 > result.probe.untrained_r2


def test_only_a_critic_that_reads_the_trace_teaches_on_a_hidden_sign():
    methods = ["meta-critic", "blind-critic"]
    result = evaluate_fresh("cartpole-hidden", methods, 30, 10)
    assert (
        result.score("blind-critic", 10).interval[1] < 150 < 190 < result.score("meta-critic", 10).interval[0]
    )
