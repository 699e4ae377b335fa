"""The search refutes near misses with simple, genuine counterexamples, and refutes nothing that is true."""

from fractions import Fraction
from itertools import count, islice

import numpy as np
import pytest
import sympy as sp

from lemmacheck.theory.goal import parse_goal
from lemmacheck.theory.language import Expect, Quantity, at_most, equal, largest
from lemmacheck.theory.numeric.search import QUICK_BUDGET, find_counterexample
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, a, t
from lemmacheck.theory.statement import Part
from tests.theory.interpreter import Instance
from tests.theory.random_proofs import RandomProof, X

SIMPLEX = ("x[a] >= 0", "sum(x[a], a) == 1")
NEAR_MISSES = [
    ("(x - 3.7)**2 + (y + x*x)**2 >= 0.00001",),
    ("exp(x) <= 1 + x + x**2/2", "x <= 0.01"),
    ("a**2 + b**2 + c**2 + d**2 >= 1.156*a*(b + c + d)",),
    ("log(x) <= 20", "x > 0"),
    ("sum(x[a]**2, a) >= 1/5", *SIMPLEX),
    ("sum(x[a]*w[a]**2, a) - sum(x[a]*w[a], a)**2 <= (h - l)**2/4.001", *SIMPLEX, "l <= w[a] <= h"),
    ("sum(x[a]*w[a]**3, a) <= 2", *SIMPLEX, "sum(x[a]*w[a], a) == 0", "sum(x[a]*w[a]**2, a) == 1"),
    ("sum(x[a], a) <= 2", "sum(x[a]**2, a) == 1"),
    ("sum(x[a]**2, a) <= 5", "max(abs(x[a]), a) == 1"),
    ("y[a] <= y[b]", "sum(exp(y[a]), a) == 1"),
    ("log(K)/eta + eta*T/8 <= 0.7*sqrt(T*log(K))", "K >= 2", "T >= 1", "eta == sqrt(8*log(K)/T)"),
    ("x[a] >= 0.4", "x[a] == exp(w[a])/sum(exp(w[b]), b)", "sum(x[a], a) == 1"),
    ("x[t] <= 3", "x[1] == 0", "x[t + 1] == g*x[t] + r[t]", "0 <= r[t] <= 1", "0 <= g <= 0.7"),
    ("V[s] <= 9", "V[s] == r[s] + 0.9*sum(P[s, n]*V[n], n)", "sum(P[s, n], n) == 1", "r[s] <= 1"),
    (
        "sum(x[a]*q[a], a) >= max(q[a], a) - 1.9*eps",
        *SIMPLEX,
        "abs(q[a] - h[a]) <= eps",
        "sum(x[a]*h[a], a) == max(h[a], a)",
    ),
    ("u*g <= 0", "g*(1 - g) == 0", "(1 - g)*u == 0"),
    ("sum(x[a]*v[a], a) == sum(v[a], a)*sum(x[a]**2, a)", *SIMPLEX),
]
TIGHT_TRUTHS = [
    ("2*a*b <= a**2 + b**2",),
    ("1 + x <= exp(x)",),
    ("log(x*y) == log(x) + log(y)", "x > 0", "y > 0"),
    ("sqrt(x)*sqrt(y) == sqrt(x*y)", "x >= 0", "y >= 0"),
    ("log(x) <= x - 1",),
    ("y*(1/x) <= y/x",),
    ("x + y <= sqrt(2)", "x**2 + y**2 == 1"),
    ("x**3 <= 0", "x**5 + x == 0"),
    ("log(K)/eta + eta*T/8 <= sqrt(T*log(K)/2)", "K >= 2", "T >= 1", "eta == sqrt(8*log(K)/T)"),
    ("-sum(x[a]*log(x[a]), a) <= log(sum(1, a))", "x[a] > 0", "sum(x[a], a) == 1"),
    ("1 <= 0", "v[a] + 1 <= v[b]"),
]


def parse_part(goal, *given):
    return parse_goal(goal, given)[""]


def parse_numbers(values):
    if isinstance(values, list):
        return np.array([parse_numbers(each) for each in values])
    return float(Fraction(values.removeprefix("≈")))


def assert_is_genuine(part, counterexample):
    instance = Instance({name: parse_numbers(each) for name, each in counterexample.values.items()})
    instance.values |= counterexample.sizes
    for hypothesis in part.hypotheses.values():
        # An irrational value is printed to ten digits.
        scale = 1 + abs(instance.compute_slacks(equal(0, hypothesis.lhs))).max()
        slacks = instance.compute_slacks(hypothesis)
        assert ((-abs(slacks) if hypothesis.rel_op == "==" else slacks) > -1e-7 * scale).all()
    assert not instance.satisfies(part.conclusion)


@pytest.mark.parametrize("row", NEAR_MISSES, ids=lambda row: row[0])
def test_a_near_miss_is_refuted_at_a_point_that_another_interpreter_confirms(row):
    part = parse_part(*row)
    assert_is_genuine(part, find_counterexample(part))


@pytest.mark.parametrize("row", TIGHT_TRUTHS, ids=lambda row: row[0])
def test_a_tight_or_undefined_statement_is_not_refuted(row):
    assert find_counterexample(parse_part(*row), budget=4 * QUICK_BUDGET) is None


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (("x**2 <= x", "x > 0"), "x = 2: 4 <= 2 is false"),
        (("(3*x - 1)**2 > 0",), "x = 1/3: 0 < 0 is false"),
        (("(x - 3.7)**2 >= 0.000001",), "x = 37/10: 1/1000000 <= 0 is false"),
        (("max(x[a], a) >= 1/5", *SIMPLEX), "A = 6, x = [1/6 (6 times)]: 1/5 <= 1/6 is false"),
        (("sum(x[a]**2, a) >= 1/5", *SIMPLEX), "A = 6, x = [1/6 (6 times)]: 1/5 <= 1/6 is false"),
        (("sum(1/t, t) <= 5",), "T = 83: ≈5.002068273 <= 5 is false"),
    ],
)
def test_a_counterexample_is_shrunk(row, expected):
    assert str(find_counterexample(parse_part(*row))) == expected


def test_the_arithmetic_is_named():
    assert find_counterexample(parse_part("x**2 <= x")).to_json()["arithmetic"] == "exact"
    assert find_counterexample(parse_part("exp(x) <= 1 + x")).arithmetic == "interval"


def test_a_statement_about_expectations_is_refuted_on_a_finite_space():
    Y = Quantity("Y", "Y", ACTIONS, random=True)
    counterexample = find_counterexample(Part(Expect(largest(Y[a], a)) <= largest(Expect(Y[a]), a)))
    values, probabilities = map(parse_numbers, counterexample.values.values())
    assert probabilities.sum() == 1
    assert values.max(axis=0) @ probabilities > (values @ probabilities).max()


def test_what_is_known_before_a_round_is_respected():
    Y = Quantity("Y", "Y", ROUNDS, random=True)
    conclusion = equal(Expect(X[t] * Y[t], t), X[t] * Expect(Y[t], t))
    assert find_counterexample(Part(conclusion), budget=QUICK_BUDGET)
    assert not find_counterexample(Part(conclusion, h=equal(Expect(X[t], t), X[t])), budget=QUICK_BUDGET)


def test_the_budget_bounds_the_search_and_the_seed_fixes_it():
    part = parse_part("sum(x[a]**2, a) >= 1/5", *SIMPLEX)
    assert find_counterexample(part, budget=1000) is None
    assert find_counterexample(part, seed=3) == find_counterexample(part, seed=3) is not None


def test_counterexamples_under_random_equations_are_genuine():
    seeds, refuted_count = range(60), 0
    for seed in seeds:
        draw_expression = RandomProof(seed).draw_expression
        drawn = (draw_expression() for _ in count())
        sides = (each for each in drawn if not each.has(X, Expect, sp.zoo, sp.nan, sp.I))
        left, right, first, second, bounded = islice(sides, 5)
        part = Part(at_most(left, right + 1), equation=equal(first, second), bound=at_most(bounded, 2))
        if counterexample := find_counterexample(part, budget=QUICK_BUDGET):
            assert_is_genuine(part, counterexample)
            refuted_count += 1
    assert refuted_count > len(seeds) / 3
