import inspect
import pickle
import pkgutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module

import pytest
from hypothesis import strategies as st

from lemmacheck import Comparison, strategies
from lemmacheck.impl.hedge import Hedge
from lemmacheck.properties.engine import listeners
from lemmacheck.properties.engine.results import Result
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.property import STATEMENT_MODULES, Property, find_property, properties
from lemmacheck.properties.suite import statements
from lemmacheck.properties.suite.experiments.online import EXPERIMENTS
from lemmacheck.properties.suite.online.expectations import MAX_CASE_COUNT
from lemmacheck.theory.catalogue import statement, statement_ids

ONLINE_IDS = statement_ids()[: statement_ids().index("self-play") + 1]


def search_integers(compare, **settings):
    cases = st.integers(0, 10**6)
    return Property(
        "regret-sharp", Hedge, cases, lambda _, n: [compare(n)], **{"case_count": 100} | settings
    ).search()


def test_the_module_index_lists_every_property():
    modules = [module.name for module in pkgutil.iter_modules(statements.__path__)]
    listed = {name: import_module(f"{statements.__name__}.{name}").PROPERTIES for name in modules}
    actual = {name: {each.statement for each in found} for name, found in listed.items()}
    assert actual == {name: set(ids.split()) for name, ids in STATEMENT_MODULES.items()}
    assert set(ONLINE_IDS) <= properties().keys() <= set(statement_ids())


def test_a_lookup_imports_only_what_the_statement_needs():
    program = (
        "import sys; from lemmacheck.properties.property import find_property;"
        "assert find_property('hessian').statement == 'hessian' and find_property('unknown') is None;"
        "assert not {'torch', 'scipy.integrate'} & sys.modules.keys();"
        "sys.modules['torch'] = None; assert find_property('td-split') is None"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("statement_id", properties())
def test_every_property_can_be_taught(statement_id):
    tested = find_property(statement_id)
    assert tested.subject.__module__.startswith("lemmacheck.impl.")
    assert bool(tested.faulty) == statement(statement_id).true != statement_id.startswith("false-")
    assert all(subject.__doc__ and inspect.getsource(subject) for subject in tested.faulty)
    assert tested.case_count + tested.shrink_budget < MAX_CASE_COUNT
    descriptions = map(str, generate_examples(tested.cases, 3, 0))
    assert not any("array(" in text or "object at" in text for text in descriptions)


def test_listeners_hear_each_role(monkeypatch):
    roles, tested = [], replace(find_property("gradient"), case_count=2)
    monkeypatch.setattr(listeners, "listeners", [lambda _, role: roles.append(role)])
    for subject in (None, tested.faulty[0], lambda scores: scores):
        tested.search(subject)
    replace(find_property("false-bounded-estimate"), case_count=2).search()
    assert roles == ["property", "faulty", "false-claim"]


def test_a_subject_that_raises_is_refuted():
    (step,) = search_integers(lambda n: 1 / 0).steps
    assert (step.verdict, "ZeroDivisionError" in step.detail) == ("refuted", True)


def test_the_false_claims_fail_for_their_own_reason():
    """The searches that refute them pass a learner, or a bound, that is right."""
    by_id = properties()
    leader = replace(by_id["false-follow-leader"], case_count=40)
    assert leader.search(lambda actions: Hedge(actions, 0.3)).verdict == "holds"
    twice = replace(by_id["false-bias-once"], compare=by_id["regret-general"].compare, case_count=100)
    assert twice.search().verdict == "holds"


def test_a_bound_above_the_trivial_one_is_no_pass():
    assert search_integers(lambda n: Comparison("regret", 0, 5, 0, trivial=5)).verdict == "inconclusive"
    assert (
        search_integers(lambda n: Comparison("regret", 0, 5, 0, trivial=6 if n == 0 else 5)).verdict
        == "inconclusive"
    )
    (step,) = search_integers(lambda n: Comparison("regret", 0, 5, 0, trivial=6)).steps
    assert (step.verdict, step.detail) == ("holds", "the bound was below the trivial one in 100 of 100 cases")


def test_the_tightest_mean_is_chosen_by_its_interval():
    def compare(n):
        mean, margin = (6, 1) if n == 0 else (9, 8)
        return Comparison(
            "regret", mean, 10, 0, ratio=True, interval=(mean - margin, mean + margin), rounds=2
        )

    result = search_integers(compare)
    assert (result.tightness, result.tightness_interval, result.rounds) == (0.6, (0.5, 0.7), 200)


def test_shrinking_stops_at_its_limit_and_keeps_the_refutation():
    results = [
        search_integers(lambda n: Comparison("n", n, 1234, 0), shrink_budget=limit) for limit in (0, 3, 500)
    ]
    assert [result.verdict for result in results] == ["refuted"] * 3
    assert results[0].steps[0].left > 1235
    assert results[2].steps[0].left == 1235


@pytest.mark.parametrize("name", ["noise_laws", "bias_schedules", "payoff_paths", "games"])
def test_public_strategies_give_varied_cases(name):
    assert len(set(map(str, generate_examples(getattr(strategies, name)(), 30, seed=0)))) > 10


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_holds_and_draws_what_it_measured(name):
    result = pickle.loads(pickle.dumps(EXPERIMENTS[name]))(1)
    assert result.verdict == "holds"
    assert 0.1 < result.tightness <= 1
    assert Result.model_validate_json(result.model_dump_json()) == result
    curves = result.charts[0].series
    for label in result.measures.keys() & curves.keys() - {"regret"}:
        assert curves[label][-1] == pytest.approx(result.measures[label])
    assert all(len(curve) == len(chart.x) for chart in result.charts for curve in chart.series.values())
    assert (
        max(left / right for left, right in zip(next(iter(curves.values())), curves["bound"], strict=True))
        < 1 + 1e-6
    )
