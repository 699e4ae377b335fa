"""Users' own claims: search, shrinking, replay, parameters and bindings."""

import itertools
import math
import random
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture.engine import ConjectureRunner
from hypothesis.internal.conjecture.providers import HypothesisProvider

import lemmacheck
from lemmacheck import Case, Claim, Comparison, Parameter, SetupError
from lemmacheck.properties.engine import sampling
from tests.commands.running import run_command

pytestmark = pytest.mark.usefixtures("working_directory")


class Vector(Case):
    values: list[int]


def compare_sum(subject, case):
    total = subject(values=case.values)
    yield Comparison("sums", total, case.parameters["scale"] * sum(case.values), 1e-9, equal=True)
    yield Comparison("bounded", total, 1000, 0, ratio=True)


SUM = Claim(
    "scaled-sum",
    case_type=Vector,
    cases=lambda size: st.builds(Vector, values=st.lists(st.integers(0, 20), min_size=size, max_size=size)),
    compare=compare_sum,
    parameters=[Parameter("size", 1, 8, integer=True, minimum=1), Parameter("scale", 1, 2)],
    case_count=80,
)


def compute_sum(values, scale):
    return scale * sum(values)


def drop_fourth(values, scale):
    return scale * (sum(values) - sum(values[3:4]))


def test_a_correct_subject_holds_and_reports_coverage():
    result = lemmacheck.check(compute_sum, SUM)
    assert (result.verdict, result.cases, result.coverage["size"]) == ("holds", 80, (1, 8))
    assert 0 < result.tightness < 0.32


def test_a_failure_is_shrunk_saved_and_replayed():
    result = lemmacheck.check(drop_fourth, SUM, save="case.json")
    [witness] = result.counterexample.witnesses
    assert witness.case == {"parameters": {"size": 4, "scale": 1.0}, "values": [0, 0, 0, 1]}
    assert result.step("bounded").verdict == "holds"
    assert lemmacheck.replay("case.json", drop_fourth, SUM).verdict == "refuted"
    assert lemmacheck.replay("case.json", compute_sum, SUM).verdict == "holds"
    with pytest.raises(SetupError, match="not built in"):
        lemmacheck.replay("case.json", drop_fourth)
    with pytest.raises(SetupError, match="not 'other'"):
        lemmacheck.replay("case.json", drop_fourth, replace(SUM, id="other"))


def test_fail_fast_stops_early_and_leaves_the_other_checks_open():
    result = lemmacheck.check(drop_fourth, SUM, fail_fast=True)
    assert (result.verdict, result.step("bounded").verdict) == ("refuted", "inconclusive")
    assert result.cases < 80


def test_set_takes_values_ranges_and_formulas():
    def add_offset(values, scale, offset, unused=1):
        return compute_sum(values, scale) + offset

    result = lemmacheck.check(add_offset, SUM, parameters={"size": (2, 3), "scale": "1/size", "offset": 0})
    assert (result.verdict, result.unset_arguments) == ("holds", ["unused"])
    assert result.coverage == {"size": (2, 3), "scale": (1 / 3, 1 / 2), "offset": (0, 0)}


def test_bind_names_an_argument():
    result = lemmacheck.check(lambda xs, /, scale: scale * sum(xs), SUM, bindings={"xs": "values"})
    assert (result.verdict, result.bindings) == ("holds", {"xs": "values"})


@pytest.mark.parametrize(
    ("subject", "changes", "options", "message"),
    [
        (lambda xs: 0, {}, {}, "--bind xs=ROLE"),
        (compute_sum, {}, {"bindings": {"xs": "values"}}, "--bind xs=values has no effect"),
        (compute_sum, {}, {"bindings": {"values": "value"}}, "Did you mean 'values'"),
        (compute_sum, {}, {"parameters": {"sise": 2}}, "--set sise has no effect"),
        (compute_sum, {}, {"parameters": {"size": 0}}, "--set size is 0"),
        (compute_sum, {}, {"losses": True}, "does not use --losses"),
        (lambda values: values + 1, {}, {"fail_fast": True}, "failed on every case"),
        (
            compute_sum,
            {"compare": lambda subject, case: case.typo},
            {},
            "outside the subject: AttributeError",
        ),
        (compute_sum, {"compare": lambda subject, case: [True]}, {}, "must yield lemmacheck.Comparison"),
        (compute_sum, {"cases": st.integers()}, {}, "generates int objects"),
        (compute_sum, {"id": "hedge"}, {}, "belongs to a built-in claim"),
    ],
)
def test_a_mistake_is_a_setup_error(subject, changes, options, message):
    with pytest.raises(SetupError, match=message):
        lemmacheck.check(subject, replace(SUM, **changes), **options)


@pytest.mark.parametrize(
    "changes",
    [
        {"compare": lambda subject, case: []},
        {"checks": {"never-compared": ""}},
        {"compare": lambda subject, case: [Comparison("unbounded", 1, math.inf, 0)]},
        {"compare": lambda subject, case: [Comparison("trivial", 1, 5, 0, trivial=2)]},
    ],
)
def test_a_search_that_could_not_fail_is_inconclusive(changes):
    assert lemmacheck.check(compute_sum, replace(SUM, **changes)).verdict == "inconclusive"


@pytest.mark.parametrize(("left", "right"), [(math.nan, 0), (np.zeros((2, 1)), np.zeros(2)), (math.inf, 0)])
def test_a_nan_or_a_wrong_shape_fails(left, right):
    claim = replace(SUM, compare=lambda subject, case: [Comparison("equal", left, right, 1, equal=True)])
    assert lemmacheck.check(compute_sum, claim).verdict == "refuted"


def test_a_failure_that_does_not_replay_is_inconclusive():
    calls = itertools.count()
    result = lemmacheck.check(lambda values, scale: compute_sum(values, scale) + (next(calls) == 9), SUM)
    assert (result.verdict, "keeps state" in result.step("sums").detail) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("left", "right", "tolerance"),
    [
        ([-math.inf, 1000], [0, 0], [math.inf, 1]),
        (1 + 5j, 1, 1),
        (2**60 + 1, 2**60, 0),
        (10**30 + 1, 10**30, 0),
    ],
)
def test_no_representation_hides_an_error(left, right, tolerance):
    claim = replace(
        SUM, compare=lambda subject, case: [Comparison("equal", left, right, tolerance, equal=True)]
    )
    assert lemmacheck.check(compute_sum, claim).verdict == "refuted"


def test_a_column_against_a_row_is_a_shape_failure():
    claim = replace(SUM, compare=lambda subject, case: [Comparison("below", [[0], [1]], [0, 1], 0)])
    assert "shape (2, 1)" in lemmacheck.check(compute_sum, claim).step("below").detail


def clear_and_drop(values, scale):
    total = drop_fourth(values, scale)
    values.clear()
    return total + 1


@pytest.mark.parametrize(
    "subject",
    [
        lambda values, scale: compute_sum(values, scale) + (random.random() < 0.2),
        lambda values, scale: next(iter(values[1:])) * 0 + compute_sum(values, scale),
        clear_and_drop,
    ],
    ids=["random", "stop-iteration", "mutation"],
)
def test_an_unusual_fault_is_refuted_and_replays(subject):
    result = lemmacheck.check(subject, replace(SUM, case_count=20), effort="thorough")
    assert lemmacheck.replay(result.counterexample, subject, SUM).verdict == "refuted"


def test_an_error_in_a_returned_value_is_the_claims():
    claim = replace(SUM, compare=lambda subject, case: subject() / case.values[0])
    with pytest.raises(SetupError, match="outside the subject: ZeroDivisionError"):
        lemmacheck.check(lambda: Fraction(1), claim)


def test_a_formula_applies_to_explicit_cases():
    claim = replace(SUM, explicit_cases=[Vector(values=[1])], cases=None)
    assert lemmacheck.check(compute_sum, claim, parameters={"scale": "2*size"}).coverage["scale"] == (2, 2)


def test_a_failure_that_needs_the_searchs_state_is_inconclusive(write_subject):
    write_subject("calls.append(x)\nif len(calls) > 25: return 0", "calls = []")
    assert lemmacheck.check("mine.py:subject", "mine.py:CLAIM").verdict == "inconclusive"


def test_assert_holds_drops_a_case_of_an_edited_claim(write_subject):
    write_subject("return 0")
    with pytest.raises(AssertionError):
        lemmacheck.assert_holds("mine.py:subject", "mine.py:CLAIM")
    Path("mine.py").write_text(Path("mine.py").read_text().replace("0, 1000", "0, 99"))
    lemmacheck.assert_holds("mine.py:subject", "mine.py:CLAIM")


def test_checks_in_threads_agree_and_restore_the_warning_filters():
    filters = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: lemmacheck.check(drop_fourth, SUM).steps, range(2))
    assert (first, warnings.filters) == (second, filters)


@settings(max_examples=2, deadline=None, derandomize=True)
@given(st.integers(0, 9))
def check_inside_given(seed):
    assert lemmacheck.check(drop_fourth, SUM, seed=seed).verdict == "refuted"


def test_a_check_runs_inside_given():
    check_inside_given()


def test_every_overridden_hypothesis_method_exists():
    for subclass, base in ((sampling._Runner, ConjectureRunner), (sampling._Provider, HypothesisProvider)):
        overrides = {name for name, member in vars(subclass).items() if hasattr(member, "__override__")}
        assert overrides
        assert overrides <= set(dir(base))


def test_no_example_depends_on_the_constants_of_loaded_modules(monkeypatch):
    def fail_test(*_, **__):
        pytest.fail("Hypothesis drew a constant")

    monkeypatch.setattr(HypothesisProvider, "_maybe_draw_constant", fail_test)
    assert lemmacheck.check(drop_fourth, SUM).verdict == "refuted"


def test_the_printed_command_replays_a_users_claim(write_subject):
    write_subject("return 0")
    status, output = run_command("check mine.py:subject --claim mine.py:CLAIM")
    assert (status, "x=100" in output) == (1, True)
    assert run_command(output.partition("Replay: lemmacheck ")[2])[0] == 1


def test_the_projection_example_holds_and_refutes():
    file = Path(__file__).parents[2] / "examples/claims/simplex_projection.py"
    correct, faulty, claim = (
        f"{file}:{name}" for name in ("project_by_sorting", "clip_and_normalise", "CLAIM")
    )
    assert lemmacheck.check(correct, claim).verdict == "holds"
    result = lemmacheck.check(faulty, claim, fail_fast=True)
    assert len(result.counterexample.witnesses[0].case["vector"]) == 2
    assert lemmacheck.replay(result.counterexample, faulty, claim).step("nearest").verdict == "refuted"
