"""The certificate search: what it must find, and that nothing it finds is false."""

import random
import sys
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

import lemmacheck
from lemmacheck.statements import Fact, Proof, exp_above_cubic, parse_goal, scalar, statement
from lemmacheck.theory.catalogue import statement_ids
from lemmacheck.theory.checker.kernel import Kernel
from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.numeric.search import QUICK_BUDGET, find_counterexample
from lemmacheck.theory.numeric.validation import evaluate_relations
from lemmacheck.theory.search import linear, solver
from lemmacheck.theory.search.columns import Column

GOALS = tomllib.loads((Path(__file__).parents[2] / "benchmarks/goals.toml").read_text(encoding="utf-8"))
TERMS = ["u", "v", "u*v", "u**2", "abs(u - v)", "max(u, v)", "exp(u)", "log(1 + v**2)", "sqrt(1 + u**2)", "1"]
TERMS += ["sum(x[a]*w[a], a)", "sum(x[a]*w[a], a)**2", "sum(x[a]*w[a]**2, a)", "max(w[a], a)", "w[b]"]
HYPOTHESES = [
    "u >= 0",
    "u < 1",
    "v <= u",
    "u*v >= 0",
    "x[a] >= 0",
    "sum(x[a], a) == 1",
    "w[a] <= u",
    "w[a] >= 0",
]


def start_proof(goal, *given):
    return Proof(parse_goal(goal, given)[""], lambda id, part: statement(id)[part])


@pytest.mark.parametrize("row", GOALS["true"], ids=lambda row: row[0])
def test_a_true_goal_is_proved_and_its_printed_proof_checks(row):
    namespace = {}
    exec(lemmacheck.assert_proved(goal=row[0], given=row[1:]).step("goal").found_proof, namespace)
    part = namespace["STATEMENT"][""]
    proof = Proof(part, None)
    proof.check_conclusion(namespace["STATEMENT"].arguments[""](proof))
    assert (part.conclusion, proof.searches) == (parse_goal(row[0], row[1:]).conclusion, ())


@pytest.mark.parametrize("row", GOALS["false"][::3], ids=lambda row: row[0])
def test_a_false_goal_is_refuted_and_has_no_certificate_without_screening(row, monkeypatch):
    assert lemmacheck.prove(goal=row[0], given=row[1:]).verdict == "refuted"
    monkeypatch.setattr(solver, "is_refuted", lambda goal, hypotheses: (False, 0))
    proof = start_proof(*row)
    assert solver.Solver(proof, proof.goal, budget=40_000).find_proof() is None


def test_every_fact_of_a_random_search_is_true(monkeypatch):
    monkeypatch.setattr(solver, "is_refuted", lambda goal, hypotheses: (False, 0))
    rng, proved_count = random.Random(0), 0
    for _ in range(40):
        left, *right = (f"{rng.choice(['1/2', '1', '2'])}*{term}" for term in rng.sample(TERMS, 3))
        goal = f"{left} {rng.choice(['<=', '<=', '<'])} {' + '.join(right)}"
        part = parse_goal(goal, rng.sample(HYPOTHESES, 6))[""]
        proof = Proof(part, None)
        if solver.Solver(proof, part.conclusion, budget=40_000).find_proof():
            proved_count += 1
            assert find_counterexample(part, budget=QUICK_BUDGET) is None, goal
        rules = {fact.relation: rule for fact, rule in proof.facts.items()}
        assert not rules or evaluate_relations(part, rules, 0, range(1)).instance_count, goal
    assert 5 <= proved_count <= 35


def test_the_kernel_rejects_a_wrong_solution_of_the_linear_programme(monkeypatch):
    monkeypatch.setattr(linear, "presolve", lambda variables, target: list(variables))
    monkeypatch.setattr(linear, "_run_simplex", lambda columns, target: dict.fromkeys(range(len(columns)), 1))
    proof = start_proof("x <= 1", "x <= 2")
    with pytest.raises(ProofError, match="does not follow"):
        proof.conclude("Wrong.", proof.given("given_1"))
    assert solver.Solver(proof, proof.goal, budget=40_000).find_proof() is None


@pytest.mark.parametrize("max_exact_entries", [0, 400], ids=["highs", "exact"])
def test_multipliers_are_exact(monkeypatch, max_exact_entries):
    monkeypatch.setattr(linear, "MAX_EXACT_ENTRIES", max_exact_entries)
    x, y = ("x",), ("y",)
    columns = [Column(None, (), (), 1, {}, 0) for _ in range(2)]
    columns[0].vector, columns[1].vector = {x: 3, y: 1}, {x: 1, y: 7}
    solution = linear.find_multipliers(columns, {x: 1, y: 1})
    assert dict(solution) == {columns[0]: Fraction(3, 10), columns[1]: Fraction(1, 10)}
    assert linear.find_multipliers(columns, {x: 3 + Fraction(1, 10**12), y: 1}) is None


def test_a_step_needs_its_facts_but_not_their_multipliers():
    proof = start_proof("sum(x[a]*w[a], a) <= h", "x[a] >= 0", "w[a] <= h", "sum(x[a], a) == 1")
    facts = [proof.given("given_2"), proof.given("given_3")]
    for derive, named in ((Kernel.derive, facts), (Proof.derive, facts[:1])):
        with pytest.raises(ProofError, match="does not follow"):
            derive(proof, proof.goal, *named)
    assert proof.derive(proof.goal, *facts).relation == proof.goal


def test_a_search_ends_at_its_budget():
    proof = start_proof("exp(x) + exp(-x) <= 2*exp(x**2/2)")
    search = solver.Solver(proof, proof.goal, budget=5000)
    assert search.find_proof() is None
    assert "budget" in search.failure


def test_the_cubic_bound_on_exp():
    fact = exp_above_cubic(start_proof("u <= u"), scalar("u", "u"))
    assert fact.relation == parse_goal("1 + u + u**2/2 + u**3/6 <= exp(u)").conclusion


def test_three_quarters_of_the_builtin_steps_have_no_multiplier_written(monkeypatch):
    weighted_facts, steps = set(), {}

    def find_caller():
        """The line of a built-in proof that made this call, or None if a tactic or the search did."""
        frame = sys._getframe(2)
        while Path(frame.f_code.co_filename).parent.name == "checker":
            frame = frame.f_back
        is_proof = Path(frame.f_code.co_filename).parent.name in ("lemmas", "settings")
        return (frame.f_code.co_filename, frame.f_lineno) if is_proof else None

    def trace_method(owner, name):
        original = getattr(owner, name)

        def call_method(*arguments):
            result, caller = original(*arguments), find_caller()
            is_weighted = any(isinstance(each, Fact) and each in weighted_facts for each in arguments)
            if name == "derive":
                steps[caller] = steps.get(caller) or is_weighted
            elif is_weighted or ("mul" in name and caller and not isinstance(arguments[1], Fact)):
                weighted_facts.add(result)
            return result

        monkeypatch.setattr(owner, name, call_method)

    for name in ("__mul__", "__rmul__", "__add__", "summed", "mean", "at"):
        trace_method(Fact, name)
    trace_method(Proof, "derive")
    for each in map(statement, statement_ids()):
        for name, argument in each.arguments.items():
            argument(Proof(each[name], lambda id, part: statement(id)[part]))
    del steps[None]
    print(f"{sum(steps.values())} of {len(steps)} steps have a multiplier written.")
    assert sum(steps.values()) <= len(steps) / 4
